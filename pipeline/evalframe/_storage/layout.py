"""Which files of a folder are evalframe's tables, and what their footers say."""

import re
from collections.abc import Mapping
from datetime import date

import polars as pl

from evalframe._errors import InputError
from evalframe._storage.backend import Folder
from evalframe._tables import FORMAT_VERSION, FORMAT_VERSION_KEY, TABLES

VERSION_STAMP = {FORMAT_VERSION_KEY: str(FORMAT_VERSION)}
_PERIOD_FILE = re.compile(r"(day|week|month)-\d{4}-\d\d-\d\d\.parquet")


def flat_name(table: str) -> str:
    return f"{table}.parquet"


def period_name(table: str, grain: str, period: date) -> str:
    return f"{table}/{grain}-{period}.parquet"


def period_of(name: str) -> date:
    return date.fromisoformat(name.removesuffix(".parquet").partition("-")[2])


def flat_files(folder: Folder) -> dict[str, str]:
    """Each table's file in the layout of `evaluate` and `slices`, whoever wrote it."""
    present = folder.names()
    return {table: flat_name(table) for table in TABLES if flat_name(table) in present}


def period_files(folder: Folder) -> dict[str, list[str]]:
    """Each table's files in the layout of a nightly store, oldest first."""
    present = folder.names()
    found = {table: table_files(folder, table) for table in TABLES if table in present}
    return {table: names for table, names in found.items() if names}


def table_files(folder: Folder, table: str) -> list[str]:
    return sorted(f"{table}/{name}" for name in folder.names(table) if _PERIOD_FILE.fullmatch(name))


def any_footer(folder: Folder, name: str) -> Mapping[str, str] | None:
    """A Parquet file's metadata, or None for anything else."""
    if (file := folder.open(name)) is None:
        return None
    try:
        with file:
            return pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError:
        return None


def footer(folder: Folder, name: str) -> Mapping[str, str] | None:
    """The metadata of a table that evalframe wrote, or else None. Refuses a newer format."""
    metadata = any_footer(folder, name)
    if metadata is None or FORMAT_VERSION_KEY not in metadata:
        return None
    check_version(metadata[FORMAT_VERSION_KEY], folder.address(name))
    return metadata


def own_footer(folder: Folder, name: str) -> Mapping[str, str]:
    metadata = footer(folder, name)
    if metadata is None:
        raise _foreign(folder, name)
    return metadata


def read_rows(folder: Folder, name: str) -> pl.DataFrame | None:
    """None if there is no such file."""
    content = folder.read(name)
    try:
        return None if content is None else pl.read_parquet(content)
    except pl.exceptions.PolarsError:
        raise _foreign(folder, name) from None


def _foreign(folder: Folder, name: str) -> InputError:
    return InputError(
        f"{folder.address(name)} is damaged, or was not written by evalframe. "
        "Move it away, or use another folder."
    )


def check_version(version: str, path: str) -> None:
    if not version.isdecimal() or int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} is in format {version}, which is newer than the format {FORMAT_VERSION} "
            "that this evalframe knows. Upgrade evalframe, or use another folder."
        )
