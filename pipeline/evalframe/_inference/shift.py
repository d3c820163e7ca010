"""A shift: the population stability index (PSI) of two distributions, against what chance gives.

After a change, run tests/studies/gaps.py.
"""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from evalframe._inference.contrast import Contrast
from evalframe._inference.distributions import normal_quantile
from evalframe._inference.estimate import Flags, Floats, Index, Interval
from evalframe._inference.over_time import OverTime
from evalframe._records import record

# Above this, a noncentral chi-square's root is as good as normal, and SciPy is slow to invert it.
_LARGE = 1e4


@np.errstate(all="ignore")
def stability_index(own: Floats, other: Floats, is_band: Flags) -> Floats:
    """From two sides' rows in each band, along the last axis. Each band gains half a row."""
    first, second = (np.where(is_band, rows + 0.5, np.nan) for rows in (own, other))
    first, second = (rows / np.nansum(rows, axis=-1, keepdims=True) for rows in (first, second))
    return np.asarray(np.nansum((first - second) * np.log(first / second), axis=-1))


@record(kw_only=True)
class Shift(Contrast):
    """The estimate is the index and the reference is 0, so the `difference` is the index too.

    With no true shift, the index is `noise` times a chi-square on one less than the `bands`.
    """

    noise: Floats
    bands: Floats
    over_time: OverTime
    """Its errors are those of the index's root.

    Ordinary periods may all differ in one way, such as their mean. The index is then the square of
    a single normal variable, which has the longest tail of all the cases.
    """

    def __getitem__(self, some: Index) -> Self:
        own = ("noise", "bands", "over_time")
        return replace(super().__getitem__(some), **{one: getattr(self, one)[some] for one in own})

    def interval(self) -> Interval:
        return self._ends(self.family.alpha, self.over_time.error)

    def family_interval(self) -> Interval:
        return self._ends(self.family.level, self.over_time.cautious_error)

    @property
    def p_value(self) -> Floats:
        return np.fmax(self._p_of_rows, self._p_of_periods(self.over_time.error))

    @cached_property
    def p_adjusted(self) -> Floats:
        # The chi-square test is one-sided. Doubling it makes verdicts agree with the interval.
        of_rows = 2 * self._p_of_rows
        return self.family.adjust(
            np.fmax(of_rows, self._p_of_periods(self.over_time.cautious_error))
        )

    @property
    def is_set_by_periods(self) -> Flags:
        return self._p_of_periods(self.over_time.error) > self._p_of_rows

    @property
    def _degrees(self) -> Floats:
        return np.maximum(self.bands - 1, 1)

    @cached_property
    def _p_of_rows(self) -> Floats:
        from scipy.special import chdtrc

        return np.asarray(chdtrc(self._degrees, self.difference / self.noise))

    @np.errstate(all="ignore")
    def _p_of_periods(self, error: Floats) -> Floats:
        return self.over_time.p(np.sqrt(self.difference) / error)

    @np.errstate(all="ignore")
    def _ends(self, alpha: float, period_error: Floats) -> Interval:
        from scipy.special import chdtr, chndtrinc

        index, degrees = self.difference, self._degrees
        statistic, quantile = index / self.noise, normal_quantile(alpha)

        def noncentrality(below: float, side: int) -> Floats:
            found = (np.sqrt(statistic) + side * quantile) ** 2
            is_small = statistic < _LARGE
            found[is_small] = 0
            sought = is_small & (chdtr(degrees, statistic) > below)
            found[sought] = chndtrinc(statistic[sought], degrees[sought], below)
            return np.asarray(found)

        margin = self.over_time.quantile(alpha) * period_error
        low = self.noise * noncentrality(1 - alpha / 2, -1)
        low = np.fmin(low, (np.sqrt(index) - margin).clip(min=0) ** 2)
        # An index that is small by luck must not give an upper end of 0.
        high = self.noise * np.maximum(noncentrality(alpha / 2, 1), quantile**2)
        high = np.fmax(high, (np.sqrt(index) + margin) ** 2)
        return np.minimum(low, index), np.maximum(high, index)
