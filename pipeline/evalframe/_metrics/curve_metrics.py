"""Binary metrics of how scores rank the rows: sums along the curve, exact under ties."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, Tangent, effective_rows, squares_about, unbiased
from evalframe._metrics.totals import (
    IS_POSITIVE,
    NEGATIVES,
    POSITIVES,
    TOLERANCE,
    WEIGHT,
    Step,
    curve_best,
    curve_sum,
    share_above,
    sloped_curve_sum,
    weight_above,
    weighted_sum,
)

SHARE = Parameter("SHARE", example=0.1, low=0, high=1, ends="(]")

TPR = Step.tp / Step.positives
FPR = Step.fp / Step.negatives
FLAGGED = Step.tp + Step.fp
_POSITIVES2 = pl.col("positives2")
# The precision at a cut is taken over this many standard errors of the cut's rank, each way.
_NEARBY = 1.5
_RISE = Step.new_tp / Step.positives
_RUN = Step.new_fp / Step.negatives
_PLACEMENT = 1 - FPR + _RUN / 2
"""The share of the negatives that this step's positives outrank, a tie counting half."""

AUC = sloped_curve_sum(
    _RISE * _PLACEMENT,
    slopes={
        "new_tp": _PLACEMENT / Step.positives,
        "new_fp": _RISE / Step.negatives / 2,
        "fp": -_RISE / Step.negatives,
        "positives": -_RISE * _PLACEMENT / Step.positives,
        "negatives": _RISE * (1 - _PLACEMENT) / Step.negatives,
    },
)


def _delong_variance() -> pl.Expr:
    """DeLong's variance of the AUC, from the variance of the placements within each class."""
    new_tp2, new_fp2 = pl.col("new_tp2"), pl.col("new_fp2")
    below2 = pl.col("negatives2") - pl.col("fp2")
    before, within = TPR - _RISE, TPR - _RISE / 2
    of_positives = (curve_sum(new_tp2 * _PLACEMENT**power) for power in (1, 2))
    # Summed by parts: each step raises the placement of every negative below it.
    of_negatives = (
        curve_sum(below2 * (TPR**power - before**power) + new_fp2 * (within**power - before**power))
        for power in (1, 2)
    )
    variances = [
        unbiased(squares_about(AUC, weighted_sum(rows, 2), *sums) / weight**2, effective_rows(rows))
        for rows, weight, sums in (
            (IS_POSITIVE, POSITIVES, of_positives),
            (~IS_POSITIVE, NEGATIVES, of_negatives),
        )
    ]
    return variances[0] + variances[1]


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def roc_auc() -> Formula:
    """The area under the ROC curve: the chance that a positive outscores a negative, a tie
    counting half.

    To judge a ranking before a cut-off is chosen. Prevalence does not move it; guessing scores 0.5.
    """
    return Formula(AUC, variance=_delong_variance(), method="delong").needing_both_classes()


@metric(task="binary", better="higher", bounds=(-1, 1), default=True)
def gini() -> Formula:
    """2 AUC - 1.

    ROC area on the scale of credit scoring, where guessing scores 0.
    """
    return replace(roc_auc(), value=2 * AUC - 1, variance=4 * _delong_variance())


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def average_precision() -> Formula:
    """The area under the PR curve as steps: the sum of precision times the gain in recall.

    For rare positives, where only the top of the ranking is acted on. Guessing scores the
    prevalence, so compare it between models, not between segments.
    """
    precision = Step.tp / FLAGGED
    value = sloped_curve_sum(
        _RISE * precision,
        slopes={
            "new_tp": precision / Step.positives,
            "tp": _RISE * (1 - precision) / FLAGGED,
            "fp": -_RISE * precision / FLAGGED,
            "positives": -_RISE * precision / Step.positives,
        },
    )
    # Downsampled negatives have large weights, which add to the variance as well.
    of_positive = weighted_sum(IS_POSITIVE, 2) / POSITIVES
    of_negative = (weighted_sum(~IS_POSITIVE, 2) / NEGATIVES).fill_nan(0)
    typical_weight = of_positive * (of_negative / of_positive).clip(lower_bound=1) ** 0.6
    # If most rows are positive, a random ranking has 2 * prevalence times the binomial variance.
    weakness = ((1 - value) * WEIGHT / NEGATIVES).fill_nan(0).clip(0, 1)
    excess = ((POSITIVES - NEGATIVES) / WEIGHT).clip(lower_bound=0) * weakness
    # A nearly perfect ranking has about half the binomial variance.
    excess -= (1 - weakness) ** 4 / 2
    # A perfect score can round to either side of 1.
    shortfall = pl.when(value < 1 - TOLERANCE).then(1 - value).otherwise(0.0)
    variance = value * shortfall * typical_weight / POSITIVES * (1 + excess)
    return Formula(value, variance=variance, method="binomial").needing_positives()


@metric(
    task="binary",
    better="higher",
    bounds=(0, 1),
    parameter=Parameter("FPR", example=0.1, low=0, high=1, ends="(]"),
)
def partial_auc(limit: float) -> Formula:
    """The ROC area up to a false-alarm rate, rescaled so that guessing scores 0.5 and a perfect
    ranking 1 (McClish).

    When only low false-alarm rates could ever be used.
    """
    room = (limit - (FPR - _RUN)).clip(lower_bound=0)
    width = pl.when(room >= _RUN).then(room - _RUN / 2).otherwise(room**2 / (2 * _RUN))
    chance = limit**2 / 2

    def rescaled(area: pl.Expr) -> pl.Expr:
        return (1 + (area - chance) / (limit - chance)) / 2

    area = curve_sum(_RISE * width)
    return Formula(rescaled(area), floor=rescaled(pl.lit(0.0))).needing_both_classes()


@metric(task="binary", better="higher", bounds=(0, 1))
def ks() -> Formula:
    """Kolmogorov and Smirnov's statistic: the largest |recall - fpr| over all thresholds.

    The separation of the two score distributions. It is high for a reversed score too.
    """
    gap, _ = curve_best(pl.max_horizontal(TPR - FPR, (FPR - _RUN) - (TPR - _RISE)))
    return Formula(gap).needing_both_classes()


def _hits_in_top(weight: pl.Expr) -> pl.Expr:
    """The positive weight among the top-scored `weight`, pro rata inside a tie."""
    return curve_sum(Step.new_tp * share_above(weight))


def _break_even_tangent(found: pl.Expr) -> Tangent:
    """A further positive moves the cut down, where it gains the precision of the rows nearby."""
    reach = _NEARBY * _POSITIVES2.sqrt()
    first = (Step.positives - reach).clip(lower_bound=0)
    last = (Step.positives + reach).clip(upper_bound=Step.positives + Step.negatives)
    nearby = Step.new_tp * (share_above(last) - share_above(first)) / (last - first)
    margin = curve_sum(nearby)
    hits, alarms = (weight_above(Step.positives, positive=own) for own in (True, False))
    # A curve sum that declares no slopes is a constant in a tangent.
    positives, value = curve_sum(Step.new_tp), found / POSITIVES
    line = (1 - margin) * hits - margin * alarms + (margin - found / positives) * POSITIVES

    hits2 = curve_sum(pl.col("new_tp2") * share_above(Step.positives))
    misses2 = (weighted_sum(IS_POSITIVE, 2) - hits2).clip(lower_bound=0)
    # The false alarms weigh as much as the misses. This is their typical weight, times `margin`.
    typical = curve_sum(nearby * (pl.col("fp2") / Step.fp).fill_nan(_POSITIVES2 / Step.positives))
    squares = hits2 * (1 - value) ** 2 + misses2 * (margin - value) ** 2
    squares += (1 - value) * POSITIVES * typical * margin
    squares = pl.when(value < 1 - TOLERANCE).then(squares).otherwise(0.0)
    return Tangent(line / positives, variance=squares / POSITIVES**2)


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def break_even() -> Formula:
    """Precision, which then equals recall, when as much weight is flagged as is positive.

    One readable point of the PR curve that needs no threshold.
    """
    hits = _hits_in_top(Step.positives)
    return Formula(hits / POSITIVES, tangent=_break_even_tangent(hits)).needing_positives()


@metric(task="binary", better="higher", bounds=(0, 1), parameter=SHARE)
def precision_at_top(share: float) -> Formula:
    """Precision among the top-scored share of the weight, pro rata inside a tie.

    When a team can review only a fixed part of the cases.
    """
    hits = _hits_in_top(share * (Step.positives + Step.negatives))
    return Formula(hits / (share * WEIGHT), basis=(IS_POSITIVE,))


@metric(task="binary", better="higher", bounds=(0, None), parameter=SHARE)
def lift(share: float) -> Formula:
    """`precision_at_top` over the prevalence.

    How many times better a campaign on the top share does than one at random.
    """
    value = precision_at_top(share).value * WEIGHT / POSITIVES
    return Formula(value, ceiling=pl.lit(1 / share)).needing_positives()
