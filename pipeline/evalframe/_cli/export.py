"""`evalframe export`."""

from typing import Annotated

import typer

from evalframe._cli.flags import Text, option, switch
from evalframe._cli.session import session


def command(
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="An --out folder, or a nightly job's store.")
    ],
    to: Annotated[str, option("TARGET", "FILE.duckdb, or postgresql://USER@HOST:PORT/DATABASE.")],
    schema: Annotated[Text, option("NAME", "One for each folder. Default: main or public.")] = None,
    merge: Annotated[
        bool, switch("--merge", "Keep the database's periods that the store lacks.")
    ] = False,
    replace: Annotated[
        bool, switch("--replace", "Drop the database's periods that the store lacks.")
    ] = False,
    superset: Annotated[
        Text, option("FILE.zip", "Also write a dashboard that Apache Superset imports.")
    ] = None,
) -> None:
    """Load the tables and dashboard views into DuckDB or PostgreSQL.

    \b
    Examples:
      evalframe export store --to metrics.duckdb
      PGPASSWORD=... evalframe export store --to postgresql://bi@db:5432/ml --schema churn
      evalframe export store --to postgresql://bi@db:5432/ml --superset dashboard.zip
    """
    with session():
        from evalframe._api.export import export
        from evalframe._export.views import VIEWS

        counts = export(
            folder, to=to, schema=schema, merge=merge, replace=replace, superset=superset
        )
        typer.echo("Rows: " + ", ".join(f"{table} {count:,}" for table, count in counts.items()))
        typer.echo("Views: " + ", ".join(VIEWS))
        if superset:
            typer.echo(f"Dashboard: {superset}. Import it on Superset's Dashboards page.")
