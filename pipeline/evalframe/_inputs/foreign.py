"""Parquet files that Polars cannot read whole, and the choice of a file's reader."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.arrow import from_arrow
from evalframe._inputs.faults import reading
from evalframe._inputs.footer import Footer, UnreadFooter
from evalframe._inputs.parquet import ParquetFile, Schemas, scan
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table import CELL_BYTES, Fragment, rows_per_batch


def open_parquet(name: str, file: StoredFile, schemas: Schemas | None = None) -> ParquetFile:
    with reading(name, ParquetFile.damage):
        try:
            footer = Footer(file)
        except NotImplementedError:
            height = scan(file).select(pl.len()).collect().item()
            return ParquetFile(name, file, UnreadFooter(height))
    with suppress(InputError):
        if footer.suits_polars and (table := ParquetFile(name, file, footer, schemas)).columns:
            return table
    return ForeignParquetFile(name, file, footer)


class ForeignParquetFile(ParquetFile):
    """Read with PyArrow, a row group at a time.

    It has a type that Polars lacks (a variant, an interval, a zone such as +05:30), an encoding
    that it lacks, or a wrong count of rows.
    """

    @cached_property
    def columns(self) -> Sequence[str]:
        with self._reading():
            return list(self._footer.arrow_schema.names)

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        reader = self._reader(columns)
        most = rows_per_batch(batch_rows, CELL_BYTES * len(columns))
        return [
            Fragment(partial(reader.streamed, group, most), len(rows) / most, rows.start)
            for group, rows in enumerate(self._footer.row_groups)
            if rows and (self._kept is None or rows in self._kept)
        ]

    def _stored(self, column: str) -> pl.DataType:
        import pyarrow

        with self._reading():
            return from_arrow(pyarrow.nulls(0, self._footer.arrow_schema.field(column).type)).dtype
