"""Regression metrics of a forecast's quantiles."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, mean, share
from evalframe._metrics.regression import TRUTH_SD
from evalframe._metrics.totals import INTERVAL_SCORE, TRUTH, quantile

_LEVEL = Parameter("LEVEL", example=0.8, low=0, high=1)


def _ends(level: float) -> tuple[pl.Expr, pl.Expr]:
    return quantile((1 - level) / 2), quantile((1 + level) / 2)


@metric(task="regression", better="lower", bounds=(0, None))
def wis() -> Formula:
    """The weighted interval score: twice the mean pinball loss over all the quantiles given.

    To rank quantile forecasts, for which it is the default. It charges for both width and misses,
    in the truth's own unit, and is `mae` if there is only the median.
    """
    return replace(mean(INTERVAL_SCORE), typical_error=TRUTH_SD)


@metric(task="regression", bounds=(0, 1), parameter=_LEVEL)
def interval_coverage(level: float) -> Formula:
    """The share of truths from the (1 - LEVEL) / 2 quantile to the (1 + LEVEL) / 2 quantile, with
    both ends included.

    To check a forecast's promise. It should be near LEVEL, so neither direction is better.
    """
    return share(TRUTH.is_between(*_ends(level)))


@metric(task="regression", parameter=_LEVEL)
def interval_width(level: float) -> Formula:
    """The mean of the (1 + LEVEL) / 2 quantile minus the (1 - LEVEL) / 2 quantile.

    To see how sharp a forecast is. Narrower is better only at the same coverage.
    """
    low, high = _ends(level)
    return replace(mean(high - low), typical_error=TRUTH_SD)
