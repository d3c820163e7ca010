"""Binary metrics of scores as probabilities."""

import math
import sys
from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, mean, ratio
from evalframe._metrics.totals import IS_POSITIVE, POSITIVES, SCORE, WEIGHT, total, weighted_sum

_LEAST = sys.float_info.epsilon
_RESIDUAL = IS_POSITIVE.cast(pl.Float64) - SCORE


def surprise(probability: pl.Expr) -> pl.Expr:
    """One row's log loss."""
    return -probability.clip(_LEAST, 1 - _LEAST).log()


def mean_surprise(probability: pl.Expr) -> Formula:
    return replace(mean(surprise(probability)), ceiling=pl.lit(-math.log(_LEAST)))


def score_bin(bins: int) -> pl.Expr:
    """Equal-width bins [low, high), the last one closed."""
    # 0.29 * 100 rounds to just under 29, so without the 1e-9 it would fall in the bin below.
    place = (SCORE * bins + 1e-9).clip(0, bins - 1)
    return place.cast(pl.Int32, wrap_numerical=True)  # Nothing can wrap, and a check is slow.


@metric(task="binary", better="lower", bounds=(0, None), probabilities=True, default=True)
def log_loss() -> Formula:
    """The mean of -ln(the probability given to the truth), clipped at float64 epsilon.

    When the probabilities themselves are used. One confident mistake costs a lot.
    """
    return mean_surprise(pl.when(IS_POSITIVE).then(SCORE).otherwise(1 - SCORE))


@metric(task="binary", better="lower", bounds=(0, 1), probabilities=True, default=True)
def brier() -> Formula:
    """The mean of (truth - score)².

    Like log loss, but a single confident mistake cannot dominate it.
    """
    return mean(_RESIDUAL**2)


@metric(
    task="binary",
    better="lower",
    bounds=(0, 1),
    probabilities=True,
    parameter=Parameter("BINS", example=10, low=1, high=200, ends="[]", whole=True),
)
def ece(bins: float) -> Formula:
    """Expected calibration error: the weighted mean of |observed share - mean score| over
    equal-width bins of the score.

    To check that a score of 0.8 comes true 80% of the time. Noise alone raises it in a small
    segment.
    """
    place = score_bin(int(bins))
    gaps = (total(_RESIDUAL * (place == index)).abs() for index in range(int(bins)))
    squares = (weighted_sum(_RESIDUAL**2 * (place == index), 2) for index in range(int(bins)))
    noise = pl.sum_horizontal((2 / math.pi * square).sqrt() for square in squares)
    return Formula(pl.sum_horizontal(gaps) / WEIGHT, noise=noise / WEIGHT)


@metric(task="binary", bounds=(0, None), probabilities=True)
def observed_expected() -> Formula:
    """The positives over the sum of the scores. 1 is calibrated, and 0.5 means that the scores are
    twice too high.

    To check the scores of rare events, where `ece` is small however wrong they are.
    """
    # With no positives, the interval reaches a share of what the value is if every row is one.
    return replace(ratio(POSITIVES, total(SCORE)), typical_error=WEIGHT / total(SCORE))
