"""What the loader asks of a database. Values travel as parameters, and names are quoted."""

from collections.abc import Sequence
from typing import Any, Protocol

import polars as pl


class Database(Protocol):
    """A connection in one transaction, with `schema` as the home of unqualified names."""

    @property
    def schema(self) -> str: ...

    @property
    def description(self) -> str:
        """Names the database in messages, free of secrets."""

    @property
    def home(self) -> str:
        """What a table's name needs before it, on another connection, to be found in the schema."""

    @property
    def url(self) -> str:
        """How SQLAlchemy would connect. A mask stands in place of any password."""

    def query(self, statement: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """Run a statement whose parameters are written $1, $2 and so on."""

    def append(self, table: str, rows: pl.DataFrame) -> None: ...

    def allow_deletes(self, table: str, *, new: bool) -> None:
        """Do whatever the database needs before rows can be deleted from one of our tables."""

    def mend_users_views(self) -> None:
        """Do whatever users' views need, to keep working now that ours have gained columns."""


def place(database: Database) -> str:
    return f"The schema {database.schema!r} of {database.description}"
