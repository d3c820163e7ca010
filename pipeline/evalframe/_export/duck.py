"""A DuckDB file as the target of an export."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from evalframe._errors import EnvironmentFailure, InputError, require_extra
from evalframe._export.database import quoted
from evalframe._storage.files import check_folder, writing

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class DuckDatabase:
    def __init__(self, connection: "DuckDBPyConnection", path: Path, schema: str | None) -> None:
        self._connection = connection
        self.description = str(path)
        # The catalogue is named after the file, and a schema may have that name too.
        [(catalogue,)] = self.query("SELECT current_database()")
        home = f"{quoted(catalogue)}.{quoted(schema or 'main')}"
        self.query(f"CREATE SCHEMA IF NOT EXISTS {home}")
        self.query(f"USE {home}")
        # DuckDB ignores case in names, so the schema may be spelt otherwise than it was given.
        [(spelt,)] = self.query("SELECT current_schema()")
        self.schema: str = spelt

    def query(self, statement: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self._connection.execute(statement, parameters).fetchall()

    def append(self, table: str, rows: pl.DataFrame) -> None:
        self._connection.register("evalframe_batch", rows.to_arrow())
        self.query(f"INSERT INTO {table} BY NAME SELECT * FROM temp.main.evalframe_batch")


@contextmanager
def open_duckdb(path: Path, schema: str | None) -> Iterator[DuckDatabase]:
    duckdb = require_extra("duckdb", "duckdb")
    if path.is_dir():
        raise InputError(f"--to: {path} is a folder. Give the name of a file.")
    check_folder(path.parent)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Closing without a commit rolls back.
        with duckdb.connect(path.absolute()) as connection:
            connection.begin()
            yield DuckDatabase(connection, path, schema)
            connection.commit()
    except duckdb.Error as error:
        raise _explained(str(error), path) from error


def _explained(problem: str, path: Path) -> Exception:
    if "not a valid DuckDB database" in problem:
        return InputError(f"--to: {path} is not a DuckDB database. Choose another file.")
    if "Could not set lock" in problem:
        return EnvironmentFailure(
            f"{path} is open in another program, and DuckDB lets nobody write to it meanwhile. "
            "Close it there and export again."
        )
    return EnvironmentFailure(f"Could not export to {path}, which is unchanged: {problem}")
