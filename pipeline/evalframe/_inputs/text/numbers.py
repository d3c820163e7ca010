"""Booleans and numbers as people and programs spell them. What does not fit becomes null."""

from functools import cache
from itertools import product

import polars as pl

# The last three are what spreadsheets, databases' exports and pandas write.
MISSING = ["", "NA", "NaN", "nan", "-nan", "NAN", "null", "NULL", "Null", "#N/A", r"\N", "<NA>"]
_GROUP_SPACES = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"
_CELL = pl.first()


def _spelt(word: str, digit: int) -> pl.Expr:
    """Listing the word in every case is far quicker than lowering the case of every cell."""
    words = map("".join, product(*zip(word, word.upper(), strict=True)))
    return _CELL.is_in([*words, f"{digit}", f"{digit}.0", f"{digit},0"])


@cache
def _boolean() -> pl.Expr:
    return pl.when(_spelt("true", 1)).then(True).when(_spelt("false", 0)).then(False)


@cache
def _formatted_number() -> pl.Expr:
    cell = _CELL.str.replace(_MINUS, "-", literal=True)
    grouped = cell.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([,{_GROUP_SPACES}]\d{{3}})+(\.\d*)?\s?%?$")
    digits = pl.when(grouped).then(cell.str.replace_all(f"[,{_GROUP_SPACES}]", "")).otherwise(cell)
    # An exponent divides by 100 without rounding twice.
    return digits.str.replace(r"\s?%$", "e-2").cast(pl.Float64, strict=False).fill_nan(None)


def present(cells: pl.Series, is_stripped: bool = False) -> pl.Series:
    """The cells without their padding, and null where they spell a missing value."""
    if not is_stripped:
        cells = cells.cast(pl.String).str.strip_chars()
    return cells.to_frame().select(pl.when(~_CELL.is_in(MISSING)).then(_CELL)).to_series()


def booleans(cells: pl.Series) -> pl.Series:
    return cells.to_frame().select(_boolean().alias(cells.name)).to_series()


def integers(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Int64, strict=False)


def floats(cells: pl.Series, decimal: str) -> pl.Series:
    """Digits may be grouped in threes by the mark that is not `decimal`, or by a space."""
    plain = cells if decimal == "." else cells.str.replace_many([",", "."], [".", ","])
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return values.fill_nan(None)
    values = plain.to_frame().select(_formatted_number()).to_series()
    return values.fill_null(booleans(cells).cast(pl.Float64))
