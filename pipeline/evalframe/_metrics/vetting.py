"""Checks of a user's formula, for mistakes that would otherwise give a wrong number."""

from evalframe._errors import InputError, listing
from evalframe._metrics.catalogue import Metric
from evalframe._metrics.formula import Formula
from evalframe._metrics.totals import CurveTotal, Step, strays_in, totals_in

_CLASS_ROWS = {"positive", "flagged", "score"}
_ROWS = {
    "binary": _CLASS_ROWS,
    "multiclass": {"correct", "true_class_score"},
    "regression": {"truth", "prediction"},
}
_STEP_COLUMNS = {name for name in vars(Step) if not name.startswith("_")}


def vet(metric: Metric, formula: Formula) -> None:
    def refuse(problem: str) -> InputError:
        return InputError(f"The metric {metric.name!r} {problem}")

    if strays := strays_in(formula.defined_value):
        raise refuse(f"uses {listing(strays)} outside a total. Wrap it in total() or mean().")
    used = totals_in([formula.defined_value])
    if not used:
        raise refuse("uses no total, so it does not depend on the data.")
    row_columns = _CLASS_ROWS if metric.scope == "classes" else _ROWS[metric.task]
    for total in used:
        on_curve = isinstance(total, CurveTotal)
        if on_curve and metric.task == "multiclass" and metric.scope == "rows":
            raise refuse("uses a curve, which needs per_class=True.")
        known = _STEP_COLUMNS if on_curve else row_columns
        if unknown := [name for name in total.term.meta.root_names() if name not in known]:
            raise refuse(f"uses {listing(unknown)}, where there is only {listing(sorted(known))}.")
    for expression in (formula.value, *(total.term for total in used)):
        if expression.meta.root_names() and not expression.meta.is_row_separable():
            raise refuse(
                "aggregates with Polars' own sum, mean or the like, which would see only one "
                "batch of rows. Aggregate with total(), mean() or curve_sum()."
            )
