"""One evaluation, from a source to its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalframe._dataset.binning import Binning
from evalframe._dataset.dataset import Dataset
from evalframe._dataset.limits import check_output, rows_that_fit
from evalframe._dataset.other_columns import warn_of_missing_values
from evalframe._dataset.roles import with_groups
from evalframe._dataset.windows import Periods
from evalframe._errors import InputError, listing
from evalframe._evaluation.error_methods import of_differences
from evalframe._evaluation.loading import load_dataset, roles_of
from evalframe._evaluation.long_form import Inferred
from evalframe._evaluation.metrics_table import MetricsTable
from evalframe._evaluation.references import parse_references
from evalframe._inference.contrast import Contrast
from evalframe._inference.estimate import ErrorMethod, Estimate
from evalframe._inference.folds import summarise_folds
from evalframe._inference.gap import Gap
from evalframe._inference.shift import Shift
from evalframe._interface import option
from evalframe._metrics.selection import is_psi
from evalframe._notices import progress, warn
from evalframe._options import Options, TaskName
from evalframe._records import record
from evalframe._source import Engine, Source
from evalframe._tables import TABLES, RowCounts
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import ViewMetrics

OWNED_TABLES = (
    "metrics",
    "confusion",
    "curves",
    "calibration",
    "fold_summary",
    "comparisons",
    "gaps",
    "replicates",
    "worst",
)
DEFAULT_CURVE_POINTS = 100
FEWEST_CURVE_POINTS = 10
"""Default curves are left out rather than thinned to fewer points, which show no shape."""


@record
class Evaluation:
    tables: Mapping[str, pl.DataFrame]
    """Those that were computed, in their stored form but for `run_id`."""
    task: TaskName
    curve_points: int
    counts: RowCounts
    estimates: Inferred[Estimate]
    comparisons: Inferred[Contrast] | None
    gaps: Inferred[Gap] | None
    shifts: Inferred[Shift] | None
    """The metrics, comparisons, gaps and `psi`, from which a gate builds its own intervals."""


def evaluate_source(
    source: Source,
    options: Options,
    engine: Engine,
    periods_only: bool = False,
    periods: Periods | None = None,
) -> Evaluation:
    """A job sets `periods_only`: no rows of grain `all` are written, and no label is required."""
    roles = with_groups(roles_of(source, options), source.columns, options)
    references = parse_references(options.reference, roles, source.columns)
    dataset = load_dataset(
        source,
        roles,
        options,
        engine,
        is_resampled=bool(options.replicates) or options.has_gaps,
        keeps_ids=bool(options.worst),
        keeps_hashes=options.exact_bootstrap,
        periods_only=periods_only,
        periods=periods,
    )
    dataset = replace(dataset, binning=Binning.parse(options.calibration_bins))
    views = dataset.views()
    pairs = None
    if options.has_gaps:  # Each optional table's code is imported here, to keep start-up short.
        from evalframe._evaluation.gaps import Pairs, find_gaps
        from evalframe._evaluation.shifts import find_shifts

        pairs = Pairs.of(dataset, references, periods_only)
    metrics = MetricsTable(dataset, options, pairs.both_groups if pairs else None)
    metric_rows = _check_sizes(dataset, views, options, metrics.replicates)
    points = _curve_points(dataset, views, options, metric_rows)
    _check_units(dataset, options, metrics.replicates)
    _warn_of_thresholds(dataset, options)

    tables = _measure(dataset, views, options, metrics, points)
    if options.worst:
        from evalframe._evaluation.worst import worst_rows

        shown = _shown(dataset, options)
        tables["worst"] = worst_rows(dataset, shown, options.worst, source, engine)
    progress("Finishing the tables")
    every_group = metrics.estimates()
    # psi has no value for one group alone, so it goes to `gaps` and to no other table.
    of_one_group = (pl.col("metric") != "psi") | (not any(map(is_psi, dataset.metrics)))
    gaps = shifts = None
    if pairs:
        gaps = find_gaps(pairs, metrics, every_group, of_one_group)
        shifts = find_shifts(dataset, pairs, every_group.filter(~of_one_group), options.confidence)
        found = [TABLES["gaps"].conform(one.rows) for one in (gaps, shifts) if one]
        tables["gaps"] = TABLES["gaps"].sort(pl.concat(found)) if shifts else found[0]
    with_training = every_group.filter(~pl.col("is_hidden"), of_one_group)
    estimates = with_training.filter(~pl.col("is_train"))
    tables["metrics"] = estimates.rows
    warn_of_missing_values(dataset, estimates.rows)
    if dataset.roles.folds or dataset.profile.counts["train"]:
        k = len(dataset.profile.keys[dataset.roles.fold_keys[-1]]) if dataset.roles.folds else 0
        tables["fold_summary"] = summarise_folds(
            with_training.rows, with_training.inference, k, options.confidence
        )
    if options.keep_replicates:
        tables["replicates"] = metrics.replicates_table().filter(of_one_group)
    comparisons = None
    if options.baseline in dataset.models and len(dataset.models) > 1:
        from evalframe._evaluation.comparisons import compare

        comparisons = compare(dataset, views, options, periods_only).filter(of_one_group)
    elif options.baseline in dataset.models:
        warn(f"The baseline {options.baseline!r} is the only model, so nothing is compared.")
    if options.baseline is not None:
        tables["comparisons"] = comparisons.rows if comparisons else pl.DataFrame()
    dataset.release()

    stored = {name: TABLES[name].conform(tables[name]) for name in OWNED_TABLES if name in tables}
    return Evaluation(
        stored,
        dataset.task.name,
        points,
        dataset.profile.row_counts,
        estimates,
        comparisons,
        gaps,
        shifts,
    )


def _measure(
    dataset: Dataset,
    views: Sequence[ViewMetrics],
    options: Options,
    metrics: MetricsTable,
    curve_points: int,
) -> dict[str, pl.DataFrame]:
    """Adds each view's estimates to `metrics`, and returns the task's side tables."""
    progress("Computing the metrics")
    by_view = {}
    for view_metrics in views:
        points = curve_points if view_metrics.has_classes and dataset.has_scores else 0
        if view_metrics.metrics or points:
            with metrics.accumulate(view_metrics, points) as accumulated:
                metrics.add(view_metrics, accumulated)
            if view_metrics.needs_truth:
                by_view[view_metrics.view] = accumulated
    empty = dict.fromkeys(("confusion", "curves", "calibration"), pl.DataFrame())
    if not by_view:  # These tables all need the truth.
        return empty
    return empty | dataset.task.side_tables(dataset, by_view, _shown(dataset, options))


def _shown(dataset: Dataset, options: Options) -> Array:
    """Which groups have rows in the side tables."""
    groups = dataset.groups.table
    has_no_values = pl.any_horizontal("is_train", "is_hidden", "is_incomplete", "is_waiting")
    is_shown = (pl.col("n") >= max(options.min_rows, 1)) & ~has_no_values
    return groups.select(is_shown).to_series().to_numpy()


def _check_sizes(
    dataset: Dataset, views: Sequence[ViewMetrics], options: Options, replicates: int
) -> int:
    """Returns the rows of the metrics table."""
    sizes, room = dataset.rows.group_index.sizes, dataset.rows.result_bytes
    fewer = f"Ask for fewer groups (is a {option('by')} column an id?) or metrics"
    each = sum(1 if c.across else len(one.targets) for one in views for c in one.metrics)
    series = max(one.view.targets for one in views if one.metrics)
    check_output("metrics", sizes.size * max(each, series), room, fewer)
    if options.keep_replicates:
        remedy = f"Drop {option('keep_replicates')}, or ask for fewer replicates, groups or metrics"
        check_output("replicates", sizes.size * each * replicates, room, remedy)
    return sizes.size * each


def _curve_points(
    dataset: Dataset, views: Sequence[ViewMetrics], options: Options, metric_rows: int
) -> int:
    """Curves that were asked for must fit. The default ones get the room that the metrics leave."""
    sizes = dataset.rows.group_index.sizes[_shown(dataset, options)]
    drawn = (one.view.targets for one in views if one.has_classes and dataset.has_scores)
    targets, room = max(drawn, default=0), dataset.rows.result_bytes

    def rows(points: int) -> int:
        return int(np.minimum(sizes + 1, points).sum()) * targets

    if options.curves is not None:
        remedy = f"Give {option('curves')} a smaller number, or 0"
        check_output("curves", rows(options.curves), room, remedy)
        return options.curves
    left = max(rows_that_fit(room) - metric_rows, 0)
    if rows(DEFAULT_CURVE_POINTS) > left:
        left //= 2  # A run with this many groups needs room to work in, too.
    choices = range(DEFAULT_CURVE_POINTS, FEWEST_CURVE_POINTS - 1, -1)
    points = next((points for points in choices if rows(points) <= left), 0)
    if points < DEFAULT_CURVE_POINTS:
        outcome = f"have {points} points each" if points else "are left out"
        warn(
            f"The {sizes.size * targets:,} curves {outcome}, since {DEFAULT_CURVE_POINTS} points "
            f"each would not fit in memory. No metric changes. Give {option('curves', 0)} if you "
            f"need none, or raise {option('memory_limit')}."
        )
    return points


def _check_units(dataset: Dataset, options: Options, replicates: int) -> None:
    compares = options.baseline is not None and any(
        of_differences(one, options, clustered=False) == ErrorMethod.BOOTSTRAP
        for one in dataset.metrics
    )
    has_units = dataset.roles.ids or dataset.roles.cluster
    if options.engine == "spark" and (replicates or compares) and not has_units:
        user = "baseline" if compares else "reference" if options.reference else "past"
        cause = "A bootstrap" if options.replicates else f"{option(user)} uses a bootstrap, which"
        raise InputError(
            f"{cause} needs {option('id')} or {option('cluster')} on Spark, where rows have no "
            "order."
        )
    if options.engine == "spark" and options.worst and not dataset.roles.ids:
        raise InputError(
            f"{option('worst')} needs {option('id')} on Spark, where rows have no order."
        )


def _warn_of_thresholds(dataset: Dataset, options: Options) -> None:
    lacking = [
        name
        for name, lacks in zip(dataset.models, dataset.thresholds.are_missing, strict=True)
        if lacks
    ]
    if lacking and not options.tune_where and any(one.needs_threshold for one in dataset.metrics):
        warn(
            f"The scores of {listing(lacking)} are not all in [0, 1], so there is no default "
            f"threshold, and the metrics that need one are null. Set {option('threshold')}."
        )
