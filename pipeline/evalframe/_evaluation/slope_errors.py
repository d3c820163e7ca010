"""Standard errors with no replicates, from the slopes of the metrics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalframe._evaluation.estimates import MetricValues
from evalframe._metrics.formula import Formula
from evalframe._metrics.totals import TOLERANCE, total
from evalframe._records import record
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.bootstrap.buckets import BUCKETS
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.slopes import Slopes, slopes_of
from evalframe._totals.squares import squares
from evalframe._totals.views import View


@record
class Errors:
    """What slopes or replicates tell of one metric, by group and target."""

    error: Array
    size: Array
    inverse_df: Array
    bias: Array | float = 0.0
    correlation: Array | float = 0.0
    """By pair of groups and target."""
    sum_error: Array | float = np.nan
    """The standard error of the sum of two paired values, for a metric that is best at zero."""


@np.errstate(all="ignore")
def slope_errors(
    accumulated: Accumulated,
    estimates: Sequence[MetricValues],
    clustered: bool,
    pairs: Array | None = None,
) -> list[Errors]:
    """`pairs` has two groups in each row, whose errors may be correlated through clusters."""
    slopes = [_slopes(accumulated, one) for one in estimates]
    found = []
    for one, size, own in zip(
        estimates,
        _sizes(accumulated, estimates, clustered),
        squares(accumulated, slopes, clustered=clustered, pairs=pairs),
        strict=True,
    ):
        spread = np.sqrt(own.variance)
        spread[spread <= _rounding(one)] = 0
        error = np.sqrt((_few_units(size) * spread) ** 2 + one.columns.get("unseen_variance", 0))
        errors = Errors(error, size, _inverse_df(one, clustered))
        if clustered and pairs is not None:
            widened = np.where(spread > 0, error / _few_units(size), 0)
            product = widened[pairs[:, 0]] * widened[pairs[:, 1]]
            errors = replace(errors, correlation=np.where(product > 0, own.covariance / product, 0))
        found.append(errors)
    return found


def paired_errors(
    accumulated: Accumulated, estimates: Sequence[MetricValues], clustered: bool
) -> list[Errors]:
    """For the rows that `paired_rows` gives. Errors are by pair, and sizes by group."""
    is_delong = [one.metric.formula.method == "delong" and not clustered for one in estimates]
    slopes = [_slopes(accumulated, one) for one in estimates]
    signs = np.tile(
        np.repeat([1.0, -1.0], accumulated.view.targets), accumulated.rows.group_index.n_groups // 2
    )
    wanted = [
        own.times(signs[:, None] * _paired_factors(accumulated, one, delong))
        for one, own, delong in zip(estimates, slopes, is_delong, strict=True)
    ]
    wanted += [own for one, own in zip(estimates, slopes, strict=True) if _needs_sum(one)]
    found = squares(accumulated, wanted, clustered=clustered, copies=2)
    sums, errors = iter(found[len(estimates) :]), []
    for one, sizes, delong, own in zip(
        estimates, _sizes(accumulated, estimates, clustered), is_delong, found, strict=False
    ):
        size = np.minimum(sizes[::2], sizes[1::2])
        factor = np.where(size > 1 + TOLERANCE, 1.0, np.nan) if delong else _few_units(size)
        of_sum = factor * np.sqrt(next(sums).variance) if _needs_sum(one) else np.nan
        error = np.sqrt(factor**2 * own.variance + _unseen_variance_of_difference(one))
        errors.append(Errors(error, sizes, _inverse_df(one, clustered), sum_error=of_sum))
    return errors


def _rounding(one: MetricValues) -> Array:
    """A standard error up to this is only the rounding in the slopes."""
    # The kappa of a constant prediction is 0 because its terms cancel, so its size is no guide.
    cancelled = 1e-9 * max(-(one.metric.bounds[0] or 0), 0)
    return np.asarray(TOLERANCE / 10 * np.abs(one.columns["value"]) + cancelled)


def _unseen_variance_of_difference(one: MetricValues) -> Array | float:
    """Both sides' `unseen_variance`, but at most their squared difference.

    With that cap, two models that agree on every row still have a standard error of 0.
    """
    if (unseen := one.columns.get("unseen_variance")) is None:
        return 0.0
    value = one.columns["value"]
    return np.asarray(np.minimum(unseen[::2] + unseen[1::2], (value[::2] - value[1::2]) ** 2))


def _inverse_df(one: MetricValues, clustered: bool) -> Array:
    return one.inverse_df + clustered / (BUCKETS - 1)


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


@np.errstate(all="ignore")
def _sizes(
    accumulated: Accumulated, estimates: Sequence[MetricValues], clustered: bool
) -> list[Array]:
    """The effective number of rows, or of clusters, with each metric's scarcest kind of row."""
    if not clustered:
        return [one.columns["size"] for one in estimates]
    totals, targets = accumulated.totals, accumulated.view.targets
    kinds = [
        [] if one.metric.across else [total(rows) for rows in one.metric.formula.basis]
        for one in estimates
    ]
    distinct = {kind.meta.output_name(): kind for own in kinds for kind in own}
    slopes = [slopes_of(Formula(kind), totals, targets) for kind in distinct.values()]
    weights = dict(zip(distinct, squares(accumulated, slopes, clustered=True), strict=True))
    if not all(kinds):
        # An average over targets rests on all the rows.
        each = Slopes(np.ones((accumulated.rows.group_index.n_groups, 4)), [], {}, across=False)
        (weights[""],) = squares(replace(accumulated, view=View()), [each], clustered=True)
    counts = {name: own.total**2 / own.variance for name, own in weights.items()}
    names = ([kind.meta.output_name() for kind in own] or [""] for own in kinds)
    return [
        np.fmin.reduce([one.columns["size"], *(counts[name] for name in own)]).clip(min=1)
        for one, own in zip(estimates, names, strict=True)
    ]
