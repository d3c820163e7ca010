"""How surely a segment is worse: two statistics that fail in opposite tails, so both must agree.

One divides the gap by the spread of all the rows, and overrates a small segment with a few huge
losses. The other divides by the segment's own spread, and overrates one whose rows happen to be
alike. All statistics here are positive where the segment is worse.
"""

import numpy as np

from evalframe._inference.distributions import t_p
from evalframe._inference.paired import least_p
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import TOLERANCE
from evalframe._search.gauge import Gauge, Reading
from evalframe._totals.kernels.arrays import Array


def worse_by(metric: Metric, value: Array, other: Array) -> Array:
    if metric.better == "zero":
        value, other = np.abs(value), np.abs(other)
    gap = other - value if metric.better == "higher" else value - other
    return np.where(np.abs(gap) <= TOLERANCE * np.abs(other), 0.0, gap)


def gaps(gauge: Gauge, reading: Reading, whole: Reading) -> Array:
    """How much worse each group is than the baseline, or else than the whole."""
    if gauge.copies > 1:
        return worse_by(gauge.metric, reading.value[::2], reading.value[1::2])
    return worse_by(gauge.metric, reading.value, whole.value[0])


def standardised(gap: Array, variance: Array) -> Array:
    """0 where either is undefined."""
    return np.nan_to_num(gap / np.sqrt(variance), nan=0.0, posinf=np.inf, neginf=-np.inf)


def own_statistic(metric: Metric, own: Reading, other: Reading, bias: Array) -> Array:
    """Of two samples, on a scale where a loss's spread no longer grows with its mean."""
    gap = worse_by(metric, own.value, other.value)
    if metric.better == "zero":
        return paired_statistic(metric, own, other, bias)
    (first, first_slope), (second, second_slope) = (
        _stabilised(metric, side.value) for side in (own, other)
    )
    covariance = (own.variance + other.variance - own.difference_variance) / 2
    variance = first_slope**2 * own.variance + second_slope**2 * other.variance
    variance -= 2 * first_slope * second_slope * covariance
    return standardised(np.abs(first - second) * (gap - bias) / np.abs(gap), variance.clip(min=0))


def paired_statistic(metric: Metric, own: Reading, other: Reading, bias: Array) -> Array:
    gap = worse_by(metric, own.value, other.value) - bias
    if metric.better != "zero":
        return standardised(gap, own.difference_variance)
    # |a| > |b| needs a - b and a + b to have the same sign, so both must be clear.
    sides = (
        standardised(np.abs(own.value - other.value) - bias, own.difference_variance),
        standardised(np.abs(own.value + other.value) - bias, own.sum_variance),
    )
    return np.where(gap > 0, np.minimum(*sides), 0.0)


def p_value(statistic: Array, units: Array) -> Array:
    """Two-sided, as those of comparisons are, although only worse segments are reported."""
    # No spread at all, as within a single cluster, is not certainty.
    p = np.where(np.isinf(statistic), least_p(units), t_p(statistic, units))
    return np.where(statistic > 0, np.nan_to_num(p, nan=1.0), 1.0)


def _stabilised(metric: Metric, value: Array) -> tuple[Array, Array]:
    """The value on the new scale, and that scale's slope. At a bound there is no spread."""
    low, high = metric.bounds
    best = low if metric.better == "lower" else high
    if low is not None and high is not None:
        share = (value - low) / (high - low)
        scaled, room = np.arcsin(np.sqrt(share)), (value - low) * (high - value)
    elif best is not None:
        room = np.abs(value - best)
        scaled = np.sqrt(room)
    else:
        return value, np.ones(value.shape)
    return scaled, np.where(room > 0, 0.5 / np.sqrt(room), 0.0)
