"""Parquet files, cut along their row groups."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import timedelta
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any

import polars as pl

from evalframe._inputs.faults import is_remote, reading
from evalframe._inputs.table import CELL_BYTES, Piece, Rows, Span, Table, pick, rows_per_batch

DAMAGED = "is empty, cut off or not Parquet. Write or copy it again"
# Below this, reading the footer in detail costs more than it can save.
FEW_ROWS = 50_000
# Clocks that change at midnight make the first instant of a day uncertain.
CLOCK_CHANGE = timedelta(hours=2)
_SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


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

    def during(self, column: str, span: Span) -> "ParquetFile | None":
        dtype = self.dtype(column)
        if not isinstance(dtype, pl.Date | pl.Datetime):
            return self
        low, high = self._stored_bounds(column, span)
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

    def _stored_bounds(self, column: str, span: Span) -> tuple[int, int]:
        """The span as the integers that the file stores."""
        dtype = self.dtype(column)
        start, end = span
        if getattr(dtype, "time_zone", None) or self.is_unmarked_utc(column):
            if start.utcoffset() != (start - CLOCK_CHANGE).utcoffset():
                start -= CLOCK_CHANGE
            bounds = [start.timestamp(), max(end.timestamp(), end.replace(fold=1).timestamp())]
        else:
            bounds = [
                at.timestamp() + (at.utcoffset() or timedelta()).total_seconds() for at in span
            ]
        low, high = map(int, bounds)
        if isinstance(dtype, pl.Datetime):
            return low * _TICKS_PER_SECOND[dtype.time_unit], high * _TICKS_PER_SECOND[
                dtype.time_unit
            ]
        return low // 86_400, high // 86_400

    def _probe(self, column: str, low: int, high: int) -> list[range]:
        """Polars does not show a remote footer, but a filter makes it use the statistics."""
        dtype = self.dtype(column)
        time = pl.nth(self.columns.index(column))
        inside = time.is_between(pl.lit(low).cast(dtype), pl.lit(high).cast(dtype), closed="left")
        with self._reading():
            found = _scan(self.name).filter(inside).select(time).head(1).collect()
        return [range(self._height)] if found.height else []

    def _range(self, column: str) -> list[tuple[float, float]]:
        if column not in self._extremes:
            self._extremes[column] = [
                (stats.min_raw, stats.max_raw)
                if stats is not None and stats.has_min_max and stats.physical_type != "INT96"
                else (float("-inf"), float("inf"))
                for stats in (chunk.statistics for chunk in self._chunks(column))
            ]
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
