"""A gap: a contrast between different rows, such as two segments or a period and its past.

Its intervals combine the two sides' own, by the method of variance estimates recovery (MOVER; for
two shares this is Newcombe's interval). So they inherit each metric's scale, and still hold where
a small side shows no spread. After a change, run tests/studies/gaps.py.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evalframe._inference.contrast import Contrast
from evalframe._inference.distributions import normal_p, normal_quantile, t_p, t_quantile
from evalframe._inference.estimate import Better, Estimate, Flags, Floats, Index, Interval
from evalframe._inference.interval import far_tail_interval, interval, within_limits

_Intervals = Callable[[Estimate, float], Interval]
# The normal quantiles at which a p-value looks whether the interval still excludes 0.
_QUANTILES = (0.5, 1.2, 2.6, 3.3, 4.2, 5.5, 7.0)


class _Margins(NamedTuple):
    """How far each side's interval reaches towards one end of the difference."""

    own: Floats
    other: Floats
    correlation: Floats

    @property
    def combined(self) -> Floats:
        own, other, correlation = self
        return np.asarray(np.sqrt((own**2 + other**2 - 2 * correlation * own * other).clip(min=0)))

    def at_least(self, least: Floats) -> "_Margins":
        is_short = ~np.isnan(least) & ~(self.combined >= least)
        own, other = np.where(is_short, least, self.own), np.where(is_short, 0.0, self.other)
        return _Margins(own, other, self.correlation)


@dataclass(frozen=True, kw_only=True)
class Gap(Contrast):
    """`difference_error` is the rows' own. It allows for any cluster that lies on both sides."""

    period_error: Floats
    """Against the past: the error that the past periods' own spread implies. Otherwise NaN."""
    periods: Floats
    """How many periods that spread rests on."""

    def __getitem__(self, some: Index) -> Self:
        return replace(
            super().__getitem__(some),
            period_error=self.period_error[some],
            periods=self.periods[some],
        )

    @cached_property
    def error(self) -> Floats:
        return self._denoised(np.fmax(self.difference_error, self.period_error))

    @property
    def is_set_by_periods(self) -> Flags:
        return (self.period_error > 0) & ~(self.difference_error >= self.period_error)

    @cached_property
    @np.errstate(all="ignore")
    def ratio(self) -> Floats:
        """NaN where a side can be negative or the reference is 0."""
        own, other = self.estimate, self.reference
        has_ratio = (own.floor >= 0) & (other.floor >= 0) & (other.value > 0)
        return np.where(has_ratio, own.value / other.value, np.nan)

    def interval(self) -> Interval:
        return self._ends(*self._own_margins)

    def family_interval(self) -> Interval:
        return self._ends(*self._margins(far_tail_interval, self.family.level))

    @np.errstate(all="ignore")
    def ratio_interval(self) -> Interval:
        """The ratios R for which the interval of value - R * reference holds 0 (Fieller's method).

        So it holds 1 exactly when the difference's interval holds 0. An open end is NaN.
        """
        own, other = self.estimate.value, self.reference.value

        def quadratic(margins: _Margins) -> tuple[Floats, Floats, Floats]:
            first, last = other**2 - margins.other**2, own**2 - margins.own**2
            middle = own * other - margins.correlation * margins.own * margins.other
            return first, middle + np.sqrt((middle**2 - first * last).clip(min=0)), last

        down, up = self._own_margins
        _, root, last = quadratic(down)
        low = np.where(last <= 0, 0.0, last / root)
        first, root, _ = quadratic(up)
        high = np.where(first > 0, root / first, np.nan)
        return np.minimum(low, self.ratio), np.maximum(high, self.ratio)

    @property
    def p_value(self) -> Floats:
        return self._p(interval)

    @cached_property
    def p_adjusted(self) -> Floats:
        p = self._p(far_tail_interval)
        # Which of |a| and |b| is larger depends on the signs of a - b and a + b, so test both.
        from_zero = np.flatnonzero(self.estimate.better == Better.ZERO)
        p[from_zero] = np.maximum(p[from_zero], self[from_zero]._p(far_tail_interval, sign=-1))
        return self.family.adjust(p)

    @cached_property
    def _own_margins(self) -> tuple[_Margins, _Margins]:
        return self._margins(interval, self.family.alpha)

    @np.errstate(all="ignore")
    def _margins(
        self, intervals: _Intervals, alpha: float, sign: int = 1
    ) -> tuple[_Margins, _Margins]:
        """Downwards and upwards, for the estimate less `sign` times the reference."""
        own, other = self.estimate, self.reference
        covariance = (own.error**2 + other.error**2 - self.difference_error**2) / 2
        is_known = own.error * other.error > 0
        correlation = np.where(is_known, sign * covariance / (own.error * other.error), 0.0)
        correlation = np.nan_to_num(correlation).clip(-1, 1)
        own_margins = np.abs(intervals(own, alpha) - own.value)
        other_margins = np.abs(intervals(other, alpha) - other.value)[::-sign]
        down, up = (
            _Margins(*pair, correlation) for pair in zip(own_margins, other_margins, strict=True)
        )
        least = t_quantile(alpha, np.nan_to_num(self.periods)) * self._error_over_time
        return down.at_least(least), up.at_least(least)

    @property
    def _error_over_time(self) -> Floats:
        return np.where((self.periods > 0) & (self.error > 0), self.error, np.nan)

    def _ends(self, down: _Margins, up: _Margins) -> Interval:
        low, high = self.difference - down.combined, self.difference + up.combined
        return within_limits(self.difference, low, high, *self._limits)

    @np.errstate(all="ignore")
    def _p(self, intervals: _Intervals, sign: int = 1) -> Floats:
        """The least alpha at which the interval excludes 0, interpolated between a few levels."""
        gap = self.difference if sign > 0 else self.estimate.value + self.reference.value
        distance = np.abs(gap)
        # Only the rows' own margins need the search: Student's t has a closed form.
        by_rows = replace(self, periods=np.full(gap.shape, np.nan))
        statistic = np.full(gap.shape, np.nan)
        places, last_quantile, last_margin = np.arange(gap.size), 0.0, np.zeros(gap.size)
        for quantile in sorted({*_QUANTILES, normal_quantile(self.family.alpha)}):
            down, up = by_rows[places]._margins(
                intervals, float(normal_p(np.array(quantile))), sign
            )
            margin = np.where(gap[places] > 0, down.combined, up.combined)
            is_beyond = margin < distance[places]
            share = (distance[places] - last_margin) / (margin - last_margin)
            between = last_quantile + (quantile - last_quantile) * share
            found = np.where(is_beyond, quantile * distance[places] / margin, between)
            statistic[places] = np.where(np.isnan(margin), statistic[places], found)
            places, last_quantile, last_margin = places[is_beyond], quantile, margin[is_beyond]
        over_time = t_p(distance / self._error_over_time, np.nan_to_num(self.periods))
        return np.where(gap == 0, 1.0, np.fmax(normal_p(statistic), over_time))
