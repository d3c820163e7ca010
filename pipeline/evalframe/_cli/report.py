"""`evalframe report`."""

from pathlib import Path
from typing import Annotated

import typer

from evalframe._cli.flags import option
from evalframe._cli.session import session
from evalframe._wording.names import printable


def command(
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="An --out folder, or a nightly job's store.")
    ],
    out: Annotated[str, option("FILE.html", "The page to write.")],
    title: Annotated[str | None, option("TEXT", "The page's heading.")] = None,
) -> None:
    """Write one offline page of conclusions and charts.

    \b
    Example:
      evalframe evaluate predictions.parquet --by region --out results
      evalframe report results --out report.html
    """
    with session():
        from evalframe._api.report import report

        page = report(folder, out=out, title=title)
        typer.echo(printable(str(page.resolve() if isinstance(page, Path) else page)))
