"""`evalframe export`."""

from pathlib import Path
from typing import Annotated

import typer

from evalframe._cli.flags import Text, option
from evalframe._cli.session import session


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="An --out folder, or a nightly job's store.")
    ],
    to: Annotated[str, option("TARGET", "FILE.duckdb, or postgresql://USER@HOST:PORT/DATABASE.")],
    schema: Annotated[Text, option("NAME", "One for each folder. Default: main or public.")] = None,
) -> None:
    """Load the tables and dashboard views into DuckDB or PostgreSQL.

    \b
    Examples:
      evalframe export store --to metrics.duckdb
      PGPASSWORD=... evalframe export store --to postgresql://bi@db:5432/ml --schema churn
    """
    with session():
        from evalframe._api.export import export
        from evalframe._export.views import VIEWS

        counts = export(folder, to=to, schema=schema)
        typer.echo("Rows: " + ", ".join(f"{table} {count:,}" for table, count in counts.items()))
        typer.echo("Views: " + ", ".join(VIEWS))
