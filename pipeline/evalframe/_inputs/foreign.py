"""Parquet files that Polars cannot open, for the sake of one column of a type that it lacks."""

from collections.abc import Sequence
from functools import cached_property, partial

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.arrow import from_arrow
from evalframe._inputs.faults import is_remote
from evalframe._inputs.parquet import ParquetFile
from evalframe._inputs.table import CELL_BYTES, Piece, rows_per_batch


def open_parquet(path: str) -> ParquetFile:
    file = ParquetFile(path)
    try:
        return file if is_remote(path) or file.columns else ForeignParquetFile(path)
    except InputError:
        return ForeignParquetFile(path)  # If the file is damaged, this says so too.


class ForeignParquetFile(ParquetFile):
    """One with a variant, an interval or a zone such as +05:30, read column by column."""

    @cached_property
    def columns(self) -> Sequence[str]:
        with self._reading():
            return list(self._footer.arrow_schema.names)

    def pieces(self, columns: Sequence[str], batch_rows: int) -> list[Piece]:
        reader = self._reader(columns)
        most = rows_per_batch(batch_rows, CELL_BYTES * len(columns))
        return [
            Piece(partial(reader.streamed, group, most), len(rows) / most, rows.start)
            for group, rows in enumerate(self._footer.row_groups)
            if rows and (self._kept is None or rows in self._kept)
        ]

    def _stored(self, column: str) -> pl.DataType:
        import pyarrow

        with self._reading():
            return from_arrow(pyarrow.nulls(0, self._footer.arrow_schema.field(column).type)).dtype

    @cached_property
    def _height(self) -> int:
        return sum(map(len, self._footer.row_groups))
