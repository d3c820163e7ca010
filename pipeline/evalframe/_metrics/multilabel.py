"""Multilabel metrics. Those of one label reuse the binary formulas."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import CATALOGUE, metric, register, register_per_class
from evalframe._metrics.formula import Formula, mean, ratio, share
from evalframe._metrics.thresholded import BETA
from evalframe._metrics.totals import ALL_LABELS, FLAGGED_LABELS, FOUND_LABELS, TRUE_LABELS, total

_EITHER = TRUE_LABELS + FLAGGED_LABELS - FOUND_LABELS
_WRONG = _EITHER - FOUND_LABELS


@metric(task="multilabel", better="lower", bounds=(0, 1), default=True)
def hamming_loss() -> Formula:
    """The mean share of a row's labels that are wrong, whether missed or falsely flagged.

    When every wrong label costs the same. If labels are rare, flagging nothing scores well.
    """
    return mean(_WRONG / ALL_LABELS)


@metric(task="multilabel", better="higher", bounds=(0, 1), default=True)
def exact_match() -> Formula:
    """The share of rows in which every label is right. Also called subset accuracy.

    When one wrong label means that the row must be done again.
    """
    return share(_WRONG == 0)


def _mean_overlap(overlap: pl.Expr) -> Formula:
    return mean(pl.when(_EITHER > 0).then(overlap).otherwise(1.0))


@metric(task="multilabel", better="higher", bounds=(0, 1))
def f1_samples() -> Formula:
    """The mean over rows of the F1 of each row's labels, with 1 for a row that is rightly empty.

    When every row counts alike, however many labels it has.
    """
    return _mean_overlap(2 * FOUND_LABELS / (TRUE_LABELS + FLAGGED_LABELS))


@metric(task="multilabel", better="higher", bounds=(0, 1))
def jaccard_samples() -> Formula:
    """The mean over rows of the labels that are both true and flagged, as a share of those that
    are either, with 1 for a row that is rightly empty.

    Like `f1_samples`, but harsher on a row that is partly right.
    """
    return _mean_overlap(FOUND_LABELS / _EITHER)


@metric(task="multilabel", better="higher", bounds=(0, 1))
def precision_micro() -> Formula:
    """`precision` of the labels' pooled counts.

    When each falsely flagged label costs the same.
    """
    formula = ratio(total(FOUND_LABELS), total(FLAGGED_LABELS), undefined="nothing_flagged")
    return replace(formula, basis=(FLAGGED_LABELS > 0,))


@metric(task="multilabel", better="higher", bounds=(0, 1))
def recall_micro() -> Formula:
    """`recall` of the labels' pooled counts.

    When each missed label costs the same.
    """
    formula = ratio(total(FOUND_LABELS), total(TRUE_LABELS), undefined="no_positives")
    return replace(formula, basis=(TRUE_LABELS > 0,))


@metric(task="multilabel", better="lower", bounds=(0, 1))
def fpr_micro() -> Formula:
    """`fpr` of the labels' pooled counts."""
    negatives = ALL_LABELS - TRUE_LABELS
    formula = ratio(
        total(FLAGGED_LABELS - FOUND_LABELS), total(negatives), undefined="no_negatives"
    )
    return replace(formula, basis=(negatives > 0,))


@metric(task="multilabel", better="higher", bounds=(0, 1))
def f1_micro() -> Formula:
    """`f1` of the labels' pooled counts.

    One number in which the common labels count most.
    """
    return fbeta_micro(1.0)


@metric(task="multilabel", better="higher", bounds=(0, 1), parameter=BETA)
def fbeta_micro(beta: float) -> Formula:
    """`fbeta` of the labels' pooled counts."""
    weighed = beta**2 * total(TRUE_LABELS) + total(FLAGGED_LABELS)
    formula = ratio((1 + beta**2) * total(FOUND_LABELS), weighed, undefined="no_positives")
    return replace(formula, basis=(_EITHER > 0,))


def _declare_per_label() -> None:
    for name in ("precision", "recall", "fpr", "f1", "fbeta", "roc_auc", "average_precision"):
        each = replace(
            CATALOGUE["multiclass", name],
            task="multilabel",
            description=f"Binary `{name}` of each label.\n\n"
            "To see which labels the model handles badly.",
        )
        register_per_class(each, null_counts_as_zero=name in ("precision", "recall", "f1", "fbeta"))
    # The `confusion` table has no column for a label, so each label's matrix is in `metrics`.
    for name in ("tp", "fp", "fn", "tn"):
        described = replace(
            CATALOGUE["binary", name], description=f"Binary `{name}` of each label."
        )
        register(replace(described, task="multilabel", scope="classes"))


_declare_per_label()
