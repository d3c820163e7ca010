"""Parquet files, cut along their row groups."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import date
from functools import cached_property, partial
from itertools import pairwise

import polars as pl

from evalframe._inputs.arrow import from_arrow, uuid_text
from evalframe._inputs.casts import is_scalar
from evalframe._inputs.extensions import plain_columns, plain_type
from evalframe._inputs.faults import is_remote, reading
from evalframe._inputs.footer import Footer, UnreadFooter
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table import (
    CELL_BYTES,
    NARROW_ROW_BYTES,
    Fragment,
    JointScan,
    Scan,
    SmallFile,
    Table,
    epoch_seconds,
    pick,
    rows_per_batch,
    slot,
)
from evalframe._records import record

# A file with fewer rows is read whole: studying its row groups would cost more than it saves.
FEW_ROWS = 50_000
STREAM_BUFFER_BYTES = 2**20

Schemas = dict[Hashable, pl.Schema]
"""By the footer's layout, so that Polars is asked once for thousands of files that are alike."""


class ParquetFile(Table):
    damage = "is empty, cut off or not Parquet. Write or copy it again"

    def __init__(
        self, name: str, file: StoredFile, footer: Footer, schemas: Schemas | None = None
    ) -> None:
        self.name = name
        self._layout, self._schemas = footer.layout, {} if schemas is None else schemas
        self._file = file
        self._height = sum(map(len, footer.row_groups))
        # A local footer is not kept: thousands take much memory, and it is quick to read again.
        if is_remote(name) or isinstance(footer, UnreadFooter):
            self._footer = footer
        self._kept: list[range] | None = None
        self._spans: dict[str, list[tuple[float, float]]] = {}

    @cached_property
    def columns(self) -> Sequence[str]:
        return list(self._schema)

    @property
    def layout(self) -> Hashable:
        return type(self), self._layout

    @property
    def is_empty(self) -> bool:
        return not self._height

    def dtype(self, column: str) -> pl.DataType:
        return pl.String() if self._is_uuid(column) else plain_type(self._stored(column))

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        reader = self._reader(columns)
        stored = reader.wanted
        row_bytes: float = CELL_BYTES * len(columns)
        groups = self._kept or [range(self._height)]
        heavy: dict[range, int] = {}
        nested = [column for column in columns if stored[column].is_nested()]
        if self._height > (0 if nested else min(FEW_ROWS, batch_rows)):
            groups = self._kept or self._footer.row_groups
            sizes = {c: self._footer.sizes(c) for c in columns if is_scalar(stored[c])}
            texts = (sum(sizes[c]) for c in sizes if stored[c] in (pl.String, pl.Binary))
            row_bytes += sum(texts) / self._height
            sizes |= {column: self._footer.nested_sizes(column) for column in nested}
            row_bytes += sum(sum(sizes[column]) for column in nested) / self._height
            heavy = {
                rows: index
                for index, rows in enumerate(self._footer.row_groups)
                if len(sizes) == len(columns)
                and not is_remote(self.name)  # Streaming would send a request for each megabyte.
                and sum(some[index] for some in sizes.values()) > batch_rows * NARROW_ROW_BYTES
            }
        most = rows_per_batch(batch_rows, row_bytes)
        whole = range(self._height)
        if groups == [whole] and 0 < len(whole) <= most and not (heavy or is_remote(self.name)):
            small = SmallFile(self._layout, self._file.path, reader.several, len(whole))
            return [Fragment(partial(reader.sliced, whole), len(whole) / most, 0, small)]
        fragments = [
            Fragment(partial(reader.sliced, rows), len(rows) / most, rows.start)
            for rows in _cut([rows for rows in groups if rows not in heavy], most)
        ] + [
            Fragment(partial(reader.streamed, heavy[rows], most), 1, rows.start)
            for rows in groups
            if rows in heavy
        ]
        return sorted(fragments, key=lambda fragment: fragment.first_row)

    def is_unmarked_utc(self, column: str) -> bool:
        return self.dtype(column) == pl.Datetime("ns") and self._footer.is_unmarked_utc(column)

    def during(self, column: str, timezone: str, start: date, end: date) -> "ParquetFile | None":
        dtype = self.dtype(column)
        if not isinstance(dtype, pl.Date | pl.Datetime):
            return self
        is_instant = getattr(dtype, "time_zone", None) or self.is_unmarked_utc(column)
        low, high = epoch_seconds(start, end, timezone if is_instant else "UTC")
        if column not in self._spans:
            self._spans[column] = self._footer.spans(column)
        groups = zip(self._footer.row_groups, self._spans[column], strict=True)
        kept = [rows for rows, (first, last) in groups if rows and last >= low and first < high]
        if not kept:
            return None
        narrowed = copy(self)
        narrowed._kept = kept
        return narrowed

    def _reader(self, columns: Sequence[str]) -> "_Reader":
        stored = {column: self._stored(column) for column in columns}
        uuids = [slot(i) for i, column in enumerate(columns) if self._is_uuid(column)]
        return _Reader(self._file, self.columns, stored, uuids)

    def _stored(self, column: str) -> pl.DataType:
        return self._schema[column]

    def _is_uuid(self, column: str) -> bool:
        return isinstance(self._stored(column), pl.Binary) and self._footer.is_uuid(column)

    @cached_property
    def _footer(self) -> Footer:
        with self._reading():
            return Footer(self._file)

    @cached_property
    def _schema(self) -> pl.Schema:
        if self._layout not in self._schemas:
            with self._reading():
                self._schemas[self._layout] = scan(self._file).collect_schema()
        return self._schemas[self._layout]

    def _reading(self) -> AbstractContextManager[None]:
        return reading(self.name, self.damage)


@record
class _Reader:
    file: StoredFile
    names: Sequence[str]
    wanted: Mapping[str, pl.DataType]
    uuids: Sequence[str]

    def sliced(self, rows: range) -> Iterator[Scan]:
        some = scan(self.file).slice(rows.start, len(rows))
        yield self._spelt(pick(some, self.names, list(self.wanted))), len(rows)

    def several(self, files: Sequence[SmallFile]) -> JointScan:
        rows = pl.scan_parquet([file.path for file in files], glob=False, hive_partitioning=False)
        picked = pick(rows, self.names, list(self.wanted))
        return self._spelt(picked), [file.height for file in files]

    def streamed(self, group: int, most: int) -> Iterator[Scan]:
        """With PyArrow. Polars would fetch all of a large row group again for each slice."""
        import pyarrow.parquet

        with self.file.open() as opened:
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
        dtypes = {slot(i): dtype for i, dtype in enumerate(self.wanted.values())}
        return plain_columns(rows, dtypes).with_columns(uuid_text(pl.col(c)) for c in self.uuids)


def scan(file: StoredFile) -> pl.LazyFrame:
    return pl.scan_parquet(file.path, glob=False, hive_partitioning=False)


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
