"""Standard errors with no replicates, from the slopes of the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalframe._evaluation.estimates import MetricValues
from evalframe._inference.estimate import ErrorMethod, Estimate
from evalframe._metrics.formula import Formula
from evalframe._metrics.totals import OUTCOMES, TOLERANCE, total, totals_in
from evalframe._totals.accumulate import Accumulated, apply
from evalframe._totals.bootstrap.buckets import BUCKETS
from evalframe._totals.influences import squares
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.slopes import Slopes, slopes_of
from evalframe._totals.views import View


@dataclass(frozen=True)
class SlopeErrors:
    estimate: Estimate
    """By group and target."""
    covariance: Array
    """By pair of groups and target."""


@dataclass(frozen=True)
class PairedErrors:
    both: Estimate
    """By group and target, with no error of its own. Group 2g + 1 is the baseline of group 2g."""
    difference_error: Array
    sum_error: Array | float
    """Only for a metric that is best at zero."""


def slope_errors(
    accumulated: Accumulated,
    estimates: Sequence[MetricValues],
    *,
    clustered: bool = False,
    pairs: Array | None = None,
) -> list[SlopeErrors]:
    """`pairs` has two groups in each row. Without clusters, they must share no row."""
    pairs = np.empty((0, 2), np.int64) if pairs is None else pairs
    slopes = [_slopes(accumulated, one) for one in estimates]
    found = []
    for estimate, own in zip(
        _described(accumulated, estimates, clustered),
        squares(accumulated, slopes, clustered=clustered, pairs=pairs),
        strict=True,
    ):
        factor = _few_units(estimate.size)
        error = factor * np.sqrt(own.variance)
        error[error <= TOLERANCE / 10 * np.abs(estimate.value)] = 0
        covariance = own.covariance * factor[pairs[:, 0]] * factor[pairs[:, 1]]
        found.append(SlopeErrors(replace(estimate, error=error), covariance))
    return found


def paired_errors(
    accumulated: Accumulated, estimates: Sequence[MetricValues], *, clustered: bool = False
) -> list[PairedErrors]:
    """For the rows that `paired_rows` gives."""
    slopes = [_slopes(accumulated, one) for one in estimates]
    is_delong = [one.metric.formula.method == "delong" and not clustered for one in estimates]
    signs = np.resize(np.repeat([1.0, -1.0], accumulated.view.targets), len(slopes[0].outcomes))
    wanted = [
        own.times(signs[:, None] * _paired_factors(accumulated, one, delong))
        for one, own, delong in zip(estimates, slopes, is_delong, strict=True)
    ]
    wanted += [own for one, own in zip(estimates, slopes, strict=True) if _needs_sum(one)]
    found = squares(accumulated, wanted, clustered=clustered, copies=2)
    sums, errors = iter(found[len(estimates) :]), []
    for one, both, delong, own in zip(
        estimates, _described(accumulated, estimates, clustered), is_delong, found, strict=False
    ):
        size = np.minimum(both.size[::2], both.size[1::2])
        if delong:
            both = replace(both, method=np.array(ErrorMethod.DELONG, np.int8))
        factor = np.where(size > 1 + TOLERANCE, 1.0, np.nan) if delong else _few_units(size)
        of_sum = factor * np.sqrt(next(sums).variance) if _needs_sum(one) else np.nan
        errors.append(PairedErrors(both, factor * np.sqrt(own.variance), of_sum))
    return errors


def _needs_sum(one: MetricValues) -> bool:
    return one.metric.better == "zero"


def _slopes(accumulated: Accumulated, one: MetricValues) -> Slopes:
    return slopes_of(one.metric.formula, accumulated.totals, accumulated.view.targets)


@np.errstate(all="ignore")
def _few_units(size: Array) -> Array:
    """Bessel's correction of a standard error. Under two units, it is held at that for two."""
    return np.asarray(np.sqrt(size / np.maximum(size - 1, size / 2)))


@np.errstate(all="ignore")
def _paired_factors(accumulated: Accumulated, one: MetricValues, is_delong: bool) -> Array:
    if is_delong:
        # DeLong's variance has Bessel's correction within each class.
        sizes = [
            accumulated.counts(*some, power=1) ** 2 / accumulated.counts(*some, power=2)
            for some in (("tn", "fp"), ("fn", "tp"))
        ]
        size = np.column_stack([own.ravel() for own in sizes])
        return np.where(size > 1 + TOLERANCE, np.sqrt(size / (size - 1)), 0.0)
    if one.metric.scale != "root":
        return np.ones((1, 1))
    # For a root such as RMSE, compare the squares: the root understates a large error's pull.
    values = one.columns["value"].reshape(-1, 2, len(one.targets))
    return np.asarray(np.nan_to_num(values / values.mean(axis=1, keepdims=True))).reshape(-1, 1)


def _described(
    accumulated: Accumulated, estimates: Sequence[MetricValues], clustered: bool
) -> list[Estimate]:
    """With the method and the degrees of freedom, but no error yet."""
    method = np.array(ErrorMethod.CLUSTER_SLOPE if clustered else ErrorMethod.SLOPE, np.int8)
    plain = [one.as_estimate() for one in estimates]
    counts = _cluster_counts(accumulated, estimates) if clustered else [own.size for own in plain]
    return [
        replace(
            own,
            method=method,
            size=np.minimum(own.size, count),
            inverse_df=one.inverse_df + clustered / (BUCKETS - 1),
        )
        for one, own, count in zip(estimates, plain, counts, strict=True)
    ]


@np.errstate(all="ignore")
def _cluster_counts(accumulated: Accumulated, estimates: Sequence[MetricValues]) -> list[Array]:
    """Kish's count of the clusters that hold each metric's scarcest kind of row."""
    totals, targets = accumulated.totals, accumulated.view.targets
    kinds = [
        [total(rows) for rows in one.metric.formula.basis if not one.metric.across]
        for one in estimates
    ]
    distinct = {kind.meta.output_name(): kind for own in kinds for kind in own}
    slopes = [slopes_of(Formula(kind), totals, targets) for kind in distinct.values()]
    counts = {}
    for (name, kind), own in zip(
        distinct.items(), squares(accumulated, slopes, clustered=True), strict=True
    ):
        weight = apply({name: kind}, totals_in([kind]), totals).to_numpy().reshape(-1, targets)
        counts[name] = weight**2 / own.variance
    if not all(kinds):
        # An average over targets rests on all the rows.
        each = Slopes(np.ones((accumulated.rows.group_index.n_groups, 4)), [], {}, across=False)
        (own,) = squares(replace(accumulated, view=View()), [each], clustered=True)
        weight = accumulated.counts(*OUTCOMES, power=1).max(axis=1, keepdims=True)
        counts[""] = weight**2 / own.variance
    names = ([kind.meta.output_name() for kind in own] or [""] for own in kinds)
    smallest = (np.fmin.reduce([counts[name] for name in own]) for own in names)
    return [np.nan_to_num(count, nan=np.inf).clip(min=1) for count in smallest]
