"""The `comparisons` table: each model against the baseline, on the rows that they share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.estimates import (
    Estimate,
    Resampling,
    estimate,
    expressions_of,
    overrule_undefined,
    replicate,
    totals_for,
)
from evalframe._evaluation.long_form import EstimateColumns, long_form
from evalframe._evaluation.metrics_table import clustered_groups
from evalframe._evaluation.pairing import check_overlap, paired_rows
from evalframe._inference.intervals import ErrorMethod
from evalframe._inference.moments import Moments
from evalframe._inference.paired import with_tests
from evalframe._metrics.curve_metrics import AUC
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import Largest, totals_in
from evalframe._notices import progress
from evalframe._options import DEFAULT_REPLICATES, Options
from evalframe._tables import GROUP_COLUMNS, OVERALL
from evalframe._totals.accumulate import Accumulated, accumulate
from evalframe._totals.curves.delong import paired_variance
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import COUNT, Columns, densely, sum_by_group
from evalframe._totals.views import ViewMetrics


def needs_bootstrap(metric: Metric) -> bool:
    return metric.formula.method != "delong"


def compare(
    dataset: Dataset, subjects: Sequence[ViewMetrics], options: Options, periods_only: bool
) -> pl.DataFrame:
    """With the columns that intervals are made from."""
    assert options.baseline is not None
    baseline = dataset.models.index(options.baseline)
    progress("Pairing the models")
    rows = paired_rows(dataset, baseline)
    shared = densely(
        sum_by_group(rows.batches, rows.group_index, 1, _nothing),
        [COUNT],
        rows.group_index.n_groups,
    )
    groups = dataset.groups.table.with_columns(
        own=pl.col("n"), n=shared[COUNT][::2].astype(np.int64)
    )
    is_compared = (pl.col("model_code") != baseline) & ~pl.col("is_train")
    _check_overlap(groups.filter(is_compared), options.baseline, periods_only)

    progress("Comparing the models")
    parts = [
        part
        for subject in subjects
        if subject.metrics
        for part in _compared(dataset, rows, groups, subject, baseline, options)
    ]
    rows.batches.release()
    table = long_form(groups.select(*GROUP_COLUMNS, "n", "model_code", "is_train"), parts)
    table = table.filter(is_compared).with_columns(baseline=pl.lit(options.baseline))
    return with_tests(table, options.confidence)


def _nothing(_: pl.DataFrame) -> tuple[int, Columns]:
    return 0, {}


def _check_overlap(groups: pl.DataFrame, baseline: str, periods_only: bool) -> None:
    overall = groups.filter(pl.col("segment_by") == OVERALL, pl.col("fold").is_null())
    overall = overall if periods_only else overall.filter(grain="all")
    for model, shared, own in overall.select("model", "n", "own").iter_rows():
        check_overlap(model, baseline, shared, own, may_be_none=periods_only)


def _compared(
    dataset: Dataset,
    rows: GroupedRows,
    groups: pl.DataFrame,
    subject: ViewMetrics,
    baseline: int,
    options: Options,
) -> list[EstimateColumns]:
    wanted = [expressions_of(metric, with_variance=False) for metric in subject.metrics]
    clustered = clustered_groups(dataset)[:, None]
    model_codes = np.column_stack([groups["model_code"].to_numpy(), np.full(len(groups), baseline)])
    both = np.repeat(np.arange(len(groups)), 2)
    resampling = Resampling(
        options.replicates or DEFAULT_REPLICATES, options.seed, options.exact_bootstrap
    )
    with accumulate(rows, subject.view, totals_for(wanted), resampled=True) as accumulated:
        estimates = estimate(accumulated, subject, wanted)
        overrule_undefined(estimates, dataset, model_codes[both], groups[both], options.min_rows)
        resampled = [one for one in estimates if clustered.any() or needs_bootstrap(one.metric)]
        moments = _resample(accumulated, resampled, dataset, resampling, bool(clustered.any()))
        uses_delong = not clustered.all() and not all(map(needs_bootstrap, subject.metrics))
        delong = paired_variance(accumulated, AUC.meta.output_name()) if uses_delong else np.nan

    parts: list[EstimateColumns] = []
    for one in estimates:
        (value, other), (status, other_status) = (
            _sides(one.columns[name]) for name in ("value", "status")
        )
        source = np.where(clustered, ErrorMethod.CLUSTERS, ErrorMethod.BOOTSTRAP)
        differences, sums = moments.get(id(one), (None, None))
        variance = differences.variance if differences else np.nan
        if not needs_bootstrap(one.metric):
            low, high = one.metric.bounds
            assert low is not None
            assert high is not None
            variance = np.where(clustered, variance, delong * (high - low) ** 2)
            source = np.where(clustered, source, ErrorMethod.CLOSED_FORM)
        size = np.where(np.repeat(clustered, 2, axis=0), one.cluster_size, one.columns["size"])
        floors, ceilings = map(_sides, one.limits)
        columns = {
            "value": value,
            "baseline_value": other,
            "status": np.where(status > 0, status, other_status),
            "std_error": np.where(np.isnan(value - other), np.nan, np.sqrt(variance)),
            "_sum_error": np.sqrt(sums.variance) if sums else np.nan,
            "_source": source.astype(np.int8),
            "_floor": floors[0] - ceilings[1],
            "_ceiling": ceilings[0] - floors[1],
            "_size": np.minimum(*_sides(size)),
            "_inverse_df": (source != ErrorMethod.CLOSED_FORM) * _inverse_df(one, resampling),
        }
        parts.append((one, columns))
    return parts


def _sides(values: Array) -> tuple[Array, Array]:
    return values[::2], values[1::2]


def _inverse_df(one: Estimate, resampling: Resampling) -> Array:
    """The error of a largest value rests on one gap, that to the next largest."""
    is_extreme = any(isinstance(used, Largest) for used in totals_in([one.metric.formula.value]))
    # Both models have the same truth, and so the same classes.
    return one.inverse_df[::2] + resampling.inverse_df + is_extreme


def _differences(one: Estimate, pairs: slice, own: Array, other: Array) -> Array:
    """Roots are tested as their squares: a root hides how much one large error can swing it."""
    if one.metric.scale != "root":
        return np.asarray(own - other)
    both = np.add(*_sides(one.columns["value"]))[pairs, None]
    return np.asarray((own**2 - other**2) / np.where(both > 0, both, 1))


def _resample(
    accumulated: Accumulated,
    estimates: Sequence[Estimate],
    dataset: Dataset,
    resampling: Resampling,
    clustered: bool,
) -> dict[int, tuple[Moments, Moments]]:
    """For each estimate, of the two models' difference and of their sum."""
    moments = []
    for one in estimates:
        own, other = _sides(one.columns["value"])
        moments.append((Moments(own - other), Moments(own + other)))
    n_groups = 2 * dataset.groups.n_tested
    for groups, _, values in replicate(accumulated, estimates, resampling, n_groups, clustered):
        pairs = slice(groups.start // 2, groups.stop // 2)
        for one, (differences, sums), block in zip(estimates, moments, values, strict=True):
            own, other = _sides(block)
            differences.add(pairs, _differences(one, pairs, own, other))
            if one.metric.better == "zero":
                sums.add(pairs, own + other)
    return dict(zip(map(id, estimates), moments, strict=True))
