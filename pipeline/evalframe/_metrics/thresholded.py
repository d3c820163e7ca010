"""Binary metrics at a threshold: formulas over the confusion matrix."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, ratio, share
from evalframe._metrics.totals import (
    FN,
    FP,
    IS_FLAGGED,
    IS_POSITIVE,
    NEGATIVES,
    POSITIVES,
    TN,
    TP,
    WEIGHT,
    weighted_sum,
)

BETA = Parameter("B", example=2, low=0, high=1000, ends="(]")


@metric(task="binary", bounds=(0, None))
def tp() -> Formula:
    """True positives: the weight of the positives that were flagged."""
    return Formula(TP, scale="count", ceiling=WEIGHT)


@metric(task="binary", bounds=(0, None))
def fp() -> Formula:
    """False positives, or false alarms: the weight of the negatives that were flagged."""
    return Formula(FP, scale="count", ceiling=WEIGHT)


@metric(task="binary", bounds=(0, None))
def fn() -> Formula:
    """False negatives, or misses: the weight of the positives that were not flagged."""
    return Formula(FN, scale="count", ceiling=WEIGHT)


@metric(task="binary", bounds=(0, None))
def tn() -> Formula:
    """True negatives: the weight of the negatives that were not flagged."""
    return Formula(TN, scale="count", ceiling=WEIGHT)


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def accuracy() -> Formula:
    """The share of rows that were judged rightly: (TP + TN) / all.

    For classes of similar size and errors of similar cost. With 1% positives, flagging nothing
    scores 0.99.
    """
    return share(IS_POSITIVE == IS_FLAGGED)


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def precision() -> Formula:
    """The share of flagged rows that are positive: TP / (TP + FP).

    When each false alarm costs something. It falls as positives get rarer, with no change in the
    model.
    """
    return share(IS_POSITIVE, among=IS_FLAGGED, undefined="nothing_flagged")


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def recall() -> Formula:
    """The share of positives that were flagged: TP / (TP + FN). Also called sensitivity.

    When a miss is the costly error. Read it beside precision or `fpr`.
    """
    return share(IS_FLAGGED, among=IS_POSITIVE, undefined="no_positives")


@metric(task="binary", better="lower", bounds=(0, 1), default=True)
def fpr() -> Formula:
    """The false-alarm rate, the share of negatives that were flagged: FP / (FP + TN).

    To compare the burden on the innocent between segments; prevalence does not move it.
    """
    return share(IS_FLAGGED, among=~IS_POSITIVE, undefined="no_negatives")


@metric(task="binary", better="lower", bounds=(0, 1))
def fnr() -> Formula:
    """The miss rate, 1 - recall: FN / (TP + FN).

    When recall is so near 1 that the misses are easier to read.
    """
    return share(~IS_FLAGGED, among=IS_POSITIVE, undefined="no_positives")


@metric(task="binary", better="higher", bounds=(0, 1))
def specificity() -> Formula:
    """The share of negatives that were left alone, 1 - fpr: TN / (FP + TN).

    The usual partner of sensitivity for a diagnostic test.
    """
    return share(~IS_FLAGGED, among=~IS_POSITIVE, undefined="no_negatives")


@metric(task="binary", better="higher", bounds=(0, 1))
def npv() -> Formula:
    """Negative predictive value, the share of unflagged rows that are negative: TN / (TN + FN).

    To know how far an all-clear can be trusted.
    """
    return share(~IS_POSITIVE, among=~IS_FLAGGED, undefined="all_flagged")


@metric(task="binary", better="higher", bounds=(0, 1), default=True)
def f1() -> Formula:
    """The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).

    One number for rare positives, when misses and false alarms matter about equally.
    """
    formula = fbeta(1.0)
    hits, errors = (
        weighted_sum(IS_POSITIVE & IS_FLAGGED, 2),
        weighted_sum(IS_POSITIVE != IS_FLAGGED, 2),
    )
    squares = hits * (2 - 2 * formula.value) ** 2 + errors * formula.value**2
    return replace(formula, variance=squares / (2 * TP + FP + FN) ** 2, method="wilson", scale="f1")


@metric(task="binary", better="higher", bounds=(0, 1), parameter=BETA)
def fbeta(beta: float) -> Formula:
    """The F score that counts recall B times as much: (1 + B²) TP / ((1 + B²) TP + B² FN + FP).

    Take B above 1 when misses cost more, and below 1 when false alarms do.
    """
    hits = (1 + beta**2) * TP
    formula = ratio(hits, hits + beta**2 * FN + FP, undefined="no_positives")
    return replace(formula, basis=(IS_POSITIVE | IS_FLAGGED,))


@metric(task="binary", better="higher", bounds=(0, 1))
def balanced_accuracy() -> Formula:
    """The mean of recall and specificity.

    Accuracy as if the classes were the same size: guessing scores 0.5 at any prevalence.
    """
    return Formula((TP / POSITIVES + TN / NEGATIVES) / 2).needing_both_classes()


def _agreement() -> pl.Expr:
    return TP * TN - FP * FN


@metric(task="binary", better="higher", bounds=(-1, 1))
def mcc() -> Formula:
    """Matthews' correlation of truth and prediction: (TP TN - FP FN) / √(product of the margins).

    One number that is high only when all four cells of the confusion matrix are good.
    """
    margins = POSITIVES * NEGATIVES * (TP + FP) * (TN + FN)
    formula = Formula(_agreement() / margins.sqrt()).needing_both_classes()
    return formula.unless(TP + FP == 0, "nothing_flagged").unless(TN + FN == 0, "all_flagged")


@metric(task="binary", better="higher", bounds=(-1, 1))
def kappa() -> Formula:
    """Cohen's kappa: (accuracy - chance) / (1 - chance), with chance from the margins.

    For agreement between two raters, or a model and a rater.
    """
    chance_errors = (TP + FP) * NEGATIVES + (TN + FN) * POSITIVES
    return (
        Formula(2 * _agreement() / chance_errors, basis=(IS_POSITIVE, ~IS_POSITIVE))
        .unless(TP + FP + FN == 0, "no_positives")
        .unless(TN + FP + FN == 0, "no_negatives")
    )


@metric(task="binary", bounds=(0, 1), default=True)
def prevalence() -> Formula:
    """The share of rows that are positive.

    Not a score but its context: the precision, and the average precision, of guessing.
    """
    return share(IS_POSITIVE)
