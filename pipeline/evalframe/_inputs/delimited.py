"""CSV and TSV files, a batch of lines at a time."""

import gzip
import os
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import TextIO

import polars as pl

from evalframe._inputs.cells import split_rows
from evalframe._inputs.faults import anchored, is_remote, reading
from evalframe._inputs.header import SAMPLE_LINES, Layout, find_layout
from evalframe._inputs.table import CELL_BYTES, Piece, Rows, Table, rows_per_batch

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
        return [name for name in self._layout.names if name]

    @property
    def decimal(self) -> str | None:
        return self._layout.decimal

    def dtype(self, column: str) -> pl.DataType:
        return pl.String()

    def pieces(self, columns: Sequence[str], batch_rows: int) -> list[Piece]:
        layout = self._layout
        most = rows_per_batch(batch_rows, COPIES * layout.line_bytes + CELL_BYTES * len(columns))
        rows: float = layout.all_lines or most
        if not layout.all_lines and not is_remote(self.name):
            packed = GZIP_RATIO if _is_gzip(self.name) else 1
            with reading(self.name):
                rows = packed * os.path.getsize(self.name) / layout.line_bytes
        fields = [layout.names.index(column) for column in columns] or [0]
        read = partial(_read, anchored(self.name), self.name, layout, fields, most)
        return [Piece(read, rows / most)]

    @cached_property
    def _layout(self) -> Layout:
        with reading(self.name, self.damage):
            sample = _first_lines(self.name)
        return find_layout(self.name, sample, self._delimiter)


def _is_gzip(path: str) -> bool:
    return path.lower().endswith(".gz")


def _open(path: str) -> TextIO:
    if _is_gzip(path):
        return gzip.open(path, "rt", encoding="utf-8")
    return open(path, encoding="utf-8")


def _first_lines(path: str) -> list[str]:
    if is_remote(path):
        return pl.scan_lines(path, glob=False).head(SAMPLE_LINES).collect().to_series().to_list()
    with _open(path) as file:
        return [line.removesuffix("\n") for line in islice(file, SAMPLE_LINES)]


def _lines(path: str, layout: Layout, most: int) -> Iterator[pl.Series]:
    """The lines below the header, at most `most` at a time."""
    if is_remote(path):
        scan = pl.scan_lines(path, glob=False).slice(layout.header_lines)
        yield from (batch.to_series() for batch in scan.collect_batches(chunk_size=most))
        return
    # Polars' own batches read hundreds of megabytes ahead.
    with _open(path) as file:
        for _ in range(layout.header_lines):
            file.readline()
        while block := file.read(int(most * layout.line_bytes)):
            # The empty line keeps a first cell from passing for the mark of a compressed file.
            lines = pl.read_lines(f"\n{block}{file.readline()}".encode()).to_series()
            yield from (lines.slice(start, most) for start in range(1, len(lines), most))


def _read(path: str, name: str, layout: Layout, fields: Sequence[int], most: int) -> Iterator[Rows]:
    return split_rows(_lines(path, layout, most), name, layout, fields)
