"""Applies the chosen formulas to totals: for the sample, and for each bootstrap replicate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._inference.estimate import Better, Estimate, Scale
from evalframe._inference.moments import Moments
from evalframe._metrics.formula import STATUSES, effective_rows
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import EVERY_ROW, IS_POSITIVE, TOLERANCE, Total, total, totals_in
from evalframe._records import record
from evalframe._totals.accumulate import Accumulated, apply
from evalframe._totals.bootstrap.buckets import BUCKETS, bucket_replicates
from evalframe._totals.bootstrap.exact import exact_replicates
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns
from evalframe._totals.views import View, ViewMetrics

Expressions = Mapping[str, pl.Expr]


@dataclass
class MetricValues:
    """One metric. Each array has a row for every group and a column for every target."""

    metric: Metric
    targets: Sequence[str | None]
    columns: Columns
    """`value`, `status` and `size`, and those of the formula's other parts that were wanted."""
    basis_moments: list[Moments] = field(default_factory=list)
    """How the weight of each kind of row in `Formula.basis` varied among the replicates."""

    def overrule(self, groups: Array | np.bool, status: str) -> None:
        """Makes these groups' values undefined, with `status` as the reason."""
        for name, values in self.columns.items():
            values[groups] = STATUSES.index(status) if name == "status" else np.nan

    @property
    def inverse_df(self) -> Array:
        """What the metric itself adds to one over the degrees of freedom."""
        return np.nan_to_num(self.columns.get("inverse_df", np.zeros(1)))

    def as_estimate(self) -> Estimate:
        """The values, sizes and limits. The caller adds the standard error and its method."""
        metric, columns = self.metric, self.columns
        low, high = (np.array(bound, float) for bound in metric.bounds)
        return Estimate(
            value=columns["value"],
            size=columns["size"],
            rows=columns["size"],
            floor=columns.get("floor", low),
            ceiling=columns.get("ceiling", high),
            low=low,
            high=high,
            scale=np.array(Scale[metric.scale.upper()], np.int8),
            better=Better.named(metric.better),
            is_mean=np.array(metric.formula.method == "t"),
        )

    @property
    def cluster_size(self) -> Array:
        """The effective number of clusters, from how much the rows' weight varied in replicates."""
        with np.errstate(invalid="ignore", divide="ignore"):
            counts = [moments.centre**2 / moments.variance for moments in self.basis_moments]
        return np.fmin.reduce([self.columns["size"], *counts]).clip(min=1)  # type: ignore[no-any-return]


@record
class Resampling:
    replicates: int
    seed: int
    is_exact: bool

    @property
    def inverse_df(self) -> float:
        """What having few replicates and buckets adds to one over the degrees of freedom."""
        return 1 / max(self.replicates - 1, 1) + (0 if self.is_exact else 1 / (BUCKETS - 1))


def expressions_of(
    metric: Metric, with_variance: bool, with_interval: bool = False
) -> dict[str, pl.Expr]:
    formula = metric.formula
    wanted = {"value": formula.value, "status": formula.status.to_physical(), "size": _size(metric)}
    if formula.threshold is not None:
        wanted["threshold"] = formula.threshold
    if with_variance and formula.variance is not None:
        wanted["variance"] = formula.variance.clip(lower_bound=0)
    elif with_variance and formula.tangent and metric.has_tangent_variance:
        wanted["variance"] = formula.tangent.variance
    extras = {"floor": formula.floor, "ceiling": formula.ceiling, "inverse_df": formula.inverse_df}
    extras["unseen_variance"] = formula.unseen_variance
    if with_interval:
        extras |= {"typical_error": formula.typical_error, "noise": formula.noise}
        extras["share_below"] = formula.tangent.share_below if formula.tangent else None
    wanted |= {name: extra for name, extra in extras.items() if extra is not None}
    return wanted


def totals_for(wanted: Sequence[Expressions]) -> list[Total]:
    return totals_in(expression for some in wanted for expression in some.values())


def estimate(
    accumulated: Accumulated, view_metrics: ViewMetrics, wanted: Sequence[Expressions]
) -> list[MetricValues]:
    results = _results(accumulated.view, view_metrics.metrics, wanted, accumulated.totals)
    estimates = []
    for metric, columns in zip(view_metrics.metrics, results, strict=True):
        is_defined = columns["status"] == 0
        columns = {
            name: values if name == "status" else np.where(is_defined, values, np.nan)
            for name, values in columns.items()
        }
        columns["value"] = _within_bounds(metric, columns["value"])
        estimates.append(
            MetricValues(metric, [None] if metric.across else view_metrics.targets, columns)
        )
    return estimates


def overrule_undefined(
    estimates: Sequence[MetricValues],
    dataset: Dataset,
    model_codes: Array,
    counts: pl.DataFrame,
    least: int,
) -> None:
    """Marks values as undefined for reasons that the totals do not show.

    `model_codes` has a row for each group, and a column for each model involved.
    """
    rows, unlabelled = counts["n"].to_numpy(), counts["unlabelled"].to_numpy()
    for one in estimates:
        if one.metric.probabilities:
            one.overrule(dataset.improbable[model_codes].any(axis=1), "not_probabilities")
        if one.metric.needs_threshold:
            one.overrule(dataset.thresholds.are_missing[model_codes].any(axis=1), "no_threshold")
        one.overrule(rows < max(least, 1), "too_few_rows")
        if one.metric.needs_truth:
            is_waiting = counts["is_waiting"].to_numpy()
            one.overrule(is_waiting | ((rows == 0) & (unlabelled > 0)), "no_labels")
        one.overrule(counts["is_incomplete"].to_numpy(), "too_few_periods")


def replicate(
    accumulated: Accumulated,
    estimates: Sequence[MetricValues],
    resampling: Resampling,
    n_groups: int,
    clustered: bool,
) -> Iterator[tuple[slice, range, list[Array]]]:
    """Each estimate's values by (group, replicate, target), a block at a time; NaN if undefined."""
    if not estimates or not n_groups:
        return
    metrics = [one.metric for one in estimates]
    bases = [_bases(metric) if clustered else {} for metric in metrics]
    for one, sample in zip(
        estimates, _results(accumulated.view, metrics, bases, accumulated.totals), strict=True
    ):
        one.basis_moments = [Moments(values) for values in sample.values()]
    wanted = [
        {"value": metric.formula.defined_value} | own
        for metric, own in zip(metrics, bases, strict=True)
    ]
    draw = exact_replicates if resampling.is_exact else bucket_replicates
    for block in draw(
        accumulated, totals_for(wanted), resampling.replicates, resampling.seed, n_groups
    ):
        values = []
        for one, result in zip(
            estimates, _results(accumulated.view, metrics, wanted, block.totals), strict=True
        ):
            shape = (-1, len(block.replicates), len(one.targets))
            values.append(_within_bounds(one.metric, result.pop("value")).reshape(shape))
            for moments, basis in zip(one.basis_moments, result.values(), strict=True):
                moments.add(block.groups, basis.reshape(shape))
        yield block.groups, block.replicates, values


def _results(
    view: View, metrics: Sequence[Metric], wanted: Sequence[Expressions], totals: Columns
) -> list[Columns]:
    results: list[Columns] = [{} for _ in metrics]
    for across in (False, True):
        named = {
            f"{place} {name}": expression if name == "status" else expression.cast(pl.Float64)
            for place, metric in enumerate(metrics)
            for name, expression in wanted[place].items()
            if metric.across == across
        }
        if named:
            frame = apply(
                named, totals_in(named.values()), totals, view.targets if across else None
            )
            for column in frame:
                place, name = column.name.split()
                values = column.to_numpy(writable=name == "status")
                results[int(place)][name] = values.reshape(-1, 1 if across else view.targets)
    return results


def _size(metric: Metric) -> pl.Expr:
    """The effective number of rows, of the scarcest kind that the metric needs."""
    if not metric.across:
        sizes = (effective_rows(rows).fill_nan(None) for rows in metric.formula.basis)
        # Some metrics, such as a cost, are defined with no row of that kind.
        return pl.min_horizontal(sizes).fill_null(effective_rows(EVERY_ROW))
    overall = effective_rows(EVERY_ROW).fill_nan(None).max()
    if metric.scope == "cuts":
        return overall
    # An average over classes is about as uncertain as the harmonic mean of their sizes says.
    each = effective_rows(IS_POSITIVE).fill_nan(None)
    return pl.min_horizontal(each.count().cast(pl.Float64) ** 2 / (1 / each).sum(), overall)


def _bases(metric: Metric) -> dict[str, pl.Expr]:
    if metric.across:
        return {"basis": total(EVERY_ROW).sum()}
    return {f"basis{place}": total(rows) for place, rows in enumerate(metric.formula.basis)}


def _within_bounds(metric: Metric, values: Array) -> Array:
    """Moves a value that is within rounding error of a bound onto that bound."""
    low, high = metric.bounds if metric.built_in else (None, None)
    if low is not None:
        values = np.where(values < low + TOLERANCE * abs(low), low, values)
    if high is not None:
        values = np.where(values > high - TOLERANCE * abs(high), high, values)
    return values
