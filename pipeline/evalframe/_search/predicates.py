"""A segment as SQL that `--where` takes."""

import math
import re
from datetime import date, datetime

import polars as pl

from evalframe._dataset.bins import Edges
from evalframe._options import ColumnOptions

_EXACT_INTEGERS = 2**53


def of_value(column: str, value: pl.Series) -> str:
    """`value` holds the one value, in the type that a condition sees."""
    name, item = _identifier(column), value.item()
    if item is None:
        return f"{name} IS NULL"
    if isinstance(item, bool):
        return f"{name} = {str(item).upper()}"
    if value.dtype == pl.Float32:
        item = float(value.cast(pl.String).item())  # 0.7, not the 0.699999988 that it widens to.
    if isinstance(item, int | float):
        return f"{name} = {_number(item)}"
    text = "'{}'".format(value.cast(pl.String).item().replace("'", "''"))
    if isinstance(item, datetime):
        return f"CAST({name} AS VARCHAR) = {text}"
    return f"{name} = DATE {text}" if isinstance(item, date) else f"{name} = {text}"


def of_band(column: str, band: int | None, edges: Edges) -> str:
    name = _identifier(column)
    if band is None or not edges:
        return f"{name} IS NULL" if band is None else f"{name} IS NOT NULL"
    sides = [f"{name} >= {_number(edges[band - 1])}"] if band else []
    sides += [f"{name} < {_number(edges[band])}"] if band < len(edges) else []
    return " AND ".join(sides)


def of_searched_rows(options: ColumnOptions) -> list[str]:
    kept = [f"({options.where})"] if options.where else []
    return kept + ([f"({options.tune_where}) IS NOT TRUE"] if options.tune_where else [])


def _number(value: float) -> str:
    if isinstance(value, float) and math.isinf(value):
        return f"CAST('{value}' AS DOUBLE)"
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_INTEGERS
    return repr(int(value) if is_whole else value)


def _identifier(name: str) -> str:
    return name if _is_bare(name) else '"{}"'.format(name.replace('"', '""'))


def _is_bare(name: str) -> bool:
    """Whether SQL reads it as a column, not as a keyword or a function."""
    try:
        is_word = bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))
        return is_word and all(
            pl.sql_expr(f"{name} {test}").meta.root_names() == [name]
            for test in ("= 1", "IS NULL", ">= 1")
        )
    except pl.exceptions.PolarsError:
        return False
