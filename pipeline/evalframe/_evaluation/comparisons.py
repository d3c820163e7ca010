"""The `comparisons` table: each model against the baseline, on the rows that they share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.error_methods import by_group, clustered_groups, of_differences
from evalframe._evaluation.estimates import (
    MetricValues,
    Resampling,
    estimate,
    expressions_of,
    overrule_undefined,
    replicate,
    totals_for,
)
from evalframe._evaluation.long_form import Inferred, LongForm, families_of, with_numbers
from evalframe._evaluation.pairing import check_overlap, paired_rows
from evalframe._evaluation.slope_errors import Errors, paired_errors
from evalframe._inference.contrast import Contrast
from evalframe._inference.estimate import ErrorMethod, Estimate
from evalframe._inference.interval import error_method_names
from evalframe._inference.moments import Moments
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import Largest, totals_in
from evalframe._notices import progress
from evalframe._options import DEFAULT_REPLICATES, Options
from evalframe._records import record
from evalframe._tables import GROUP_COLUMNS, OVERALL
from evalframe._totals.accumulate import Accumulated, accumulate
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.slopes import totals_for_slopes
from evalframe._totals.sums import COUNT, Columns, densely, sum_by_group
from evalframe._totals.views import ViewMetrics


@record
class _ComparedMetric:
    """One metric. In `values` and `both`, group 2g is a model's and 2g + 1 is the baseline's."""

    values: MetricValues
    n: Array
    both: Estimate
    difference_error: Array
    sum_error: Array | float

    @property
    def status(self) -> Array:
        own, other = _sides(self.values.columns["status"])
        return np.where(own > 0, own, other)


def compare(
    dataset: Dataset, views: Sequence[ViewMetrics], options: Options, periods_only: bool
) -> Inferred[Contrast]:
    assert options.baseline is not None
    baseline = dataset.models.index(options.baseline)
    is_compared = (pl.col("model_code") != baseline) & ~pl.col("is_train") & ~pl.col("is_hidden")
    parts = []
    for needs_truth, own in groupby(views, attrgetter("needs_truth")):
        progress("Pairing the models")
        rows, groups = _shared_rows(dataset.covering(needs_truth), baseline)
        if needs_truth == views[-1].needs_truth:  # Check once, on the widest set of rows.
            grain = options.period if periods_only else "all"
            _check_overlap(
                dataset, groups.filter(is_compared, grain=grain), options.baseline, periods_only
            )
        progress("Comparing the models")
        for view_metrics in own:
            if view_metrics.metrics:
                parts += _compared(dataset, rows, groups, view_metrics, baseline, options)
        rows.batches.release()
    form = LongForm(
        groups.select(*GROUP_COLUMNS, "model_code", "is_train", "is_hidden"),
        [one.values for one in parts],
    )
    table = form.keys().with_columns(
        baseline=pl.lit(options.baseline),
        n=form.flatten([one.n for one in parts]),
        status=form.statuses([one.status for one in parts]),
    )
    kept = table.select(is_compared).to_series().to_numpy()
    table = table.filter(kept)

    def flatten(arrays: Sequence[Array | float]) -> Array:
        return np.asarray(form.flatten(arrays)[kept])

    contrast = Contrast(
        Estimate.combine([one.both[::2] for one in parts], flatten),
        Estimate.combine([one.both[1::2] for one in parts], flatten),
        families_of(table, options.confidence),
        difference_error=flatten([one.difference_error for one in parts]),
        sum_error=flatten([one.sum_error for one in parts]),
        is_paired=True,
    )
    return Inferred(_with_tests(table, contrast), contrast)


def _shared_rows(dataset: Dataset, baseline: int) -> tuple[GroupedRows, pl.DataFrame]:
    """The paired rows, and the groups with `n` counting pairs and `own` the model's rows."""
    rows = paired_rows(dataset, baseline)
    rows = replace(rows, group_index=rows.group_index.only(0, 2 * dataset.groups.n_shown))
    sums = sum_by_group(rows.batches, rows.group_index, 1, _nothing)
    shared = densely(sums, [COUNT], rows.group_index.n_groups)[COUNT][::2].astype(np.int64)
    return rows, dataset.groups.table.with_columns(own=pl.col("n"), n=shared)


def _with_tests(table: pl.DataFrame, contrast: Contrast) -> pl.DataFrame:
    low, high = contrast.interval()
    is_defined = pl.col("status") == "ok"
    names = error_method_names(contrast.estimate)
    method = ("paired_" + names).zip_with(pl.Series(contrast.estimate.is_empirical), names)
    return with_numbers(
        table,
        value=contrast.estimate.value,
        baseline_value=contrast.reference.value,
        difference=contrast.difference,
        std_error=contrast.error,
        ci_low=low,
        ci_high=high,
        p_value=contrast.p_value,
        p_adjusted=contrast.p_adjusted,
    ).with_columns(
        method=pl.when(is_defined).then(method),
        verdict=pl.when(is_defined, pl.col("better").is_not_null()).then(contrast.verdict),
    )


def _nothing(_: pl.DataFrame) -> tuple[int, Columns]:
    return 0, {}


def _check_overlap(
    dataset: Dataset, groups: pl.DataFrame, baseline: str, periods_only: bool
) -> None:
    overall = groups.filter(pl.col("segment_by") == OVERALL, pl.col("fold").is_null())
    for model, shared, own in overall.select("model", "n", "own").iter_rows():
        check_overlap(dataset.task, model, baseline, shared, own, may_be_none=periods_only)


def _compared(
    dataset: Dataset,
    rows: GroupedRows,
    groups: pl.DataFrame,
    view_metrics: ViewMetrics,
    baseline: int,
    options: Options,
) -> list[_ComparedMetric]:
    model_codes = np.column_stack([groups["model_code"].to_numpy(), np.full(len(groups), baseline)])
    twice = np.repeat(np.arange(len(groups)), 2)
    methods = [
        by_group(dataset, *(of_differences(metric, options, one) for one in (False, True)))
        for metric in view_metrics.metrics
    ]
    wanted = list(map(_wanted, view_metrics.metrics, methods))
    totals = totals_for(wanted)
    for metric, method in zip(view_metrics.metrics, methods, strict=True):
        totals += totals_for_slopes(metric.formula) if method.min() < ErrorMethod.BOOTSTRAP else []
    with accumulate(rows, view_metrics.view, totals, resampled=True) as accumulated:
        estimates = estimate(accumulated, view_metrics, wanted)
        overrule_undefined(estimates, dataset, model_codes[twice], groups[twice], options.min_rows)
        errors = _errors(accumulated, estimates, methods, dataset, options)

    parts = []
    for one, method in zip(estimates, methods, strict=True):
        both = replace(one.as_estimate(), method=np.repeat(method, 2, axis=0))
        error = sum_error = np.array(np.nan)
        for source, found in errors[id(one)].items():
            is_own = both.method == source
            both = replace(
                both,
                size=np.where(is_own, found.size, both.size),
                inverse_df=np.where(is_own, found.inverse_df, both.inverse_df),
            )
            error = np.where(method == source, found.error, error)
            sum_error = np.where(method == source, found.sum_error, sum_error)
        if (jumps := one.columns.get("jump_variance")) is not None:
            with_jumps = np.hypot(error, np.sqrt(np.add(*_sides(jumps))))
            error = np.where(method < ErrorMethod.BOOTSTRAP, with_jumps, error)
        error = np.where(np.isnan(np.subtract(*_sides(both.value))), np.nan, error)
        parts.append(_ComparedMetric(one, groups["n"].to_numpy()[:, None], both, error, sum_error))
    return parts


def _wanted(metric: Metric, method: Array) -> dict[str, pl.Expr]:
    wanted, tangent = expressions_of(metric, with_variance=False), metric.formula.tangent
    # Replicates make the jumps themselves.
    if tangent and tangent.jump_variance is not None and method.min() < ErrorMethod.BOOTSTRAP:
        wanted["jump_variance"] = tangent.jump_variance
    return wanted


def _errors(
    accumulated: Accumulated,
    estimates: Sequence[MetricValues],
    methods: Sequence[Array],
    dataset: Dataset,
    options: Options,
) -> dict[int, dict[ErrorMethod, Errors]]:
    """The errors of the differences, by each estimate's `id` and by each method in use."""

    def using(*sources: ErrorMethod) -> list[MetricValues]:
        pairs = zip(estimates, methods, strict=True)
        return [one for one, method in pairs if np.isin(method, sources).any()]

    found: dict[int, dict[ErrorMethod, Errors]] = {id(one): {} for one in estimates}
    for sources in ((ErrorMethod.SLOPE, ErrorMethod.DELONG), (ErrorMethod.CLUSTER_SLOPE,)):
        if some := using(*sources):
            sloped = paired_errors(accumulated, some, ErrorMethod.CLUSTER_SLOPE in sources)
            for one, errors in zip(some, sloped, strict=True):
                found[id(one)] |= dict.fromkeys(sources, errors)
    some = using(ErrorMethod.BOOTSTRAP, ErrorMethod.CLUSTER_BOOTSTRAP)
    for one, errors in zip(some, _resample(accumulated, some, dataset, options), strict=True):
        found[id(one)][ErrorMethod.BOOTSTRAP] = errors
        found[id(one)][ErrorMethod.CLUSTER_BOOTSTRAP] = replace(errors, size=one.cluster_size)
    return found


def _sides(values: Array) -> tuple[Array, Array]:
    return values[::2], values[1::2]


def _inverse_df(one: MetricValues, resampling: Resampling) -> Array:
    # The error of a maximum rests on its distance to the next largest: one degree of freedom.
    is_extreme = any(isinstance(used, Largest) for used in totals_in([one.metric.formula.value]))
    return one.inverse_df + resampling.inverse_df + is_extreme


def _differences(one: MetricValues, pairs: slice, own: Array, other: Array) -> Array:
    """For a root such as RMSE, compare the squares: the root understates a large error's pull."""
    if one.metric.scale != "root":
        return np.asarray(own - other)
    both = np.add(*_sides(one.columns["value"]))[pairs, None]
    return np.asarray((own**2 - other**2) / np.where(both > 0, both, 1))


def _resample(
    accumulated: Accumulated, estimates: Sequence[MetricValues], dataset: Dataset, options: Options
) -> list[Errors]:
    resampling = Resampling(
        options.replicates or DEFAULT_REPLICATES, options.seed, options.exact_bootstrap
    )
    clustered = bool(clustered_groups(dataset).any())
    moments = []
    for one in estimates:
        own, other = _sides(one.columns["value"])
        moments.append((Moments(own - other), Moments(own + other)))
    n_groups = 2 * dataset.groups.n_shown
    for groups, _, values in replicate(accumulated, estimates, resampling, n_groups, clustered):
        pairs = slice(groups.start // 2, groups.stop // 2)
        for one, (differences, sums), block in zip(estimates, moments, values, strict=True):
            own, other = _sides(block)
            differences.add(pairs, _differences(one, pairs, own, other))
            if one.metric.better == "zero":
                sums.add(pairs, own + other)
    return [
        Errors(
            np.sqrt(differences.variance),
            one.columns["size"],
            _inverse_df(one, resampling),
            sum_error=np.sqrt(sums.variance),
        )
        for one, (differences, sums) in zip(estimates, moments, strict=True)
    ]
