"""Replaces evalframe's own tables and views in a schema, and nothing else there."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from evalframe._errors import InputError, listing
from evalframe._export.database import Database, quoted
from evalframe._export.views import VIEWS, definition
from evalframe._notices import progress
from evalframe._tables import FORMAT_VERSION, TABLES

# Lists the tables and views that are ours, and the folder that filled them.
LEDGER = "evalframe_export"
_LEDGER_SCHEMA = pl.Schema(
    {"name": pl.String, "digest": pl.String, "folder": pl.String, "format_version": pl.Int64}
)
_SQL_TYPES = {
    pl.String: "text",
    pl.Int64: "bigint",
    pl.Float64: "double precision",
    pl.Date: "date",
    pl.Datetime: "timestamp with time zone",
}
BATCH_ROWS = 100_000


def load(database: Database, folder: Path, tables: Mapping[str, pl.LazyFrame]) -> dict[str, int]:
    """Fill the schema from the folder's tables, and count each one's rows."""
    present = _names_in_schema(database)
    ours = _own_objects(database, str(folder)) if LEDGER in present else {}
    if taken := sorted(present & {*TABLES, *VIEWS} - ours.keys()):
        raise InputError(
            f"{_place(database)} already has {listing(taken)}, which evalframe did not create. "
            "Give the export a schema of its own with --schema."
        )

    counts = {}
    # Every table exists, if only empty, so that every view works.
    for name, table in TABLES.items():
        progress(f"Loading {name}")
        _empty(database, name, table.schema, exists=name in present)
        if name in tables:
            counts[name] = _fill(database, name, tables[name])

    digests = {view: hashlib.sha256(definition(view).encode()).hexdigest() for view in VIEWS}
    for view, digest in digests.items():
        # Replacing a view waits for its readers, so one that is up to date is left alone.
        if view not in present or ours[view] != digest:
            database.query(f"CREATE OR REPLACE VIEW {view} AS\n{definition(view)}")

    _empty(database, LEDGER, _LEDGER_SCHEMA, exists=LEDGER in present)
    entries = [(name, digests.get(name), str(folder), FORMAT_VERSION) for name in (*TABLES, *VIEWS)]
    database.append(LEDGER, pl.DataFrame(entries, _LEDGER_SCHEMA, orient="row"))
    return counts


def _names_in_schema(database: Database) -> set[str]:
    found = database.query(
        "SELECT table_name FROM information_schema.tables "
        "WHERE table_catalog = current_database() AND table_schema = $1",
        [database.schema],
    )
    return {name.lower() for (name,) in found}


def _own_objects(database: Database, folder: str) -> dict[str, str | None]:
    """The digest of each object that an earlier export of this folder made."""
    entries = database.query(f"SELECT name, digest, folder, format_version FROM {LEDGER}")
    for _, _, filled_from, version in entries:
        if version > FORMAT_VERSION:
            raise InputError(
                f"{_place(database)} holds format {version}, which is newer than the format "
                f"{FORMAT_VERSION} that this evalframe knows. Upgrade evalframe."
            )
        if filled_from not in (folder, None):
            raise InputError(
                f"{_place(database)} was filled from {filled_from}, not from {folder}. Keep the "
                "two apart with --schema. If the folder has only moved, release the schema by "
                f"running this in it: UPDATE {LEDGER} SET folder = NULL"
            )
    return {name: digest for name, digest, _, _ in entries}


def _empty(database: Database, table: str, schema: pl.Schema, *, exists: bool) -> None:
    # Dropping a table would take users' views, grants and indexes with it.
    if exists:
        database.query(f"DELETE FROM {table}")
    else:
        columns = (f"{quoted(name)} {_SQL_TYPES[type(dtype)]}" for name, dtype in schema.items())
        database.query(f"CREATE TABLE {table} ({', '.join(columns)})")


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


def _place(database: Database) -> str:
    return f"The schema {database.schema!r} of {database.description}"
