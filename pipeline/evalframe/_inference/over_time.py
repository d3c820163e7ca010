"""How far an ordinary period or window lies from its past, judged by the past's own periods.

The constants were chosen by simulation: after a change, run tests/studies/gaps.py.
"""

from typing import Self

import numpy as np

from evalframe._inference.distributions import t_p, t_quantile
from evalframe._inference.estimate import Flags, Floats, Index
from evalframe._records import record

# When one period is judged, its past counts as correlated only beyond this many standard errors.
_BELIEVED = 1.5
# A window's error grows quickly with that correlation, and the pasts that understate it raise most
# false alarms. So a window takes it to be this many standard errors above its estimate.
_WINDOW_MARGIN = 0.75
FEWEST_PERIODS_FOR_A_WINDOW = 14
"""A shorter past shows too little of its correlation for that margin to be enough."""
_MOST_CORRELATION = 0.9


@record
class OverTime:
    """All NaN for a contrast that is not against the past."""

    periods: Floats
    """How many past periods have a value."""
    error: Floats
    """The standard error of the difference, if the periods are independent."""
    cautious_error: Floats
    """The same, but larger where unusual periods come in runs. Verdicts and gates use it."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, periods: Floats, width: Floats, squares: Floats, correlation: Floats) -> Self:
        """For a window of `width` periods.

        `squares` is the sum of the past periods' squared deviations, and `correlation` the sample
        correlation of each with the next.
        """
        error = np.sqrt(squares / (periods - 1) * (1 / width + 1 / periods))
        is_window = np.round(width) > 1
        is_believed = is_window | (correlation + 1 / periods > _BELIEVED / np.sqrt(periods))
        # A short series understates its correlation by about (1 + 3 * correlation) / periods.
        unbiased = (correlation * periods + 1) / (periods - 3)
        taken = (unbiased + is_window * _WINDOW_MARGIN / np.sqrt(periods)).clip(
            0, _MOST_CORRELATION
        )
        of_window, of_past = (_variance_of_mean(count, taken) for count in (width, periods))
        in_runs = np.sqrt(squares / periods / (1 - of_past) * (of_window + of_past))
        return cls(
            periods, error, np.where(is_believed & (periods > 3), np.fmax(in_runs, error), error)
        )

    def __getitem__(self, some: Index) -> Self:
        return type(self)(self.periods[some], self.error[some], self.cautious_error[some])

    def only(self, is_kept: Flags) -> Self:
        """NaN wherever `is_kept` is false."""
        return type(self)(
            *np.where(is_kept, (self.periods, self.error, self.cautious_error), np.nan)
        )

    def quantile(self, alpha: float) -> Floats:
        return np.where(self.periods > 0, t_quantile(alpha, np.nan_to_num(self.periods)), np.nan)

    def p(self, statistic: Floats) -> Floats:
        return t_p(statistic, self.periods)


def _variance_of_mean(count: Floats, correlation: Floats) -> Floats:
    """The variance of the mean of `count` neighbours in an AR(1) series whose variance is 1."""
    rest = count * (1 - correlation)
    return (1 + correlation) / rest - 2 * correlation * (1 - correlation**count) / rest**2


@np.errstate(all="ignore")
def correlation_with_next(deviations: Floats, axes: tuple[int, ...] = (1,)) -> Floats:
    """Periods lie along axis 1, in order. NaNs are skipped."""
    products = np.nansum(deviations[:, 1:] * deviations[:, :-1], axis=axes)
    return np.asarray(products / np.nansum(deviations**2, axis=axes))
