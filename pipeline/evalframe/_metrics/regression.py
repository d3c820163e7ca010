"""Regression metrics. Their curve runs down the absolute errors and counts every row."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, mean, ratio
from evalframe._metrics.order_statistics import weighted_quantile
from evalframe._metrics.totals import (
    ERROR,
    PREDICTION,
    TRUTH,
    WEIGHT,
    largest,
    spread,
    total,
)

_MISS = ERROR.abs()
TRUTH_SD = (spread(TRUTH) / WEIGHT).sqrt()


@metric(task="regression", better="lower", bounds=(0, None), default=True)
def mse() -> Formula:
    """The mean of error², where error is prediction - truth.

    When large errors are much worse than small ones. It rewards predicting the mean.
    """
    return replace(mean(ERROR**2), typical_error=TRUTH_SD**2)


@metric(task="regression", better="lower", bounds=(0, None), default=True)
def rmse() -> Formula:
    """The square root of `mse`.

    The same judgement, in the truth's own unit.
    """
    return replace(root_of(mse()), typical_error=TRUTH_SD)


def root_of(squared: Formula) -> Formula:
    assert squared.variance is not None
    variance = (squared.variance / (4 * squared.value)).fill_nan(0)
    return replace(squared, value=squared.value.sqrt(), variance=variance, scale="root")


@metric(task="regression", better="lower", bounds=(0, None), default=True)
def mae() -> Formula:
    """The mean of |error|.

    When cost grows in step with the error. It rewards predicting the median.
    """
    return replace(mean(_MISS), typical_error=TRUTH_SD)


@metric(task="regression", better="lower", bounds=(0, None), default=True)
def median_ae() -> Formula:
    """The weighted median of |error|; halfway between two errors that split the weight evenly.

    The typical error, whatever the outliers.
    """
    return replace(weighted_quantile(0.5), typical_error=TRUTH_SD)


def _explained(unexplained: pl.Expr) -> Formula:
    formula = ratio(unexplained, spread(TRUTH), undefined="constant_truth")
    return replace(formula, value=1 - formula.value)


@metric(task="regression", better="higher", bounds=(None, 1), default=True)
def explained_variance() -> Formula:
    """1 - variance(error) / variance(truth).

    R² that forgives a constant offset; a gap between the two is bias.
    """
    return _explained(spread(ERROR))


@metric(task="regression", better="higher", bounds=(None, 1), default=True)
def r2() -> Formula:
    """1 - mse / variance(truth).

    The gain over predicting the segment's own mean. It is low wherever the truth varies little,
    so compare it between models, not between segments.
    """
    return _explained(total(ERROR**2))


@metric(task="regression", better="zero", default=True)
def bias() -> Formula:
    """The mean of prediction - truth.

    When predictions are added up, as in a budget. Above 0 the model predicts too much.
    """
    return replace(mean(ERROR), typical_error=TRUTH_SD)


@metric(task="regression", better="lower", bounds=(0, None))
def max_error() -> Formula:
    """The largest |error|.

    For a hard tolerance. It grows with the number of rows, and no interval for it is reliable.
    """
    return Formula(largest(_MISS), typical_error=TRUTH_SD)


@metric(task="regression", better="lower", bounds=(0, None))
def mape() -> Formula:
    """The mean of |error| / |truth|, as a fraction.

    For relative errors of a truth that stays well away from 0. It favours predicting too little.
    """
    relative = pl.when(TRUTH != 0).then(_MISS / TRUTH.abs()).otherwise(0.0)
    return mean(relative).unless(total(TRUTH == 0) > 0, "zero_truth")


@metric(task="regression", better="lower", bounds=(0, 2))
def smape() -> Formula:
    """The mean of 2 |error| / (|truth| + |prediction|), with 0 where both are 0.

    A bounded relative error, for a truth that can be 0.
    """
    size = TRUTH.abs() + PREDICTION.abs()
    return mean(pl.when(size > 0).then(2 * _MISS / size).otherwise(0.0))


@metric(task="regression", better="lower", bounds=(0, None))
def wape() -> Formula:
    """Total |error| / total |truth|.

    A relative error for demand, where many truths are 0 and large items matter most.
    """
    return ratio(total(_MISS), total(TRUTH.abs()), undefined="zero_truth")


@metric(
    task="regression",
    better="lower",
    bounds=(0, None),
    parameter=Parameter("Q", example=0.9, low=0, high=1, ends="[]"),
)
def pinball(quantile: float) -> Formula:
    """The mean of Q |error| where the prediction is too low, and (1 - Q) |error| elsewhere.

    For a prediction of the Q quantile, such as a delivery time that is kept 90% of the time.
    """
    return mean_pinball(PREDICTION, quantile)


def mean_pinball(forecast: pl.Expr, level: float) -> Formula:
    return replace(mean(pinball_loss(forecast - TRUTH, level)), typical_error=TRUTH_SD / 2)


def pinball_loss(error: pl.Expr, level: float) -> pl.Expr:
    return pl.when(error < 0).then(level * error.abs()).otherwise((1 - level) * error.abs())
