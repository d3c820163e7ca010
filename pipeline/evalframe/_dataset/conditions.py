"""Users' SQL conditions on rows."""

from collections.abc import Mapping

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._source import Kind, Want
from evalframe._sql import RowSql


class Condition(RowSql):
    @property
    def keys(self) -> Mapping[str, str]:
        """For each column that the SQL names, its name in a batch."""
        return {name: f"{self.option_name} {name}" for name in self.names}

    def wants(self, columns: list[str]) -> dict[str, Want]:
        return {
            key: Want(self.column(columns, name), Kind.VALUE, is_label=False)
            for name, key in self.keys.items()
        }

    def holds(self, batch: pl.DataFrame) -> pl.Series:
        """As in SQL, a null is not a match."""
        result = self.values(pl.DataFrame({name: batch[key] for name, key in self.keys.items()}))
        if result.dtype not in (pl.Boolean, pl.Null):
            raise InputError(
                f"{option(self.option_name, self.sql)} gives {result.dtype}, not true or false. "
                "Write a comparison, such as amount > 100."
            )
        result = result.cast(pl.Boolean).fill_null(False)
        return result if self.keys else result.new_from_index(0, batch.height)
