"""A spreadsheet's cells, read by the same rules as the CSV file that it could be saved as."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import partial

import polars as pl

from evalframe._inputs.table import CELL_BYTES, Fragment, Table, rows_per_batch
from evalframe._inputs.text.cells import block_of, split_rows
from evalframe._inputs.text.delimited import COPIES
from evalframe._inputs.text.header import SAMPLE_LINES, find_dialect


class Grid(Table):
    untyped = True

    def __init__(self, name: str, rows: Iterable[Iterable[str]]) -> None:
        self.name = name
        text = io.StringIO(newline=None)
        csv.writer(text).writerows(rows)
        lines = text.getvalue().removesuffix("\n").split("\n")
        self._dialect = find_dialect(name, lines[:SAMPLE_LINES], ",")
        self._lines = pl.Series("line", lines[self._dialect.header_lines :], pl.String)

    @property
    def columns(self) -> Sequence[str]:
        return [name for name in self._dialect.names if name]

    def dtype(self, column: str) -> pl.DataType:
        return pl.String()

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        dialect, lines = self._dialect, self._lines
        most = rows_per_batch(batch_rows, COPIES * dialect.line_bytes + CELL_BYTES * len(columns))
        blocks = [block_of(lines.slice(start, most)) for start in range(0, len(lines), most)]
        fields = [dialect.names.index(column) for column in columns] or [0]
        read = partial(split_rows, blocks, self.name, dialect, fields, most)
        return [Fragment(read, len(lines) / most)]
