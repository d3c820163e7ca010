"""Chooses the database that `--to` names."""

from contextlib import AbstractContextManager
from pathlib import Path

from evalframe._errors import InputError
from evalframe._export.database import Database
from evalframe._export.duck import open_duckdb
from evalframe._export.postgres import open_postgres
from evalframe._interface import option

# PostgreSQL silently cuts a longer name, which could give two jobs one schema.
LONGEST_NAME_BYTES = 63


def open_target(target: str, schema: str | None) -> AbstractContextManager[Database]:
    """One transaction, committed unless the block raises."""
    if schema is not None:
        _check_schema(schema)
    if target.startswith(("postgresql://", "postgres://")):
        return open_postgres(target, schema)
    if target.lower().endswith(".duckdb") and "://" not in target:
        return open_duckdb(Path(target).expanduser(), schema)
    # The target is not repeated here, since it may hold a password.
    raise InputError(
        f"{option('to')} must be a file whose name ends in .duckdb, or a postgresql:// address."
    )


def _check_schema(schema: str) -> None:
    if not schema.isprintable() or not 0 < len(schema.encode()) <= LONGEST_NAME_BYTES:
        raise InputError(
            f"{option('schema')} cannot be {schema!r}. Give 1 to {LONGEST_NAME_BYTES} bytes of "
            "plain text."
        )
    if schema.lower().startswith("pg_") or schema.lower() in ("information_schema", "$user"):
        raise InputError(f"{option('schema')} cannot be {schema!r}, a name that databases reserve.")
