"""Types a column of text that will be written out again, unless that would change a cell."""

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.text.numbers import present
from evalframe._inputs.text.observer import observe
from evalframe._inputs.text.spelling import Evidence
from evalframe._options import TextOptions
from evalframe._source import Kind

_NOT_A_PLAIN_FLOAT = r"^\+|%|^\d+[eE]\d+$|^-?\d{16,}$"


def parse_losslessly(
    parts: dict[int, pl.Series], mark: str | None, text: TextOptions, is_key: bool, is_outcome: bool
) -> dict[int, pl.Series]:
    """Each file's part of a column as numbers or booleans, or else still as text."""
    written = pl.concat(parts.values()).drop_nulls().unique(maintain_order=True)
    cells = present(written).drop_nulls()
    facts = observe(cells, Kind.VALUE, text)
    try:
        spelling = Evidence("", facts, facts, mark, text).as_value()
    except InputError:
        return parts  # The spelling is ambiguous, so the cells stay text.
    if spelling is None and is_outcome:
        return {index: present(part) for index, part in parts.items()}
    if spelling is None or spelling.dtype not in (pl.Boolean, pl.Int64, pl.Float64):
        return parts
    values = spelling.parse(cells)
    if spelling.dtype.is_numeric() and _spelling_matters(cells, values):
        return parts
    if is_key and not is_outcome and values.n_unique() < len(written):
        return parts
    # Among measurements NA is a missing number, but among codes it may be one more code.
    if len(cells) < len(written) and not (is_outcome or spelling.dtype.is_float()):
        return parts
    return {index: spelling.parse(present(part)) for index, part in parts.items()}


def _spelling_matters(cells: pl.Series, values: pl.Series) -> bool:
    """Whether parsing would lose something, as with a phone number, 5% or version 1.10."""
    if cells.str.contains(_NOT_A_PLAIN_FLOAT).any() and values.dtype.is_float():
        return True
    if values.dtype.is_integer():
        return bool((values.cast(pl.String) != cells).any())
    decimals = cells.str.extract(r"[.,](\d+)$").drop_nulls()
    return bool(decimals.str.contains(r"\d0$").any() and decimals.str.len_bytes().n_unique() > 1)
