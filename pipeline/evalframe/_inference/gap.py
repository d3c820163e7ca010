"""A gap: a contrast between different rows, such as two segments or a period and its past.

Its intervals combine the two sides' own, by the method of variance estimates recovery (MOVER; for
two shares this is Newcombe's interval). So they inherit each metric's scale, and still hold where
a small side shows no spread. After a change, run tests/studies/gaps.py.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evalframe._inference.contrast import Contrast
from evalframe._inference.distributions import normal_p, normal_quantile, t_quantile
from evalframe._inference.estimate import Better, Estimate, Flags, Floats, Index, Interval
from evalframe._inference.interval import far_tail_interval, interval, within_limits
from evalframe._inference.over_time import OverTime
from evalframe._records import record

# A p-value is found by building the interval at these normal quantiles, until it holds 0.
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


@record(kw_only=True)
class Gap(Contrast):
    """`difference_error` comes from the rows, and allows for clusters that lie on both sides.

    Against the past, `over_time` has a second error, from how the periods vary. The larger counts.
    """

    over_time: OverTime

    def __getitem__(self, some: Index) -> Self:
        return replace(super().__getitem__(some), over_time=self.over_time[some])

    @cached_property
    def error(self) -> Floats:
        return self._denoised(np.fmax(self.difference_error, self.over_time.error))

    @property
    def is_set_by_periods(self) -> Flags:
        return (self.over_time.error > 0) & ~(self.difference_error >= self.over_time.error)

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
        return self._ends(*self._margins(self.family.level, is_cautious=True))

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
        return self._p(is_cautious=False)

    @cached_property
    def p_adjusted(self) -> Floats:
        p = self._p(is_cautious=True)
        # Which of |a| and |b| is larger depends on the signs of a - b and a + b, so test both.
        from_zero = np.flatnonzero(self.estimate.better == Better.ZERO)
        p[from_zero] = np.maximum(p[from_zero], self[from_zero]._p(is_cautious=True, sign=-1))
        return self.family.adjust(p)

    @cached_property
    def _own_margins(self) -> tuple[_Margins, _Margins]:
        return self._margins(self.family.alpha, is_cautious=False)

    def _margins(self, alpha: float, is_cautious: bool) -> tuple[_Margins, _Margins]:
        """Downwards and upwards. Cautious ones hold at the tiny alpha that a family needs."""
        least = self.over_time.quantile(alpha) * self._error_over_time(is_cautious)
        down, up = self._margins_of_rows(alpha, is_cautious)
        return down.at_least(least), up.at_least(least)

    @np.errstate(all="ignore")
    def _margins_of_rows(
        self, alpha: float, is_cautious: bool, sign: int = 1
    ) -> tuple[_Margins, _Margins]:
        """For the estimate less `sign` times the reference."""
        own, other = self.estimate, self.reference

        def margins(one: Estimate, beside: Estimate) -> Floats:
            ends = (far_tail_interval if is_cautious else interval)(one, alpha)
            found: Floats = np.abs(ends - one.value)
            if is_cautious and one.is_unbounded_loss.any():
                # A small side may lack the rare large losses. If the two sides are alike, its rows
                # spread as widely as the other's do.
                if_alike = (
                    t_quantile(alpha, one.size) * beside.error * np.sqrt(beside.size / one.size)
                )
                found = np.where(one.is_unbounded_loss & (if_alike > found), if_alike, found)
            return found

        covariance = (own.error**2 + other.error**2 - self.difference_error**2) / 2
        is_known = own.error * other.error > 0
        correlation = np.where(is_known, sign * covariance / (own.error * other.error), 0.0)
        correlation = np.nan_to_num(correlation).clip(-1, 1)
        sides = zip(margins(own, other), margins(other, own)[::-sign], strict=True)
        down, up = (_Margins(*pair, correlation) for pair in sides)
        return down, up

    def _error_over_time(self, is_cautious: bool) -> Floats:
        error = np.fmax(self.error, self._denoised(self.over_time.cautious_error) * is_cautious)
        return np.where(error > 0, error, np.nan)

    def _ends(self, down: _Margins, up: _Margins) -> Interval:
        low, high = self.difference - down.combined, self.difference + up.combined
        return within_limits(self.difference, low, high, *self._limits)

    @np.errstate(all="ignore")
    def _p(self, is_cautious: bool, sign: int = 1) -> Floats:
        """The least alpha at which the interval excludes 0, interpolated between a few levels."""
        gap = self.difference if sign > 0 else self.estimate.value + self.reference.value
        distance, statistic = np.abs(gap), np.full(gap.shape, np.nan)
        places, last_quantile, last_margin = np.arange(gap.size), 0.0, np.zeros(gap.size)
        for quantile in sorted({*_QUANTILES, normal_quantile(self.family.alpha)}):
            if not places.size:
                break
            alpha = float(normal_p(np.array(quantile)))
            down, up = self[places]._margins_of_rows(alpha, is_cautious, sign)
            margin = np.where(gap[places] > 0, down.combined, up.combined)
            is_beyond = margin < distance[places]
            share = (distance[places] - last_margin) / (margin - last_margin)
            between = last_quantile + (quantile - last_quantile) * share
            found = np.where(is_beyond, quantile * distance[places] / margin, between)
            statistic[places] = np.where(np.isnan(margin), statistic[places], found)
            places, last_quantile, last_margin = places[is_beyond], quantile, margin[is_beyond]
        of_periods = self.over_time.p(distance / self._error_over_time(is_cautious))
        return np.where(gap == 0, 1.0, np.fmax(normal_p(statistic), of_periods))
