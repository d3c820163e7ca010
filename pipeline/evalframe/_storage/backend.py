"""What a storage back end provides. A file's name is relative to its folder, with `/` inside."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import IO, NamedTuple, Protocol

LOCK, STAGING, PLAN = ".evalframe.lock", ".staging", "plan.json"
SECONDS_BETWEEN_NOTICES = 30

Step = tuple[str, str | None]
"""A file's name, and the staged file that replaces it, or None to remove it."""


class Commit(NamedTuple):
    id: str | None
    """Differs from one commit to the next. A folder on disk has none."""
    is_pending: bool
    """True until all of the commit's files are in place."""


class Journal(Protocol):
    """The staged files and the plan of a folder. Only the holder of its lock has one."""

    def stage(self, name: str, content: bytes) -> str:
        """Save the future content of a file out of readers' sight, and return its staged name."""

    def commit(self, plan: bytes) -> None:
        """Record the plan in one atomic write. From then on it must be carried out."""

    def pending_plan(self) -> bytes | None:
        """The plan that was committed and not yet cleared, by this holder or an earlier one."""

    def apply(self, steps: Sequence[Step]) -> None:
        """Put the files in place, each atomically. Repeating this must do no harm."""

    def clear(self) -> None:
        """Forget the plan, and then delete all staged files."""


class Folder(ABC):
    """An output folder, which need not exist yet."""

    has_cheap_reads: bool
    """Whether a run can afford to open every file of a long history."""

    @abstractmethod
    def address(self, name: str = "") -> str:
        """The folder, or a file in it, as messages show it."""

    @abstractmethod
    def canonical_address(self) -> str:
        """The same however the user spelt it, and from any working folder."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def check(self, subfolder: str = "") -> None:
        """Refuse a place that cannot become a folder."""

    @abstractmethod
    def names(self, subfolder: str = "") -> set[str]:
        """The files and folders directly inside. A missing folder has none."""

    @abstractmethod
    def open(self, name: str) -> IO[bytes] | None:
        """None if there is no such file."""

    @abstractmethod
    def write(self, name: str, content: bytes | IO[bytes]) -> None:
        """Replace one file, so that a reader sees the old content or the new, never a part."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[Journal]:
        """Wait for the folder's lock and hold it. A dead holder must not keep it for long."""

    @abstractmethod
    def last_commit(self) -> Commit:
        """Needs neither the lock nor the right to write."""

    def read(self, name: str) -> bytes | None:
        if (file := self.open(name)) is None:
            return None
        with file:
            return file.read()

    def __str__(self) -> str:
        return self.address()
