"""Parquet files, cut along their row groups."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property, partial
from itertools import pairwise
from zoneinfo import ZoneInfo

import polars as pl

from evalframe._inputs.arrow import from_arrow
from evalframe._inputs.casts import is_scalar
from evalframe._inputs.faults import anchored, is_remote, reading
from evalframe._inputs.footer import Footer
from evalframe._inputs.table import (
    CELL_BYTES,
    NARROW_ROW_BYTES,
    Piece,
    Rows,
    Table,
    pick,
    rows_per_batch,
    slot,
)

# Below this, reading the footer in detail costs more than it can save.
FEW_ROWS = 50_000
STREAM_BUFFER_BYTES = 2**20
_SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"


class ParquetFile(Table):
    damage = "is empty, cut off or not Parquet. Write or copy it again"

    def __init__(self, path: str) -> None:
        self.name = path
        self._kept: list[range] | None = None
        self._spans: dict[str, list[tuple[float, float]]] = {}

    @cached_property
    def columns(self) -> Sequence[str]:
        return list(self._schema)

    @property
    def is_empty(self) -> bool:
        return not self._height

    def dtype(self, column: str) -> pl.DataType:
        return pl.String() if self._is_uuid(column) else self._stored(column)

    def pieces(self, columns: Sequence[str], batch_rows: int) -> list[Piece]:
        reader = self._reader(columns)
        stored = reader.wanted
        row_bytes: float = CELL_BYTES * len(columns)
        groups = self._kept or [range(self._height)]
        heavy: dict[range, int] = {}
        if self._height > min(FEW_ROWS, batch_rows) and not is_remote(self.name):
            groups = self._kept or self._footer.row_groups
            sizes = {c: self._footer.sizes(c) for c in columns if is_scalar(stored[c])}
            texts = (sum(sizes[c]) for c in sizes if stored[c] in (pl.String, pl.Binary))
            row_bytes += sum(texts) / self._height
            heavy = {
                rows: index
                for index, rows in enumerate(self._footer.row_groups)
                if len(sizes) == len(columns)
                and sum(some[index] for some in sizes.values()) > batch_rows * NARROW_ROW_BYTES
            }
        most = rows_per_batch(batch_rows, row_bytes)
        pieces = [
            Piece(partial(reader.sliced, rows), len(rows) / most, rows.start)
            for rows in _cut([rows for rows in groups if rows not in heavy], most)
        ] + [
            Piece(partial(reader.streamed, heavy[rows], most), 1, rows.start)
            for rows in groups
            if rows in heavy
        ]
        return sorted(pieces, key=lambda piece: piece.first_row)

    def is_unmarked_utc(self, column: str) -> bool:
        if self.dtype(column) != pl.Datetime("ns"):
            return False
        if not is_remote(self.name):
            return self._footer.is_unmarked_utc(column)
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
            if column not in self._spans:
                self._spans[column] = self._footer.spans(column)
            groups = zip(self._footer.row_groups, self._spans[column], strict=True)
            kept = [rows for rows, (first, last) in groups if rows and last >= low and first < high]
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

    def _reader(self, columns: Sequence[str]) -> "_Reader":
        stored = pl.Schema({column: self._stored(column) for column in columns})
        uuids = [slot(i) for i, column in enumerate(columns) if self._is_uuid(column)]
        return _Reader(anchored(self.name), self.columns, stored, uuids)

    def _stored(self, column: str) -> pl.DataType:
        return self._schema[column]

    def _is_uuid(self, column: str) -> bool:
        is_bytes = self._stored(column) == pl.Binary
        return is_bytes and not is_remote(self.name) and self._footer.is_uuid(column)

    @cached_property
    def _footer(self) -> Footer:
        with self._reading():
            return Footer(self.name)

    @cached_property
    def _schema(self) -> pl.Schema:
        with self._reading():
            return _scan(self.name).collect_schema()

    @cached_property
    def _height(self) -> int:
        with self._reading():
            return int(_scan(self.name).select(pl.len()).collect().item())

    def _reading(self) -> AbstractContextManager[None]:
        return reading(self.name, self.damage)


@dataclass(frozen=True)
class _Reader:
    path: str
    names: Sequence[str]
    wanted: pl.Schema
    uuids: Sequence[str]

    def sliced(self, rows: range) -> Iterator[Rows]:
        some = _scan(self.path).slice(rows.start, len(rows))
        yield self._spelt(pick(some, self.names, list(self.wanted))), len(rows)

    def streamed(self, group: int, most: int) -> Iterator[Rows]:
        """For a row group too large to hold, all of which Polars would fetch for each slice."""
        import pyarrow.parquet

        with open(self.path, "rb") as opened:
            file = pyarrow.parquet.ParquetFile(
                opened, buffer_size=STREAM_BUFFER_BYTES, pre_buffer=False
            )
            for batch in file.iter_batches(most, [group], list(self.wanted), use_threads=False):
                columns = {
                    slot(i): from_arrow(batch[name]).cast(dtype)
                    for i, (name, dtype) in enumerate(self.wanted.items())
                }
                yield self._spelt(pl.LazyFrame(columns)), len(batch)

    def _spelt(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(
            pl.col(name).bin.encode("hex").str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
            for name in self.uuids
        )


def _epoch_seconds(start: date, end: date, timezone: str) -> tuple[int, int]:
    """The widest reading of two midnights, which a change of the clocks can skip or repeat."""
    low, high = (
        [datetime.combine(day, time(fold=fold), ZoneInfo(timezone)).timestamp() for fold in (0, 1)]
        for day in (start, end)
    )
    return int(min(low)), int(max(high))


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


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
