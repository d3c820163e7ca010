"""Replaces evalframe's own tables and views in a schema, and nothing else there."""

import hashlib

import polars as pl

from evalframe._databases import quoted
from evalframe._errors import InputError, listing
from evalframe._export.database import Database, place
from evalframe._export.history import ExportedFolder, Mode, kept_rows, periods_to_keep
from evalframe._export.ledger import SCHEMAS, Ledger, read_ledger
from evalframe._export.views import VIEWS, definition
from evalframe._interface import option
from evalframe._notices import progress
from evalframe._tables import TABLES

_SQL_TYPES = {
    pl.String: "text",
    pl.Int64: "bigint",
    pl.Float64: "double precision",
    pl.Date: "date",
    pl.Datetime: "timestamp with time zone",
}
BATCH_ROWS = 100_000


def load(database: Database, output: ExportedFolder, mode: Mode) -> dict[str, int]:
    """Fill the schema from the folder's tables, and count the rows loaded into each."""
    present = _names_in_schema(database)
    before = read_ledger(database, present)
    if taken := sorted(present & {*TABLES, *VIEWS} - before.digests.keys()):
        raise InputError(
            f"{place(database)} already has {listing(taken)}, which evalframe did not create. Give "
            f"the export a schema of its own with {option('schema')}."
        )
    digests = {view: hashlib.sha256(definition(view).encode()).hexdigest() for view in VIEWS}
    after = Ledger(
        dict.fromkeys((*TABLES, *SCHEMAS)) | digests,
        output.folder,
        output.identity.id if output.identity else None,
        periods_to_keep(database, before, output, mode),
    )
    for name, rows in after.rows().items():
        _clear(database, name, rows.schema, exists=name in present)
        database.append(name, rows)

    # Every table exists, if only empty, so that every view works.
    for name in sorted(TABLES, key=lambda name: name == "runs"):
        keep = kept_rows(name) if after.kept else "false"
        _clear(database, name, TABLES[name].schema, exists=name in present, keep=keep)
    counts = {}
    for name, incoming in output.tables.items():
        progress(f"Loading {name}")
        counts[name] = _fill(
            database, name, _new_runs(database, incoming) if name == "runs" else incoming
        )

    # Replacing a view waits for its readers, so one that is up to date is left alone.
    outdated = [view for view, digest in digests.items() if before.digests.get(view) != digest]
    for view in outdated:
        database.query(f"CREATE OR REPLACE VIEW {view} AS\n{definition(view)}")
    if present.intersection(outdated):
        database.mend_users_views()
    return counts


def _names_in_schema(database: Database) -> set[str]:
    found = database.query(
        "SELECT table_name FROM information_schema.tables "
        "WHERE table_catalog = current_database() AND table_schema = $1",
        [database.schema],
    )
    return {name.lower() for (name,) in found}


def _clear(
    database: Database, table: str, schema: pl.Schema, *, exists: bool, keep: str = "false"
) -> None:
    if not exists:
        columns = (f"{quoted(name)} {_SQL_TYPES[type(dtype)]}" for name, dtype in schema.items())
        database.query(f"CREATE TABLE {table} ({', '.join(columns)})")
    database.allow_deletes(table, new=not exists)
    # Dropping a table would take users' views, grants and indexes with it.
    database.query(f"DELETE FROM {table} WHERE NOT ({keep})")


def _new_runs(database: Database, runs: pl.LazyFrame) -> pl.LazyFrame:
    """The runs to load. Those that a kept check refers to are still in the database."""
    key = {"run_id": pl.String, "period": pl.Date}
    stayed = pl.LazyFrame(database.query("SELECT run_id, period FROM runs"), key, orient="row")
    return runs.join(stayed, on=list(key), how="anti", maintain_order="left")


def _fill(database: Database, table: str, rows: pl.LazyFrame) -> int:
    count = 0
    try:
        for batch in rows.select(TABLES[table].schema.names()).collect_batches(
            chunk_size=BATCH_ROWS
        ):
            database.append(table, batch)
            count += batch.height
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"A file of the {table} table is damaged: {str(error).splitlines()[0]}. "
            "Run the command that wrote it again."
        ) from error
    return count
