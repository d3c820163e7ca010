"""Tables and numbers for a terminal. Every cell is literal text, never markup."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalframe._cli.session import printable
from evalframe._metrics.totals import OUTCOMES

Row = Mapping[str, Any]
GAP = 2


class Terminal:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)

    @property
    def width(self) -> int:
        return self._console.width

    def say(self, text: str, style: str = "") -> None:
        self._console.print(self._literal(text, style))

    def line(self, text: str) -> None:
        """Never wrapped, so that it can be copied."""
        self._console.print(self._literal(text), soft_wrap=True)

    def heading(self, text: str) -> None:
        self._console.print()
        self.say(text, "bold")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], texts: int = 1) -> None:
        """The first `texts` columns are set left, and the others right."""
        table = Table(box=None, pad_edge=False, padding=(0, GAP // 2), header_style="dim")
        for place, name in enumerate(header):
            justify = "left" if place < texts else "right"
            table.add_column(self._literal(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
        for row in rows:
            table.add_row(*map(self._literal, row))
        self._console.print(table)

    def _literal(self, text: str, style: str = "") -> Text:
        encoding = self._console.encoding
        return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)


def number(value: float, sign: str = "") -> str:
    if abs(value) >= 1e9 or 0 < abs(value) < 1e-3:
        return f"{value:{sign}.2e}"
    if abs(value) >= 1000:
        return f"{value:{sign},.0f}"
    # A near miss must not look perfect.
    if 0.9995 <= value < 1:
        return f"{value:{sign}.{1 - math.floor(math.log10(1 - value))}f}"
    decimals = 3 if abs(value) < 10 else 1
    return f"{value:{sign}.{decimals}f}"


def interval(row: Row) -> str:
    return "" if row["ci_low"] is None else f"[{number(row['ci_low'])},{number(row['ci_high'])}]"


def estimate(row: Row, value: str = "value") -> str:
    """The value with its interval, or why there is none."""
    if row[value] is None:
        return f"({row['status']})"
    is_count = row["metric"] in OUTCOMES and row[value].is_integer()
    return f"{f'{row[value]:,.0f}' if is_count else number(row[value])} {interval(row)}".rstrip()
