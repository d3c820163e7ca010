"""Which files of a folder are evalframe's tables, and what their footers say."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import polars as pl

from evalframe._errors import InputError
from evalframe._tables import FORMAT_VERSION, FORMAT_VERSION_KEY, TABLES

VERSION_STAMP = {FORMAT_VERSION_KEY: str(FORMAT_VERSION)}
_PERIOD_FILE = re.compile(r"(day|week|month)-\d{4}-\d\d-\d\d\.parquet")


def flat_name(table: str) -> str:
    return f"{table}.parquet"


def period_name(table: str, grain: str, period: date) -> str:
    return f"{table}/{grain}-{period}.parquet"


def period_of(path: Path) -> date:
    return date.fromisoformat(path.stem.partition("-")[2])


def flat_files(folder: Path) -> dict[str, Path]:
    """What stands under a table's name in the layout of `evaluate` and `slices`."""
    paths = {table: folder / flat_name(table) for table in TABLES}
    return {table: path for table, path in paths.items() if path.exists()}


def period_files(folder: Path) -> dict[str, list[Path]]:
    """Each table's files in the layout of a nightly store, oldest first."""
    found = {
        table: sorted(
            path for path in (folder / table).iterdir() if _PERIOD_FILE.fullmatch(path.name)
        )
        for table in TABLES
        if (folder / table).is_dir()
    }
    return {table: paths for table, paths in found.items() if paths}


def any_footer(path: Path) -> Mapping[str, str] | None:
    """A Parquet file's metadata, or None for anything else."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError:
        return None


def footer(path: Path) -> Mapping[str, str] | None:
    """The metadata of a table that evalframe wrote, or else None. Refuses a newer format."""
    metadata = any_footer(path)
    if metadata is None or FORMAT_VERSION_KEY not in metadata:
        return None
    check_version(metadata[FORMAT_VERSION_KEY], path)
    return metadata


def own_footer(path: Path) -> Mapping[str, str]:
    metadata = footer(path)
    if metadata is None:
        raise InputError(
            f"{path} is damaged, or was not written by evalframe. "
            "Move it away, or use another folder."
        )
    return metadata


def check_version(version: str, path: Path) -> None:
    if not version.isdecimal() or int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} is in format {version}, which is newer than the format {FORMAT_VERSION} "
            "that this evalframe knows. Upgrade evalframe, or use another folder."
        )
