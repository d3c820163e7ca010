"""Users' SQL expressions, each computed from one row at a time."""

from collections.abc import Sequence
from typing import Self

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record
from evalframe._source import as_text, require_column

_QUOTING = "Text goes in 'single quotes', and a column's name, if it needs any, in \"double\" ones."
_LONGEST_CELL = 60


@record
class RowSql:
    sql: str
    option_name: str
    given: str
    """The option's whole value, for messages."""
    expression: pl.Expr

    @classmethod
    def parse(cls, sql: str, option_name: str, given: str | None = None) -> Self:
        given = given or sql
        try:
            return cls(sql, option_name, given, pl.sql_expr(sql))
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"{option(option_name, given)} is not valid SQL: {_gist(error)}"
            ) from None

    @property
    def names(self) -> list[str]:
        """The columns that it reads, as it spells them."""
        return list(dict.fromkeys(self.expression.meta.root_names()))

    def column(self, columns: Sequence[str], name: str) -> str:
        """The one of `columns` that `name` means."""
        try:
            return require_column(columns, name, self.option_name)
        except InputError as error:
            raise InputError(f"{error} {_QUOTING}") from None

    def values(self, rows: pl.DataFrame) -> pl.Series:
        """`rows` has the columns `names`. If there are none, the result is a single value."""
        if not rows.width:
            rows = pl.DataFrame({"": [0]})
        try:
            result = self._run(rows)
            is_by_row = self._is_by_row(rows.schema)
        except pl.exceptions.PolarsError as error:
            raise InputError(self._failure(rows, error)) from None
        if not is_by_row:
            raise InputError(
                f"{option(self.option_name, self.given)} looks at other rows, with an aggregate "
                "or a window. It must judge each row alone: put in the number, or add such a "
                "column to the table."
            )
        return result.alias("")  # Polars reads some names as patterns.

    def _run(self, rows: pl.DataFrame) -> pl.Series:
        # Unlike the bare expression, a query sees the types, and so reads '2026-03-01' as a date.
        return rows.sql(f"SELECT ({self.sql}\n) FROM self").to_series()

    def _fails(self, rows: pl.DataFrame) -> bool:
        try:
            self._run(rows)
        except pl.exceptions.PolarsError:
            return True
        return False

    def _failure(self, rows: pl.DataFrame, error: Exception) -> str:
        """Names the row at fault, found by halving, unless the types alone are to blame."""
        named = option(self.option_name, self.given)
        if self.names and not self._fails(rows.clear()) and self._fails(rows):
            while half := rows.height // 2:
                rows = rows[:half] if self._fails(rows[:half]) else rows[half:]
            cells = " and ".join(f"{cell.name} is {_shown(cell)}" for cell in rows)
            return f"{named} failed on a row where {cells}: {_gist(error)}"
        types = ", ".join(f"{name} is {dtype}" for name, dtype in rows.schema.items())
        return f"{named} failed: {_gist(error)} ({types}). {_QUOTING}"

    def _is_by_row(self, schema: pl.Schema) -> bool:
        try:
            return self.expression.meta.is_row_separable(schema=schema)
        except pl.exceptions.InvalidOperationError:
            # The bare expression cannot compare a date with text, so ask as if dates were text.
            untyped = {
                name: pl.String if dtype.is_temporal() else dtype for name, dtype in schema.items()
            }
            return self.expression.meta.is_row_separable(schema=untyped)


def _shown(cell: pl.Series) -> str:
    return repr((cell if cell.dtype.is_nested() else as_text(cell)).to_list()[0])[:_LONGEST_CELL]


def _gist(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
