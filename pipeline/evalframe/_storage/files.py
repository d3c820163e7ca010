"""Single files, written so that a reader sees the old one or the new one, never a part."""

import io
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from evalframe._errors import EnvironmentFailure, InputError

AnyPath = str | os.PathLike[str]


def write_parquet(
    frame: pl.DataFrame, path: AnyPath, metadata: Mapping[str, str] | None = None
) -> None:
    _replace(Path(path), parquet_bytes(frame, metadata))


def write_text(text: str, path: AnyPath) -> None:
    _replace(Path(path), text.encode())


def parquet_bytes(frame: pl.DataFrame, metadata: Mapping[str, str] | None) -> bytes:
    # Left to write a file itself, Polars reports a full disk as a malformed Parquet file.
    buffer = io.BytesIO()
    frame.write_parquet(buffer, metadata=dict(metadata) if metadata else None)
    return buffer.getvalue()


def write_durably(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the folder's new names survive a power cut."""
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_folder(folder: Path) -> None:
    """Refuse a path that is not a local folder and cannot become one."""
    if len(folder.parts) > 1 and folder.parts[0].endswith(":"):
        raise InputError(
            f"Cannot write to a {folder.parts[0]}// address. Write to a local path and copy that."
        )
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but a folder is needed there. Choose another path.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EnvironmentFailure(
            f"Could not write {path}: {error.strerror or error}. Mend that and run again."
        ) from error


def _replace(path: Path, content: bytes) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    check_folder(path.parent)
    staged = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(staged, content)
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)
        sync_folder(path.parent)
