"""Dates and times as people and programs spell them. What does not fit becomes null."""

import re
from datetime import datetime

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record

YEAR_FIRST, DAY_FIRST, MONTH_FIRST, SHORT_YEAR_FIRST = (
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%y/%m/%d",
)
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# These spellings are unambiguous, so every order accepts them.
_CERTAIN = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
]
ORDERS = {
    YEAR_FIRST: _CERTAIN,
    DAY_FIRST: [rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}", *_CERTAIN],
    MONTH_FIRST: [rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}", *_CERTAIN],
    SHORT_YEAR_FIRST: [r"(?P<year>\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d)", *_CERTAIN],
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,?\s+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"\s?(?P<half>[ap]m)?\s?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?"
)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?)?")
# By the mark before the time of day, and whether a zone follows.
_ISO_FORMATS = {(None, False): "%Y-%m-%d"} | {
    (mark, is_zoned): f"%Y-%m-%d{mark}%H:%M:%S%.f{'%#z' * is_zoned}"
    for mark in "T "
    for is_zoned in (False, True)
}
_CENTURY_PIVOT = 69
_FULL_YEARS = (1000, 9999)
_MICROSECONDS = pl.Datetime("us")
# The formats of a count since 1970, each with its unit and how many of those make a second.
EPOCH_UNITS = {
    "%s": ("seconds", 1),
    "ms": ("milliseconds", 10**3),
    "us": ("microseconds", 10**6),
    "ns": ("nanoseconds", 10**9),
}
# From 1973 to 2286. The units differ by 1,000, so at most one puts a count in this range.
_LIKELY_SECONDS = (10**8, 10**10)


@record
class Times:
    moments: pl.Series
    """In UTC where `zoned`, else as written."""
    zoned: pl.Series

    def wall_clock(self, timezone: str) -> pl.Series:
        if not self.zoned.any():
            return self.moments
        local = self.moments.dt.replace_time_zone("UTC").dt.convert_time_zone(timezone)
        return local.dt.replace_time_zone(None).zip_with(self.zoned, self.moments)


def times(cells: pl.Series, order: str) -> Times:
    """Read in one of the `ORDERS`, or else by the user's own format."""
    if order in EPOCH_UNITS:
        return _since_1970(cells, per_second=EPOCH_UNITS[order][1])
    if order not in ORDERS:
        return _by_format(cells, order)
    if (iso := _by_first_cell(cells)) is not None:
        return iso
    distinct = cells.drop_nulls().unique().to_frame("cell").with_columns(moment=None, zoned=False)
    found = [distinct.clear().cast({"moment": _MICROSECONDS})]
    for date in ORDERS[order]:
        parsed = _by_pattern(distinct, f"^{_WEEKDAY}{date}{_CLOCK}$")
        found.append(parsed.drop_nulls("moment"))
        distinct = parsed.filter(pl.col("moment").is_null())
        if distinct.is_empty():
            break
    # The quick way also takes looser cells, such as a time of 1:2:3, so this way must as well.
    loose = distinct["cell"].filter(distinct["cell"].str.contains(r"\d{4}-"))
    for format in _ISO_FORMATS.values() if len(loose) else ():
        iso = _by_format(loose, format)
        found.append(pl.select(cell=loose, moment=iso.moments, zoned=iso.zoned).drop_nulls())
        loose = loose.filter(iso.moments.is_null())
    rows = cells.to_frame("cell").join(pl.concat(found), "cell", "left", maintain_order="left")
    return Times(rows["moment"], rows["zoned"].fill_null(False))


def likely_epoch_format(cell: str) -> str | None:
    """The one of `EPOCH_UNITS` that makes this cell a likely time. For messages only."""
    count = pl.Series([cell]).cast(pl.Float64, strict=False).item() or 0
    low, high = _LIKELY_SECONDS
    fitting = (name for name, (_, units) in EPOCH_UNITS.items() if low <= count / units < high)
    return next(fitting, None)


def _since_1970(cells: pl.Series, per_second: int) -> Times:
    # Whole counts are kept apart from fractions, since a float cannot hold nanoseconds exactly.
    whole = pl.first().cast(pl.Int64, strict=False).cast(pl.Int128) * 10**6 // per_second
    fraction = (pl.first().cast(pl.Float64, strict=False) * 10**6 / per_second).floor()
    count = pl.coalesce(part.cast(pl.Int64, strict=False) for part in (whole, fraction))
    first, last = datetime(_FULL_YEARS[0], 1, 1), datetime.max
    moment = count.cast(_MICROSECONDS)
    moments = cells.to_frame().select(pl.when(moment.is_between(first, last)).then(moment))
    return Times(moments.to_series(), moments.to_series().is_not_null())


def _by_first_cell(cells: pl.Series) -> Times | None:
    """The quick way, for a column in one ISO 8601 form throughout."""
    form = _ISO.fullmatch(str(cells.first(ignore_nulls=True)))
    if not form:
        return None
    parsed = _by_format(cells, _ISO_FORMATS[form[1], bool(form[2])])
    return parsed if parsed.moments.null_count() == cells.null_count() else None


def _by_format(cells: pl.Series, format: str) -> Times:
    try:
        moments = cells.str.to_datetime(format, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{option('date_format')} cannot be {format!r}: {error}. Write one such as "
            "'%d/%m/%Y %H:%M'."
        ) from None
    zoned = getattr(moments.dtype, "time_zone", None) is not None or "%s" in format
    moments = moments.dt.replace_time_zone(None)
    if "%Y" in format or "%s" in format:
        # %Y would put 03-04-26 in antiquity, and %s a count of milliseconds in the year 58170.
        full = pl.when(pl.first().dt.year().is_between(*_FULL_YEARS)).then(pl.first())
        moments = moments.to_frame().select(full).to_series()
    return Times(moments, moments.is_not_null() & zoned)


def _by_pattern(distinct: pl.DataFrame, pattern: str) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    year, hour, half, zone = number("year"), number("hour"), pl.col("half"), pl.col("zone")
    is_full = pl.col("year").str.len_bytes() > 2
    century = pl.when(is_full).then(0).when(year < _CENTURY_PIVOT).then(2000).otherwise(1900)
    hour = (
        pl.when(half.is_null())
        .then(hour.fill_null(0))
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
    )
    spelt = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        year + century,
        pl.col("month").replace_strict(_MONTHS, default=None),
        "day",
        hour,
        *(pl.col(name).fill_null("0") for name in ("minute", "second", "part")),
    )
    offset = zone.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    written = spelt.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return (
        distinct.select("cell", parts=pl.col("cell").str.to_lowercase().str.extract_groups(pattern))
        .unnest("parts")
        .select("cell", moment=written - pl.duration(minutes=minutes), zoned=zone.is_not_null())
    )
