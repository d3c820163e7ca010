"""Regression metrics for counts and amounts, whose errors grow with their size."""

import polars as pl

from evalframe._errors import InputError
from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, mean
from evalframe._metrics.regression import mse, root_of
from evalframe._metrics.totals import PREDICTION, TRUTH, total


def _mean_within(domain: pl.Expr, loss: pl.Expr) -> Formula:
    # Rounding can take the loss of a perfect prediction just below 0.
    term = pl.when(domain).then(loss.clip(lower_bound=0)).otherwise(0.0)
    return mean(term).unless(total(~domain) > 0, "out_of_domain")


@metric(task="regression", better="lower", bounds=(0, None))
def rmsle() -> Formula:
    """The root of the mean of (ln(1 + prediction) - ln(1 + truth))². Both must be above -1.

    For amounts of very different sizes, where the ratio matters more than the difference.
    """
    domain = (TRUTH > -1) & (PREDICTION > -1)
    return root_of(_mean_within(domain, (PREDICTION.log1p() - TRUTH.log1p()) ** 2))


@metric(task="regression", better="lower", bounds=(0, None))
def poisson_deviance() -> Formula:
    """The mean of 2 (truth ln(truth / prediction) - truth + prediction). The prediction must be
    above 0, and the truth at least 0.

    For counts, or for rates with the exposure as the weight. It rewards predicting the mean.
    """
    surprise = pl.when(TRUTH > 0).then(TRUTH * (TRUTH / PREDICTION).log()).otherwise(0.0)
    return _mean_within((TRUTH >= 0) & (PREDICTION > 0), 2 * (surprise - TRUTH + PREDICTION))


@metric(task="regression", better="lower", bounds=(0, None))
def gamma_deviance() -> Formula:
    """The mean of 2 (ln(prediction / truth) + truth / prediction - 1). Both must be above 0.

    For positive amounts, such as the size of a claim. It depends only on their ratio.
    """
    ratio = TRUTH / PREDICTION
    return _mean_within((TRUTH > 0) & (PREDICTION > 0), 2 * (ratio - 1 - ratio.log()))


@metric(
    task="regression",
    better="lower",
    bounds=(0, None),
    parameter=Parameter("P", example=1.5, low=-10, high=10, ends="[]"),
)
def tweedie_deviance(power: float) -> Formula:
    """The mean Tweedie deviance of power P: `mse` at 0, Poisson's at 1 and the gamma at 2. There
    is none between 0 and 1. Unless P is 0 the prediction must be above 0; the truth must be at
    least 0 from P = 1, and above 0 from P = 2.

    With P between 1 and 2, for amounts that are often exactly 0, such as a policy's yearly claims.
    """
    if 0 < power < 1:
        raise InputError(
            f"tweedie_deviance@{power:g} does not exist: no Tweedie distribution has a power "
            "between 0 and 1. For amounts that can be 0, try tweedie_deviance@1.5."
        )
    if special := {0.0: mse, 1.0: poisson_deviance, 2.0: gamma_deviance}.get(power):
        return special()
    # Written in terms of the ratio, so that a perfect prediction gives exactly 0.
    ratio, exponent = TRUTH / PREDICTION, 2.0 - power
    excess = ratio.clip(lower_bound=0) ** exponent - 1 - exponent * (ratio - 1)
    half = PREDICTION**exponent * excess / (exponent * (exponent - 1))
    domain = PREDICTION > 0
    if power > 1:
        domain &= (TRUTH > 0) if power > 2 else (TRUTH >= 0)
    return _mean_within(domain, 2 * half)
