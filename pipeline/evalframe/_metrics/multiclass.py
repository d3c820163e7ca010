"""Multiclass metrics. Those of one class against the rest reuse the binary formulas."""

from collections.abc import Callable
from dataclasses import replace
from inspect import getdoc
from operator import truediv

import polars as pl

from evalframe._metrics import curve_metrics, thresholded
from evalframe._metrics.averages import macro_average
from evalframe._metrics.catalogue import (
    CATALOGUE,
    Bounds,
    Declaration,
    Parameter,
    Scope,
    metric,
    register,
    register_per_class,
)
from evalframe._metrics.formula import Formula, mean, over_targets, share
from evalframe._metrics.probability import mean_surprise
from evalframe._metrics.totals import (
    CLASSES_ABOVE,
    CLASSES_TIED,
    FP,
    IS_CORRECT,
    NEGATIVES,
    POSITIVES,
    SQUARED_SCORES,
    TP,
    TRUE_CLASS_SCORE,
    largest,
)

Define = Callable[[], Formula]

_PREDICTED = TP + FP
_AGREEMENT = (POSITIVES, TP, POSITIVES * _PREDICTED)
_ONE_TRUE_CLASS = (POSITIVES > 0).sum() == 1


def across(scope: Scope, bounds: Bounds, default: bool = False) -> Callable[[Define], Define]:
    """Declares a metric that sums up a segment's classes in one value."""

    def declare(define: Define) -> Define:
        plain = Declaration(
            define.__name__, "multiclass", define, getdoc(define) or "", "higher", bounds
        )
        register(replace(plain, scope=scope, across=True, default=default))
        return define

    return declare


@metric(task="multiclass", better="higher", bounds=(0, 1), default=True)
def accuracy() -> Formula:
    """The share of rows whose class was predicted.

    For classes of similar size and importance.
    """
    return share(IS_CORRECT)


@metric(
    task="multiclass",
    better="higher",
    bounds=(0, 1),
    parameter=Parameter("K", example=3, low=1, ends="[)", whole=True),
)
def top_k_accuracy(k: float) -> Formula:
    """The share of rows whose class is among the K with the highest scores, pro rata inside a tie.

    When a person chooses from the model's first few suggestions.
    """
    return mean(((k - CLASSES_ABOVE) / CLASSES_TIED).clip(0, 1))


@across("classes", (0, 1), default=True)
def balanced_accuracy() -> Formula:
    """The mean recall of the classes that occur in the truth.

    When a rare class matters as much as a common one.
    """
    return macro_average(thresholded.recall())


@across("classes", (-1, 1))
def mcc() -> Formula:
    """Matthews' correlation of truth and prediction, over the whole confusion matrix.

    One number for classes of very different sizes.
    """

    def correlation(rows: pl.Expr, hits: pl.Expr, chance: pl.Expr, *squares: pl.Expr) -> pl.Expr:
        return (hits * rows - chance) / ((rows**2 - squares[0]) * (rows**2 - squares[1])).sqrt()

    formula = over_targets(correlation, *_AGREEMENT, POSITIVES**2, _PREDICTED**2)
    formula = formula.unless(_ONE_TRUE_CLASS, "constant_truth")
    return formula.unless((_PREDICTED > 0).sum() == 1, "all_flagged")


@across("classes", (-1, 1))
def kappa() -> Formula:
    """Cohen's kappa: (accuracy - chance) / (1 - chance), with chance from the margins.

    For agreement between two raters, or a model and a rater.
    """
    formula = over_targets(
        lambda rows, hits, chance: (hits * rows - chance) / (rows**2 - chance), *_AGREEMENT
    )
    return formula.unless(_ONE_TRUE_CLASS & ((FP > 0).sum() == 0), "constant_truth")


@metric(task="multiclass", better="lower", bounds=(0, None), probabilities=True, default=True)
def log_loss() -> Formula:
    """The mean of -ln(the true class's score), clipped at float64 epsilon.

    When the probabilities themselves are used.
    """
    return mean_surprise(TRUE_CLASS_SCORE)


@metric(task="multiclass", better="lower", bounds=(0, None), probabilities=True)
def brier() -> Formula:
    """The mean, over rows, of the sum over classes of (truth - score)².

    Like log loss, but a single confident mistake cannot dominate it.
    """
    # Scores that add up to 1 cannot take it above 2, but those of one classifier per class can.
    ceiling = 1 + largest(SQUARED_SCORES).clip(lower_bound=1)
    return replace(mean(SQUARED_SCORES - 2 * TRUE_CLASS_SCORE + 1), ceiling=ceiling)


@across("pairs", (0, 1))
def roc_auc_ovo() -> Formula:
    """Hand and Till's AUC: the mean ROC area over all ordered pairs of classes that occur.

    A ranking score that the sizes of the classes do not move.
    """
    return macro_average(curve_metrics.roc_auc())


def _micro(name: str) -> Callable[..., Formula]:
    if name == "fpr":
        # Classes that do not occur in this segment would add negatives and lower the rate.
        negatives = NEGATIVES * (POSITIVES + FP > 0)
        formula = over_targets(truediv, FP, negatives)
        return lambda: formula.unless(negatives.sum() == 0, "no_negatives")
    # Each error is one class's miss and another's false alarm, so all of these are the accuracy.
    return lambda *_: accuracy()


def _declare_per_class() -> None:
    for name in ("precision", "recall", "fpr", "f1", "fbeta", "roc_auc", "average_precision"):
        binary = CATALOGUE["binary", name]
        each = replace(
            binary,
            task="multiclass",
            description=f"Binary `{name}` of each class against the rest.\n\n"
            "To see which classes the model handles badly.",
            default=name in ("precision", "recall", "f1", "roc_auc"),
        )
        counted = name not in ("roc_auc", "average_precision")
        register_per_class(each, null_counts_as_zero=counted and name != "fpr")
        if counted:
            pooled = replace(
                binary,
                task="multiclass",
                name=f"{name}_micro",
                define=_micro(name),
                description=f"`{name}` of the classes' pooled counts."
                + ("" if name == "fpr" else " It equals `accuracy`."),
                default=False,
            )
            register(replace(pooled, scope="classes", across=True) if name == "fpr" else pooled)


_declare_per_class()
