"""The dates to which a condition confines the time column, so that other files need no reading."""

import json
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs import convert_batch
from evalframe._joining.reader import Span
from evalframe._options import TextOptions
from evalframe._source import Kind, Want, find_column
from evalframe._sql import RowSql

ALL_TIME: Span = date(1700, 1, 1), date(2260, 1, 1)
"""As wide as timestamps in nanoseconds allow."""
# A condition compares times in the column's own zone, which can be 26 hours from the job's.
_MARGIN = timedelta(2)
_SETS_START, _SETS_END = ("Gt", "GtEq", "Eq"), ("Lt", "LtEq", "Eq")


def time_range(where: str, time: str, text: TextOptions) -> Span:
    """Holds every row that the condition keeps. What is not understood narrows nothing."""
    return _range(RowSql.parse(where, "where").expression, time, text)


def _range(condition: pl.Expr, time: str, text: TextOptions) -> Span:
    node = _node(condition)
    operator = node.get("BinaryExpr", {}).get("op")
    if "IsIn" in json.dumps(node.get("Function", {}).get("function")):
        operator = "Eq"
    if operator is None or len(operands := condition.meta.pop()) != 2:
        return ALL_TIME
    right, left = operands
    if operator in ("And", "Or"):
        starts, ends = zip(_range(left, time, text), _range(right, time, text), strict=True)
        return (max(starts), min(ends)) if operator == "And" else (min(starts), max(ends))
    sets_start, sets_end = operator in _SETS_START, operator in _SETS_END
    if _is_time(right, time):
        left, right, sets_start, sets_end = right, left, sets_end, sets_start
    if not (_is_time(left, time) and (days := _days(right, text))):
        return ALL_TIME
    first, last = ALL_TIME
    start, end = (min(max(day, first), last) for day in (min(days), max(days)))
    return start - _MARGIN if sets_start else first, end + _MARGIN + timedelta(
        1
    ) if sets_end else last


def _node(expression: pl.Expr) -> dict[str, Any]:
    node = json.loads(expression.meta.serialize(format="json"))
    return node if isinstance(node, dict) else {}


def _is_time(expression: pl.Expr, time: str) -> bool:
    """The time column itself, or cast to a date or a timestamp."""
    node = _node(expression)
    if cast := node.get("Cast"):
        node = cast["expr"] if "Date" in json.dumps(cast["dtype"]) else {}
    elif "Strptime" in json.dumps(node.get("Function", {}).get("function")):
        node = node["Function"]["input"][0]
    return "Column" in node and find_column([time], node["Column"]) is not None


def _days(constant: pl.Expr, text: TextOptions) -> list[date]:
    if constant.meta.root_names():
        return []
    try:
        values = pl.select(constant.alias("time")).to_series()
        if values.dtype == pl.List:
            values = values.explode()
        if values.dtype == pl.String:
            # Only text in ISO's form is ordered as its dates are.
            return [datetime.fromisoformat(value).date() for value in values.drop_nulls()]
        times = convert_batch(values.to_frame(), {"time": Want("time", Kind.TIME)}, text, "")
    except (InputError, ValueError, pl.exceptions.PolarsError):
        return []
    return times["time"].dt.date().drop_nulls().to_list()
