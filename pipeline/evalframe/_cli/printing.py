"""What a command prints: a table for programs, or a summary for people."""

import sys

import polars as pl

from evalframe._api.result import Result
from evalframe._cli.flags import OutputFormat
from evalframe._wording.names import printable

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def print_result(result: Result, format: OutputFormat | None, out: str | None) -> None:
    if format is not None:
        print_table(result.metrics, format)
        return
    from evalframe._report.summary import print_summary
    from evalframe._report.terminal import Terminal

    print_summary(Terminal(), result._tables, is_written=out is not None)
    if out is not None:
        print(f"\nThe tables are in {printable(out)}")


def print_table(rows: pl.DataFrame, format: OutputFormat) -> None:
    if format is OutputFormat.JSON:
        text = rows.write_json() + "\n"
    else:
        text = rows.with_columns(_inert(pl.col(pl.String))).write_csv()
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _inert(text: pl.Expr) -> pl.Expr:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text)
