"""A quantile of the rows' `score`, read from a curve on which every row counts as positive."""

import math
from statistics import NormalDist

import polars as pl

from evalframe._metrics.formula import Formula, Tangent
from evalframe._metrics.totals import (
    EVERY_ROW,
    TOLERANCE,
    WEIGHT,
    Step,
    curve_sum,
    weight_above,
    weighted_sum,
)

_NORMAL_95 = NormalDist().inv_cdf(0.975)
# A rank must lie within the rows, whatever the rounding of their weights.
_WITHIN = (1e-9, 1 - 1e-9)


def weighted_quantile(share: float) -> Formula:
    """Has this share of the weight below it; halfway between two scores that split it just so."""
    above = Step.positives * (1 - share)
    marks = ((above * (1 + side * TOLERANCE)).clip(upper_bound=Step.positives) for side in (-1, 1))
    value = curve_sum(pl.sum_horizontal(_reaches(mark) * 0.5 for mark in marks) * Step.threshold)
    return Formula(value, tangent=_tangent(value, share))


def _reaches(weight: pl.Expr) -> pl.Expr:
    return (Step.tp - Step.new_tp < weight) & (Step.tp >= weight)


def _tangent(quantile: pl.Expr, share: float) -> Tangent:
    """From the two order statistics that hold the quantile 95% of the time (Woodruff's method)."""
    above, deviation = Step.positives * (1 - share), math.sqrt(share * (1 - share))
    reach = _NORMAL_95 * deviation * pl.col("positives2").sqrt()
    ranks = (
        (above + side * reach).clip(*(Step.positives * end for end in _WITHIN)) for side in (-1, 1)
    )
    high, low = (curve_sum(_reaches(rank) * Step.threshold) for rank in ranks)
    error = (high - low) / (2 * _NORMAL_95)
    excess = weight_above(above, positive=True) - WEIGHT * (1 - share)
    return Tangent(
        error * excess / (deviation * weighted_sum(EVERY_ROW, 2).sqrt()),
        variance=error**2,
        share_below=((quantile - low) / (high - low)).fill_nan(0.5),
    )
