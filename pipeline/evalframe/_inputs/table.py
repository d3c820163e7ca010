"""What every reader offers: one file's or frame's own columns, in fragments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import polars as pl

from evalframe._records import record

NARROW_ROW_BYTES = 128
CELL_BYTES = 16

Scan = tuple[pl.LazyFrame, int]
"""The columns that were asked for, named by `slot`, and how many rows they have."""


JointScan = tuple[pl.LazyFrame, Sequence[int]]
"""The same of several files, end to end, and how many rows each has."""


@record
class SmallFile:
    """A whole file that can be read in one scan with others of the same `layout`."""

    layout: Hashable
    path: str
    scan: Callable[[Sequence["SmallFile"]], JointScan | None]
    """Gives None if the files turn out to need reading one by one."""
    height: int = 0
    """For a `scan` that does not count the rows itself, such as Parquet's."""


@record
class Fragment:
    read: Callable[[], Iterable[Scan]]
    """Picklable. Each of its results fits in a batch."""
    share: float
    """How much of a batch the whole fragment fills, roughly."""
    first_row: int = 0
    small_file: SmallFile | None = None


class Table(ABC):
    name: str
    untyped = False
    """Every cell is text with no padding, and may spell a value of any type."""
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
    def layout(self) -> Hashable:
        """Equal for tables that are known to have the same columns and types."""
        return id(self)

    @property
    def is_empty(self) -> bool:
        """Whether it is known to have no rows. Its types are then ignored."""
        return False

    @abstractmethod
    def dtype(self, column: str) -> pl.DataType: ...

    @abstractmethod
    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]: ...

    def is_unmarked_utc(self, column: str) -> bool:
        """Whether timestamps that come with no zone are known to be instants."""
        return False

    def during(self, column: str, timezone: str, start: date, end: date) -> "Table | None":
        """The part that may hold a wall-clock time in [start, end), or None if no part does.

        It may hold other rows too, since the caller filters them.
        """
        return self


Bounds = tuple[date, date]
"""The least value of a span of time, and the first one after it. They may be datetimes."""


def time_bounds(dtype: pl.DataType, timezone: str, start: date, end: date) -> Bounds | None:
    """The days [start, end) as values of a column's type, or None if it is no date or timestamp."""
    if not isinstance(dtype, pl.Datetime):
        return (start, end) if dtype == pl.Date else None
    if dtype.time_zone is None:
        return datetime.combine(start, time()), datetime.combine(end, time())
    low, high = epoch_seconds(start, end, timezone)
    return datetime.fromtimestamp(low, UTC), datetime.fromtimestamp(high, UTC)


def epoch_seconds(start: date, end: date, timezone: str) -> tuple[int, int]:
    """The widest span between two midnights. A change of the clocks can skip or repeat one."""
    low, high = (
        [datetime.combine(day, time(fold=fold), ZoneInfo(timezone)).timestamp() for fold in (0, 1)]
        for day in (start, end)
    )
    return int(min(low)), int(max(high))


def slot(index: int) -> str:
    """A safe name for a column. Polars would read a user's name such as `^a$` as a pattern."""
    return f"column_{index}"


def pick(frame: pl.LazyFrame, names: Sequence[str], columns: Sequence[str]) -> pl.LazyFrame:
    places = {name: place for place, name in reversed(list(enumerate(names)))}
    return frame.select(
        pl.nth(places[column]).alias(slot(index)) for index, column in enumerate(columns)
    )


def rows_per_batch(batch_rows: int, row_bytes: float) -> int:
    return max(1, int(batch_rows * NARROW_ROW_BYTES / max(row_bytes, NARROW_ROW_BYTES)))
