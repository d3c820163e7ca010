"""Holds batches in memory while they fit, and in a temporary folder after that."""

import tempfile
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import polars as pl

from evalframe._engines.scratch import scratch_folder, sweep_dead_folders
from evalframe._errors import EnvironmentFailure
from evalframe._interface import option


@dataclass
class Held:
    rows: pl.DataFrame
    """Empty once spilled to `path`. Its types are kept so that categorical codes stay valid."""
    size: int
    path: Path | None = None

    def read(self) -> pl.DataFrame:
        if self.path is None:
            return self.rows
        # Read as bytes: the pages of a mapped file would count as resident memory.
        narrow = pl.read_ipc_stream(self.path.read_bytes())
        return pl.DataFrame(map(_widened, narrow, self.rows.dtypes))


def _narrowed(column: pl.Series) -> pl.Series:
    """Codes are written several times as fast as categories, and take less than half the room."""
    if column.dtype == pl.Categorical:
        column = column.to_physical()
    return column.shrink_dtype() if column.dtype in (pl.UInt32, pl.Int64) else column


def _widened(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Categorical:
        return column.cast(pl.UInt32).cat.to(dtype)
    return column if column.dtype == dtype else column.cast(dtype)


class Shelf:
    def __init__(self, room: int) -> None:
        self._room = room
        self._lock = threading.Lock()
        self._numbers = count()
        self._folder: Path | None = None
        self._cleanup = ExitStack()
        sweep_dead_folders()

    def hold(self, batch: pl.DataFrame) -> Held:
        size = int(batch.estimated_size())
        with self._lock:
            if size <= self._room:
                self._room -= size
                return Held(batch, size)
        try:
            path = self._next_path()
            narrow = pl.DataFrame(map(_narrowed, batch))
            path.write_bytes(narrow.write_ipc_stream(None).getbuffer())
        except OSError as error:
            raise EnvironmentFailure(
                f"Could not spill rows to {tempfile.gettempdir()}: {error.strerror}. Free some "
                f"space, point TMPDIR at a larger disk, or raise {option('memory_limit')}."
            ) from error
        return Held(batch.clear(), size, path)

    def drop(self, held: Held) -> None:
        if held.path:
            held.path.unlink()
        else:
            with self._lock:
                self._room += held.size
        held.rows, held.size, held.path = pl.DataFrame(), 0, None

    def close(self) -> None:
        self._cleanup.close()

    def _next_path(self) -> Path:
        with self._lock:
            self._folder = self._folder or self._cleanup.enter_context(scratch_folder())
            return self._folder / f"{next(self._numbers)}.arrows"
