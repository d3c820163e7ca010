"""A formula's slopes: how fast its value moves with each total, found by nudging the totals."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import polars as pl

from evalframe._metrics.formula import Formula, sum_name
from evalframe._metrics.totals import Count, CurveSum, Spread, Sum, Total, total, totals_in
from evalframe._records import record
from evalframe._totals.accumulate import apply
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns
from evalframe._totals.tally import outcome_columns

# A central difference with this relative step is right to about ten digits.
_STEP = 2.0**-20
_OUTCOMES = outcome_columns(1)


@record
class Slopes:
    """Of one metric. Arrays have a row for each series, and hold 0 where there is no slope."""

    outcomes: Array
    """By the weight of TN, FP, FN and TP, a column each."""
    terms: Sequence[tuple[Total, Array, Array | None]]
    """Each sum or spread, the slope by it, and for a spread the mean that it is taken about."""
    curves: Mapping[str, Array]
    """By each curve sum: a column for the negative rows' influence and one for the positives'."""
    across: bool
    """Whether a group's targets make one value together."""

    def times(self, factors: Array) -> Self:
        """`factors` has a row for each series, and one column or one for each true class."""
        by_class = np.broadcast_to(factors, (len(self.outcomes), 2))
        return type(self)(
            self.outcomes * np.repeat(by_class, 2, axis=1),
            [(one, slope * by_class[:, 1], mean) for one, slope, mean in self.terms],
            {name: slope * by_class for name, slope in self.curves.items()},
            self.across,
        )


def totals_for_slopes(formula: Formula) -> list[Total]:
    """The formula's own totals, and those that `slopes_of` needs beside them."""
    # The slopes of the basis rows' weight say how many clusters hold such rows.
    own = totals_in([*_nudged_expressions(formula), *map(total, formula.basis)])
    beside = [_companion(one) for one in own if isinstance(one, Sum | Spread)]
    return totals_in([*_nudged_expressions(formula), *beside])


@np.errstate(all="ignore")
def slopes_of(formula: Formula, totals: Columns, targets: int) -> Slopes:
    """At these totals, which include `totals_for_slopes`. The metric must have a slope."""
    expressions = _nudged_expressions(formula)
    used = totals_in(expressions)
    weight = np.sum([totals[name] for name in _OUTCOMES], axis=0)
    companions = {
        one.name: _companion_total(one, totals) for one in used if isinstance(one, Sum | Spread)
    }
    values, slopes = _by_totals(expressions, used, totals, companions, weight)
    factors = np.ones((1, 1))
    if formula.of_sums is not None:
        factors = np.repeat(_by_sums(formula.of_sums, values, targets), targets, axis=1)

    def by(name: str) -> Array:
        return _finite((slopes[name] * factors).sum(axis=0))

    return Slopes(
        np.column_stack([by(name) for name in _OUTCOMES]),
        [
            (one, by(one.name), companions[one.name] / weight if isinstance(one, Spread) else None)
            for one in used
            if one.name in companions
        ],
        {
            one.name: np.column_stack([by(one.name)] * 2)
            for one in used
            if isinstance(one, CurveSum) and one.slopes
        },
        across=formula.of_sums is not None,
    )


def _nudged_expressions(formula: Formula) -> Sequence[pl.Expr]:
    return formula.summed or [formula.value if formula.tangent is None else formula.tangent.line]


def _companion(one: Sum | Spread) -> pl.Expr:
    """A spread needs its mean. A sum needs a scale for its nudge, since its terms can cancel."""
    return total(one.term if isinstance(one, Spread) else one.term.cast(pl.Float64).abs())


def _companion_total(one: Sum | Spread, totals: Columns) -> Array:
    wanted = _companion(one)
    return apply({"total": wanted}, totals_in([wanted]), totals).to_series().to_numpy()


def _by_totals(
    expressions: Sequence[pl.Expr],
    used: Sequence[Total],
    totals: Columns,
    companions: Columns,
    weight: Array,
) -> tuple[Array, Columns]:
    """The expressions' values, and their slopes by each column: by expression and series."""
    named = {str(place): one.cast(pl.Float64) for place, one in enumerate(expressions)}
    # The step is relative, so that a class or an outcome with no rows never gains any.
    scales = {name: totals[name] for name in _OUTCOMES}
    for one in used:
        if isinstance(one, Sum | Spread):
            scales[one.name] = (companions if isinstance(one, Sum) else totals)[one.name]
        elif isinstance(one, CurveSum) and one.slopes:
            # The total itself may be mere rounding error. An area is at most 1.
            scales[one.name] = weight if "positive_row" in one.slopes else np.ones_like(weight)
    own = {name: totals[name] for name in scales}
    # A tangent's coefficients are held as they are.
    held = [*outcome_columns(2), *(one.name for one in used if isinstance(one, CurveSum))]
    fixed = {name: totals[name] for name in held}

    def at(changed: Columns) -> Array:
        return apply(named, used, fixed | own | changed).to_numpy().T

    values, slopes = at({}), {}
    has_counts = any(isinstance(one, Count) for one in used)
    for name, scale in scales.items():
        slopes[name] = np.zeros_like(values)
        if scale.any() and (name not in _OUTCOMES or has_counts):
            up, down = own[name] + _STEP * scale, own[name] - _STEP * scale
            slopes[name] = _finite((at({name: up}) - at({name: down})) / (up - down))
    if any(isinstance(one, Sum) for one in used):
        # Where the weights' scale does not matter, the rows' influences add up to 0. Making that
        # exact keeps the spread of a mean that is far larger than its standard deviation.
        is_scale_free = at({name: 4 * column for name, column in own.items()}) == values
        excess = _finite(sum(slopes[name] * own[name] for name in own) / weight)
        for name in _OUTCOMES:
            slopes[name] -= is_scale_free * excess
    return values, slopes


def _by_sums(of_sums: pl.Expr, terms: Array, targets: int) -> Array:
    """The slope by each sum over the targets: by sum and group."""
    terms = _finite(terms).reshape(len(terms), -1, targets)
    sums = pl.DataFrame({sum_name(place): one.sum(axis=1) for place, one in enumerate(terms)})
    slopes = []
    for column, scale in zip(sums, np.abs(terms).sum(axis=2), strict=True):
        step = _STEP * np.where(scale > 0, scale, 1.0)
        up, down = column + pl.Series(step), column - pl.Series(step)
        high, low = (sums.with_columns(one).select(of_sums).to_series() for one in (up, down))
        slopes.append(((high - low) / (up - down)).to_numpy())
    return np.array(slopes)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)
