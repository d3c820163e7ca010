"""A PostgreSQL server as the target of an export. No message here repeats the address."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

import polars as pl
import polars.selectors as cs

from evalframe._databases import postgres_settings, quoted, without_password
from evalframe._errors import EnvironmentFailure, InputError, require_extra
from evalframe._interface import option

if TYPE_CHECKING:
    from psycopg import RawCursor

# Superset asks for the password of an address that has this in its place.
_MASK = "X" * 10
_LACKS_REPLICA_IDENTITY = """
    SELECT 1
    FROM pg_publication_tables AS p
    JOIN pg_namespace AS n ON n.nspname = p.schemaname
    JOIN pg_class AS c ON c.relnamespace = n.oid AND c.relname = p.tablename
    WHERE p.schemaname = $1 AND p.tablename = $2 AND c.relreplident = 'd'
        AND NOT EXISTS (SELECT 1 FROM pg_index WHERE indrelid = c.oid AND indisprimary)
"""


class PostgresDatabase:
    def __init__(self, cursor: "RawCursor[tuple[Any, ...]]", schema: str | None) -> None:
        self._cursor = cursor
        server = cursor.connection.info
        self.description = f"the database {server.dbname!r} on {server.host}:{server.port}"
        self.schema: str = schema or self.query("SELECT current_schema()")[0][0] or "public"
        # Two exports to one schema take turns.
        self.query("SELECT pg_advisory_xact_lock(hashtext($1))", [f"evalframe {self.schema}"])
        # IF NOT EXISTS would need the right to create schemas even when this one is there.
        if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = $1", [self.schema]):
            self.query(f"CREATE SCHEMA {quoted(self.schema)}")
        self.home = quoted(self.schema)
        self.query("SELECT set_config('search_path', $1, true)", [self.home])

    @property
    def url(self) -> str:
        connection = self._cursor.connection
        server = connection.info
        login = quote(server.user, safe="") + f":{_MASK}" * connection.pgconn.used_password
        given = server.get_parameters()
        options = {key: text for key, text in given.items() if key in ("sslmode", "sslrootcert")}
        host = f"[{server.host}]" if ":" in server.host else server.host
        if server.host.startswith("/"):
            host, options["host"] = "", server.host
        query = f"?{urlencode(options)}" if options else ""
        return f"postgresql+psycopg2://{login}@{host}:{server.port}/{server.dbname}{query}"

    def query(self, statement: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        self._cursor.execute(statement, parameters)
        return self._cursor.fetchall() if self._cursor.description else []

    def append(self, table: str, rows: pl.DataFrame) -> None:
        for column in rows.select(cs.string()):
            if (unstorable := column.filter(column.str.contains("\0", literal=True))).len():
                raise InputError(
                    f"PostgreSQL cannot store the NUL character in {unstorable[0]!r} "
                    f"({table}.{column.name}). Remove it from the predictions and evaluate again."
                )
        columns = ", ".join(map(quoted, rows.columns))
        with self._cursor.copy(f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)") as copy:
            copy.write(rows.write_csv(include_header=False))

    def allow_deletes(self, table: str, *, new: bool) -> None:
        # A published table needs a replica identity, and ours have no primary key to serve as
        # one. Altering a table waits for its readers, so an old one is altered only if it must be.
        if new or self.query(_LACKS_REPLICA_IDENTITY, [self.schema, table]):
            self.query(f"ALTER TABLE {table} REPLICA IDENTITY FULL")

    def mend_users_views(self) -> None:
        """PostgreSQL expands a * once, when the view is made."""


@contextmanager
def open_postgres(address: str, schema: str | None) -> Iterator[PostgresDatabase]:
    psycopg = require_extra("psycopg", "postgres")
    settings = postgres_settings(address, option("to"))
    try:
        # The block commits when it ends, and rolls back if it raises.
        with psycopg.connect(**settings) as connection:
            yield PostgresDatabase(psycopg.RawCursor(connection), schema)
    except psycopg.Error as error:
        problem = without_password(error, settings)
        raise EnvironmentFailure(f"Could not export to PostgreSQL: {problem}") from None
