"""Arrow columns as Polars holds them, and the base of the tables that arrive as Arrow batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.extensions import plain_columns
from evalframe._inputs.table import NARROW_ROW_BYTES, Scan, Table, slot

_PART_HOUR_OFFSET = re.compile(r"[+-]\d\d:?(?!00)\d\d")


def from_arrow(values: Any) -> pl.Series:
    """Polars has no zone for an offset such as +05:30, so those instants are given in UTC."""
    import pyarrow

    if _PART_HOUR_OFFSET.fullmatch(getattr(values.type, "tz", None) or ""):
        values = values.cast(pyarrow.timestamp(values.type.unit, "UTC"))
    return pl.Series(values)


def uuid_text(stored: pl.Expr) -> pl.Expr:
    """A UUID's 16 bytes in the usual spelling, with hyphens."""
    return stored.bin.encode("hex").str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")


class ArrowTable(Table):
    """A table whose library describes it with a PyArrow schema."""

    schema: Any

    @cached_property
    def columns(self) -> Sequence[str]:
        return list(self.schema.names)

    def dtype(self, column: str) -> pl.DataType:
        import pyarrow

        stored = self.schema.field(column).type
        try:
            return _plain(pyarrow.nulls(0, stored)).dtype
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise InputError(
                f"{self.name}: the column {column!r} is of the type {stored}, which cannot be "
                "read. Store it as numbers or text."
            ) from None


def arrow_scans(batches: Iterable[Any], columns: Sequence[str], batch_rows: int) -> Iterator[Scan]:
    """Record batches of any size, joined or divided so that each result fills one of ours."""
    waiting: list[pl.DataFrame] = []
    height, filled = 0, 0.0
    for batch in batches:
        row_size = max(1, batch.nbytes / max(len(batch), 1) / NARROW_ROW_BYTES)
        most = max(1, int(batch_rows / row_size))
        for rows in (batch.slice(start, most) for start in range(0, len(batch), most)):
            if waiting and filled + len(rows) * row_size > batch_rows:
                yield pl.concat(waiting).lazy(), height
                waiting, height, filled = [], 0, 0
            waiting.append(pl.DataFrame({slot(i): _plain(rows[c]) for i, c in enumerate(columns)}))
            height, filled = height + len(rows), filled + len(rows) * row_size
    if waiting:
        yield pl.concat(waiting).lazy(), height


def _plain(values: Any) -> pl.Series:
    if getattr(values.type, "extension_name", None) == "arrow.uuid":
        return pl.select(uuid_text(pl.lit(from_arrow(values.storage)))).to_series()
    series = from_arrow(values)
    if not isinstance(series.dtype, pl.BaseExtension):
        return series
    return plain_columns(series.to_frame("c").lazy(), {"c": series.dtype}).collect().to_series()
