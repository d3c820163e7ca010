"""One version of a file, on disk or in an object store."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._inputs.faults import anchored, is_remote, reading
from evalframe._object_store import open_store
from evalframe._records import record

if TYPE_CHECKING:
    from obstore import ObjectMeta


@record
class StoredFile:
    path: str
    """As a process in any working folder can open it."""
    size: int
    stamp: str
    """Changes when the file is written: its modification time, or an object's ETag."""

    @classmethod
    def at(cls, path: str) -> "StoredFile":
        if is_remote(path):
            store, key = open_store(path)
            return cls.of_object(path, store.head(key))
        status = os.stat(path)
        return cls(anchored(path), status.st_size, str(status.st_mtime_ns))

    @classmethod
    def of_object(cls, address: str, meta: "ObjectMeta") -> "StoredFile":
        # Some servers quote an ETag in a header, and not in a listing.
        return cls(address, meta["size"], (meta["e_tag"] or "").strip('"'))

    def open(self) -> io.RawIOBase:
        return _ObjectReader(self) if is_remote(self.path) else io.FileIO(self.path)

    def check_unchanged(self, name: str) -> None:
        with reading(name):
            try:
                if StoredFile.at(self.path) == self:
                    return
            except FileNotFoundError:
                pass
        raise EnvironmentFailure(
            f"{name} was changed or removed while it was being read. "
            "Run again when its writer has finished."
        )


@record
class Origin:
    """Where a table's rows come from, for a process that reads some of them."""

    name: str
    damage: str
    file: StoredFile | None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Fails unless all that was read inside it is of the version that was listed.

        A file is opened many times in a run, so a writer could otherwise mix two versions.
        """
        try:
            with reading(self.name, self.damage):
                yield
        except InputError:
            self.check()  # A file that changes under its reader looks damaged.
            raise
        self.check()

    def check(self) -> None:
        if self.file:
            self.file.check_unchanged(self.name)


class _ObjectReader(io.RawIOBase):
    """obstore's own reader lacks parts of the file interface that PyArrow needs."""

    def __init__(self, file: StoredFile) -> None:
        self._store, self._key = open_store(file.path)
        self._size = file.size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        found = memoryview(self._store.get_range(self._key, start=self._position, end=end))
        buffer[: len(found)] = found
        self._position += len(found)
        return len(found)
