"""Lines and tables for a terminal. Every cell is literal text, never markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalframe._wording.names import printable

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
