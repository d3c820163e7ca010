"""What every reader offers: one file's or frame's own columns, in fragments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

NARROW_ROW_BYTES = 128
CELL_BYTES = 16

Scan = tuple[pl.LazyFrame, int]
"""The columns that were asked for, named by `slot`, and how many rows they have."""


@dataclass(frozen=True)
class Fragment:
    read: Callable[[], Iterable[Scan]]
    """Picklable. Each of its results fits in a batch."""
    share: float
    """How much of a batch the whole fragment fills, roughly."""
    first_row: int = 0


class Table(ABC):
    name: str
    untyped = False
    """Every cell is text, and may spell a value of any type."""
    damage = "is cut off or damaged. Write or copy it again"
    """What it means when the rows cannot be read."""

    @property
    def decimal(self) -> str | None:
        """The decimal mark to assume for text such as 1.234, if there is one."""
        return "."

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]: ...

    @property
    def is_empty(self) -> bool:
        """Known to have no rows, so that its types say nothing."""
        return False

    @abstractmethod
    def dtype(self, column: str) -> pl.DataType: ...

    @abstractmethod
    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]: ...

    def is_unmarked_utc(self, column: str) -> bool:
        """Whether timestamps that come with no zone are known to be instants."""
        return False

    def during(self, column: str, timezone: str, start: date, end: date) -> "Table | None":
        """The part that may hold a wall-clock time in [start, end)."""
        return self


def slot(index: int) -> str:
    """Users' names go no further than the reader, since Polars takes some for patterns."""
    return f"column_{index}"


def pick(frame: pl.LazyFrame, names: Sequence[str], columns: Sequence[str]) -> pl.LazyFrame:
    return frame.select(
        pl.nth(names.index(column)).alias(slot(index)) for index, column in enumerate(columns)
    )


def rows_per_batch(batch_rows: int, row_bytes: float) -> int:
    return max(1, int(batch_rows * NARROW_ROW_BYTES / max(row_bytes, NARROW_ROW_BYTES)))
