"""Finds a text file's delimiter and header among its first lines."""

import csv
from collections import Counter
from dataclasses import dataclass

from evalframe._errors import InputError

SAMPLE_LINES = 200
DELIMITERS = "\t;,|"


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: tuple[str, ...]
    header: str
    header_lines: int
    """The lines up to and including the header."""
    line_bytes: float
    all_lines: int | None
    """How many lines the file has, where the sample held them all."""


def find_layout(path: str, sample: list[str], delimiter: str | None) -> Layout:
    lines = [line.removeprefix("\ufeff") for line in sample]
    if not "".join(lines).strip():
        raise InputError(f"{path} is empty. It needs a header row.")
    delimiter = delimiter or max(DELIMITERS, key=lambda d: sum(d in line for line in lines))
    rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    width = Counter(len(row) for row in rows if row).most_common(1)[0][0]
    at = next(index for index, row in enumerate(rows) if len(row) == width)
    return Layout(
        delimiter,
        tuple(name.strip() for name in rows[at]),
        lines[at],
        at + 1,
        sum(map(len, lines)) / len(lines) + 1,
        len(lines) if len(lines) < SAMPLE_LINES else None,
    )
