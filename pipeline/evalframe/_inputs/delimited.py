"""CSV and TSV files as cells of text, with every row checked against the header."""

import csv
import gzip
import io
import os
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.faults import anchored, is_remote, reading
from evalframe._inputs.header import BOM, SAMPLE_LINES, Layout, find_layout
from evalframe._inputs.table import CELL_BYTES, Piece, Rows, Table, rows_per_batch, slot

GZIP_RATIO = 10
# A batch of lines is held several times over: as bytes, as lines and as cells.
COPIES = 6
_QUOTING = "A cell that holds a quote is put in quotes, with its own quotes written twice."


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
            sample = pl.scan_lines(self.name, glob=False).head(SAMPLE_LINES).collect()
        return find_layout(self.name, sample.to_series().to_list(), self._delimiter)


def _is_gzip(path: str) -> bool:
    return path.lower().endswith(".gz")


def _lines(path: str, layout: Layout, most: int) -> Iterator[pl.Series]:
    """The lines below the header, at most `most` at a time."""
    if is_remote(path):
        scan = pl.scan_lines(path, glob=False).slice(layout.header_lines)
        yield from (batch.to_series() for batch in scan.collect_batches(chunk_size=most))
        return
    # Polars' own batches read hundreds of megabytes ahead.
    with (gzip.open if _is_gzip(path) else open)(path, "rb") as file:
        for _ in range(layout.header_lines):
            file.readline()
        while block := file.read(int(most * layout.line_bytes)) + file.readline():
            # The empty line keeps a first cell from passing for the mark of a compressed file.
            lines = pl.read_lines(b"\n" + block).to_series()
            yield from (lines.slice(start, most) for start in range(1, len(lines), most))


def _read(path: str, name: str, layout: Layout, fields: Sequence[int], most: int) -> Iterator[Rows]:
    """Polars lets a short or long row pass when it reads only some columns, so check each line."""
    unfinished = pl.Series("line", dtype=pl.String)
    line_number = layout.header_lines + 1
    for fresh in _lines(path, layout, most):
        lines = pl.concat([unfinished, fresh])
        cells, used = _split_plain(lines, layout, fields), len(lines)
        if cells is None:
            cells, used = _split_irregular(lines.to_list(), layout, fields, name, line_number)
        unfinished = lines.slice(used)
        line_number += used
        stripped = pl.all().str.strip_chars()
        yield cells.lazy().select(pl.when(stripped != "").then(stripped)), cells.height
    if len(unfinished):
        raise InputError(
            f"{name}, line {line_number:,}: a quote is never closed, so the file may be cut off. "
            + _QUOTING
        )


def _split_plain(lines: pl.Series, layout: Layout, fields: Sequence[int]) -> pl.DataFrame | None:
    """The cells, if each line is blank or is one well-formed row."""
    mark = rf"\x{ord(layout.delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r{mark}]*)'
    header = rf'[\s"]*{mark}[\s"]*'.join(map(pl.escape_regex, layout.header))
    is_row = lines.str.contains(f"^(?:{cell}{mark}){{{len(layout.names) - 1}}}{cell}$")
    is_filled = lines.str.contains(rf'[^\s"{mark}]')
    if not is_filled.any() or (is_filled & ~is_row).any() or lines.str.contains(header).any():
        return None
    text = io.BytesIO(b"\n")
    text.seek(1)
    lines.filter(is_filled).to_frame().write_csv(text, include_header=False, quote_style="never")
    table = pl.scan_csv(
        text.getvalue(),
        has_header=False,
        skip_lines=1,
        separator=layout.delimiter,
        infer_schema=False,
    )
    return table.select(pl.nth(field).alias(slot(i)) for i, field in enumerate(fields)).collect()


def _split_irregular(
    lines: list[str], layout: Layout, fields: Sequence[int], name: str, first_line: int
) -> tuple[pl.DataFrame, int]:
    """The cells and the count of lines used; the rest open a row that the next batch ends."""
    ended = [line.removeprefix(BOM).rstrip("\r") + "\n" for line in lines]
    parse = partial(csv.reader, delimiter=layout.delimiter, skipinitialspace=True)
    reader, rows, used = parse([*ended, "\n"]), [], 0
    try:
        for row in reader:
            if reader.line_num > len(lines):
                break
            if reader.line_num > used + 1:
                # Two stray quotes would otherwise swallow the rows between them.
                list(parse(ended[used : reader.line_num], strict=True))
            # Files that were joined end to end repeat their header.
            if "".join(row).strip() and tuple(map(str.strip, row)) != layout.header:
                if len(row) != len(layout.names):
                    raise InputError(_ragged(f"{name}, line {first_line + used:,}", row, layout))
                rows.append([row[field] for field in fields])
            used = reader.line_num
    except csv.Error as error:
        problem = str(error).partition(" - ")[0]
        raise InputError(
            f"{name}, line {first_line + used:,}: the row cannot be read ({problem}). {_QUOTING}"
        ) from None
    schema = dict.fromkeys(map(slot, range(len(fields))), pl.String)
    return pl.DataFrame(rows, schema, orient="row"), used


def _ragged(place: str, row: Sequence[str], layout: Layout) -> str:
    fix = (
        f"Put quotes around a cell that holds {layout.delimiter!r}, or name another --delimiter."
        if len(row) > len(layout.names)
        else "The file may be cut off. Complete the row, or remove it if it is a note or a total."
    )
    shown = layout.delimiter.join(row)[:80]
    return (
        f"{place}: {shown!r} has {len(row)} {'cell' if len(row) == 1 else 'cells'}, but the "
        f"header in line {layout.header_lines} has {len(layout.names)}. {fix}"
    )
