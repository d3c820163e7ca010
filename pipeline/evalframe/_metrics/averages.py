"""Formulas that aggregate another formula over a segment's classes or outputs."""

from dataclasses import replace
from operator import truediv

import polars as pl

from evalframe._metrics.formula import STATUSES, Formula, effective_rows, over_targets
from evalframe._metrics.totals import FP, IS_POSITIVE, POSITIVES, CurveTotal, totals_in


def _average(each: Formula, weight: pl.Expr, null_counts_as_zero: bool) -> Formula:
    value = each.defined_value
    if null_counts_as_zero:
        value = value.fill_null(0.0)
    # A class that is neither true nor predicted in a segment is left out of its average.
    ranks_scores = any(isinstance(used, CurveTotal) for used in totals_in([each.value]))
    occurs = POSITIVES > 0 if ranks_scores else POSITIVES + FP > 0
    weight = pl.when(occurs & value.is_not_null()).then(weight).otherwise(0.0)
    # Some class always has positives. For labels, see `unless_no_label_is_true`.
    undefined = (
        ((weight.sum() == 0) & (occurs & condition).any(), reason)
        for condition, reason in each.undefined
        if reason != "no_positives" and not null_counts_as_zero
    )
    formula = over_targets(truediv, value.fill_null(0.0) * weight, weight)
    if null_counts_as_zero or each.method == "wilson":
        unseen = (weight**2 * _unseen_variance(each)).sum() / weight.sum() ** 2
        formula = replace(formula, unseen_variance=unseen)
    return replace(formula, undefined=tuple(undefined))


def _unseen_variance(each: Formula) -> pl.Expr:
    """What half a hit and half a miss more add to a share's variance. One hit in one shows none."""
    rows = effective_rows(each.basis[0]).fill_nan(0)
    share, slope = each.defined_value.fill_null(0.0), pl.lit(1.0)
    if each.scale == "f1":
        share, slope = share / (2 - share), (2 - share) ** 2 / 2
    smoothed = (rows * share + 0.5) / (rows + 1)
    added = smoothed * (1 - smoothed) - share * (1 - share)
    return slope**2 * added / rows.clip(lower_bound=1)


def macro_average(each: Formula, null_counts_as_zero: bool = False) -> Formula:
    # The rarest classes make most of the error, so use Satterthwaite's degrees of freedom.
    rows = effective_rows(IS_POSITIVE).fill_nan(None)
    inverse_df = (1 / rows**2 / (rows - 1).clip(1)).sum() / (1 / rows).sum() ** 2
    return replace(_average(each, pl.lit(1.0), null_counts_as_zero), inverse_df=inverse_df)


def weighted_average(each: Formula, null_counts_as_zero: bool = False) -> Formula:
    return _average(each, POSITIVES, null_counts_as_zero)


def unless_no_label_is_true(average: Formula) -> Formula:
    """A segment can lack every label, which may leave nothing to average."""
    is_empty = (POSITIVES.sum() == 0) & average.value.is_nan()
    return replace(average, undefined=((is_empty, "no_positives"), *average.undefined))


def mean_of_outputs(each: Formula) -> Formula:
    """The mean over outputs. If one of them is undefined, so is the mean, for the same reason."""
    undefined = (*each.undefined, (each.defined_value.is_null(), STATUSES[-1]))
    formula = over_targets(truediv, each.defined_value, each.defined_value.is_not_null())
    if each.tangent:
        summed = (each.tangent.line, *formula.summed[1:])
        jumps = each.tangent.jump_variance
        jumps = None if jumps is None else jumps.mean() / jumps.count()
        tangent = replace(each.tangent, share_below=None, jump_variance=jumps, tie_factor=None)
        formula = replace(formula, summed=summed, tangent=tangent)
    return replace(
        formula,
        undefined=tuple((condition.any(), reason) for condition, reason in undefined),
        typical_error=None if each.typical_error is None else each.typical_error.mean(),
    )
