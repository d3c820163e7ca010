"""Changes to several files of a folder, which happen all together or not at all.

New files are staged in a hidden folder, outside the tables' own. Writing the plan there commits
them; after that only renames and removals remain, which whoever next holds the lock can finish.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import polars as pl
from filelock import FileLock, Timeout

from evalframe._errors import EnvironmentFailure
from evalframe._notices import progress
from evalframe._storage import files
from evalframe._storage.layout import VERSION_STAMP, check_version, flat_files, period_files
from evalframe._tables import FORMAT_VERSION

LOCK, STAGING, PLAN = ".evalframe.lock", ".staging", "plan.json"
SECONDS_BETWEEN_NOTICES = 30


class _Versioned(msgspec.Struct):
    format_version: int


class _Plan(_Versioned):
    steps: list[tuple[str, str | None]]
    """A path in the folder, and the staged file that replaces it, or None to remove it."""


class Changes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.steps: list[tuple[str, str | None]] = []

    def write(
        self, name: str, rows: pl.DataFrame, metadata: Mapping[str, str] | None = None
    ) -> bytes:
        """Stage a table's file, and return its content."""
        content = files.parquet_bytes(rows, {**VERSION_STAMP, **(metadata or {})})
        self.write_bytes(name, content)
        return content

    def write_bytes(self, name: str, content: bytes) -> None:
        staged = f"{len(self.steps)}.staged"
        with files.writing(self._folder / name):
            files.write_durably(self._folder / STAGING / staged, content)
        self.steps.append((name, staged))

    def remove(self, name: str) -> None:
        self.steps.append((name, None))


@contextmanager
def transaction(folder: Path) -> Iterator[Changes]:
    """Hold the folder's lock, and apply the changes unless the block raises."""
    staging = folder / STAGING
    with _locked(folder):
        _settle(folder)
        changes = Changes(folder)
        try:
            with files.writing(folder):
                staging.mkdir()
            yield changes
            plan = _Plan(FORMAT_VERSION, changes.steps)
            files.write_text(msgspec.json.encode(plan).decode(), staging / PLAN)
        finally:
            _settle(folder)


class _Discarded(Changes):
    def write_bytes(self, name: str, content: bytes) -> None:
        """Nothing is staged."""


@contextmanager
def rehearsal(folder: Path) -> Iterator[Changes]:
    """Accept changes as `transaction` does, and write nothing."""
    yield _Discarded(folder)


@contextmanager
def at_rest(folder: Path) -> Iterator[None]:
    """Keep writers out while a folder is read. One that we may not write to is read as it is."""
    # Copies of a folder often lack the lock's file, so its absence does not mean "no writers".
    lock = folder / LOCK
    if _is_output(folder) and os.access(lock if lock.exists() else folder, os.W_OK):
        with _locked(folder):
            _settle(folder)
            yield
    elif os.path.exists(folder / STAGING / PLAN):
        raise EnvironmentFailure(
            f"A run has published only part of its files in {folder}. Try again when it has "
            "finished, or as a user who may write to that folder."
        )
    else:
        yield


def _is_output(folder: Path) -> bool:
    """A folder that was named by mistake gets no lock file."""
    started = (folder / LOCK).exists() or (folder / STAGING / PLAN).exists()
    return bool(started or flat_files(folder) or period_files(folder))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # The operating system frees this lock when its holder dies, however it dies.
    lock = FileLock(folder / LOCK)
    patience = 3
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=patience)
            except Timeout:
                progress(f"Waiting for another evalframe to finish with {folder}")
                patience = SECONDS_BETWEEN_NOTICES
    try:
        yield
    finally:
        lock.release()


def _settle(folder: Path) -> None:
    """Finish committed changes, ours or a dead writer's, and discard any others."""
    staging = folder / STAGING
    with files.writing(folder):
        if (staging / PLAN).exists():
            _apply(folder, _read_plan(staging / PLAN))
            (staging / PLAN).unlink()
        with suppress(FileNotFoundError):
            shutil.rmtree(staging)


def _read_plan(path: Path) -> _Plan:
    content = path.read_bytes()
    check_version(str(msgspec.json.decode(content, type=_Versioned).format_version), path)
    return msgspec.json.decode(content, type=_Plan)


def _apply(folder: Path, plan: _Plan) -> None:
    for name, staged in plan.steps:
        target = folder / name
        if staged is None:
            target.unlink(missing_ok=True)
        elif (folder / STAGING / staged).exists():
            target.parent.mkdir(exist_ok=True)
            (folder / STAGING / staged).replace(target)
    for changed in {folder, *((folder / name).parent for name, _ in plan.steps)}:
        files.sync_folder(changed)
