"""Opens paths, addresses or a frame as a source, each with the reader of its format."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.faults import is_remote, redacted
from evalframe._inputs.foreign import open_parquet
from evalframe._inputs.frames import HeldTable, open_frame
from evalframe._inputs.locate import Format, Location, locate
from evalframe._inputs.member import Member
from evalframe._inputs.parquet import Schemas
from evalframe._inputs.source import TableSource
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.survey import in_turn
from evalframe._inputs.table import Table
from evalframe._inputs.text import DelimitedFile, checked_delimiter
from evalframe._interface import INTERFACE, option
from evalframe._options import TextOptions
from evalframe._source import Want

POSITIONS_A_FILE = 2**40
REQUESTS_AT_ONCE = 16
_HOLD_TABLES = (Format.POSTGRES, Format.DUCKDB, Format.EXCEL)


def open_source(data: Any, text: TextOptions) -> TableSource:
    """`data` is a path, a list of paths, or a Polars, Arrow or pandas table."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not given:
        raise InputError("No input is named. Give a file, a folder, a glob or an s3:// address.")
    if not all(isinstance(item, str | os.PathLike) for item in given):
        table = open_frame(data)
        return TableSource([Member(table)], [f"<{table.name.removeprefix('the ')}>"], text)
    paths = [os.fspath(item) for item in given]
    checked_delimiter(text.delimiter)
    located = locate(paths)
    if text.table is not None and not any(at.format in _HOLD_TABLES for at in located):
        raise InputError(
            f"{option('table', text.table)} names a table of a database or a sheet of a workbook, "
            "and the input is neither. Leave it out."
        )
    # Remote files are opened together: a thousand footers, one at a time, would take minutes.
    with ThreadPoolExecutor(
        REQUESTS_AT_ONCE, initializer=INTERFACE.set, initargs=(INTERFACE.get(),)
    ) as pool:
        each = pool.map if any(is_remote(at.path) for at in located) else map
        opened = list(each(partial(_members, text, Schemas()), located))
    members = [
        replace(member, first_position=index * POSITIONS_A_FILE)
        for index, member in enumerate(chain.from_iterable(opened))
    ]
    if not any(member.table.columns for member in members):
        raise InputError(f"{members[0].table.name} is empty: it has no columns and no rows.")
    # A database is described by its table's name, which is built without the address's password.
    names = {
        at.path: some[0].table.name
        for at, some in zip(located, opened, strict=True)
        if at.format in _HOLD_TABLES
    }
    return TableSource(members, [names.get(path) or redacted(path) for path in paths], text)


def _members(text: TextOptions, schemas: Schemas, at: Location) -> list[Member]:
    if at.format is Format.DELTA:
        from evalframe._inputs.formats.delta import open_delta

        return [Member(file, file.text_partitions) for file in open_delta(at.path)]
    table = _table(at, text, schemas)
    if is_remote(at.path):
        _ = table.columns  # Fetched now, while other files are being opened too.
    return [Member(table, at.partitions, file=at.file)]


def _table(at: Location, text: TextOptions, schemas: Schemas) -> Table:
    """The rarer formats' readers are imported when they are needed, to keep start-up short."""
    match at.format, at.file:
        case Format.PARQUET, StoredFile() as file:
            return open_parquet(at.path, file, schemas)
        case Format.JSON_LINES, StoredFile() as file:
            from evalframe._inputs.formats.json_lines import JsonLinesFile

            return JsonLinesFile(at.path, file)
        case Format.ARROW, StoredFile() as file:
            from evalframe._inputs.formats.arrow_file import ArrowFile

            return ArrowFile(at.path, file)
        case Format.EXCEL, StoredFile() as file:
            from evalframe._inputs.formats.excel import open_sheet

            return open_sheet(at.path, file, text.table, text.decimal)
        case Format.DUCKDB, _:
            from evalframe._inputs.formats.duck import DuckTable

            return DuckTable(at.path, text.table)
        case Format.POSTGRES, _:
            from evalframe._inputs.formats.postgres import PostgresTable

            return PostgresTable(at.path, text.table)
        case Format.ICEBERG, _:
            from evalframe._inputs.formats.iceberg import IcebergTable

            return IcebergTable(at.path)
    return DelimitedFile(at.path, checked_delimiter(text.delimiter))


def convert_batch(
    batch: pl.DataFrame, wants: Mapping[str, Want], text: TextOptions, name: str
) -> pl.DataFrame:
    """A frame in the wanted kinds, with no engine. Errors call it `name`."""
    table = HeldTable(name, batch.columns, batch.height, batch.get_column)
    return in_turn(
        TableSource([Member(table)], [name], text).parts(wants, batch.height + 1, in_turn)
    )
