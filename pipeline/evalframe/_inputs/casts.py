"""The one type that a column gets over all its files, and the cast that leads there."""

from collections.abc import Collection
from datetime import datetime

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._source import Kind

_INT64_DIGITS = 18
_FLOAT16_DIGITS = 5
_CALENDAR = pl.Series([datetime.min, datetime.max])


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Binary)


def is_whole(dtype: pl.DataType) -> bool:
    return dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale == 0)


def may_count_time(dtype: pl.DataType) -> bool:
    """Whether it can hold 20260314 or a count since 1970. A Float32 would be minutes off."""
    return dtype.is_integer() or isinstance(dtype, pl.Decimal | pl.Float64)


def may_overflow(dtype: pl.DataType) -> bool:
    """Whether the type holds integers that Int64 does not."""
    if isinstance(dtype, pl.Decimal):
        return dtype.scale == 0 and (dtype.precision or 38) > _INT64_DIGITS
    return isinstance(dtype, pl.UInt64 | pl.Int128 | pl.UInt128)


def is_scalar(dtype: pl.DataType) -> bool:
    simple = is_text(dtype) or dtype.is_numeric() or dtype.is_temporal()
    return simple or isinstance(dtype, pl.Boolean | pl.Null)


def check_type(place: str, dtype: pl.DataType, kind: Kind) -> None:
    if not is_scalar(dtype):
        raise InputError(
            f"{place} is of the type {dtype}, but a cell must hold one plain value. "
            "Give each field or element a column of its own."
        )
    if kind is Kind.NUMBER and dtype.is_temporal():
        raise InputError(f"{place} is of the type {dtype}, where numbers are needed.")
    is_time = isinstance(dtype, pl.Date | pl.Datetime | pl.Null)
    if kind is Kind.TIME and not (is_time or is_text(dtype) or may_count_time(dtype)):
        raise InputError(
            f"{place} is of the type {dtype}, where dates or timestamps are needed. Store it as "
            f"one of those, or as a 64-bit count since 1970 with {option('date_format')}."
        )


def common_type(dtypes: Collection[pl.DataType], kind: Kind) -> pl.DataType:
    """The type that holds all of `dtypes`, given that their integers fit in Int64.

    A NUMBER keeps each file's float width, so for that kind pass one file's type.
    """
    held = [dtype for dtype in dtypes if dtype != pl.Null]
    if kind is Kind.TIME:
        return pl.Datetime("us")
    if kind is Kind.NUMBER:
        return held[0] if held and held[0].is_float() else pl.Float64()
    text = pl.Categorical() if kind is Kind.KEY else pl.String()
    if not held:
        return pl.Float64() if kind is Kind.VALUE else text
    for same in (pl.Boolean(), pl.Date()):
        if all(dtype == same for dtype in held):
            return same
    if all(is_whole(dtype) or dtype == pl.Boolean for dtype in held):
        return pl.Int64()
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in held):
        # As floats, long integer or decimal keys could merge.
        return pl.Float64() if kind is Kind.VALUE or all(d.is_float() for d in held) else text
    if all(isinstance(dtype, pl.Date | pl.Datetime) for dtype in held):
        zones = {getattr(dtype, "time_zone", None) for dtype in held}
        nanoseconds = any(getattr(dtype, "time_unit", None) == "ns" for dtype in held)
        if len(zones) == 1 or None not in zones:
            zone = zones.pop() if len(zones) == 1 else "UTC"
            return pl.Datetime("ns" if nanoseconds and kind is Kind.ID else "us", zone)
    return text


def cast(column: pl.Expr, dtype: pl.DataType, target: pl.DataType, kind: Kind) -> pl.Expr:
    if dtype.is_float():
        column = column.fill_nan(None)
        if kind in (Kind.KEY, Kind.ID) or is_text(target):
            # 0.0 and -0.0 must be the same key.
            column = _as_printed(pl.when(column == 0).then(column.abs()).otherwise(column), dtype)
    if dtype == target or dtype == pl.Null:
        return column.cast(target)
    if is_text(target):
        return _as_text(column, dtype).cast(target)
    if isinstance(dtype, pl.Decimal) and target.is_float():
        # The direct cast divides, which can miss the nearest float and so cross a threshold.
        column = column.cast(pl.String)
    return column.cast(target)


def within_calendar(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Clips to the years 1-9999. Polars cannot print or truncate a database's `infinity`."""
    if not isinstance(dtype, pl.Date | pl.Datetime) or getattr(dtype, "time_unit", None) == "ns":
        return column
    return column.to_physical().clip(*_CALENDAR.cast(dtype).to_physical()).cast(dtype)


def wall_clock(column: pl.Expr, dtype: pl.DataType, timezone: str, is_utc: bool) -> pl.Expr:
    if is_utc or getattr(dtype, "time_zone", None):
        column = column.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    return column.cast(pl.Datetime("us"))


def _as_printed(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The Float64 with the shortest decimal that stands for the narrower float."""
    if dtype == pl.Float64:
        return column
    if dtype == pl.Float16:
        wide = column.cast(pl.Float64)
        rounded = [wide.round_sig_figs(digits + 1) for digits in range(_FLOAT16_DIGITS)]
        same = [pl.when(near.cast(pl.Float16) == column).then(near) for near in rounded]
        column = pl.coalesce(*same, wide).cast(pl.Float32)
    return column.cast(pl.String).cast(pl.Float64)


def _as_text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Spelt so that a value is the same text in whichever type a file has it."""
    if dtype.is_float():
        whole = pl.when(column == column.floor()).then(column.cast(pl.Int128, strict=False))
        return pl.coalesce(whole.cast(pl.String), column.cast(pl.String))
    if isinstance(dtype, pl.Decimal) and dtype.scale:
        return column.cast(pl.String).str.replace(r"\.?0+$", "")
    if isinstance(dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
    if isinstance(dtype, pl.Duration):
        return column.dt.to_string("polars")
    if isinstance(dtype, pl.Time):
        return column.dt.to_string("%H:%M:%S%.f")
    return column.cast(pl.String)
