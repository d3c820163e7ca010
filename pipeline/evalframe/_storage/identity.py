"""The small file that tells a store from a new one at the same path, and from an older copy."""

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path

import msgspec

from evalframe._errors import InputError
from evalframe._storage import layout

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
    """A period that is here and has no files was pruned."""

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")


def read_identity(folder: Path) -> Identity | None:
    """None where no job has run yet, or only the first release of evalframe."""
    try:
        return msgspec.json.decode((folder / NAME).read_bytes(), type=Identity)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise InputError(
            f"{folder / NAME} is damaged: {error}. Delete it; the next run writes a new one."
        ) from error


def holdings(folder: Path) -> Holdings:
    files = layout.period_files(folder)
    return Holdings.of({table: map(layout.period_of, paths) for table, paths in files.items()})
