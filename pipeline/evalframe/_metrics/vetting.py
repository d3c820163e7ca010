"""Checks of a user's formula, for mistakes that would give a wrong number or a late failure."""

import polars as pl

from evalframe._errors import InputError, listing
from evalframe._metrics.catalogue import Declaration
from evalframe._metrics.formula import Formula
from evalframe._metrics.query_sums import query_sums_in
from evalframe._metrics.totals import (
    CurveTotal,
    Step,
    Total,
    level_of,
    other_columns,
    strays_in,
    totals_in,
)

_CLASS_ROW: dict[str, float] = {"positive": True, "flagged": True, "score": 0.5}
_ROWS = {
    "binary": _CLASS_ROW,
    "multiclass": {"correct": True, "true_class_score": 0.5},
    "regression": {"truth": 1.0, "prediction": 1.0},
    "value": {"value": 1.0, "n_samples": 1.0},
    "ranking": {"n_relevant": 1.0, "n_retrieved": 1.0},
    "multilabel": {f"{kind}_labels": 1.0 for kind in ("all", "true", "flagged", "found")},
}
_STEP = {name: 1.0 for name in vars(Step) if not name.startswith("_")}


class _Mistake(Exception):
    """Its text continues a sentence that starts with the metric's name."""


def vetted(metric: Declaration, parameter: float | None) -> Formula:
    declared = metric.averaged or metric
    try:
        _check(declared, declared.formula(parameter))
    except _Mistake as mistake:
        raise InputError(f"The metric {declared.name!r} {mistake}") from None
    except Exception as error:  # Users' code can raise anything.
        raise InputError(f"The metric {declared.name!r} failed: {_gist(error)}") from error
    return metric.formula(parameter)


def _gist(error: Exception) -> str:
    text = str(error).strip().partition("\n")[0]
    if Formula.__name__ in text:
        return (
            "mean(), share() and ratio() give a finished formula, which takes no more arithmetic. "
            "Calculate with totals instead, such as total(x) / WEIGHT."
        )
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def _check(metric: Declaration, formula: Formula) -> None:
    if strays := strays_in(formula.defined_value):
        raise _Mistake(f"uses {listing(strays)} outside a total. Wrap it in total() or mean().")
    used = totals_in([formula.defined_value])
    if not used:
        raise _Mistake("uses no total, so it does not depend on the data.")
    for total in used:
        others = {} if isinstance(total, CurveTotal) else other_columns([total.term])
        sums = query_sums_in(total.term.meta.root_names())
        if sums and metric.task != "ranking":
            raise _Mistake("sums over a query's items, which only a ranking metric can.")
        known = [*others, *(one.name for one in sums)]
        if metric.task == "regression":
            known += filter(level_of, total.term.meta.root_names())
        _try_on(_row_for(metric, total) | dict.fromkeys(known, 1.0), total.term)
    _try_on({total.name: 1.0 for total in used}, formula.defined_value)


def _row_for(metric: Declaration, total: Total) -> dict[str, float]:
    if totals_in([total.term]):
        raise _Mistake("has a total inside a total. For distances from the mean, use spread().")
    if not isinstance(total, CurveTotal):
        return _CLASS_ROW if metric.scope == "classes" else _ROWS[metric.task]
    if metric.task in ("multiclass", "multilabel") and metric.scope == "rows":
        raise _Mistake("uses a curve, which needs per_class=True.")
    if metric.task == "ranking":
        raise _Mistake("uses a curve, which a ranking lacks. Use ranked_sum().")
    return _STEP


def _try_on(row: dict[str, float], expression: pl.Expr) -> None:
    if unknown := [name for name in expression.meta.root_names() if name not in row]:
        hint = "" if "threshold" in row else " Read another column of the input with column()."
        raise _Mistake(
            f"uses {listing(unknown)}, where there is only {listing(sorted(row))}.{hint}"
        )
    pl.DataFrame([row]).select(tried=expression.cast(pl.Float64))
    try:
        # Polars only tells a constant from an aggregate like pl.len() if a column is involved.
        is_separable = pl.coalesce(pl.col("any"), expression).meta.is_row_separable()
    except pl.exceptions.ColumnNotFoundError:
        raise _Mistake(
            "calls a Python or NumPy function on a column. Use Polars' own, such as SCORE.exp()."
        ) from None
    if not is_separable:
        raise _Mistake(
            "aggregates with Polars' own sum, mean or the like, which would see only one "
            "batch of rows. Aggregate with total(), mean() or curve_sum()."
        )
