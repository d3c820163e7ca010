"""Changes to several files of a folder, which happen all together or not at all.

New files are first staged in a hidden folder. One atomic write then commits a plan that says where
each belongs. If the writer dies after that, whoever next holds the lock carries the plan out; if
it dies before, the staged files are discarded.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec
import polars as pl

from evalframe._errors import EnvironmentFailure, EvalframeError
from evalframe._storage.backend import STAGING, Folder, Journal, Step
from evalframe._storage.files import parquet_bytes
from evalframe._storage.layout import VERSION_STAMP, check_version
from evalframe._tables import FORMAT_VERSION


class _Versioned(msgspec.Struct):
    format_version: int


class _Plan(_Versioned):
    steps: list[Step]


class Changes:
    def __init__(self, journal: Journal | None) -> None:
        """Without a journal, the changes are dropped."""
        self._journal = journal
        self.steps: list[Step] = []

    def write(
        self, name: str, rows: pl.DataFrame, metadata: Mapping[str, str] | None = None
    ) -> bytes:
        """Stage a table's file, and return its content."""
        content = parquet_bytes(rows, {**VERSION_STAMP, **(metadata or {})})
        self.write_bytes(name, content)
        return content

    def write_bytes(self, name: str, content: bytes) -> None:
        if self._journal:
            self.steps.append((name, self._journal.stage(name, content)))

    def remove(self, name: str) -> None:
        self.steps.append((name, None))


@contextmanager
def transaction(folder: Folder) -> Iterator[Changes]:
    """Hold the folder's lock, and apply the changes unless the block raises."""
    with settled(folder) as journal:
        changes = Changes(journal)
        try:
            yield changes
            journal.commit(msgspec.json.encode(_Plan(FORMAT_VERSION, changes.steps)))
        except BaseException:
            with suppress(EvalframeError):  # The first error is the one to report.
                _settle(folder, journal)
            raise
        _settle(folder, journal)


@contextmanager
def rehearsal(folder: Folder) -> Iterator[Changes]:
    """Accept changes as `transaction` does, but take no lock and write nothing."""
    refuse_half_published(folder)
    yield Changes(None)


@contextmanager
def settled(folder: Folder) -> Iterator[Journal]:
    """Hold the folder's lock, with no earlier writer's work left over."""
    with folder.locked() as journal:
        _settle(folder, journal)
        yield journal


def refuse_half_published(folder: Folder) -> None:
    """For a reader that cannot take the lock, and so cannot finish a run's work."""
    if folder.last_commit().is_pending:
        raise EnvironmentFailure(
            f"A run has published only part of its files in {folder}. Try again when it has "
            "finished. If it died, the next run or export that may write there finishes its work."
        )


def _settle(folder: Folder, journal: Journal) -> None:
    """Finish committed changes, ours or a dead writer's, and discard any others."""
    if (plan := journal.pending_plan()) is not None:
        version = msgspec.json.decode(plan, type=_Versioned).format_version
        check_version(str(version), folder.address(STAGING))
        journal.apply(msgspec.json.decode(plan, type=_Plan).steps)
    journal.clear()
