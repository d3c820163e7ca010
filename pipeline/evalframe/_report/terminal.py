"""Lines and tables for a terminal. Every cell is literal text, never markup."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalframe._wording.names import printable

GAP = 2


class Terminal:
    def __init__(self, into: TextIO | None = None) -> None:
        """With `into`, plain text is written there and not to standard output."""
        self._console = Console(
            file=into,
            force_terminal=None if into is None else False,
            force_jupyter=False,
            highlight=False,
            markup=False,
            emoji=False,
        )
        self._is_blank = True
        self.has_left_out = False

    @property
    def width(self) -> int:
        return self._console.width

    def say(self, text: str, style: str = "") -> None:
        self._print(self._literal(text, style))

    def bullet(self, claim: str, more: str) -> None:
        text = Text.assemble(self._literal(claim, "bold"), " ", self._literal(more))
        for place, line in enumerate(text.wrap(self._console, max(self.width - 2, 1))):
            self._print(Text.assemble("  " if place else "- ", line))

    def left_out(self, text: str) -> None:
        """Says that a table shows only some of what was computed."""
        self.has_left_out = True
        self.say(text, "dim")

    def line(self, text: str) -> None:
        """Never wrapped, so that it can be copied."""
        self._print(self._literal(text), soft_wrap=True)

    def heading(self, text: str) -> None:
        if not self._is_blank:
            self._console.print()
        self.say(text, "bold")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], texts: int = 1) -> None:
        """The first `texts` columns are set left, and the others right."""
        table = Table(box=None, pad_edge=False, padding=(0, GAP // 2), header_style="dim")
        table.show_header = any(header)
        for place, name in enumerate(header):
            justify = "left" if place < texts else "right"
            table.add_column(self._literal(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
        for row in rows:
            table.add_row(*map(self._literal, row))
        self._print(table)

    def _print(self, shown: Text | Table, *, soft_wrap: bool = False) -> None:
        self._is_blank = False
        self._console.print(shown, soft_wrap=soft_wrap)

    def _literal(self, text: str, style: str = "") -> Text:
        encoding = self._console.encoding
        return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)
