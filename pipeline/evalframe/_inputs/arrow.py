"""Arrow columns as Polars holds them."""

import re
from typing import Any

import polars as pl

_PART_HOUR_OFFSET = re.compile(r"[+-]\d\d:?(?!00)\d\d")


def from_arrow(values: Any) -> pl.Series:
    """Polars has no zone for an offset such as +05:30, so those instants are given in UTC."""
    import pyarrow

    if _PART_HOUR_OFFSET.fullmatch(getattr(values.type, "tz", None) or ""):
        values = values.cast(pyarrow.timestamp(values.type.unit, "UTC"))
    return pl.Series(values)
