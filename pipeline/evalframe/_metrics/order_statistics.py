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
    share_above,
    weight_above,
    weighted_sum,
)

_NORMAL_95 = NormalDist().inv_cdf(0.975)
# A rank must lie within the rows, whatever the rounding of their weights.
_WITHIN = (1e-9, 1 - 1e-9)
# Jumps count from beyond the 95% interval, since a verdict among many segments must hold there too.
_JUMP_DEVIATIONS = 3.0
# If nearly all rows are tied, too little of their spread is left to scale up.
_LEAST_KEPT = 0.1


def weighted_quantile(share: float) -> Formula:
    """Has this share of the weight below it; halfway between two scores that split it just so."""
    above = Step.positives * (1 - share)
    marks = ((above * (1 + side * TOLERANCE)).clip(upper_bound=Step.positives) for side in (-1, 1))
    value = curve_sum(pl.sum_horizontal(_reaches(mark) * 0.5 for mark in marks) * Step.threshold)
    return Formula(value, tangent=_tangent(value, share))


def _reaches(weight: pl.Expr) -> pl.Expr:
    return (Step.tp - Step.new_tp < weight) & (Step.tp >= weight)


def _ranks_around(share: float, deviations: float) -> list[pl.Expr]:
    """The weight above the two ends of a stretch of rows that has the quantile in its middle."""
    reach = deviations * math.sqrt(share * (1 - share)) * pl.col("positives2").sqrt()
    limits = [Step.positives * end for end in _WITHIN]
    return [(Step.positives * (1 - share) + side * reach).clip(*limits) for side in (-1, 1)]


def _score_at(rank: pl.Expr) -> pl.Expr:
    return curve_sum(_reaches(rank) * Step.threshold)


def _tangent(quantile: pl.Expr, share: float) -> Tangent:
    """From the two order statistics that hold the quantile 95% of the time (Woodruff's method)."""
    above, deviation = Step.positives * (1 - share), math.sqrt(share * (1 - share))
    high, low = map(_score_at, _ranks_around(share, _NORMAL_95))
    error = (high - low) / (2 * _NORMAL_95)
    excess = weight_above(above, positive=True) - WEIGHT * (1 - share)
    jumps = _jump_variance(share)
    return Tangent(
        error * excess / (deviation * weighted_sum(EVERY_ROW, 2).sqrt()),
        variance=error**2,
        share_below=((quantile - low) / (high - low)).fill_nan(0.5),
        jump_variance=jumps,
        tie_factor=pl.when(jumps > 0).then(_tie_factor(share)).otherwise(math.nan),
    )


def _tie_factor(share: float) -> pl.Expr:
    """Rows tied at the cut each count as partly above it, so their influences spread too little."""
    part = share_above(Step.positives * (1 - share))
    lost = curve_sum(pl.col("new_tp2") * part * (1 - part))
    kept = 1 - lost / (weighted_sum(EVERY_ROW, 2) * share * (1 - share))
    return kept.clip(lower_bound=_LEAST_KEPT) ** -0.5


def _jump_variance(share: float) -> pl.Expr:
    """That of a coin toss between two neighbouring scores, or 0 if no scores nearby are tied.

    Among whole numbers, one row can move a quantile by 1. Two equal models then often differ by
    that much, however closely their rows agree, and no slope shows it.
    """
    first, last = _ranks_around(share, _JUMP_DEVIATIONS)
    is_near = ((Step.tp >= first) & (Step.tp - Step.new_tp < last)).cast(pl.Float64)
    scores, rows = curve_sum(is_near), curve_sum(is_near * pl.col("new_count"))
    jump = (_score_at(first) - _score_at(last)) / (scores - 1) * (1 - scores / rows)
    return pl.when(scores > 1).then(jump**2 / 4).otherwise(0.0)
