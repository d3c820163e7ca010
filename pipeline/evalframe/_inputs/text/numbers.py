"""Booleans and numbers as people and programs spell them. What does not fit becomes null."""

import polars as pl

# The last three are what spreadsheets, databases' exports and pandas write.
MISSING = ["", "NA", "NaN", "nan", "-nan", "NAN", "null", "NULL", "Null", "#N/A", r"\N", "<NA>"]
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_BOOLEANS |= {f"{digit}{mark}0": digit == "1" for digit in "01" for mark in ".,"}
_GROUP_SPACES = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"


def present(cells: pl.Series) -> pl.Series:
    """The cells without their padding, and null where they spell a missing value."""
    stripped = cells.to_frame().select(pl.first().cast(pl.String).str.strip_chars())
    return stripped.select(pl.when(~pl.first().is_in(MISSING)).then(pl.first())).to_series()


def booleans(cells: pl.Series) -> pl.Series:
    # There are only a few spellings, so each is looked up once.
    found = cells.unique()
    meant = found.str.to_lowercase().replace_strict(
        _BOOLEANS, default=None, return_dtype=pl.Boolean
    )
    true, false = (pl.first().is_in(found.filter(meant == one).implode()) for one in (True, False))
    return cells.to_frame().select(pl.when(true | false).then(true)).to_series()


def integers(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Int64, strict=False)


def floats(cells: pl.Series, decimal: str) -> pl.Series:
    """Digits may be grouped in threes by the mark that is not `decimal`, or by a space."""
    plain = cells if decimal == "." else cells.str.replace_many([",", "."], [".", ","])
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return values.fill_nan(None)
    cell = pl.first().str.replace(_MINUS, "-", literal=True)
    grouped = cell.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([,{_GROUP_SPACES}]\d{{3}})+(\.\d*)?\s?%?$")
    digits = pl.when(grouped).then(cell.str.replace_all(f"[,{_GROUP_SPACES}]", "")).otherwise(cell)
    # An exponent divides by 100 without rounding twice.
    number = digits.str.replace(r"\s?%$", "e-2").cast(pl.Float64, strict=False)
    values = plain.to_frame().select(number.fill_nan(None)).to_series()
    return values.fill_null(booleans(cells).cast(pl.Float64))
