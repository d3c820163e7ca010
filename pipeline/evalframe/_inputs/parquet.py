"""Parquet files, cut along their row groups."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import date, datetime, time
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from evalframe._inputs.faults import is_remote, reading
from evalframe._inputs.table import CELL_BYTES, Piece, Rows, Table, pick, rows_per_batch

DAMAGED = "is empty, cut off or not Parquet. Write or copy it again"
# Below this, reading the footer in detail costs more than it can save.
FEW_ROWS = 50_000
SECONDS_A_DAY = 86_400
_SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
_TICKS_A_SECOND = {"milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}


class ParquetFile(Table):
    def __init__(self, path: str) -> None:
        self.name = path
        self._kept: list[range] | None = None
        self._extremes: dict[str, list[tuple[float, float]]] = {}

    @cached_property
    def columns(self) -> Sequence[str]:
        return list(self._schema)

    @property
    def is_empty(self) -> bool:
        return not self._height

    def dtype(self, column: str) -> pl.DataType:
        return self._schema[column]

    def pieces(self, columns: Sequence[str], batch_rows: int) -> list[Piece]:
        row_bytes: float = CELL_BYTES * len(columns)
        groups = [range(self._height)] if self._kept is None else self._kept
        if self._height > min(FEW_ROWS, batch_rows) and not is_remote(self.name):
            groups = self._kept or self._row_groups
            row_bytes += sum(self._text_bytes(column) for column in columns) / self._height
        most = rows_per_batch(batch_rows, row_bytes)
        read = partial(_read, self.name, self.columns, columns)
        return [
            Piece(partial(read, rows), len(rows) / most, rows.start) for rows in _cut(groups, most)
        ]

    def is_unmarked_utc(self, column: str) -> bool:
        if self.dtype(column) != pl.Datetime("ns"):
            return False
        if not is_remote(self.name):
            return bool(self._footer.schema.column(self._leaf(column)).physical_type == "INT96")
        with self._reading():
            written = json.loads(pl.read_parquet_metadata(self.name).get(_SPARK_SCHEMA, "{}"))
        return any(
            (field["name"], field["type"]) == (column, "timestamp")
            for field in written.get("fields", [])
        )

    def during(self, column: str, timezone: str, start: date, end: date) -> "ParquetFile | None":
        dtype = self.dtype(column)
        if not isinstance(dtype, pl.Date | pl.Datetime):
            return self
        is_instant = getattr(dtype, "time_zone", None) or self.is_unmarked_utc(column)
        low, high = _epoch_seconds(start, end, timezone if is_instant else "UTC")
        if is_remote(self.name):
            kept = self._probe(column, low, high)
        else:
            kept = [
                rows
                for rows, (least, most) in zip(self._row_groups, self._range(column), strict=True)
                if rows and most >= low and least < high
            ]
        if not kept:
            return None
        narrowed = copy(self)
        narrowed._kept = kept
        return narrowed

    def _probe(self, column: str, low: int, high: int) -> list[range]:
        """Polars does not show a remote footer, but a filter makes it use the statistics."""
        times = pl.nth(self.columns.index(column))
        bounds = pl.Series([low * 1000, high * 1000], dtype=pl.Datetime("ms"))
        first, last = (pl.lit(at, self.dtype(column)) for at in bounds.cast(self.dtype(column)))
        with self._reading():
            inside = _scan(self.name).filter(times >= first, times < last)
            found = inside.select(times).head(1).collect()
        return [range(self._height)] if found.height else []

    def _range(self, column: str) -> list[tuple[float, float]]:
        """Each row group's first and last time, in whole seconds since 1970."""
        if column not in self._extremes:
            self._extremes[column] = [_seconds(chunk.statistics) for chunk in self._chunks(column)]
        return self._extremes[column]

    def _text_bytes(self, column: str) -> int:
        if self.dtype(column) not in (pl.String, pl.Binary):
            return 0
        return sum(chunk.total_uncompressed_size for chunk in self._chunks(column))

    def _chunks(self, column: str) -> list[Any]:
        leaf = self._leaf(column)
        return [self._footer.row_group(i).column(leaf) for i in range(self._footer.num_row_groups)]

    def _leaf(self, column: str) -> int:
        leaves = map(self._footer.schema.column, range(self._footer.num_columns))
        return [(leaf.path, leaf.name) for leaf in leaves].index((column, column))

    @cached_property
    def _row_groups(self) -> list[range]:
        sizes = (self._footer.row_group(i).num_rows for i in range(self._footer.num_row_groups))
        return [range(start, end) for start, end in pairwise(accumulate(sizes, initial=0))]

    @cached_property
    def _footer(self) -> Any:
        import pyarrow.parquet

        with self._reading(), open(self.name, "rb") as file:
            return pyarrow.parquet.read_metadata(file)

    @cached_property
    def _schema(self) -> pl.Schema:
        with self._reading():
            return _scan(self.name).collect_schema()

    @cached_property
    def _height(self) -> int:
        with self._reading():
            return int(_scan(self.name).select(pl.len()).collect().item())

    def _reading(self) -> AbstractContextManager[None]:
        return reading(self.name, DAMAGED)


def _epoch_seconds(start: date, end: date, timezone: str) -> tuple[int, int]:
    """The widest reading of two midnights, which a change of the clocks can skip or repeat."""
    low, high = (
        [datetime.combine(day, time(fold=fold), ZoneInfo(timezone)).timestamp() for fold in (0, 1)]
        for day in (start, end)
    )
    return int(min(low)), int(max(high))


def _seconds(statistics: Any) -> tuple[float, float]:
    """By the unit in the file, which is not always that of the type that Polars shows."""
    if statistics is not None and statistics.has_min_max:
        stored = json.loads(statistics.logical_type.to_json())
        if stored["Type"] == "Date":
            return statistics.min_raw * SECONDS_A_DAY, statistics.max_raw * SECONDS_A_DAY
        if ticks := _TICKS_A_SECOND.get(stored.get("timeUnit")):
            return statistics.min_raw // ticks, statistics.max_raw // ticks
    return float("-inf"), float("inf")


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _read(path: str, names: Sequence[str], columns: Sequence[str], rows: range) -> Iterator[Rows]:
    yield pick(_scan(path).slice(rows.start, len(rows)), names, columns), len(rows)


def _cut(groups: Sequence[range], most: int) -> list[range]:
    """Neighbouring row groups joined up to `most` rows, and larger ones divided evenly."""
    cuts: list[range] = []
    for group in filter(None, groups):
        if cuts and cuts[-1].stop == group.start and len(cuts[-1]) + len(group) <= most:
            cuts[-1] = range(cuts[-1].start, group.stop)
            continue
        count = -(-len(group) // most)
        edges = (group.start + len(group) * index // count for index in range(count + 1))
        cuts += [range(start, end) for start, end in pairwise(edges)]
    return cuts
