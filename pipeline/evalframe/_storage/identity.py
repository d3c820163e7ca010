"""A store's id and past periods, by which `export` tells pruning from a lost or restored store."""

from collections.abc import Iterable, Mapping
from datetime import date

import msgspec

from evalframe._errors import InputError
from evalframe._storage import layout
from evalframe._storage.backend import Folder

# Spark and Hive pass over a name that starts with an underscore, and `cp store/*` includes it.
NAME = "_store.json"


class Holdings(msgspec.Struct, frozen=True):
    """The periods that have results, and those that have checks. The two are written apart."""

    results: frozenset[date] = frozenset()
    checks: frozenset[date] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.results or self.checks)

    def __or__(self, other: "Holdings") -> "Holdings":
        return Holdings(self.results | other.results, self.checks | other.checks)

    def __sub__(self, other: "Holdings") -> "Holdings":
        return Holdings(self.results - other.results, self.checks - other.checks)

    @classmethod
    def of(cls, periods: Mapping[str, Iterable[date]]) -> "Holdings":
        """From the periods of each table."""
        results = (period for table in periods.keys() - {"checks"} for period in periods[table])
        return cls(frozenset(results), frozenset(periods.get("checks", ())))


class Identity(msgspec.Struct, frozen=True):
    id: str
    ever_held: Holdings
    """Every period that the store has had. One that has no files now was pruned."""

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")


def read_identity(folder: Folder) -> Identity | None:
    """None if no job has run here, or only jobs of the first release, which wrote no such file."""
    content = folder.read(NAME)
    try:
        return None if content is None else msgspec.json.decode(content, type=Identity)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{folder.address(NAME)} is damaged: {error}. Delete it; the next run writes a new one."
        ) from error


def holdings(folder: Folder) -> Holdings:
    files = layout.period_files(folder)
    return Holdings.of({table: map(layout.period_of, names) for table, names in files.items()})
