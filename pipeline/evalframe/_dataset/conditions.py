"""Users' SQL conditions on rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._source import Kind, Want, require_column

_QUOTING = "Text goes in 'single quotes', and a column's name, if it needs any, in \"double\" ones."


@dataclass(frozen=True)
class Condition:
    sql: str
    option_name: str
    expression: pl.Expr

    @classmethod
    def parse(cls, sql: str, option_name: str) -> Self:
        try:
            expression = pl.sql_expr(sql)
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"{option(option_name, sql)} is not valid SQL: {_gist(error)}"
            ) from None
        return cls(sql, option_name, expression)

    @property
    def keys(self) -> Mapping[str, str]:
        return {name: f"{self.option_name} {name}" for name in self.expression.meta.root_names()}

    def wants(self, columns: list[str]) -> dict[str, Want]:
        try:
            return {
                key: Want(
                    require_column(columns, name, self.option_name), Kind.VALUE, is_label=False
                )
                for name, key in self.keys.items()
            }
        except InputError as error:
            raise InputError(f"{error} {_QUOTING}") from None

    def holds(self, batch: pl.DataFrame) -> pl.Series:
        """As in SQL, a null is not a match."""
        own = pl.DataFrame({name: batch[key] for name, key in self.keys.items()})
        if not self.keys:
            own = pl.DataFrame({"": [0]})
        try:
            # Unlike a bare expression, a query knows the types, and reads '2026-03-01' as a date.
            result = own.sql(f"SELECT ({self.sql}\n) FROM self").to_series()
            is_by_row = self._is_by_row(own.schema)
        except pl.exceptions.PolarsError as error:
            types = ", ".join(f"{name} is {dtype}" for name, dtype in own.schema.items())
            raise InputError(
                f"{option(self.option_name, self.sql)} failed: {_gist(error)} ({types}). {_QUOTING}"
            ) from None
        if not is_by_row:
            raise InputError(
                f"{option(self.option_name, self.sql)} looks at other rows, with an aggregate or a "
                "window. It must judge each row alone: put in the number, or add such a column to "
                "the table."
            )
        if result.dtype not in (pl.Boolean, pl.Null):
            raise InputError(
                f"{option(self.option_name, self.sql)} gives {result.dtype}, not true or false. "
                "Write a comparison, such as amount > 100."
            )
        result = result.alias("").cast(pl.Boolean).fill_null(False)  # ^x$ would be a regex.
        return result if self.keys else result.new_from_index(0, batch.height)

    def _is_by_row(self, schema: pl.Schema) -> bool:
        try:
            return self.expression.meta.is_row_separable(schema=schema)
        except pl.exceptions.InvalidOperationError:  # It compares a date with text.
            untyped = {
                name: pl.String if dtype.is_temporal() else dtype for name, dtype in schema.items()
            }
            return self.expression.meta.is_row_separable(schema=untyped)


def _gist(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
