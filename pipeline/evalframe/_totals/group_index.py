"""Which groups a row counts in, and the rows themselves.

A row holds one small integer, its cell, for each crossing of columns. A level is one grouping: it
maps a crossing's cells to groups. No group spans two values of `model_code`.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._source import Batches
from evalframe._totals.kernels.arrays import Array

NO_GROUP = -1


@record
class Level:
    column: str
    group_of_cell: Array


@record
class GroupIndex:
    levels: tuple[Level, ...]
    sizes: Array
    """An upper bound on each group's rows."""

    @classmethod
    def by_model(cls, sizes: Array) -> "GroupIndex":
        return cls((Level("model_code", np.arange(sizes.size, dtype=np.int32)),), sizes)

    @property
    def n_groups(self) -> int:
        return self.sizes.size

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(["model_code", *(level.column for level in self.levels)]))

    def stacked(self, copies: int) -> "GroupIndex":
        """For rows made by `as_copy`: group g's copy c is group `g * copies + c`."""

        def widened(level: Level) -> Level:
            groups = level.group_of_cell[:, None]
            stacked = np.where(groups == NO_GROUP, NO_GROUP, groups * copies + np.arange(copies))
            return Level(level.column, stacked.ravel().astype(np.int32))

        return GroupIndex(tuple(map(widened, self.levels)), np.repeat(self.sizes, copies))

    def as_copy(self, copy: int | pl.Expr, copies: int) -> list[pl.Expr]:
        return [
            (pl.col(name).cast(pl.Int32) * copies + copy).cast(pl.Int32) for name in self.columns
        ]

    def only(self, start: int, end: int) -> "GroupIndex":
        """The same numbering, with rows in the groups [start, end) alone."""
        levels = []
        for level in self.levels:
            inside = (level.group_of_cell >= start) & (level.group_of_cell < end)
            if inside.any():
                levels.append(Level(level.column, np.where(inside, level.group_of_cell, NO_GROUP)))
        return replace(self, levels=tuple(levels))


@record
class GroupedRows:
    """Checked and encoded rows: their cells, their task's columns, and a `weight` if any."""

    batches: Batches
    group_index: GroupIndex
    count: int
    """An upper bound on the number of rows."""
    batch_rows: int
    result_bytes: int
