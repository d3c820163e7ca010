"""Iceberg tables, read with PyIceberg one data file at a time."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import date
from functools import partial
from typing import Any

from evalframe._errors import EnvironmentFailure, EvalframeError, InputError, require_extra
from evalframe._inputs.arrow import ArrowTable, arrow_scans
from evalframe._inputs.faults import anchored
from evalframe._inputs.parquet import STREAM_BUFFER_BYTES
from evalframe._inputs.table import CELL_BYTES, Fragment, Scan, rows_per_batch, time_bounds
from evalframe._object_store import cause_of

SCHEME = "iceberg://"
_FIELD_ID = b"PARQUET:field_id"
# PyIceberg has settings of its own for S3. Where those are silent, the standard ones apply.
_S3_DEFAULTS = {
    "s3.endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    "client.region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
}


class IcebergTable(ArrowTable):
    """The snapshot that was current when the table was opened."""

    def __init__(self, name: str) -> None:
        require_extra("pyiceberg", "iceberg")
        from pyiceberg.expressions import AlwaysTrue
        from pyiceberg.io import load_file_io
        from pyiceberg.table import StaticTable

        self.name = name
        defaults = {
            setting: os.environ[variable]
            for setting, variables in _S3_DEFAULTS.items()
            for variable in reversed(variables)
            if os.environ.get(variable)
        }
        with _reading(name):
            if name.startswith(SCHEME):
                table = _from_catalogue(name)
                table.io = load_file_io(defaults | table.io.properties, table.metadata_location)
            else:
                table = StaticTable.from_metadata(anchored(name), defaults)
            self.schema = table.schema().as_arrow()
        self._table = table
        self._filter: Any = AlwaysTrue()

    def during(self, column: str, timezone: str, start: date, end: date) -> "IcebergTable":
        from pyiceberg.expressions import And, GreaterThanOrEqual, IsNull, LessThan, Or

        bounds = time_bounds(self.dtype(column), timezone, start, end)
        if bounds is None:
            return self
        low, high = (bound.isoformat() for bound in bounds)
        narrowed = copy(self)
        inside = And(GreaterThanOrEqual(column, low), LessThan(column, high))  # type: ignore
        # Rows with no time are kept, so that the caller can warn of them.
        narrowed._filter = Or(inside, IsNull(column))  # type: ignore
        return narrowed

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        from pyiceberg.io.pyarrow import ArrowScan

        table = self._table
        with _reading(self.name):
            wanted = table.schema().select(*(columns or self.columns[:1]))
            scan = ArrowScan(table.metadata, table.io, wanted, self._filter)
            tasks = list(table.scan(self._filter).plan_files())
        most = rows_per_batch(batch_rows, CELL_BYTES * len(columns))
        fragments, first_row = [], 0
        for task in tasks:
            batches = partial(_whole, scan, task)
            if columns and task.file.record_count > most and not task.delete_files:
                batches = partial(_streamed, scan, task, table.io, wanted.as_arrow(), most)
            read = partial(_read, self.name, batches, columns, batch_rows)
            fragments.append(Fragment(read, task.file.record_count / most, first_row))
            first_row += task.file.record_count
        return fragments


def _read(
    name: str, batches: Callable[[], Iterator[Any]], columns: Sequence[str], batch_rows: int
) -> Iterator[Scan]:
    with _reading(name):
        yield from arrow_scans(batches(), columns, batch_rows)


def _whole(scan: Any, task: Any) -> Iterator[Any]:
    """PyIceberg loads all of a file's wanted columns before it gives their first batch."""
    yield from scan.to_record_batches([task])


def _streamed(scan: Any, task: Any, io: Any, wanted: Any, most: int) -> Iterator[Any]:
    """A large file a batch at a time, unless it needs PyIceberg's rules for a changed schema."""
    import pyarrow
    import pyarrow.parquet

    if task.file.file_format.name == "PARQUET":
        with io.new_input(task.file.file_path).open() as opened:
            file = pyarrow.parquet.ParquetFile(
                opened, buffer_size=STREAM_BUFFER_BYTES, pre_buffer=False
            )
            stored = {(f.metadata or {}).get(_FIELD_ID): f.name for f in file.schema_arrow}
            names = [stored.get(field.metadata[_FIELD_ID]) for field in wanted]
            if all(names) and not any(_has_struct(field.type) for field in wanted):
                for batch in file.iter_batches(most, columns=names, use_threads=False):
                    values = [batch[name] for name in names]
                    yield pyarrow.record_batch(values, wanted.names).cast(wanted)
                return
    yield from _whole(scan, task)


def _has_struct(arrow_type: Any) -> bool:
    from pyarrow.types import is_struct

    children = (arrow_type.field(index).type for index in range(arrow_type.num_fields))
    return is_struct(arrow_type) or any(map(_has_struct, children))


def _from_catalogue(address: str) -> Any:
    from pyiceberg.catalog import load_catalog
    from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError

    name, _, table = address.removeprefix(SCHEME).partition("/")
    if not name or "." not in table:
        raise InputError(f"{address} names no table. Write {SCHEME}CATALOG/namespace.table.")
    try:
        # A SQL catalogue would otherwise create its own tables where they are missing.
        catalogue = load_catalog(name, init_catalog_tables="false")
    except ValueError as error:
        raise InputError(
            f"{address}: the catalogue {name!r} is not set up in .pyiceberg.yaml or in "
            f"PYICEBERG_CATALOG__* variables. ({cause_of(error)})"
        ) from None
    with catalogue:
        try:
            return catalogue.load_table(table)
        except (NoSuchTableError, NoSuchNamespaceError):
            raise InputError(f"{address}: the catalogue has no table {table!r}.") from None


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Each kind of catalogue raises its own client's errors, which share no base class."""
    from pyiceberg.exceptions import ResolveError, ValidationError

    try:
        yield
    except EvalframeError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{name}: a file of the table is missing. ({cause_of(error)})") from None
    except (ValueError, NotImplementedError, ResolveError, ValidationError) as error:
        raise InputError(
            f"{name} cannot be read as an Iceberg table. ({cause_of(error)})"
        ) from None
    except Exception as error:
        raise EnvironmentFailure(
            f"{name} could not be fetched ({cause_of(error)}). Check that the catalogue and the "
            "storage are up, and PyIceberg's settings for them."
        ) from None
