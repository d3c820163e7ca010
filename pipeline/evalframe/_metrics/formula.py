"""A formula: a value, when it is undefined, and what is known of its sampling error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, get_args

import polars as pl

from evalframe._errors import InputError, suggestion
from evalframe._metrics.totals import (
    EVERY_ROW,
    IS_POSITIVE,
    NEGATIVES,
    POSITIVES,
    TOLERANCE,
    WEIGHT,
    squared_deviations,
    total,
    weighted_sum,
)
from evalframe._records import record

Reason = Literal[
    "no_positives",
    "no_negatives",
    "nothing_flagged",
    "all_flagged",
    "no_threshold",
    "not_probabilities",
    "unreachable",
    "constant_truth",
    "zero_truth",
    "out_of_domain",
    "too_few_rows",
    "too_few_periods",
    "no_labels",
    "undefined",
]
STATUSES: tuple[str, ...] = ("ok", *get_args(Reason))
STATUS = pl.Enum(STATUSES)

Scale = Literal["proportion", "f1", "logit", "log", "root", "count", "plain"]
"""The scale on which a metric's interval is built."""


@cache  # A literal of an enum is slow to build.
def status(name: str) -> pl.Expr:
    return pl.lit(name, dtype=STATUS)


@record(eq=False)
class Tangent:
    """The sampling error of a value that is read at one cut of a curve, as a median is.

    Such a value moves in jumps, so its own slopes say nothing.
    """

    line: pl.Expr
    """Has the slopes that the value would have if the curve were smooth near the cut."""
    variance: pl.Expr
    """What those slopes give for independent rows."""
    share_below: pl.Expr | None = None
    """For a quantile: how much of its interval lies below the value."""
    jump_variance: pl.Expr | None = None
    """For a quantile: the variance, unseen by slopes, of its jumps between tied scores."""
    tie_factor: pl.Expr | None = None
    """For a quantile: how many times too small ties make the slopes. NaN with no tie nearby."""


@dataclass(frozen=True, eq=False)
class Formula:
    value: pl.Expr
    undefined: tuple[tuple[pl.Expr, str], ...] = ()
    """Conditions and their reasons; the first that holds is reported."""
    threshold: pl.Expr | None = None
    variance: pl.Expr | None = None
    method: Literal["wilson", "delong", "binomial", "t"] | None = None
    """Where the closed-form variance comes from."""
    scale: Scale | None = None
    """By default it follows from the metric's bounds."""
    basis: tuple[pl.Expr, ...] = (EVERY_ROW,)
    """The kinds of row that the value depends on. The rarest sets the degrees of freedom."""
    typical_error: pl.Expr | None = None
    """How far off one row typically is. It sizes the interval when the rows show no spread."""
    noise: pl.Expr | None = None
    """For a sum of absolute gaps: its expected value from sampling noise, with no true gap."""
    inverse_df: pl.Expr | None = None
    """Added to one over the degrees of freedom, where a few rows make most of the error."""
    unseen_variance: pl.Expr | None = None
    """Added to the variance from slopes, for what a class of very few rows cannot show."""
    floor: pl.Expr | None = None
    ceiling: pl.Expr | None = None
    """The least and the most that is possible, where that is tighter than the metric's bounds.

    They may depend on the parameter or the totals. Intervals are clipped to them, but take their
    scale from the bounds. Do not give a limit that depends on the sample's prevalence, because the
    true value can lie beyond it.
    """
    tangent: Tangent | None = None
    summed: tuple[pl.Expr, ...] = ()
    of_sums: pl.Expr | None = None
    """Across targets: the terms, and the value from their sums. See `over_targets`."""

    def unless(self, condition: pl.Expr, reason: Reason) -> "Formula":
        return replace(self, undefined=(*self.undefined, (condition, reason)))

    def needing_positives(self) -> "Formula":
        return replace(self.unless(POSITIVES == 0, "no_positives"), basis=(IS_POSITIVE,))

    def needing_both_classes(self) -> "Formula":
        both = self.needing_positives().unless(NEGATIVES == 0, "no_negatives")
        return replace(both, basis=(IS_POSITIVE, ~IS_POSITIVE))

    @property
    def status(self) -> pl.Expr:
        stated = (pl.when(condition).then(status(reason)) for condition, reason in self.undefined)
        finite = pl.when(self.value.cast(pl.Float64).is_finite()).then(status("ok"))
        return pl.coalesce(*stated, finite, status("undefined"))

    @property
    def defined_value(self) -> pl.Expr:
        return pl.when(self.status == "ok").then(self.value.cast(pl.Float64))


def sum_name(place: int) -> str:
    return f"sum{place}"


def over_targets(combine: Callable[..., pl.Expr], *terms: pl.Expr) -> Formula:
    """A function of sums over a segment's classes or outputs. Each term is a formula of one target.

    In this form its slopes take one nudge for each total, however many targets there are.
    """
    return Formula(
        combine(*(term.sum() for term in terms)),
        summed=terms,
        of_sums=combine(*(pl.col(sum_name(place)) for place in range(len(terms)))),
    )


def effective_rows(among: pl.Expr) -> pl.Expr:
    """Kish's count: as many equally weighted rows would hold the same information."""
    return total(among) ** 2 / weighted_sum(among, power=2)


def squares_about(mean: pl.Expr, count: pl.Expr, first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """The sum of (x - mean)^2 from the sums of 1, x and x^2; rounding noise becomes 0."""
    squares = second - 2 * mean * first + mean**2 * count
    return pl.when(squares > TOLERANCE * second).then(squares).otherwise(0.0)


def unbiased(variance: pl.Expr, rows: pl.Expr) -> pl.Expr:
    return pl.when(rows > 1 + TOLERANCE).then(variance * rows / (rows - 1))


def ratio(numerator: pl.Expr, denominator: pl.Expr, *, undefined: Reason = "undefined") -> Formula:
    """One expression of totals over another; null, for that reason, where the second is 0."""
    if undefined not in STATUSES[1:]:
        raise InputError(f"{undefined!r} is no reason. {suggestion(undefined, STATUSES[1:])}")
    return Formula(numerator / denominator).unless(denominator == 0, undefined)


def share(
    condition: pl.Expr, *, among: pl.Expr = EVERY_ROW, undefined: Reason = "undefined"
) -> Formula:
    """The weighted share of the `among` rows that meet a condition, with Wilson's interval."""
    formula = ratio(total(condition & among), total(among), undefined=undefined)
    hits, misses = weighted_sum(condition & among, 2), weighted_sum(~condition & among, 2)
    variance = (hits * (1 - formula.value) ** 2 + misses * formula.value**2) / total(among) ** 2
    return replace(formula, variance=variance, method="wilson", scale="proportion", basis=(among,))


def mean(term: pl.Expr) -> Formula:
    """The weighted mean of a number over a segment's rows, with Student's interval."""
    value = total(term) / WEIGHT
    variance = unbiased(squared_deviations(term) / WEIGHT**2, effective_rows(EVERY_ROW))
    return Formula(value, variance=variance, method="t")
