"""A table or view in PostgreSQL. Every pass over it sees the same snapshot."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

import polars as pl

from evalframe._databases import postgres_settings, quoted, without_password
from evalframe._errors import EnvironmentFailure, InputError, require_extra
from evalframe._inputs.formats.database import DatabaseTable, Relation
from evalframe._inputs.table import Fragment, Scan, rows_per_batch, slot
from evalframe._records import record

_TABLES = """
    SELECT nspname, relname, pg_table_is_visible(pg_class.oid)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_|^information_schema$'
    ORDER BY 1, 2
"""
_SETTINGS = {
    # The transaction stays open while the rows that it gave are evaluated.
    "idle_in_transaction_session_timeout": "0",
    # These two keep a table's rows in one order, whichever columns are read.
    "synchronize_seqscans": "off",
    "enable_indexonlyscan": "off",
    # Plan for reading all of a cursor, and print floats with all their digits.
    "cursor_tuple_fraction": "1",
    "extra_float_digits": "3",
}
# Another process would wait for ever behind an ALTER TABLE that itself waits for this run.
_WORKER_LOCK_TIMEOUT = "60s"
_PLAIN: dict[str, pl.DataType] = {
    "bool": pl.Boolean(),
    "int2": pl.Int64(),
    "int4": pl.Int64(),
    "int8": pl.Int64(),
    "float4": pl.Float32(),
    "float8": pl.Float64(),
}
# For each type of time: its type here, and how many of that type's units make a second.
_TIMES: dict[str, tuple[pl.DataType, str]] = {
    "date": (pl.Date(), "/ 86400"),
    "timestamp": (pl.Datetime("us"), "* 1000000"),
    "timestamptz": (pl.Datetime("us", "UTC"), "* 1000000"),
}
_MOST_DECIMAL_DIGITS = 38
_EXACT_IN_FLOAT = 2**53
_PYTHON_CELL_BYTES = 100
_FETCH_ROWS = 50_000


@record
class _Column:
    name: str
    sql: str
    """Selects it in a form that is quick to fetch."""
    fetched: pl.DataType
    dtype: pl.DataType
    may_round: bool = False


class PostgresTable(DatabaseTable):
    def __init__(self, address: str, table: str | None) -> None:
        self._snapshot = _Snapshot(postgres_settings(address, "The input"))
        with self._snapshot.connected("PostgreSQL") as connection:
            server = connection.info
            place = f"postgresql://{server.host}:{server.port}/{server.dbname}"
            self.relation = Relation.find(place, connection.execute(_TABLES), table)
            self.name = f"{place} ({self.relation.schema}.{self.relation.name})"
            nothing = connection.execute(f"{self.relation.select(['*'])} LIMIT 0")
            types = connection.adapters.types
            self._columns = {
                c.name: _column(c, types.get(c.type_code)) for c in nothing.description
            }

    @property
    def columns(self) -> Sequence[str]:
        return list(self._columns)

    def dtype(self, column: str) -> pl.DataType:
        return self._columns[column].dtype

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        wanted = [self._columns[column] for column in columns]
        most = min(_FETCH_ROWS, rows_per_batch(batch_rows, _PYTHON_CELL_BYTES * len(columns)))
        return [Fragment(partial(_read, self._snapshot, self.name, self.relation, wanted, most), 1)]


def _column(described: Any, known: Any) -> _Column:
    """`known` is psycopg's entry for the type or, if that is an array, for its elements."""
    name, kind = quoted(described.name), known.name if known else None
    column = partial(_Column, described.name)
    if known and described.type_code == known.array_oid:
        kind = "float8" if kind == "numeric" else kind if kind in _PLAIN else "text"
        elements = pl.List(_PLAIN.get(kind, pl.String()))
        return column(f"{name}::{kind}[]", elements, elements)
    if kind in _PLAIN:
        return column(name, _PLAIN[kind], _PLAIN[kind])
    if kind in _TIMES:
        dtype, scale = _TIMES[kind]
        last = 2**31 - 1 if kind == "date" else 2**63 - 1
        sql = (
            f"CASE WHEN isfinite({name}) THEN (extract(epoch FROM {name}) {scale})::int8 "
            f"WHEN {name} > 'epoch' THEN {last} WHEN {name} < 'epoch' THEN -{last} END"
        )
        return column(sql, pl.Int64(), dtype)
    if kind == "numeric":
        digits, places = described.precision, described.scale
        if digits and 0 <= places <= digits <= _MOST_DECIMAL_DIGITS:
            return column(f"NULLIF({name}, 'NaN')::text", pl.String(), pl.Decimal(digits, places))
        return column(f"{name}::float8", pl.Float64(), pl.Float64(), may_round=True)
    return column(f"{name}::text", pl.String(), pl.String())


def _read(
    snapshot: "_Snapshot", name: str, relation: Relation, wanted: Sequence[_Column], most: int
) -> Iterator[Scan]:
    fetched = {slot(i): column.fetched for i, column in enumerate(wanted)}
    with snapshot.connected(name) as connection, connection.cursor(uuid4().hex) as cursor:
        cursor.execute(relation.select([column.sql for column in wanted]))
        while rows := cursor.fetchmany(most):
            frame = pl.DataFrame(rows if wanted else None, fetched, orient="row")
            for values, column in zip(frame, wanted, strict=True):
                if column.may_round:
                    _check_exact(name, column.name, values)
            yield frame.lazy().cast({slot(i): c.dtype for i, c in enumerate(wanted)}), len(rows)


def _check_exact(name: str, column: str, values: pl.Series) -> None:
    """Long ids would merge if they were rounded."""
    if (values.is_finite() & (values.abs() >= _EXACT_IN_FLOAT)).any():
        raise InputError(
            f"{name}: the numeric column {column!r} has no stated precision of up to 38 digits, "
            "and holds numbers that a float would round. In a view, cast it to text, float8 or "
            "numeric(38)."
        )


class _Snapshot:
    """A read-only transaction that lasts as long as this object.

    A copy in another process, such as Spark's, joins the same snapshot on a connection of its own.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._connection: Any = None
        self._exported: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._exported is None:
            with self.connected("PostgreSQL") as connection:
                [self._exported] = connection.execute("SELECT pg_export_snapshot()").fetchone()
        return self.__dict__ | {"_connection": None}

    @contextmanager
    def connected(self, name: str) -> Iterator[Any]:
        psycopg = require_extra("psycopg", "postgres")
        try:
            if self._connection is None and self._exported:
                with closing(self._connect(psycopg)) as connection:
                    join = psycopg.sql.SQL("SET TRANSACTION SNAPSHOT {}").format(self._exported)
                    connection.execute(join)
                    _configure(connection, _SETTINGS | {"lock_timeout": _WORKER_LOCK_TIMEOUT})
                    yield connection
                return
            if self._connection is None:
                self._connection = self._connect(psycopg)
                weakref.finalize(self, self._connection.close)
                _configure(self._connection, _SETTINGS)
            yield self._connection
        except psycopg.Error as error:
            said = without_password(error, self._settings)
            is_denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
            is_down = isinstance(error, psycopg.OperationalError) or error.sqlstate is None
            is_unknown = f'database "{self._settings.get("dbname")}" does not exist' in str(error)
            failure = (
                EnvironmentFailure if is_denied or (is_down and not is_unknown) else InputError
            )
            raise failure(f"Could not read {name}: {said}") from None

    def _connect(self, psycopg: Any) -> Any:
        connection = psycopg.connect(**self._settings)
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.read_only = True
        return connection


def _configure(connection: Any, settings: dict[str, str]) -> None:
    connection.execute(
        "SELECT set_config(name, v, true) FROM unnest(%s::text[], %s::text[]) AS s(name, v)",
        [list(settings), list(settings.values())],
    )
