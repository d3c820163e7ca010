"""What the summary's tables share: their cells, their labels, and the choice of metrics."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from html import escape, unescape

import polars as pl
from rich.cells import cell_len

from evalframe._metrics.selection import finds_threshold
from evalframe._report.content import Content
from evalframe._report.terminal import GAP, Terminal
from evalframe._wording.markup import Html
from evalframe._wording.names import printable
from evalframe._wording.numbers import Row, column_interval, column_number

LONGEST_LABEL = 28
LONGEST_HEADER = 22
LONGEST_NAME_IN_A_SENTENCE = 80
MOST_ASKED_METRICS = 6
_COUNTS = ("tp", "fp", "fn", "tn", "volume")
_finds_threshold = cache(finds_threshold)

TextColumn = tuple[str, Sequence[str]]
"""A header, and a cell for each row."""


def main_metrics(content: Content, of_defaults: int) -> list[str]:
    """Those that were asked for, or else the first few of the defaults."""
    names = content.metric_names or content.summary["metric_name"].unique(maintain_order=True)
    return list(names[: MOST_ASKED_METRICS if content.asked else of_defaults])


def value_cell(row: Row, column: str = "value") -> str:
    value = row[column]
    if value is None:
        return f"({row['status']})"
    is_count = row["metric"] in _COUNTS and value.is_integer()
    return f"{value:,.0f}" if is_count else column_number(value)


def estimate_cell(row: Row, column: str = "value") -> str:
    """The value with its interval, or why there is none."""
    return f"{value_cell(row, column)} {column_interval(row)}".rstrip()


def with_cutoff(row: Row) -> str:
    """An operating point's cut-off is given in full, since a rounded one flags other rows."""
    is_found = row["threshold"] is not None and _finds_threshold(row["metric"])
    return estimate_cell(row) + (f" at {row['threshold']!r}" if is_found else "")


def difference_cell(row: Row) -> str:
    if row["difference"] is None:
        return f"({row['status']})"
    return f"{column_number(row['difference'], '+')} {column_interval(row)}".rstrip()


def explain_verdicts(terminal: Terminal, tests: Sequence[Row]) -> None:
    unclear = (row for row in tests if row["verdict"] == "unclear" and row["ci_low"] is not None)
    if any(row["ci_low"] > 0 or row["ci_high"] < 0 for row in unclear):
        terminal.say("An interval can exclude 0 and be unclear: the verdict is stricter.")


def size_cell(content: Content, rows: pl.DataFrame) -> str:
    """The size of a group, as a range where its models differ."""
    # A metric that needs no truth covers more rows, and one that skips some units covers fewer.
    labelled = rows.filter(content.needs_truth)
    sizes = (labelled if labelled.height else rows).group_by("model").agg(pl.max("n"))["n"].sort()
    return "-".join(dict.fromkeys(f"{size:,}" for size in (sizes[0], sizes[-1])))


def cut(text: str, most: int = LONGEST_LABEL) -> str:
    """Loses the middle, since long names often differ only at one end."""
    if len(text) <= most:
        return text
    head = (most - 3) // 2
    return f"{text[:head]}...{text[head + 3 - most :]}"


def cut_apart(labels: Sequence[str], most: int = LONGEST_LABEL) -> list[str]:
    """Labels that would look alike once cut are left whole."""
    short = [cut(label, most) for label in labels]
    return [
        own if short.count(own) == labels.count(label) else label
        for own, label in zip(short, labels, strict=True)
    ]


def shortened(sentence: Html) -> str:
    """As plain text, with any very long name in it cut."""

    def shorter(name: re.Match[str]) -> str:
        return escape(cut(unescape(name[1]), LONGEST_NAME_IN_A_SENTENCE))

    return Html(re.sub("<bdi>([^<]*)</bdi>", shorter, sentence)).text


def as_columns(cells: Mapping[str, Mapping[str, str]], names: Sequence[str]) -> list[TextColumn]:
    """From cells by their column's header, and then by their row's name."""
    headers = cut_apart(list(cells), LONGEST_HEADER)
    return [
        (header, [own.get(name, "") for name in names])
        for header, own in zip(headers, cells.values(), strict=True)
    ]


def blocks(
    terminal: Terminal, fixed: Sequence[TextColumn], columns: Sequence[TextColumn]
) -> list[list[TextColumn]]:
    """As many columns at a time as the terminal has room for beside the `fixed` ones."""
    room = terminal.width + GAP - sum(min(_width(one), terminal.width // 2) for one in fixed)
    return list(_fitting(columns, room))


def print_blocks(
    terminal: Terminal, names: TextColumn, parts: Sequence[Sequence[TextColumn]], *sizes: TextColumn
) -> None:
    for place, part in enumerate(parts):
        if place:
            terminal.say("")
        headers, cells = zip(names, *part, *sizes, strict=True)
        terminal.table(headers, zip(*cells, strict=True), texts=1 + len(part))


def _fitting(columns: Sequence[TextColumn], room: int) -> Iterator[list[TextColumn]]:
    part: list[TextColumn] = []
    for column in columns:
        if part and sum(map(_width, (*part, column))) > room:
            yield part
            part = []
        part.append(column)
    yield part


def _width(column: TextColumn) -> int:
    header, cells = column
    return GAP + max(cell_len(printable(text)) for text in (header, *cells))
