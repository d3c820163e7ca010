"""A DuckDB file as the target of an export."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import polars as pl

from evalframe._databases import quoted
from evalframe._errors import EnvironmentFailure, InputError, require_extra
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._storage.local import check_folder, writing

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Dashboards' drivers lag behind DuckDB, and 1.x cannot open the format that 2.0 writes by default.
_PORTABLE = {"storage_compatibility_version": "v1.0.0"}
_LOCKED = "Could not set lock"
_VIEWS_WITH_A_STAR = """
    SELECT database_name, schema_name, view_name, sql, comment, (
        SELECT list([c.column_name, c.comment]) FROM duckdb_columns() AS c
        WHERE c.table_oid = v.view_oid
    )
    FROM duckdb_views() AS v
    WHERE database_name = current_database() AND NOT internal AND contains(sql, '*')
    ORDER BY view_oid
"""


class DuckDatabase:
    def __init__(self, connection: "DuckDBPyConnection", path: Path, schema: str | None) -> None:
        self._connection = connection
        self._views_to_remake: list[tuple[Any, ...]] = []
        self.description = str(path)
        self.url = f"duckdb:///{path.absolute()}?access_mode=read_only"
        # DuckDB names the catalogue after the file. A schema of that name would be ambiguous, so
        # the schema is always named with its catalogue.
        [(catalogue,)] = self.query("SELECT current_database()")
        self.home = f"{quoted(catalogue)}.{quoted(schema or 'main')}"
        self.query(f"CREATE SCHEMA IF NOT EXISTS {self.home}")
        self.query(f"USE {self.home}")
        # DuckDB ignores case in names, so the schema may be spelt otherwise than it was given.
        [(spelt,)] = self.query("SELECT current_schema()")
        self.schema: str = spelt

    def query(self, statement: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self._connection.execute(statement, parameters).fetchall()

    def append(self, table: str, rows: pl.DataFrame) -> None:
        self._connection.register("evalframe_batch", rows.to_arrow())
        self.query(f"INSERT INTO {table} BY NAME SELECT * FROM temp.main.evalframe_batch")

    def allow_deletes(self, table: str, *, new: bool) -> None:
        """DuckDB needs nothing."""

    def mend_users_views(self) -> None:
        """DuckDB 1.4 refuses a view whose * stands for more columns than when it was made."""
        self._views_to_remake = self.query(_VIEWS_WITH_A_STAR)

    def commit(self) -> None:
        """Users' views are remade afterwards, since one that fails would abort the export."""
        self._connection.commit()
        duckdb = require_extra("duckdb", "duckdb")
        for *schema, name, statement, comment, column_comments in self._views_to_remake:
            self.query(f"USE {'.'.join(map(quoted, schema))}")
            self._connection.begin()
            try:
                self.query(statement.replace("CREATE", "CREATE OR REPLACE", 1))
                self._comment(f"VIEW {quoted(name)}", comment)
                for column, text in column_comments or ():
                    self._comment(f"COLUMN {quoted(name)}.{quoted(column)}", text)
            except duckdb.Error:
                self._connection.rollback()  # It was broken already, as by a file that has gone.
            else:
                self._connection.commit()

    def _comment(self, subject: str, text: str | None) -> None:
        if text is not None:
            escaped = text.replace("'", "''")  # This statement takes no parameters.
            self.query(f"COMMENT ON {subject} IS '{escaped}'")

    def storage_version(self) -> str:
        [(tags,)] = self.query(
            "SELECT tags FROM duckdb_databases() WHERE database_name = current_database()"
        )
        return str(tags["storage_version"])


@contextmanager
def open_duckdb(path: Path, schema: str | None) -> Iterator[DuckDatabase]:
    duckdb = require_extra("duckdb", "duckdb")
    if path.is_dir():
        raise InputError(f"{option('to')}: {path} is a folder. Give the name of a file.")
    check_folder(path.parent)
    try:
        if not path.exists() or not path.stat().st_size:
            _create(duckdb, path.resolve())
        # Closing without a commit rolls back.
        with duckdb.connect(path.absolute()) as connection:
            connection.begin()
            database = DuckDatabase(connection, path, schema)
            version = database.storage_version()
            yield database
            database.commit()
    except duckdb.Error as error:
        raise _explained(str(error), path) from error
    if not version.startswith(("v0.", "v1.")):
        warn(
            f"{path} is in DuckDB's storage format {version}, which the DuckDB 1.x in many "
            "dashboards' drivers cannot open. Export to a new file, or convert this one as "
            "docs/dashboards.md shows."
        )


def _create(duckdb: ModuleType, path: Path) -> None:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.stat().st_size:
            path.unlink(missing_ok=True)  # DuckDB refuses an empty file.
    try:
        duckdb.connect(path, config=_PORTABLE).close()
    except duckdb.IOException as error:
        # A half-written file would make every retry fail, so it is deleted. A locked file is
        # left, because another export is creating it.
        if _LOCKED not in str(error):
            with suppress(OSError):
                path.unlink()
        raise


def _explained(problem: str, path: Path) -> Exception:
    if "not a valid DuckDB database" in problem:
        return InputError(f"{option('to')}: {path} is not a DuckDB database. Choose another file.")
    if _LOCKED in problem:
        return EnvironmentFailure(
            f"{path} is open in another program, and DuckDB lets nobody write to it meanwhile. "
            "Close it there and export again."
        )
    return EnvironmentFailure(f"Could not export to {path}, which is unchanged: {problem}")
