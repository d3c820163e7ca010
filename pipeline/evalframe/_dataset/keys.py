"""Segment values, models and labels as small integers, so that no text is sorted or grouped."""

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._source import as_text
from evalframe._totals.kernels.arrays import Array, index_in, index_type, is_dense

# Among more values than this, such as short codes, some differ in case on purpose.
_MOST_COMPARED = 2000
# If this many rows hold every code from the least to the greatest, the rest need not be read.
_FIRST_ROWS = 4096


@record
class Key:
    """The distinct values of a column. A value's code is its index among them."""

    values: pl.Series
    """Every value that the column holds; a null comes last."""
    labels: pl.Series
    """What the output tables show for each."""

    @classmethod
    def of(cls, values: pl.Series, names: list[str] | None = None) -> "Key":
        """With `names`, each value is an index into that list, which gives its label."""
        values = values.sort(nulls_last=True)
        return cls(values, as_text(values) if names is None else pl.Series(names).gather(values))

    def __len__(self) -> int:
        return len(self.values)

    def lookalikes(self) -> list[str]:
        """The first values that differ only in case, padding or Unicode form."""
        if self.values.dtype != pl.String or not 1 < len(self) <= _MOST_COMPARED:
            return []
        folded = self.labels.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        twins = folded.filter(folded.is_duplicated())
        return self.labels.filter(folded == twins[0]).to_list() if len(twins) else []

    def codes(self, column: pl.Series) -> Array:
        """They may be as narrow as 16 bits, so widen them before any arithmetic."""
        dtype = index_type(len(self))
        if len(self) <= 1 or column.is_empty():
            return np.zeros(len(column), dtype)
        known = self.values.head(len(self) - self.values.null_count()).cast(column.dtype)
        if not column.has_nulls():
            return index_in(_integers(known), _integers(column)).astype(dtype, copy=False)
        codes = np.full(len(column), len(known), dtype)
        codes[column.is_not_null().to_numpy()] = self.codes(column.drop_nulls())
        return codes


def distinct(column: pl.Series) -> pl.Series:
    """Faster than `unique` where the values are codes or small integers."""
    if column.has_nulls() or column.is_empty():
        return column.unique()
    codes = _integers(column)
    low, high = int(codes.min()), int(codes.max())
    if not is_dense(high - low, codes.size):
        return column.unique()
    first = column.head(_FIRST_ROWS).unique()
    if len(first) == high - low + 1:
        return first
    places = np.full(high - low + 1, -1, np.int32)
    places[np.subtract(codes, low, dtype=np.intp)] = np.arange(codes.size, dtype=np.int32)
    return column.gather(places[places >= 0])


def _integers(column: pl.Series) -> Array:
    values: Array = (column if column.dtype.is_integer() else column.to_physical()).to_numpy()
    if values.dtype.kind == "f":
        return (values.astype(np.float64) + 0.0).view(np.int64)  # -0.0 + 0.0 is 0.0
    return values.view(np.uint8) if values.dtype == bool else values
