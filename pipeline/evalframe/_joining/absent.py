"""The truth of rows that get no label, where only one class is ever labelled."""

import json
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

import polars as pl

from evalframe._errors import InputError
from evalframe._joining.columns import Computed, Match, Need, SourceColumn
from evalframe._records import record
from evalframe._source import Engine, Kind, Want, as_text

Value = bool | int | float | str


@record
class Waiting:
    """Which periods are old enough for a missing label to mean something."""

    period_of: Callable[[pl.Expr], pl.Expr]
    """From wall-clock times to their periods' first dates."""
    last_ready: Callable[[Engine], date]

    def last_ready_day(self, engine: Engine) -> date:
        """The end of the last period that is old enough."""
        first = self.last_ready(engine)
        days = pl.date_range(first, first + timedelta(31))
        last: date = pl.select(days.filter(self.period_of(days) == first).max()).item()
        return last


def with_absent(truth: SourceColumn, match: Match, absent: Value) -> Computed:
    inputs = {"truth": Need.of(truth, Want("", Kind.VALUE)), "match": Need.as_input(match)}
    return Computed(truth.name, inputs, partial(_filled, truth.name, absent))


def _filled(name: str, absent: Value, rows: pl.DataFrame) -> pl.Series:
    match, truth = pl.col("match"), pl.col("truth")
    if rows["match"].is_null().all() and not _fits(absent, rows.schema["truth"]):
        # Until the first label comes, the truth's type is unknown.
        return rows.select(pl.when(match).then(truth)).to_series()
    value = _in_type(name, absent, rows.schema["truth"])
    return rows.select(pl.when(match).then(truth).when(~match).then(value)).to_series()


def _fits(absent: Value, dtype: pl.DataType) -> bool:
    if dtype == pl.Boolean:
        return absent in (0, 1)
    return dtype == pl.String or (dtype.is_numeric() and not isinstance(absent, str))


def _in_type(name: str, absent: Value, dtype: pl.DataType) -> pl.Expr:
    if not _fits(absent, dtype):
        raise InputError(
            f"absent = {json.dumps(absent)} cannot stand among the labels in {name!r}, which are "
            f"{dtype}. Write it as the labels would hold it."
        )
    if dtype == pl.String:
        return pl.lit(as_text(pl.Series([absent])).item())
    if dtype == pl.Boolean:
        return pl.lit(bool(absent))
    return pl.lit(int(absent) if float(absent).is_integer() else absent)
