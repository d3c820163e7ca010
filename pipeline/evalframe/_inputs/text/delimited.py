"""CSV and TSV files, a batch of lines at a time."""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cached_property, partial
from itertools import islice
from typing import TextIO

import polars as pl

from evalframe._inputs.faults import anchored, is_remote, reading
from evalframe._inputs.table import (
    CELL_BYTES,
    Fragment,
    JointScan,
    Scan,
    SmallFile,
    Table,
    rows_per_batch,
)
from evalframe._inputs.text.cells import block_of, split_jointly, split_rows
from evalframe._inputs.text.header import SAMPLE_LINES, Dialect, find_dialect

GZIP_RATIO = 10
# A batch of lines is held several times over: as bytes, as lines and as cells.
COPIES = 6


class DelimitedFile(Table):
    untyped = True

    def __init__(self, path: str, delimiter: str | None) -> None:
        self.name = path
        self._delimiter = delimiter

    @cached_property
    def columns(self) -> Sequence[str]:
        return [name for name in self._dialect.names if name]

    @property
    def decimal(self) -> str | None:
        return self._dialect.decimal

    def dtype(self, column: str) -> pl.DataType:
        return pl.String()

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        dialect = self._dialect
        most = rows_per_batch(batch_rows, COPIES * dialect.line_bytes + CELL_BYTES * len(columns))
        rows: float = dialect.all_lines or most
        if not dialect.all_lines and not is_remote(self.name):
            packed = GZIP_RATIO if _is_gzip(self.name) else 1
            with reading(self.name):
                rows = packed * os.path.getsize(self.name) / dialect.line_bytes
        fields = [dialect.names.index(column) for column in columns] or [0]
        read = partial(_read, anchored(self.name), self.name, dialect, fields, most)
        if rows >= most:
            return [Fragment(partial(_read_ahead, read), rows / most)]
        if is_remote(self.name):
            return [Fragment(read, rows / most)]
        layout = dialect.delimiter, dialect.names, dialect.header, dialect.header_lines
        small = SmallFile(
            layout, anchored(self.name), partial(_read_several, dialect, fields, most)
        )
        # Its rows are only guessed, so it claims room for twice as many.
        return [Fragment(read, 2 * rows / most, small_file=small)]

    @cached_property
    def _dialect(self) -> Dialect:
        with reading(self.name, self.damage):
            sample = _first_lines(self.name)
        return find_dialect(self.name, sample, self._delimiter)


def _is_gzip(path: str) -> bool:
    return path.lower().endswith(".gz")


def _open(path: str) -> TextIO:
    if _is_gzip(path):
        return gzip.open(path, "rt", encoding="utf-8")
    return open(path, encoding="utf-8")


@contextmanager
def _below_header(path: str, dialect: Dialect) -> Iterator[TextIO]:
    with _open(path) as file:
        for _ in range(dialect.header_lines):
            file.readline()
        yield file


def _first_lines(path: str) -> list[str]:
    if is_remote(path):
        return pl.scan_lines(path, glob=False).head(SAMPLE_LINES).collect().to_series().to_list()
    with _open(path) as file:
        return [line.removesuffix("\n") for line in islice(file, SAMPLE_LINES)]


def _blocks(path: str, dialect: Dialect, most: int) -> Iterator[bytes]:
    """The lines below the header, about `most` at a time, in the form of `block_of`."""
    if is_remote(path):
        scan = pl.scan_lines(path, glob=False).slice(dialect.header_lines)
        yield from (block_of(batch.to_series()) for batch in scan.collect_batches(chunk_size=most))
        return
    # Read in blocks here, since Polars' batched scan reads hundreds of megabytes ahead.
    with _below_header(path, dialect) as file:
        while block := file.read(int(most * dialect.line_bytes)):
            yield f"\n{block}{file.readline()}".encode()


def _read(
    path: str, name: str, dialect: Dialect, fields: Sequence[int], most: int
) -> Iterator[Scan]:
    return split_rows(_blocks(path, dialect, most), name, dialect, fields, most)


def _read_several(
    dialect: Dialect, fields: Sequence[int], most: int, files: Sequence[SmallFile]
) -> JointScan | None:
    # A packed file can hold far more than was guessed from its size.
    room, bodies = int(most * dialect.line_bytes), []
    for small in files:
        with _below_header(small.path, dialect) as file:
            bodies.append(file.read(room))
        if not (room := room - len(bodies[-1])):
            return None
    return split_jointly(bodies, dialect, fields, most)


def _read_ahead(read: Callable[[], Iterator[Scan]]) -> Iterator[Scan]:
    """One file is read by one worker, so a second thread splits the next batch meanwhile."""
    advance = partial(copy_context().run, next, read(), None)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(advance)
        while scan := coming.result():
            coming = pool.submit(advance)
            yield scan
