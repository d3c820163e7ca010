"""Holds batches in memory while they fit, and in a temporary folder after that."""

import tempfile
import threading
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import polars as pl

from evalframe._errors import EnvironmentFailure


@dataclass
class Held:
    place: pl.DataFrame | Path
    size: int

    def read(self) -> pl.DataFrame:
        if isinstance(self.place, pl.DataFrame):
            return self.place
        # Read as bytes: the pages of a mapped file would count as resident memory.
        return pl.read_ipc_stream(self.place.read_bytes())


class Shelf:
    def __init__(self, room: int) -> None:
        self._room = room
        self._lock = threading.Lock()
        self._numbers = count()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def hold(self, batch: pl.DataFrame) -> Held:
        size = int(batch.estimated_size())
        with self._lock:
            if size <= self._room:
                self._room -= size
                return Held(batch, size)
        try:
            path = self._next_path()
            path.write_bytes(batch.write_ipc_stream(None).getbuffer())
        except OSError as error:
            raise EnvironmentFailure(
                f"Could not spill rows to {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, point TMPDIR at a larger disk, or raise --memory-limit."
            ) from error
        return Held(path, size)

    def drop(self, held: Held) -> None:
        if isinstance(held.place, Path):
            held.place.unlink()
        else:
            with self._lock:
                self._room += held.size
        held.place, held.size = pl.DataFrame(), 0

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _next_path(self) -> Path:
        with self._lock:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="evalframe-")
            return Path(self._folder.name, f"{next(self._numbers)}.arrows")
