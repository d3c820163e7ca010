"""Finds a text file's delimiter and header among its first lines.

`csv.Sniffer` and Polars cannot do this: neither skips the titles and notes above a header.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from statistics import multimode

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record

SAMPLE_LINES = 200
# The comma loses a tie, since a file with another delimiter may have decimal commas.
DELIMITERS = "\t;|,"
BOM = "\ufeff"

_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")
_FRACTION = re.compile(r"[+-]?(?![1-9]\d{0,2}[.,]\d{3}$)\d+([.,])\d+")


@record
class Dialect:
    delimiter: str
    names: tuple[str, ...]
    """One for each cell of a row; empty for a column that holds nothing."""
    header: tuple[str, ...]
    header_lines: int
    """The lines up to and including the header."""
    decimal: str | None
    """The decimal mark that the file seems to use, for a column that cannot tell by itself."""
    line_bytes: float
    all_lines: int | None
    """How many lines the file has, where the sample held them all."""


@record
class _Row:
    cells: tuple[str, ...]
    first_line: int
    last_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def lacks_only_first(self) -> bool:
        return not self.cells[0] and all(self.cells[1:])

    @property
    def has_number(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells))


def checked_delimiter(given: str | None) -> str | None:
    delimiter = "\t" if given in ("\\t", "tab") else given
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise InputError(
            f"{option('delimiter')} cannot be {given!r}. Give one ASCII character, such as ';', or "
            "'tab'."
        )
    return delimiter


def find_dialect(path: str, sample: Sequence[str], delimiter: str | None) -> Dialect:
    lines = [line.removeprefix(BOM).rstrip("\r") for line in sample]
    if len(lines) == 1 and "\r" in lines[0]:
        raise InputError(
            f"{path} ends its lines with a carriage return alone, as 'CSV (Macintosh)' does. "
            "Save it again as 'CSV UTF-8'."
        )
    text = "".join(lines)
    marks = delimiter or [mark for mark in DELIMITERS if mark in text or mark == ","]
    tried = {mark: _rows(lines, mark) for mark in marks}
    delimiter = max(tried, key=lambda mark: _regularity(tried[mark], mark))
    rows = tried[delimiter]
    if not rows:
        raise InputError(f"{path} is empty. It needs a header row, and rows below it.")
    at = _header_index(rows)
    header, body = rows[at], rows[at + 1 :]
    return Dialect(
        delimiter,
        _names(header, body),
        header.cells,
        header.last_line,
        _decimal(body, delimiter),
        sum(map(len, lines)) / len(lines) + 1,
        len(lines) if len(lines) < SAMPLE_LINES else None,
    )


def with_doubled_quotes(line: str, delimiter: str) -> str:
    """Spark writes a quote in a cell as \\". Rewrite a line that makes sense only in that way."""
    if '\\"' not in line:
        return line
    mark = re.escape(delimiter)
    doubled, escaped = r'"(?:[^"]|"")*"', r'"(?:[^"\\]|\\.)*"'
    is_usual, is_sparks = (
        re.fullmatch(f'(?:(?:{quoted}|[^"{mark}]*)(?:{mark}|$))*', line)
        for quoted in (doubled, escaped)
    )
    if is_usual or not is_sparks:
        return line
    return re.sub(escaped, lambda cell: re.sub(r'\\(["\\])', _unescaped, cell[0]), line)


def _unescaped(escape: re.Match[str]) -> str:
    return escape[1].replace('"', '""')


def _rows(lines: Sequence[str], delimiter: str) -> list[_Row]:
    """The rows that are not blank, up to the first that this delimiter cannot read."""
    ended = (with_doubled_quotes(line, delimiter) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    rows, used = [], 0
    try:
        for cells in reader:
            rows.append(_Row(tuple(cell.strip() for cell in cells), used + 1, reader.line_num))
            used = reader.line_num
    except csv.Error:
        pass  # `split_rows` reports it later, with its line number.
    return [row for row in rows if row.filled]


def _regularity(rows: Sequence[_Row], delimiter: str) -> tuple[int, bool]:
    """The longest run of rows with the same number of cells. With one column, the comma wins."""
    runs = groupby(len(row.cells) for row in rows)
    longest = max((len(list(run)) for width, run in runs if width > 1), default=0)
    return longest, not longest and delimiter == ","


def _usual(counts: Iterable[int]) -> int:
    return max(multimode(count for count in counts if count > 1), default=1)


def _header_index(rows: Sequence[_Row]) -> int:
    """The first row that is as full as the data. Titles and notes have fewer cells."""
    usual = _usual(row.filled for row in rows)
    at = next(index for index, row in enumerate(rows) if row.filled >= usual)
    if rows[at].has_number or _starts_named_rows(rows, at):
        # This row is data. The header is then a shorter row above, as when an index has no name.
        above = [
            index
            for index, row in enumerate(rows[:at])
            if row.filled > usual / 2 and (not row.has_number or row.lacks_only_first)
        ]
        at = above[-1] if above else at
    # A title can be as wide as the header, but then a blank line follows it.
    for index, (row, below) in enumerate(pairwise(rows[at:]), start=at):
        if below.has_number and row.filled == below.filled == usual and index > at:
            is_set_off = row.first_line > rows[index - 1].last_line + 1
            if is_set_off and not row.has_number and below.first_line == row.last_line + 1:
                return index
        if row.has_number and index > at:
            break
    return at


def _starts_named_rows(rows: Sequence[_Row], at: int) -> bool:
    """Whether R's header, one cell short, is just above, and this row's values recur below."""
    first = rows[at]
    return (
        at == 1
        and rows[0].filled == len(rows[0].cells) == len(first.cells) - 1
        and any(
            ours == theirs != ""
            for row in rows[2:]
            if row.cells[0] != first.cells[0] and row.cells != rows[0].cells
            for ours, theirs in zip(first.cells[1:], row.cells[1:], strict=False)
        )
    )


def _names(header: _Row, body: Sequence[_Row]) -> tuple[str, ...]:
    """Delimiters at the end of the header alone, or of the rows alone, add no column."""
    cells, width = header.cells, _usual(len(row.cells) for row in body)
    if width > 1 and not any(any(row.cells[min(width, len(cells)) :]) for row in (header, *body)):
        cells = (*cells, *[""] * width)[:width]
    used = {index for row in body for index, cell in enumerate(row.cells) if cell}
    return tuple(
        name or (f"column {index + 1}" if index in used else "") for index, name in enumerate(cells)
    )


def _decimal(body: Sequence[_Row], delimiter: str) -> str | None:
    found = (_FRACTION.fullmatch(cell) for row in body for cell in row.cells)
    marks = {fraction[1] for fraction in found if fraction}
    if not marks:
        return None if delimiter == ";" else "."
    return marks.pop() if len(marks) == 1 else None
