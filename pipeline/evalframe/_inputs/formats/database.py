"""What the readers of PostgreSQL, DuckDB and Excel share: finding a table, and narrowing it."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from datetime import date
from typing import Self

from evalframe._databases import quoted
from evalframe._errors import InputError, listing, suggestion
from evalframe._inputs.table import Bounds, Table, time_bounds
from evalframe._interface import option
from evalframe._records import record
from evalframe._source import find_column


class TableNotNamed(InputError):
    """A database or workbook was given without saying which of its tables to read."""


def choose(place: str, noun: str, names: Sequence[str], given: str | None) -> str:
    """The one of `names` that the `table` option means."""
    if not names:
        raise InputError(f"{place} has no {noun}.")
    if given is None:
        raise TableNotNamed(f"{place}: name the {noun} with {option('table')}: {listing(names)}.")
    found = find_column(names, given)
    if found is None:
        raise InputError(f"{place} has no {noun} {given!r}. {suggestion(given, names)}")
    return found


@record
class Relation:
    """A table or view, by the names that the database's own catalogue has for it."""

    schema: str
    name: str
    span: tuple[str, Bounds] | None = None
    """A column of times, and the bounds within which its rows are wanted."""

    @classmethod
    def find(cls, place: str, listed: Iterable[Sequence[object]], given: str | None) -> "Relation":
        """Each of `listed` is a schema, a name, and whether the name alone would find it."""
        rows = [(cls(str(schema), str(name)), is_visible) for schema, name, is_visible in listed]
        known = {found.name: found for found, is_visible in rows if is_visible}
        known = known | {f"{found.schema}.{found.name}": found for found, _ in rows} | known
        return known[choose(place, "table or view", list(known), given)]

    def select(self, expressions: Sequence[str]) -> str:
        query = (
            f"SELECT {', '.join(expressions) or 1} FROM {quoted(self.schema)}.{quoted(self.name)}"
        )
        if self.span is None:
            return query
        # The bounds are written out, since DuckDB does not stream a query that has parameters.
        time, (low, high) = quoted(self.span[0]), self.span[1]
        # Rows with no time are kept, so that the caller can warn of them.
        return f"{query} WHERE ({time} >= '{low}' AND {time} < '{high}') OR {time} IS NULL"


class DatabaseTable(Table):
    relation: Relation

    def during(self, column: str, timezone: str, start: date, end: date) -> Self:
        bounds = time_bounds(self.dtype(column), timezone, start, end)
        if bounds is None:
            return self
        narrowed = copy(self)
        narrowed.relation = replace(self.relation, span=(column, bounds))
        return narrowed
