"""Delta tables. deltalake reads the log, and each live file is then read as Parquet.

deltalake's own scan gives rows in any order and cannot be divided among workers. Data files never
change, so the list of them is a snapshot that any process can read.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import Any
from urllib.parse import unquote

import polars as pl

from evalframe._errors import EnvironmentFailure, InputError, listing, require_extra
from evalframe._inputs.faults import anchored, reading
from evalframe._inputs.foreign import open_parquet
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table import (
    CELL_BYTES,
    Fragment,
    Scan,
    Table,
    rows_per_batch,
    slot,
    time_bounds,
)
from evalframe._object_store import cause_of, is_remote, open_store
from evalframe._records import record
from evalframe._source import find_column

_READABLE_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}
# The log cuts timestamps off at the millisecond, so a file may end a little after its maximum.
_ROUNDING = timedelta(milliseconds=1)


def open_delta(name: str) -> list["DeltaFile"]:
    """The live files of the table's newest version, oldest first."""
    deltalake = require_extra("deltalake", "delta")
    root = anchored(name).rstrip("/")
    with _reading_log(name):
        table = deltalake.DeltaTable(root, storage_options=_storage_options(root))
        _check_features(name, table)
        log = _Log(name, table, root)
    files = [DeltaFile(log, index) for index in range(log.actions.height)]
    return files or [DeltaFile(log, None)]


def _storage_options(root: str) -> dict[str, str] | None:
    """The settings that the data files are fetched with, so that the log is found with them too."""
    if not is_remote(root):
        return None
    store: Any = open_store(root)[0]
    credentials = store.credential_provider() if store.credential_provider else {}
    settings = {"allow_http": "true", **store.config, **credentials}
    return {key: value for key, value in settings.items() if isinstance(value, str)}


@contextmanager
def _reading_log(name: str) -> Iterator[None]:
    from deltalake.exceptions import DeltaError

    damage = "has a Delta log that cannot be read"
    with reading(name, damage):
        try:
            yield
        except DeltaError as error:
            # deltalake gives a failed request the same class as a damaged log.
            is_fetch = "Error performing" in str(error) or "os error" in str(error)
            failure = EnvironmentFailure if is_fetch else InputError
            raise failure(f"{name} {damage}. ({cause_of(error)})") from None


def _check_features(name: str, table: Any) -> None:
    unknown = set(table.protocol().reader_features or ()) - _READABLE_FEATURES
    if table.metadata().configuration.get("delta.columnMapping.mode") == "id":
        unknown.add("columnMapping by id")
    if unknown:
        raise InputError(
            f"{name} uses the Delta features {listing(sorted(unknown))}, which cannot be read. "
            "Copy the rows to a table without them, or pass the table from Python as a frame."
        )


class _Log:
    """What one version of the log says about the table and its files."""

    def __init__(self, name: str, table: Any, root: str) -> None:
        self.name = name
        self.schema = pl.Schema(table.schema())
        self.fields = {f["name"]: f for f in json.loads(table.schema().to_json())["fields"]}
        self.actions = pl.DataFrame(table.get_add_actions()).sort("modification_time", "path")
        self.paths = [_path(root, path) for path in self.actions["path"]]
        self.partitions = self._struct("partition")
        self.deleted: dict[str, pl.Series] = {}
        """By a file's path: the numbers of the rows that its deletion vector removes."""
        if "deletionVectors" in (table.protocol().reader_features or ()):
            by_name = {os.path.basename(path): path for path in self.paths}
            for batch in table.deletion_vectors():
                for uri, kept in zip(*pl.DataFrame(batch), strict=True):
                    self.deleted[by_name[unquote(os.path.basename(uri))]] = (~kept).arg_true()
        self._spans: dict[str, list[tuple[Any, Any]]] = {}

    def spans(self, column: str) -> list[tuple[Any, Any]]:
        """Each file's least and greatest value, or None where the log does not say."""
        if column not in self._spans:
            stored, unknown = _stored_name(self.fields[column]), [None] * self.actions.height
            least, greatest = (
                self.partitions.get(column, self._struct(end).get(stored, unknown))
                for end in ("min", "max")
            )
            self._spans[column] = list(zip(least, greatest, strict=True))
        return self._spans[column]

    def _struct(self, name: str) -> dict[str, pl.Series]:
        has_fields = isinstance(self.actions.schema.get(name), pl.Struct)
        return self.actions[name].struct.unnest().to_dict() if has_fields else {}


def _path(root: str, logged: str) -> str:
    """The log holds URIs. They are relative, except in a shallow clone of another table."""
    scheme, is_absolute, rest = unquote(logged).partition(":/")
    if not is_absolute:
        return os.path.join(root, scheme)
    return f"/{rest.lstrip('/')}" if scheme == "file" else f"{scheme.replace('s3a', 's3')}:/{rest}"


def _stored_name(field: Mapping[str, Any]) -> str:
    """With column mapping, a column keeps its first name in the files when it is renamed."""
    return str(field["metadata"].get("delta.columnMapping.physicalName", field["name"]))


@record(eq=False)
class DeltaFile(Table):
    """One live file, with the table's columns and types. It is opened only when it is read."""

    log: _Log
    index: int | None
    """None stands for the lack of files in an empty table."""
    days: tuple[str, str, date, date] | None = None
    """The arguments of `during`, which skip row groups once the file is open."""

    def __post_init__(self) -> None:
        self.__dict__["name"] = self.log.name

    @cached_property
    def text_partitions(self) -> dict[str, str | None]:
        """These are offered as a folder's partitions are, so that dates in text can skip files."""
        if self.index is None:
            return {}
        texts = (values for values in self.log.partitions.values() if values.dtype == pl.String)
        return {values.name: values[self.index] for values in texts}

    @cached_property
    def columns(self) -> Sequence[str]:
        return [column for column in self.log.schema if column not in self.text_partitions]

    @property
    def is_empty(self) -> bool:
        return self.index is None

    def dtype(self, column: str) -> pl.DataType:
        return self.log.schema[column]

    def during(self, column: str, timezone: str, start: date, end: date) -> "DeltaFile | None":
        bounds = time_bounds(self.dtype(column), timezone, start, end)
        if bounds is None or self.index is None:
            return self
        first, last = self.log.spans(column)[self.index]
        if first is not None and last is not None:
            low = bounds[0] - _ROUNDING if isinstance(last, datetime) else bounds[0]
            if last < low or first >= bounds[1]:
                return None
        if column in self.log.partitions:
            return self
        return replace(self, days=(_stored_name(self.log.fields[column]), timezone, start, end))

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        if self.index is None:
            return []
        log, path = self.log, self.log.paths[self.index]
        wanted = [
            _Column(log.fields[column], log.schema[column], self._partition(column))
            for column in columns
        ]
        file = StoredFile(path, log.actions["size_bytes"][self.index], "")
        read = partial(_read, file, wanted, log.deleted.get(path), self.days, batch_rows)
        most = rows_per_batch(batch_rows, CELL_BYTES * len(columns))
        return [Fragment(read, (log.actions["num_records"][self.index] or most) / most)]

    def _partition(self, column: str) -> pl.Series | None:
        values = self.log.partitions.get(column)
        return None if values is None else values.gather([self.index or 0])


@record
class _Column:
    field: Mapping[str, Any]
    """Its entry in the table's schema."""
    dtype: pl.DataType
    partition: pl.Series | None
    """For a partition column, the file's one value."""


def _read(
    file: StoredFile,
    wanted: Sequence[_Column],
    deleted: pl.Series | None,
    days: tuple[str, str, date, date] | None,
    batch_rows: int,
) -> Iterator[Scan]:
    parquet = _open_data(file)
    # Delta ignores the case of names, so a file may spell one in its own way.
    names = [find_column(parquet.columns, _stored_name(column.field)) for column in wanted]
    held = list(dict.fromkeys(name for name in names if name is not None))
    selected = {}
    for index, (column, name) in enumerate(zip(wanted, names, strict=True)):
        if column.partition is not None:
            value = pl.lit(column.partition).first()
        elif name is not None:
            stored = pl.col(slot(held.index(name)))
            value = _evolved(stored, parquet.dtype(name), column.field["type"], column.dtype)
        else:
            value = pl.lit(None)  # The column was added after this file was written.
        selected[slot(index)] = value.cast(column.dtype)
    part = parquet.during(*days) if days and days[0] in parquet.columns else parquet
    for fragment in part.fragments(held, batch_rows) if part else ():
        first = fragment.first_row
        for rows, height in fragment.read():
            numbers = pl.int_range(first, first + height, eager=True).alias("row")
            first += height
            with reading(file.path, parquet.damage):
                frame = rows.collect().with_columns(numbers) if held else numbers.to_frame()
            if deleted is not None:
                frame = frame.filter(~numbers.is_in(deleted.cast(pl.Int64).implode()))
            yield frame.lazy().with_columns(**selected).select(list(selected)), frame.height


def _open_data(file: StoredFile) -> Table:
    try:
        return open_parquet(file.path, file)
    except InputError:
        try:
            StoredFile.at(file.path)
        except FileNotFoundError:
            raise EnvironmentFailure(
                f"{file.path} is listed in the table's Delta log, but is missing. If the table "
                "was vacuumed during this run, run again."
            ) from None
        raise


def _evolved(values: pl.Expr, stored: pl.DataType, declared: Any, dtype: Any) -> pl.Expr:
    """Nested values of an older file, with the fields that the table has now."""
    if isinstance(stored, pl.List) and isinstance(dtype, pl.List):
        inner: Any = stored.inner
        return values.list.eval(_evolved(pl.element(), inner, declared["elementType"], dtype.inner))
    if not (isinstance(stored, pl.Struct) and isinstance(dtype, pl.Struct)):
        return values.cast(dtype)
    held: dict[str, Any] = {field.name: field.dtype for field in stored.fields}
    fields = []
    for field, now in zip(declared["fields"], dtype.fields, strict=True):
        name, value = _stored_name(field), pl.lit(None, now.dtype)
        if name in held:
            value = _evolved(values.struct.field(name), held[name], field["type"], now.dtype)
        fields.append(value.alias(now.name))
    return pl.when(values.is_not_null()).then(pl.struct(fields))
