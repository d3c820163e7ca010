"""Polars, Arrow and pandas tables, and dicts of columns, that are passed in from Python."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.arrow import from_arrow
from evalframe._inputs.extensions import plain_columns, plain_type
from evalframe._inputs.faults import reading
from evalframe._inputs.table import (
    CELL_BYTES,
    Fragment,
    Scan,
    Table,
    pick,
    rows_per_batch,
    slot,
)


def open_frame(data: Any) -> Table:
    if isinstance(data, pl.LazyFrame):
        return LazyTable(data)
    if isinstance(data, pl.DataFrame):
        return HeldTable("the Polars frame", data.columns, data.height, data.get_column)
    if isinstance(data, Mapping):
        return _from_dict({str(name): values for name, values in data.items()})
    # A library that was never imported cannot have made the table.
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(data, pandas.DataFrame):
        return _from_pandas(data)
    if arrow and isinstance(data, arrow.Table | arrow.RecordBatch):
        return HeldTable(
            "the Arrow table", data.column_names, len(data), lambda name: from_arrow(data[name])
        )
    is_column = len(getattr(data, "shape", ())) == 1
    if hasattr(data, "__arrow_c_stream__") and not is_column:
        import pyarrow

        with reading("The Arrow stream"):
            return open_frame(pyarrow.table(data))
    raise InputError(
        f"A {type(data).__name__} cannot be read. Pass a path, a list of paths, "
        "a dict of columns, or a Polars, Arrow or pandas table."
    )


def _from_dict(columns: Mapping[str, Any]) -> Table:
    if not columns:
        raise InputError("The dict is empty: it has no columns and no rows.")
    for name, values in columns.items():
        is_single = isinstance(values, str | bytes | Mapping) or getattr(values, "shape", 1) == ()
        if is_single or not hasattr(values, "__len__"):
            raise InputError(
                f"The dict's {name!r} is no column. Give each as a list or "
                "an array, with a value for each row."
            )
    height = common_length({repr(name): len(values) for name, values in columns.items()})
    return HeldTable("the dict", list(columns), height, lambda name: as_column(columns[name]))


def common_length(lengths: Mapping[str, int]) -> int:
    """The number of rows in columns that are given one by one. An error calls each by its key."""
    (first, height), *others = lengths.items()
    for name, own in others:
        if own != height:
            raise InputError(
                f"{first} has {height:,} values, but {name} has {own:,}. Give each a value for "
                "every row, in the same order."
            )
    return height


def as_column(values: Any) -> pl.Series:
    """A list or any library's array. A matrix becomes a column that holds its rows."""
    import pyarrow

    if isinstance(values, pl.Series):
        return values
    if isinstance(values, pyarrow.Array | pyarrow.ChunkedArray):
        return from_arrow(values)
    if hasattr(values, "to_series"):  # A pandas Index.
        values = values.to_series()
    if hasattr(values, "iloc") and values.ndim == 1:
        return _from_pandas_column(values)
    if not isinstance(values, list | tuple | range | np.ma.MaskedArray):
        values = np.asarray(values)
        if values.ndim not in (1, 2):
            raise TypeError(f"it has {values.ndim} dimensions")
        if values.ndim == 2:
            return pl.Series(np.ascontiguousarray(values, np.float64))
    # With `from_pandas`, the NaN that stands for a missing label among text is null.
    return from_arrow(pyarrow.array(values, from_pandas=True))


def _from_pandas(data: Any) -> Table:
    levels = [name for name in data.index.names if name is not None and name not in data.columns]
    names = [*map(str, data.columns), *map(str, levels)]

    def column(name: str) -> pl.Series:
        index = names.index(name) - data.shape[1]
        values = data.iloc[:, index] if index < 0 else data.index.get_level_values(levels[index])
        return _from_pandas_column(values)

    return HeldTable("the pandas frame", names, len(data), column)


def _from_pandas_column(values: Any) -> pl.Series:
    if hasattr(values.dtype, "fill_value"):
        return pl.Series(values.to_numpy())  # Arrow has no sparse arrays.
    if getattr(values.dtype, "tz", None):
        import pyarrow

        return from_arrow(pyarrow.array(values))
    converted = pl.Series(values)
    is_uuid = converted.dtype == pl.Binary and isinstance(next(iter(values.dropna()), None), UUID)
    if is_uuid or isinstance(converted.dtype, pl.BaseExtension):
        # Such as the bands of `pandas.cut`, and periods.
        return pl.Series(values.astype(object).map(str, na_action="ignore").astype("string"))
    return converted


class HeldTable(Table):
    """A table in memory. Only the columns that are asked for are converted."""

    def __init__(
        self, name: str, names: Sequence[str], height: int, fetch: Callable[[str], pl.Series]
    ) -> None:
        self.name = name
        self.damage = "cannot be read"
        self._names = names
        self._height = height
        self._fetch = fetch
        self._fetched: dict[str, pl.Series] = {}

    @property
    def columns(self) -> Sequence[str]:
        return self._names

    def dtype(self, column: str) -> pl.DataType:
        return self._column(column).dtype

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        frame = pl.DataFrame({slot(i): self._column(column) for i, column in enumerate(columns)})
        row_bytes = max(CELL_BYTES * len(columns), frame.estimated_size() / max(self._height, 1))
        most = rows_per_batch(batch_rows, row_bytes)
        return [
            Fragment(
                partial(_held, frame.slice(start, most), min(most, self._height - start)), 1, start
            )
            for start in range(0, self._height, most)
        ]

    def _column(self, column: str) -> pl.Series:
        if column not in self._fetched:
            try:
                values = self._fetch(column)
                if isinstance(values.dtype, pl.BaseExtension):
                    rows = plain_columns(values.to_frame(slot(0)).lazy(), {slot(0): values.dtype})
                    values = rows.collect().to_series()
                self._fetched[column] = values
            except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
                raise InputError(
                    f"{self.name}: the column {column!r} has no single type ({error}). "
                    "Convert it to numbers or to text."
                ) from None
        return self._fetched[column]


class LazyTable(Table):
    name = "the Polars query"
    damage = "failed"

    def __init__(self, query: pl.LazyFrame) -> None:
        self._query = query

    @cached_property
    def columns(self) -> Sequence[str]:
        return list(self._schema)

    def dtype(self, column: str) -> pl.DataType:
        return plain_type(self._schema[column])

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        query = pick(self._query, self.columns, columns or self.columns[:1])
        query = plain_columns(query, {slot(i): self._schema[c] for i, c in enumerate(columns)})
        most = rows_per_batch(batch_rows, CELL_BYTES * len(columns))
        return [Fragment(partial(_streamed, query, most), 1)]

    @cached_property
    def _schema(self) -> pl.Schema:
        with reading(self.name, self.damage):
            return self._query.collect_schema()


def _held(frame: pl.DataFrame, height: int) -> Iterator[Scan]:
    yield frame.lazy(), height


def _streamed(query: pl.LazyFrame, most: int) -> Iterator[Scan]:
    for batch in query.collect_batches(chunk_size=most):
        yield batch.lazy(), batch.height
