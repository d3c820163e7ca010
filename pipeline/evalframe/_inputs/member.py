"""One file or frame of an input, with the columns that its path adds."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.stored import Origin, StoredFile
from evalframe._inputs.table import Table
from evalframe._records import record
from evalframe._source import Kind, find_column

Question = tuple[str, Kind]
"""A column whose cells must be inspected, and the kind of value that is wanted from it."""


@record(eq=False)
class Member:
    table: Table
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    first_position: int = 0
    file: StoredFile | None = None
    facts: dict[Question, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> Sequence[str]:
        own = self.table.columns
        held = {folded(column) for column in own}
        return [*own, *(column for column in self.partitions if folded(column) not in held)]

    @property
    def likeness(self) -> Hashable:
        """Equal for members with the same columns, types and partition values."""
        return self.table.layout, *self.partitions.items()

    @property
    def origin(self) -> Origin:
        return Origin(self.table.name, self.table.damage, self.file)

    def find(self, name: str, exactly: bool = False) -> str | None:
        """This file's spelling of a column's name."""
        columns = self.columns
        if columns.count(name) > 1:
            raise InputError(f"{self.table.name} has several columns named {name!r}. Rename them.")
        if exactly:
            return name if name in columns else None
        try:
            return find_column(columns, name)
        except InputError as error:
            raise InputError(f"{self.table.name}: {error}") from None

    def is_partition(self, column: str) -> bool:
        return column in self.partitions and column not in self.table.columns

    def is_untyped(self, column: str) -> bool:
        return self.table.untyped and not self.is_partition(column)

    def dtype(self, column: str) -> pl.DataType:
        return pl.String() if self.is_partition(column) else self.table.dtype(column)

    def narrowed_to(self, table: Table) -> "Member":
        return replace(self, table=table, facts={})

    def place(self, column: str) -> str:
        return f"{self.table.name}: the column {column!r}"


def folded(name: str) -> str:
    return name.strip().casefold()
