"""Reads any output folder: the flat layout or a nightly store."""

from pathlib import Path

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._storage import layout
from evalframe._storage.files import AnyPath
from evalframe._tables import TABLES


def read_folder(folder: AnyPath) -> dict[str, pl.LazyFrame]:
    """The tables that are there, by name."""
    return {
        table: pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        for table, paths in _table_files(folder).items()
    }


def _table_files(folder: AnyPath) -> dict[str, list[Path]]:
    folder = Path(folder)
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Give a folder that evalframe wrote its tables to.")
    found = layout.period_files(folder) or _flat_tables(folder)
    if not found:
        raise InputError(
            f"{folder} holds no evalframe tables. Give the {option('out')} folder of `evalframe "
            "evaluate` or `evalframe slices`, or the `out` folder of a nightly job."
        )
    for paths in found.values():
        for path in paths:
            layout.own_footer(path)
    return {table: found[table] for table in TABLES if table in found}


def _flat_tables(folder: Path) -> dict[str, list[Path]]:
    """Someone else's Parquet file is passed over; a damaged one is kept, to be reported."""
    return {
        table: [path]
        for table, path in layout.flat_files(folder).items()
        if layout.footer(path) or layout.any_footer(path) is None
    }
