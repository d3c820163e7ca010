"""A contrast: is this estimate worse than that one?

Comparisons, gaps, gates, the search and the report all ask it here. The constants were chosen by
simulation: after a change, run the studies in tests/studies/.
"""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from evalframe._inference.distributions import (
    least_p,
    normal_p,
    normal_quantile,
    size_for_t,
    skew_factor,
    t_p,
    t_quantile,
    wilson,
)
from evalframe._inference.estimate import (
    Better,
    ErrorMethod,
    Estimate,
    Flags,
    Floats,
    Index,
    Interval,
)
from evalframe._inference.interval import within_limits
from evalframe._inference.multiplicity import Family
from evalframe._records import record

_ROUNDING = 1e-12
# The skewness that a verdict assumes for the difference between two unbounded losses.
_SKEWNESS = 1.8
_VERDICTS = ("unclear", "better", "worse", "higher", "lower")


@record
class Contrast:
    """Estimates against their references, element by element. NaN is never evidence."""

    estimate: Estimate
    reference: Estimate
    family: Family
    difference_error: Floats
    sum_error: Floats
    """The standard error of the sum, which is needed only for metrics that are best at zero."""
    is_paired: bool
    """Whether both sides are taken on the same examples."""

    @classmethod
    def independent(cls, estimate: Estimate, reference: Estimate, family: Family) -> Self:
        """For sides that share no row or cluster."""
        error = np.hypot(estimate.error, reference.error)
        return cls(estimate, reference, family, error, error, is_paired=False)

    @classmethod
    def against_known(cls, estimate: Estimate, values: Floats, family: Family) -> Self:
        """For reference values that are taken to have no error."""
        known = Estimate(
            value=np.broadcast_to(values, estimate.value.shape),
            error=np.zeros(()),
            low=estimate.low,
            high=estimate.high,
            better=estimate.better,
        )
        return cls.independent(estimate, known, family)

    def __getitem__(self, some: Index) -> Self:
        return replace(
            self,
            estimate=self.estimate[some],
            reference=self.reference[some],
            difference_error=self.difference_error[some],
            sum_error=self.sum_error[some],
        )

    @cached_property
    def difference(self) -> Floats:
        return self._denoised(self.estimate.value - self.reference.value)

    @cached_property
    def shortfall(self) -> Floats:
        """How much worse the estimate is than the reference."""
        return self._denoised(self.estimate.badness - self.reference.badness)

    @cached_property
    def error(self) -> Floats:
        """The standard error of the difference."""
        return self._denoised(self.difference_error)

    @cached_property
    def size(self) -> Floats:
        return np.minimum(self.estimate.size, self.reference.size)

    def interval(self) -> Interval:
        """Of the difference, for each contrast on its own."""
        alpha = self.family.alpha
        uses_t = t_quantile(alpha, self._size_for_t)
        return self._interval(alpha, np.where(self._uses_normal, normal_quantile(alpha), uses_t))

    def family_interval(self) -> Interval:
        """Of the difference, at the family's level. NaN with too few examples to reach it."""
        level = self.family.level
        quantile = t_quantile(level, self._size_for_t)
        quantile *= np.where(self.estimate.is_unbounded_loss, skew_factor(quantile, self.size), 1)
        low, high = np.where(least_p(self.size) < level, self._interval(level, quantile), np.nan)
        return low, high

    def shortfall_interval(self) -> Interval:
        """`family_interval` for the shortfall. The metric must be better when higher or lower."""
        low, high = self.family_interval()
        low, high = np.where(self.estimate.better == Better.LOWER, (low, high), (0 - high, 0 - low))
        return low, high

    @property
    def p_value(self) -> Floats:
        """Two-sided, for each contrast on its own."""
        p = np.where(self._uses_normal, normal_p(self._t), t_p(self._t, self._size_for_t))
        return np.where(self.error == 0, np.maximum(p, least_p(self.size)), p)

    @cached_property
    @np.errstate(all="ignore")
    def p_adjusted(self) -> Floats:
        """Adjusted in the family, from a stricter test that still holds in the far tail."""
        p = self._far_tail_p(self.difference, self.error)
        # One side's losses may have a long tail that the sample happens to lack.
        if_skewed = normal_p(1 / (1 / np.abs(self._t) + _SKEWNESS / (3 * np.sqrt(self.size))))
        p = np.where(self.estimate.is_unbounded_loss, np.maximum(p, if_skewed), p)
        # Which of |a| and |b| is larger depends on the signs of a - b and a + b, so test both.
        of_sum = self._far_tail_p(self.estimate.value + self.reference.value, self.sum_error)
        p = np.where(self.estimate.better == Better.ZERO, np.maximum(p, of_sum), p)
        return self.family.adjust(p)

    @property
    def verdict(self) -> pl.Series:
        """`better`, `worse` or `unclear`; `higher` or `lower` for a metric with no direction."""
        has_direction = self.estimate.better != Better.NEITHER
        is_clear = self.p_adjusted < self.family.alpha
        cases = [~is_clear, has_direction & (self.shortfall < 0), has_direction, self.shortfall > 0]
        return pl.Series(_VERDICTS).gather(np.select(cases, range(len(cases)), len(cases)))

    @np.errstate(all="ignore")
    def statistic(self, bias: Floats | float = 0.0) -> Floats:
        """The shortfall, less the part that `bias` explains, in standard errors.

        The search takes the lesser of this and a statistic of its own, and gives it to `p_worse`.
        """
        own, other, excess = self.estimate, self.reference, self.shortfall - bias
        of_difference = standardised(np.abs(own.value - other.value) - bias, self.error)
        of_sum = standardised(np.abs(own.value + other.value) - bias, self.sum_error)
        from_zero = np.where(excess > 0, np.minimum(of_difference, of_sum), 0.0)
        signed = standardised(excess, self.error) if self.is_paired else self._stabilised(excess)
        return np.where(own.better == Better.ZERO, from_zero, signed)

    def p_worse(self, statistic: Floats) -> Floats:
        """Two-sided, but 1 unless the estimate is the worse. It is not yet adjusted."""
        # An error of 0, as within a single cluster, does not make the difference certain.
        p = np.where(np.isinf(statistic), least_p(self.size), t_p(statistic, self.size))
        if self.is_paired:
            p = np.maximum(p, least_p(self.size))
        return np.where(statistic > 0, np.nan_to_num(p, nan=1.0), 1.0)

    @property
    def _limits(self) -> Interval:
        """The least and the most that the difference could be."""
        own, other = self.estimate, self.reference
        return own.floor - other.ceiling, own.ceiling - other.floor

    def _denoised(self, values: Floats) -> Floats:
        """What is no larger than the rounding error of the two values becomes 0."""
        largest = np.maximum(np.abs(self.estimate.value), np.abs(self.reference.value))
        return np.where(np.abs(values) <= _ROUNDING * largest, 0.0, values)

    @property
    def _uses_normal(self) -> Flags:
        return np.asarray(self.estimate.method == ErrorMethod.DELONG)

    @cached_property
    def _size_for_t(self) -> Floats:
        inverse_df = np.maximum(self.estimate.inverse_df, self.reference.inverse_df)
        return size_for_t(self.size, inverse_df)

    @cached_property
    @np.errstate(all="ignore")
    def _t(self) -> Floats:
        return np.where(self.difference == 0, 0.0, self.difference / self.error)

    @np.errstate(all="ignore")
    def _interval(self, alpha: float, quantile: Floats) -> Interval:
        """The difference ± the quantile times its standard error."""
        own, difference, size = self.estimate, self.difference, self.size
        # If every row shows the same difference the error is 0, yet the next row might differ.
        unseen = wilson(np.zeros_like(size), size, normal_quantile(alpha))[1]
        if_agreed = np.where(
            np.isnan(own.high - own.low),
            np.abs(difference) * np.where(size < 1.5, quantile, unseen),
            (own.high - own.low + np.abs(difference)) * unseen,
        )
        # Two models that rank alike are truly equal, unless both are perfect.
        is_tie = (own.method == ErrorMethod.DELONG) & (difference == 0)
        is_tie &= (own.low < own.value) & (own.value < own.high)
        margin = np.where((self.error == 0) & ~is_tie, if_agreed, quantile * self.error)
        return within_limits(difference, difference - margin, difference + margin, *self._limits)

    def _far_tail_p(self, difference: Floats, error: Floats) -> Floats:
        p = np.maximum(t_p(difference / error, self._size_for_t), least_p(self.size))
        # As in McNemar's test, use the variance that the difference would have if it were 0.
        under_null = normal_p(difference / np.sqrt(error**2 + difference**2 / self.size))
        p = np.where(self.estimate.is_empirical, np.maximum(p, under_null), p)
        return np.where(difference == 0, 1.0, p)

    def _stabilised(self, excess: Floats) -> Floats:
        """The statistic on a scale where a value's spread does not depend on the value."""
        own, other = self.estimate.error**2, self.reference.error**2
        first, first_slope = _stabilise(self.estimate)
        second, second_slope = _stabilise(self.reference)
        covariance = (own + other - self.difference_error**2) / 2
        variance = first_slope**2 * own + second_slope**2 * other
        variance -= 2 * first_slope * second_slope * covariance
        distance = np.abs(first - second) * excess / np.abs(self.shortfall)
        return standardised(distance, np.sqrt(variance.clip(min=0)))


def standardised(shortfall: Floats, error: Floats) -> Floats:
    """The shortfall in standard errors, or 0 where either is undefined."""
    return np.nan_to_num(shortfall / error, nan=0.0, posinf=np.inf, neginf=-np.inf)


def _stabilise(estimate: Estimate) -> tuple[Floats, Floats]:
    """The transformed value and the transform's slope, which is taken as 0 at a bound.

    Between two bounds it is the arcsine, and else the root of the distance from the best value.
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    best = np.where(estimate.better == Better.LOWER, low, high)
    is_bounded = ~np.isnan(high - low)
    room = np.where(is_bounded, (value - low) * (high - value), np.abs(value - best))
    scaled = np.where(is_bounded, np.arcsin(np.sqrt((value - low) / (high - low))), np.sqrt(room))
    slope = np.where(room > 0, 0.5 / np.sqrt(room), 0.0)
    return np.where(np.isnan(best), value, scaled), np.where(np.isnan(best), 1.0, slope)
