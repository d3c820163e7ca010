"""Reads the stored columns of the predictions, and of the tables that are joined to them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Protocol

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs import TableSource, convert_batch
from evalframe._joining.columns import Need, Needs, Stored, load_computing, refuse_nested
from evalframe._joining.join import LATEST, JoinKeys
from evalframe._joining.sieve import hashed
from evalframe._options import TextOptions
from evalframe._records import record
from evalframe._source import Batches, Engine, Kind, Want

TIME = "join time"
Span = tuple[date, date]
"""From the first date up to, but not including, the second."""


@record(eq=False)
class Join:
    """The labels or a lookup."""

    table: TableSource
    keys: JoinKeys
    ours: Needs
    """The key, among the columns of the earlier tables."""
    theirs: Mapping[str, Want]
    latest: str | None
    is_labels: bool


class Reader(Protocol):
    def predictions(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        """The wanted columns, and perhaps others."""

    def joined(self, engine: Engine, join: Join, wants: Mapping[str, Want]) -> Batches:
        """The table's rows that may match, with the key, its hash and any LATEST column."""


@record
class TableReader:
    table: TableSource
    text: TextOptions
    time: Need | None
    span: Span | None = None

    def during(self, span: Span) -> "TableReader":
        """Reads the predictions of the span only, from as few files as it can."""
        assert self.time
        table, time = self.table, self.time.want
        if isinstance(self.time.column, Stored):
            table = table.within(time.column, time.timezone, *span)
        return replace(self, table=table, span=span)

    def predictions(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        if self.span is None:
            return _load(self.table, engine, wants)
        needs = {key: Need(Stored(0, want.column), want) for key, want in wants.items()}
        return self.with_times(engine, needs).map(partial(during, self.span))

    def with_times(self, engine: Engine, needs: Needs) -> Batches:
        """All rows of the files that are read, even those outside the span, with their TIME."""
        assert self.time

        def load(stored: Needs) -> Batches:
            return _load(self.table, engine, {key: need.want for key, need in stored.items()})

        return load_computing({**needs, TIME: self.time}, 0, load, self.text)

    def joined(self, engine: Engine, join: Join, wants: Mapping[str, Want]) -> Batches:
        table = join.table
        for key in join.theirs.values():
            if key.kind is Kind.TIME and self.span:
                table = table.within(key.column, key.timezone, *self.span)
        wants = {**wants, **join.theirs}
        if join.latest is None:
            rows = _load(table, engine, wants)
        elif order := _order(table, engine, join.latest):
            rows = _load(table, engine, {**wants, LATEST: order})
        else:
            rows = _load(table, engine, {**wants, LATEST: Want(join.latest, Kind.ID)})
            rows = rows.map(partial(_latest_as_time, join.latest, join.keys.table))
        return rows.map(partial(hashed, list(join.theirs)))


def is_during(span: Span) -> pl.Expr:
    return pl.col(TIME).dt.date().is_between(*span, closed="left")


def during(span: Span, batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(is_during(span))


def _load(table: TableSource, engine: Engine, wants: Mapping[str, Want]) -> Batches:
    try:
        return table.load(engine, wants)
    except InputError:
        for want in wants.values():
            if not want.may_nest and want.kind is not Kind.POSITION:
                refuse_nested(want.column, table.dtype(want.column))
        raise


def _order(table: TableSource, engine: Engine, column: str) -> Want | None:
    """Text is read as numbers or else as times, since its own order is that of neither.

    None means neither, in the job's date format, which may suit only the predictions.
    """
    dtype = table.dtype(column)
    if dtype.is_integer() or isinstance(dtype, pl.Date | pl.Datetime):
        return Want(column, Kind.ID)  # This kind keeps every digit and nanosecond.
    for kind in (Kind.NUMBER, Kind.TIME):
        with suppress(InputError):
            table.load(engine, {LATEST: Want(column, kind)})
            return Want(column, kind)
    return None


def _latest_as_time(column: str, table: str, batch: pl.DataFrame) -> pl.DataFrame:
    """Reads the text as times with no date format given."""
    cells, wants = batch[LATEST].to_frame(column), {LATEST: Want(column, Kind.TIME)}
    return batch.with_columns(convert_batch(cells, wants, TextOptions(), table))
