"""Splits the lines of a text file into cells, with every row checked against the header."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.table import JointScan, Scan, slot
from evalframe._inputs.text.header import BOM, Dialect, with_doubled_quotes
from evalframe._interface import option

_QUOTING = "A cell that holds a quote is put in quotes, with its own quotes written twice."
_TOTALS = "(grand )?totals?|sum|average|mean|summe|gesamt"
_MOST_TOTALS = 3
_SHOWN = 80
_SPACES = b" \t\v\f"


def block_of(lines: pl.Series) -> bytes:
    """Without an empty line first, Polars could take the first bytes for a compression header."""
    text = lines.str.join("\n").item()
    return f"\n{text}\n".encode()


def split_rows(
    blocks: Iterable[bytes], name: str, dialect: Dialect, fields: Sequence[int], most: int
) -> Iterator[Scan]:
    """Polars lets a short or long row pass when it reads only some columns, so check each line.

    The blocks are in the form of `block_of`. The results have at most `most` rows.
    """
    mark = _escaped(dialect.delimiter)
    total = _total(mark)
    unfinished = last = pl.Series("line", dtype=pl.String)
    line_number, totals = dialect.header_lines + 1, 0
    for block in blocks:
        if not len(unfinished) and (bare := _split_bare(block, dialect, fields)) is not None:
            line_number, last = line_number + bare.height, last.clear()
            is_padded = not block.isascii() or any(
                space in block for space in _SPACES.replace(dialect.delimiter.encode(), b"")
            )
            for some in bare.iter_slices(most):
                yield _stripped(some) if is_padded else some.lazy(), some.height
            continue
        for batch in pl.read_lines(block).slice(1).iter_slices(most):
            fresh = batch.to_series()
            lines = pl.concat([unfinished, fresh])
            filled = lines.filter(lines.str.contains(rf'[^\s"{mark}]'))
            cells = None if len(unfinished) else _split_plain(filled, dialect, fields)
            used = len(lines)
            if cells is None:
                cells, used = _split_irregular(lines.to_list(), dialect, fields, name, line_number)
            totals += int(fresh.str.contains(total).sum())
            last = pl.concat([last, filled.tail(_MOST_TOTALS)]).tail(_MOST_TOTALS)
            unfinished = lines.slice(used)
            line_number += used
            yield _stripped(cells), cells.height
    if len(unfinished):
        raise InputError(
            f"{name}, line {line_number:,}: a quote is never closed, so the file may be cut off. "
            + _QUOTING
        )
    if 0 < totals <= len(last) and last.tail(totals).str.contains(total).all():
        raise InputError(
            f"{name} ends with a total, {last[-totals][:_SHOWN]!r}, which would count as one more "
            "example. Remove that row or, if it is an example, move it up."
        )


def split_jointly(
    bodies: Sequence[str], dialect: Dialect, fields: Sequence[int], most: int
) -> JointScan | None:
    """The cells below several files' headers, if each line is a row and no file ends in a total.

    None otherwise, and for more than `most` rows.
    """
    bodies = [body.rstrip("\n") for body in bodies]
    heights = [body.count("\n") + 1 if body else 0 for body in bodies]
    lasts = pl.Series([body.rpartition("\n")[2] for body in bodies])
    if (
        not 0 < sum(heights) <= most
        or lasts.str.contains(_total(_escaped(dialect.delimiter))).any()
    ):
        return None
    block = "\n".join(["", *filter(None, bodies), ""]).encode()
    scans = list(split_rows([block], "", dialect, fields, most))
    return (scans[0][0], heights) if [height for _, height in scans] == [sum(heights)] else None


def _total(mark: str) -> str:
    return rf'(?i)^[\s"{mark}]*({_TOTALS}):?[\s"]*{mark}'


def _escaped(delimiter: str) -> str:
    return rf"\x{ord(delimiter):02x}"


def _stripped(cells: pl.DataFrame) -> pl.LazyFrame:
    stripped = pl.all().str.strip_chars()
    return cells.lazy().select(pl.when(stripped != "").then(stripped))


def _split_bare(block: bytes, dialect: Dialect, fields: Sequence[int]) -> pl.DataFrame | None:
    """The cells, if there is no quote and every line is an example with the header's cells.

    Most files are like that, and it can be told without looking at each line.
    """
    mark = dialect.delimiter.encode()
    row = mark * (len(dialect.names) - 1) + b"\n"
    if b'"' in block or b"\r" in block or not block.endswith(b"\n") or len(row) == 1:
        return None
    codes = pl.Series(np.frombuffer(block, np.uint8, offset=1))
    marks = codes.filter((codes == row[0]) | (codes == row[-1])).to_numpy().tobytes()
    if marks != row * (len(marks) // len(row)):
        return None
    # An empty row, a repeated header and a total all show in the first cell.
    header = pl.escape_regex(dialect.header[0])
    is_odd = pl.nth(0).fill_null("").str.contains(rf"(?i)^[\s{BOM}]*({header}|({_TOTALS}):?)?\s*$")
    cells = _scan(block, dialect).select(*_picked(fields), is_odd=is_odd).collect()
    return None if cells["is_odd"].any() else cells.drop("is_odd")


def _scan(block: bytes, dialect: Dialect) -> pl.LazyFrame:
    return pl.scan_csv(
        block, has_header=False, skip_lines=1, separator=dialect.delimiter, infer_schema=False
    )


def _picked(fields: Sequence[int]) -> list[pl.Expr]:
    return [pl.nth(field).alias(slot(i)) for i, field in enumerate(fields)]


def _split_plain(lines: pl.Series, dialect: Dialect, fields: Sequence[int]) -> pl.DataFrame | None:
    """The cells, if each line is one well-formed row."""
    mark = _escaped(dialect.delimiter)
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r{mark}]*)'
    row = f"^(?:{cell}{mark}){{{len(dialect.names) - 1}}}{cell}$"
    header = rf'[\s"]*{mark}[\s"]*'.join(map(pl.escape_regex, dialect.header))
    if lines.is_empty() or not lines.str.contains(row).all() or lines.str.contains(header).any():
        return None
    text = io.BytesIO()
    text.write(b"\n")
    lines.to_frame().write_csv(text, include_header=False, quote_style="never")
    return _scan(text.getvalue(), dialect).select(_picked(fields)).collect()


def _split_irregular(
    lines: list[str], dialect: Dialect, fields: Sequence[int], name: str, first_line: int
) -> tuple[pl.DataFrame, int]:
    """The cells, and how many lines they took. Any other lines start an unfinished row."""
    ended = [
        with_doubled_quotes(line.removeprefix(BOM).rstrip("\r"), dialect.delimiter) + "\n"
        for line in lines
    ]
    parse = partial(csv.reader, delimiter=dialect.delimiter, skipinitialspace=True)
    reader, rows, used = parse([*ended, "\n"]), [], 0
    try:
        for row in reader:
            if reader.line_num > len(lines):
                break
            if reader.line_num > used + 1:
                # Two stray quotes would otherwise swallow the rows between them.
                spanned = ended[used : reader.line_num]
                list(parse(spanned, strict=True))
                if _are_unquoted_rows(spanned, dialect):
                    raise csv.Error("a quote joins it to the rows below")
            # Files that were joined end to end repeat their header.
            if "".join(row).strip() and tuple(map(str.strip, row)) != dialect.header:
                if len(row) != len(dialect.names):
                    raise InputError(_ragged(name, first_line + used, row, dialect))
                rows.append([row[field] for field in fields])
            used = reader.line_num
    except csv.Error as error:
        problem = str(error).partition(" - ")[0]
        raise InputError(
            f"{name}, line {first_line + used:,}: the row cannot be read ({problem}). {_QUOTING}"
        ) from None
    schema = dict.fromkeys(map(slot, range(len(fields))), pl.String)
    return pl.DataFrame(rows, schema, orient="row"), used


def _are_unquoted_rows(lines: Sequence[str], dialect: Dialect) -> bool:
    """Hive and MySQL write tab-separated text as it is, even if it starts or ends with a quote."""
    tabs = len(dialect.names) - 1
    return (
        dialect.delimiter == "\t" and tabs > 1 and all(line.count("\t") == tabs for line in lines)
    )


def _ragged(name: str, line: int, row: Sequence[str], dialect: Dialect) -> str:
    fix = (
        f"Put quotes around a cell that holds {dialect.delimiter!r}, or name another "
        f"{option('delimiter')}."
        if len(row) > len(dialect.names)
        else "The file may be cut off. Complete the row, or remove it if it is a note or a total."
    )
    if len(row) == len(dialect.names) + 1 and line == dialect.header_lines + 1:
        fix += (
            " If every row starts with a cell that the header lacks, those are row names, as R's "
            "write.table adds them: write the file with row.names = FALSE or col.names = NA."
        )
    shown = dialect.delimiter.join(row)[:_SHOWN]
    return (
        f"{name}, line {line:,}: {shown!r} has {len(row)} {'cell' if len(row) == 1 else 'cells'}, "
        f"but the header in line {dialect.header_lines} has {len(dialect.names)}. {fix}"
    )
