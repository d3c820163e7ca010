"""A table or view in a DuckDB file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from evalframe._databases import quoted
from evalframe._errors import EnvironmentFailure, InputError, require_extra
from evalframe._inputs.arrow import ArrowTable, arrow_scans
from evalframe._inputs.faults import anchored
from evalframe._inputs.formats.database import DatabaseTable, Relation
from evalframe._inputs.table import NARROW_ROW_BYTES, Fragment, Scan
from evalframe._object_store import cause_of, is_remote

_TABLES = """
    SELECT table_schema, table_name, table_schema = current_schema()
    FROM information_schema.tables WHERE table_catalog = current_database() ORDER BY 1, 2
"""
_LEAST_MEMORY_BYTES = 128 * 10**6
_FETCH_ROWS = 65_536


class DuckTable(DatabaseTable, ArrowTable):
    def __init__(self, path: str, table: str | None) -> None:
        if is_remote(path):
            raise InputError(f"{path}: a DuckDB file is read only from a disk. Copy it there.")
        self._path = anchored(path)
        with _connected(self._path, path) as connection:
            self.relation = Relation.find(path, connection.execute(_TABLES).fetchall(), table)
            nothing = connection.sql(f"{self.relation.select(['*'])} LIMIT 0")
            self.schema = nothing.to_arrow_reader().schema
        self.name = f"{path} ({self.relation.schema}.{self.relation.name})"

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        read = partial(_read, self._path, self.name, self.relation, columns, batch_rows)
        return [Fragment(read, 1)]


def _read(
    path: str, name: str, relation: Relation, columns: Sequence[str], batch_rows: int
) -> Iterator[Scan]:
    # DuckDB would otherwise cache what it reads in up to 80% of the machine's memory.
    memory = max(_LEAST_MEMORY_BYTES, 2 * batch_rows * NARROW_ROW_BYTES)
    with _connected(path, name) as connection:
        connection.execute("SET memory_limit = $1", [f"{memory}B"])
        rows = connection.sql(relation.select(list(map(quoted, columns))))
        yield from arrow_scans(rows.to_arrow_reader(_FETCH_ROWS), columns, batch_rows)


@contextmanager
def _connected(path: str, name: str) -> Iterator[Any]:
    duckdb = require_extra("duckdb", "duckdb")
    try:
        with duckdb.connect(path, read_only=True) as connection:
            # A view's casts must give the same days on every machine.
            connection.execute("SET TimeZone = 'UTC'")
            yield connection
    except duckdb.Error as error:
        if isinstance(error, duckdb.ConnectionException) or "Could not set lock" in str(error):
            raise EnvironmentFailure(
                f"{name} is open for writing elsewhere, and DuckDB lets nobody read it meanwhile. "
                "Close it there and run again."
            ) from None
        is_environment = isinstance(error, duckdb.OutOfMemoryException) or "Permission" in str(
            error
        )
        failure = EnvironmentFailure if is_environment else InputError
        raise failure(f"{name} could not be read: {cause_of(error)}") from None
