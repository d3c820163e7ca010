"""What the evaluation asks of any input, and of any engine that holds its rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Protocol, TypeVar

import polars as pl

from evalframe._errors import InputError, listing, suggestion
from evalframe._interface import option
from evalframe._records import record

T = TypeVar("T")
Part = Callable[[], Iterable[pl.DataFrame]]
"""A picklable reader of some of an input's rows, batch by batch."""


class Batches(Protocol):
    """A table that is only ever seen a batch at a time. Steps must be picklable and pure."""

    def map(self, step: Callable[[pl.DataFrame], pl.DataFrame]) -> "Batches":
        """Lazily transform each batch."""

    def spread(self, step: Callable[[pl.DataFrame], Iterable[pl.DataFrame]]) -> "Batches":
        """Lazily turn each batch into any number of batches."""

    def union(self, other: "Batches") -> "Batches":
        """The batches of both."""

    def keep(self) -> "Batches":
        """The same batches, computed only once however often they are used."""

    def regroup(self, column: str) -> "Batches":
        """One batch for each value of an integer column, kept. Row order is not defined."""

    def reduce(self, step: Callable[[pl.DataFrame], T], merge: Callable[[list[T]], T]) -> T:
        """Summarise each batch and merge the summaries, in any order. There must be a batch."""

    def release(self) -> None:
        """Free what `keep` or `regroup` holds; these batches are not used again."""


class Engine(Protocol):
    @property
    def batch_rows(self) -> int:
        """How many rows of a few columns one batch may hold."""

    @property
    def result_bytes(self) -> int:
        """How large the totals and the result tables may grow."""

    def load(self, parts: Sequence[Part]) -> Batches: ...


class Kind(Enum):
    """How a column is read. Its type is the same in every batch, though a float's width varies."""

    NUMBER = auto()
    """A float in the width that its file has (Float64 from any other type); NaN is null."""
    VALUE = auto()
    """Boolean, Int64, Float64, String, Date or Datetime, by what the whole column holds.
    A file's Float32 stays so."""
    KEY = auto()
    """A segment or id: Categorical text as typed, or Boolean, Int64, Float64, Date or Datetime."""
    ID = auto()
    """As KEY, but text is String, since nearly every value differs."""
    TIME = auto()
    """The wall-clock time in `Want.timezone`, as a Datetime in microseconds with no zone."""
    POSITION = auto()
    """No column: an Int64 that rises with the row's place in the input, however it is cut."""


@record
class Want:
    """A request to a `Source` for one column."""

    column: str
    kind: Kind
    timezone: str = "UTC"
    is_label: bool = True
    """Whether a text file's `NA` means a missing value in a VALUE column. In a KEY it is text."""
    may_nest: bool = False
    """A VALUE that is stored as a list or a struct is read as it is, instead of being refused."""


class Source(Protocol):
    """An input as one table, from which columns are loaded as they are needed."""

    @property
    def columns(self) -> Sequence[str]: ...

    @property
    def description(self) -> Sequence[str]:
        """Names for `runs` and for messages, free of secrets."""

    @property
    def labels(self) -> "LabelSource | None":
        """The table that the truth is joined from, if any."""

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        """At least one batch, with a column under each key of `wants`."""


class LabelSource(Source, Protocol):
    """A row for each label, even one that matches no prediction. With no label, there is no batch.

    Its columns are the keys, the labels' own, and those that are derived from these alone.
    """

    @property
    def keys(self) -> Sequence[str]:
        """The columns that it is joined on, by their names in the predictions."""

    @property
    def own_columns(self) -> Sequence[str]:
        """Those that a prediction has only if a label matches it."""

    @property
    def has_absent(self) -> bool:
        """Whether a job fills in the truth of a row that gets no label."""

    def release(self) -> None:
        """Frees what was loaded."""


def count_rows(batches: Batches) -> int:
    add: Callable[[list[int]], int] = sum
    return batches.reduce(len, add)


def find_column(columns: Sequence[str], name: str) -> str | None:
    """The exact name, or else the only one that matches but for case and padding."""
    if name in columns:
        return name
    alike = [column for column in columns if column.strip().casefold() == name.strip().casefold()]
    if len(alike) > 1:
        raise InputError(f"The column {name!r} could be {listing(alike)}. Write it exactly.")
    return alike[0] if alike else None


def require_column(columns: Sequence[str], name: str, option_name: str, table: str = "") -> str:
    found = find_column(columns, name)
    if found is None:
        named = option(option_name) + (f", in {table}" if table else "")
        raise InputError(f"{named}: there is no column {name!r}. {suggestion(name, columns)}")
    return found


def as_text(values: pl.Series) -> pl.Series:
    """Keys and labels as they appear in the output tables."""
    # Polars reads a name such as ^g$ as a pattern, even a Series' own.
    return _spelt(values.alias("")).alias(values.name)


def _spelt(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        # A whole number is spelt alike whether or not a null made pandas store it as a float.
        return values.fill_nan(None).cast(pl.String).str.replace(r"\.0$", "").replace("-0", "0")
    if isinstance(values.dtype, pl.Datetime):
        zone = "%:z" if values.dtype.time_zone else ""
        return values.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}")
    return values.cast(pl.String)
