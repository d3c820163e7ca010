"""Binary metrics that search the curve for the best threshold, and report it."""

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.curve_metrics import FLAGGED, FPR, TPR
from evalframe._metrics.formula import Formula
from evalframe._metrics.totals import (
    NEGATIVES,
    TOLERANCE,
    WEIGHT,
    Step,
    curve_best,
)

_PRECISION = Step.tp / FLAGGED
_STEP_WEIGHT = Step.positives + Step.negatives


def _at_least(value: pl.Expr, target: float) -> pl.Expr:
    return value >= target * (1 - TOLERANCE)


def _best_where(term: pl.Expr, condition: pl.Expr) -> Formula:
    best, threshold = curve_best(pl.when(condition).then(term))
    return Formula(best, threshold=threshold).needing_positives()


def _gain_over_flagging_nothing(gain: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    best, threshold = curve_best(gain)
    gains = best > TOLERANCE
    return pl.when(gains).then(best).otherwise(0.0), pl.when(gains).then(threshold)


@metric(
    task="binary",
    better="higher",
    bounds=(0, 1),
    parameter=Parameter("R", example=0.9, low=0, high=1, ends="(]"),
)
def precision_at_recall(recall: float) -> Formula:
    """The best precision among thresholds with a recall of at least R.

    When almost nothing may be missed, as in an earthquake warning.
    """
    return _best_where(_PRECISION, _at_least(TPR, recall))


@metric(
    task="binary",
    better="higher",
    bounds=(0, 1),
    parameter=Parameter("P", example=0.9, low=0, high=1, ends="(]"),
)
def recall_at_precision(precision: float) -> Formula:
    """The best recall among thresholds with a precision of at least P.

    When a flag must almost never be wrong, as in a conviction.
    """
    formula = _best_where(TPR, _at_least(_PRECISION, precision))
    return formula.unless(formula.value.is_null(), "unreachable")


@metric(
    task="binary",
    better="higher",
    bounds=(0, 1),
    parameter=Parameter("F", example=0.05, low=0, high=1, ends="[]"),
)
def recall_at_fpr(fpr: float) -> Formula:
    """The best recall among thresholds with a false-alarm rate of at most F.

    When there is a budget for disturbing good customers.
    """
    allowed = fpr * (1 + TOLERANCE) >= FPR
    recall, threshold = _gain_over_flagging_nothing(pl.when(allowed).then(TPR))
    return Formula(recall, threshold=threshold).needing_both_classes()


@metric(task="binary", better="higher", bounds=(0, 1))
def max_f1() -> Formula:
    """The best F1 over all thresholds.

    To choose a cut-off for rare positives when costs are unknown.
    """
    best, threshold = curve_best(2 * Step.tp / (FLAGGED + Step.positives))
    return Formula(best, threshold=threshold).needing_positives()


@metric(task="binary", better="higher", bounds=(0, 1))
def max_accuracy() -> Formula:
    """The best accuracy over all thresholds.

    To choose a cut-off when a miss and a false alarm cost the same.
    """
    gain, threshold = _gain_over_flagging_nothing((Step.tp - Step.fp) / _STEP_WEIGHT)
    # Flagging everything or flagging nothing gets at least half right.
    return Formula(NEGATIVES / WEIGHT + gain, threshold=threshold, floor=pl.lit(0.5))


@metric(task="binary", better="higher", bounds=(0, 1))
def youden() -> Formula:
    """Youden's J: the largest recall - fpr over all thresholds.

    To choose a cut-off that does not depend on prevalence.
    """
    gain, threshold = _gain_over_flagging_nothing(TPR - FPR)
    return Formula(gain, threshold=threshold).needing_both_classes()
