"""The back end for a folder on disk: the operating system's lock, and atomic renames."""

import io
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._notices import progress
from evalframe._storage.backend import (
    LOCK,
    PLAN,
    SECONDS_BETWEEN_NOTICES,
    STAGING,
    Commit,
    Folder,
    Journal,
    Step,
)


class LocalFolder(Folder):
    has_cheap_reads = True

    def __init__(self, path: Path, copy_of: Folder | None = None) -> None:
        """Messages about a temporary copy name the original, which is what the user knows."""
        self.path, self._copy_of = path, copy_of

    def address(self, name: str = "") -> str:
        return self._copy_of.address(name) if self._copy_of else str(self.path / name)

    def canonical_address(self) -> str:
        return str(self.path.resolve())

    def exists(self) -> bool:
        return self.path.exists()

    def check(self, subfolder: str = "") -> None:
        check_folder(self.path / subfolder)

    def names(self, subfolder: str = "") -> set[str]:
        folder = self.path / subfolder
        with _explaining("read", folder):
            return set(os.listdir(folder)) if folder.is_dir() else set()

    def open(self, name: str) -> IO[bytes] | None:
        path = self.path / name
        with _explaining("read", path):
            return path.open("rb") if path.is_file() else None

    def write(self, name: str, content: bytes | IO[bytes]) -> None:
        path = self.path / name
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        check_folder(path.parent)
        staged = path.with_name(f".{uuid.uuid4().hex}.tmp")
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                _write_durably(staged, content)
                staged.replace(path)
            finally:
                staged.unlink(missing_ok=True)
            _sync_folder(path.parent)

    @contextmanager
    def locked(self) -> Iterator[Journal]:
        # The operating system frees this lock when its holder dies, however it dies.
        lock = FileLock(self.path / LOCK)
        patience = 3
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            while not lock.is_locked:
                try:
                    lock.acquire(timeout=patience)
                except Timeout:
                    progress(f"Waiting for another evalframe to finish with {self}")
                    patience = SECONDS_BETWEEN_NOTICES
        try:
            yield _LocalJournal(self)
        finally:
            lock.release()

    def may_lock(self) -> bool:
        lock = self.path / LOCK
        return os.access(lock if os.path.exists(lock) else self.path, os.W_OK)

    def last_commit(self) -> Commit:
        return Commit(None, os.path.exists(self.path / STAGING / PLAN))


class _LocalJournal:
    def __init__(self, folder: LocalFolder) -> None:
        self._folder, self._path, self._staging = folder, folder.path, folder.path / STAGING
        self._count = 0

    def stage(self, name: str, content: bytes) -> str:
        staged = f"{self._count}.staged"
        self._count += 1
        with writing(self._path / name):
            if not self._staging.exists():
                self._staging.mkdir()
            _write_durably(self._staging / staged, content)
        return staged

    def commit(self, plan: bytes) -> None:
        self._folder.write(f"{STAGING}/{PLAN}", plan)

    def pending_plan(self) -> bytes | None:
        return self._folder.read(f"{STAGING}/{PLAN}")

    def apply(self, steps: Sequence[Step]) -> None:
        with writing(self._path):
            for name, staged in steps:
                target = self._path / name
                if staged is None:
                    target.unlink(missing_ok=True)
                elif (self._staging / staged).exists():  # Otherwise it is in place already.
                    target.parent.mkdir(exist_ok=True)
                    (self._staging / staged).replace(target)
            for changed in {self._path, *((self._path / name).parent for name, _ in steps)}:
                _sync_folder(changed)

    def clear(self) -> None:
        with writing(self._path):
            if self._staging.exists():
                (self._staging / PLAN).unlink(missing_ok=True)
                shutil.rmtree(self._staging)


def check_folder(folder: Path) -> None:
    """Refuse a path that is not a local folder and cannot become one."""
    if len(folder.parts) > 1 and folder.parts[0].endswith(":"):
        raise InputError(
            f"{folder} is not a local path. Give the {folder.parts[0]}// address as text, with "
            "both slashes: pathlib.Path drops one."
        )
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but a folder is needed there. Choose another path.")


def writing(path: Path) -> AbstractContextManager[None]:
    return _explaining("write", path)


@contextmanager
def _explaining(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EnvironmentFailure(
            f"Could not {verb} {path}: {error.strerror or error}. Mend that and run again."
        ) from error


def _write_durably(path: Path, content: bytes | IO[bytes]) -> None:
    with path.open("xb") as file:
        shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    """Make the folder's new names survive a power cut."""
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
