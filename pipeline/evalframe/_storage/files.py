"""Chooses the back end for a path or an address, and writes single files through it."""

import io
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextvars import copy_context
from pathlib import Path

import polars as pl

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._object_store import checked_address
from evalframe._storage.backend import Folder

AnyPath = str | os.PathLike[str]


def open_folder(place: AnyPath) -> Folder:
    # Imported here, since a command that writes nothing needs neither back end nor their locks.
    from evalframe._storage.local import LocalFolder
    from evalframe._storage.remote import RemoteFolder

    if "://" in os.fspath(place):
        return RemoteFolder(checked_address(os.fspath(place)))
    return LocalFolder(Path(place))


def open_parent(file: AnyPath) -> tuple[Folder, str]:
    """The folder that holds a file, and the file's name there."""
    if "://" not in os.fspath(file):
        return open_folder(Path(file).parent), Path(file).name
    address = checked_address(os.fspath(file))
    parent, _, name = address.rpartition("/")
    if "://" not in parent or not name:
        raise InputError(f"{address} is a folder. Give the name of a file.")
    return open_folder(parent), name


def write_rows(parts: Iterator[pl.DataFrame], path: AnyPath, separator: str | None) -> None:
    """One Parquet file, or with a separator one of text. Few parts are in memory at once."""
    from polars.io.plugins import register_io_source

    first, context = next(parts), copy_context()

    def read(*_: object) -> Iterator[pl.DataFrame]:
        yield first
        # Polars calls this in a thread of its own, where warnings and progress would be lost.
        while (part := context.run(next, parts, None)) is not None:
            yield part

    rows = register_io_source(read, schema=first.schema)
    folder, name = open_parent(path)
    with tempfile.TemporaryFile() as file:
        try:
            rows.sink_csv(file, separator=separator) if separator else rows.sink_parquet(file)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise EnvironmentFailure(
                f"Could not prepare {folder.address(name)} in {tempfile.gettempdir()}: {error}. "
                "Make room there, or set TMPDIR to another folder."
            ) from error
        file.seek(0)
        folder.write(name, file)


def write_text(text: str, path: AnyPath) -> None:
    folder, name = open_parent(path)
    folder.write(name, text.encode())


def parquet_bytes(frame: pl.DataFrame, metadata: Mapping[str, str] | None) -> bytes:
    # Left to write a file itself, Polars reports a full disk as a malformed Parquet file.
    buffer = io.BytesIO()
    frame.write_parquet(buffer, metadata=dict(metadata) if metadata else None)
    return buffer.getvalue()
