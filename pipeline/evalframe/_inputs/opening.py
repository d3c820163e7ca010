"""The ways in: paths or a frame as a source, or a frame converted at once."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.faults import is_remote, redacted
from evalframe._inputs.foreign import open_parquet
from evalframe._inputs.frames import HeldTable, open_frame
from evalframe._inputs.locate import locate
from evalframe._inputs.member import Member
from evalframe._inputs.source import TableSource
from evalframe._inputs.survey import in_turn
from evalframe._inputs.text import DelimitedFile, checked_delimiter
from evalframe._interface import INTERFACE
from evalframe._options import TextOptions
from evalframe._source import Want

POSITIONS_A_FILE = 2**40
REQUESTS_AT_ONCE = 16


def open_source(data: Any, text: TextOptions) -> TableSource:
    """`data` is a path, a list of paths, or a Polars, Arrow or pandas table."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not given:
        raise InputError("No input is named. Give a file, a folder, a glob or an s3:// address.")
    if not all(isinstance(item, str | os.PathLike) for item in given):
        table = open_frame(data)
        return TableSource([Member(table)], [f"<{table.name.removeprefix('the ')}>"], text)
    paths = [os.fspath(item) for item in given]
    delimiter = checked_delimiter(text.delimiter)
    located = locate(paths)

    def opened(index: int) -> Member:
        at = located[index]
        table = (
            open_parquet(at.path, at.file) if at.is_parquet else DelimitedFile(at.path, delimiter)
        )
        if is_remote(at.path):
            _ = table.columns
        return Member(table, at.partitions, index * POSITIONS_A_FILE, at.file)

    # One after another, the round trips for a thousand footers would take minutes.
    with ThreadPoolExecutor(
        REQUESTS_AT_ONCE, initializer=INTERFACE.set, initargs=(INTERFACE.get(),)
    ) as pool:
        each = pool.map if any(is_remote(at.path) for at in located) else map
        members = list(each(opened, range(len(located))))
    return TableSource(members, [redacted(path) for path in paths], text)


def convert_batch(
    batch: pl.DataFrame, wants: Mapping[str, Want], text: TextOptions, name: str
) -> pl.DataFrame:
    """A frame in the wanted kinds, with no engine. Errors call it `name`."""
    table = HeldTable(name, batch.columns, batch.height, batch.get_column)
    return in_turn(
        TableSource([Member(table)], [name], text).parts(wants, batch.height + 1, in_turn)
    )
