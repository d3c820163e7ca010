"""Segment values, models and labels as small integers, so that no text is sorted or grouped."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalframe._source import as_text
from evalframe._totals.arrays import Array, index_in


@dataclass(frozen=True)
class Key:
    values: pl.Series
    """Every value that the column holds; a null comes last."""
    labels: pl.Series
    """What the output tables show for each."""

    @classmethod
    def of(cls, values: pl.Series, names: list[str] | None = None) -> "Key":
        """With `names`, the values are places in that list."""
        values = values.sort(nulls_last=True)
        return cls(values, as_text(values) if names is None else pl.Series(names).gather(values))

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, column: pl.Series) -> Array:
        known = self.values.drop_nulls().cast(column.dtype)
        if len(self) <= 1 or column.is_empty():
            return np.zeros(len(column), np.int32)
        if not column.has_nulls():
            return index_in(_integers(known), _integers(column))
        codes = np.full(len(column), len(known), np.int32)
        codes[column.is_not_null().to_numpy()] = self.codes(column.drop_nulls())
        return codes


def label_codes(column: pl.Series, codes: Mapping[str, int]) -> Array:
    """For a column with no nulls, of whatever type."""
    key = Key.of(column.unique())
    return np.array([codes[label] for label in key.labels], np.int32).take(key.codes(column))


def _integers(column: pl.Series) -> Array:
    values = column.to_physical().to_numpy()
    if values.dtype.kind == "f":
        return values.astype(np.float64, copy=False).view(np.int64)
    return values.view(np.uint8) if values.dtype == bool else values
