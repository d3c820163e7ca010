"""Multiclass metrics for classes that are whole numbers, such as grades or stars."""

from evalframe._metrics.catalogue import metric
from evalframe._metrics.formula import Formula, over_targets, ratio
from evalframe._metrics.multiclass import across
from evalframe._metrics.totals import (
    CLASS_GAP,
    ERROR,
    FN,
    FP,
    NEGATIVES,
    POSITIVES,
    PREDICTION,
    TN,
    TP,
    TRUTH,
    WEIGHT,
    spread,
    total,
)


@across("cuts", (-1, 1))
def kappa_linear() -> Formula:
    """Cohen's weighted kappa: 1 - the mean |prediction - truth| / that of chance, with chance from
    the margins. The classes must be whole numbers.

    For grades or ratings, where a near miss is better than a far one.
    """
    # The distance between two classes is the sum of the gaps at the cuts that part them.
    gap = total(CLASS_GAP) / WEIGHT
    by_chance = gap * (POSITIVES * (TN + FN) + NEGATIVES * (TP + FP)) / WEIGHT
    formula = over_targets(lambda seen, chance: 1 - seen / chance, gap * (FP + FN), by_chance)
    return formula.unless(by_chance.sum() == 0, "constant_truth")


@metric(task="multiclass", better="higher", bounds=(-1, 1))
def kappa_quadratic() -> Formula:
    """Cohen's weighted kappa: 1 - the mean (prediction - truth)² / that of chance, with chance from
    the margins. The classes must be whole numbers.

    For grades or ratings, where a far miss is much worse than a near one.
    """
    by_chance = spread(TRUTH) + spread(PREDICTION) + total(ERROR) ** 2 / WEIGHT
    return ratio(by_chance - total(ERROR**2), by_chance, undefined="constant_truth")
