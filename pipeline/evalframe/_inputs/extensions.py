"""Arrow's extension types, such as pandas' periods, as columns of plain values."""

import json

import polars as pl

_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_LAST_SUNDAY_OF_1969 = -4
# The units of a period that have a fixed length: their nanoseconds, and how pandas prints them.
_FIXED = {
    ("D",): (86_400 * 10**9, "%F"),
    ("h", "H"): (3_600 * 10**9, "%F %H:00"),
    ("min", "T"): (60 * 10**9, "%F %H:%M"),
    ("s", "S"): (10**9, "%F %T"),
    ("ms", "L"): (10**6, "%F %T%.3f"),
    ("us", "U"): (10**3, "%F %T%.6f"),
    ("ns", "N"): (1, "%F %T%.9f"),
}


def plain_type(dtype: pl.DataType) -> pl.DataType:
    if not isinstance(dtype, pl.BaseExtension):
        return dtype
    return plain_columns(pl.LazyFrame(schema={"c": dtype}), {"c": dtype}).collect_schema()["c"]


def plain_columns(rows: pl.LazyFrame, dtypes: dict[str, pl.DataType]) -> pl.LazyFrame:
    """A type that is not known here stays as it is, and is refused if its column is needed."""
    plain = {
        name: _plain(pl.col(name), dtype)
        for name, dtype in dtypes.items()
        if isinstance(dtype, pl.BaseExtension)
    }
    return rows.with_columns(**plain) if plain else rows


def _plain(column: pl.Expr, dtype: pl.BaseExtension) -> pl.Expr:
    stored = column.ext.storage()
    match dtype.ext_name():
        case "pandas.period":
            text = _period(stored, json.loads(dtype.ext_metadata() or "")["freq"])
            return column if text is None else text
        case "pandas.interval":
            closed = json.loads(dtype.ext_metadata() or "")["closed"]
            left = "[" if closed in ("left", "both") else "("
            right = "]" if closed in ("right", "both") else ")"
            return pl.format(left + "{}, {}" + right, stored.struct[0], stored.struct[1])
        case "arrow.bool8":
            return stored != 0
        case "arrow.json":
            return stored
    return column


def _period(count: pl.Expr, frequency: str) -> pl.Expr | None:
    """The text that pandas prints for a period, which it stores as a count of units since 1970."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A"):
        return (count + 1970).cast(pl.String)
    if unit == "Q":
        return pl.format("{}Q{}", count // 4 + 1970, count % 4 + 1)
    if unit == "M":
        return pl.date(count // 12 + 1970, count % 12 + 1, 1).dt.to_string("%Y-%m")
    if unit == "W":
        last = _LAST_SUNDAY_OF_1969 + _WEEKDAYS.index(anchor or "SUN") + count * 7
        return pl.format("{}/{}", (last - 6).cast(pl.Date), last.cast(pl.Date))
    for names, (nanoseconds, form) in _FIXED.items():
        if unit in names and nanoseconds < 10**3:
            return count.cast(pl.Datetime("ns")).dt.to_string(form)
        if unit in names:
            return (count * (nanoseconds // 10**3)).cast(pl.Datetime("us")).dt.to_string(form)
    return None
