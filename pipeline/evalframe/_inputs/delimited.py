"""CSV and TSV files as cells of text, with every row checked against the header."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.faults import is_remote, reading
from evalframe._inputs.header import SAMPLE_LINES, Layout, find_layout
from evalframe._inputs.table import CELL_BYTES, Piece, Rows, Table, rows_per_batch, slot

DAMAGED = "is cut off or damaged. Write or copy it again"
GZIP_RATIO = 10
# A batch of lines is held three times over: as lines, as bytes and as cells.
COPIES = 3


class DelimitedFile(Table):
    untyped = True

    def __init__(self, path: str, delimiter: str | None) -> None:
        self.name = path
        self._delimiter = delimiter

    @property
    def columns(self) -> Sequence[str]:
        return [name for name in self._layout.names if name]

    @property
    def favours_decimal_comma(self) -> bool:
        return self._layout.delimiter == ";"

    def dtype(self, column: str) -> pl.DataType:
        return pl.String()

    def pieces(self, columns: Sequence[str], batch_rows: int) -> list[Piece]:
        layout = self._layout
        most = rows_per_batch(batch_rows, COPIES * layout.line_bytes + CELL_BYTES * len(columns))
        rows: float = layout.all_lines or most
        if not layout.all_lines and not is_remote(self.name):
            packed = GZIP_RATIO if self.name.lower().endswith(".gz") else 1
            with reading(self.name):
                rows = packed * os.path.getsize(self.name) / layout.line_bytes
        fields = [layout.names.index(column) for column in columns]
        return [Piece(partial(_read, self.name, layout, fields, most), rows / most)]

    @cached_property
    def _layout(self) -> Layout:
        with reading(self.name, DAMAGED):
            sample = _scan(self.name).head(SAMPLE_LINES).collect().to_series().to_list()
        return find_layout(self.name, sample, self._delimiter)


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_lines(path, glob=False)


def _read(path: str, layout: Layout, fields: Sequence[int], most: int) -> Iterator[Rows]:
    """Polars lets a short or long row pass when it reads only some columns, so check each line."""
    scan = _scan(path).slice(layout.header_lines)
    chunks = [scan.collect()] if layout.all_lines and layout.all_lines <= most else None
    unfinished = pl.Series(dtype=pl.String)
    line_number = layout.header_lines + 1
    for chunk in chunks or scan.collect_batches(chunk_size=most):
        lines = pl.concat([unfinished, chunk.to_series()])
        cells, used = _split_plain(lines, layout, fields), len(lines)
        if cells is None:
            cells, used = _split_irregular(lines.to_list(), layout, fields, path, line_number)
        unfinished = lines.slice(used)
        line_number += used
        yield cells.lazy().select(_unpadded(pl.all())), cells.height
    if len(unfinished):
        raise InputError(
            f"{path}, line {line_number:,}: a quote is never closed. The file may be cut off; "
            "a quote inside a quoted cell is written twice."
        )


def _unpadded(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace("", None)


def _split_plain(lines: pl.Series, layout: Layout, fields: Sequence[int]) -> pl.DataFrame | None:
    """The cells, if each line is blank or is one well-formed row."""
    mark = rf"\x{ord(layout.delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r{mark}]*)'
    rows = lines.filter(lines.str.contains(rf'[^\s"{mark}]'))
    if rows.is_empty() or rows.str.contains(re.escape(layout.header), literal=False).any():
        return None
    if not rows.str.contains(f"^(?:{cell}{mark}){{{len(layout.names) - 1}}}{cell}$").all():
        return None
    text = io.BytesIO()
    rows.to_frame().write_csv(text, include_header=False, quote_style="never")
    table = pl.scan_csv(
        text.getvalue(), has_header=False, separator=layout.delimiter, infer_schema=False
    )
    return table.select(pl.nth(f).alias(slot(i)) for i, f in enumerate(fields or [0])).collect()


def _split_irregular(
    lines: list[str], layout: Layout, fields: Sequence[int], path: str, first_line: int
) -> tuple[pl.DataFrame, int]:
    """The cells and the count of lines used; the rest open a row that the next batch ends."""
    reader = csv.reader(
        [*(line + "\n" for line in lines), "\n"], delimiter=layout.delimiter, skipinitialspace=True
    )
    rows, used = [], 0
    for row in reader:
        if reader.line_num > len(lines):
            break
        if "".join(row).strip():
            if len(row) != len(layout.names):
                raise InputError(f"{path}, line {first_line + used:,}: wrong number of cells.")
            rows.append(row)
        used = reader.line_num
    cells = {slot(i): [row[field] for row in rows] for i, field in enumerate(fields or [0])}
    return pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String)), used
