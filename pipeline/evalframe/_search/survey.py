"""One pass that learns what each column holds, in a fixed amount of memory."""

from collections.abc import Sequence

import polars as pl

from evalframe._records import record
from evalframe._resampling.hashing import fingerprint
from evalframe._source import Batches, Engine, Kind, Source, Want

SAMPLED_VALUES = 2048
_HASHES = 2.0**64
# The first so many values nearly always show whether a column of floats is continuous.
_GLANCE = 1000
FEW_NUMBERS = 12
"""A numeric column with no more values than this is searched value by value."""


@record
class Contents:
    dtype: pl.DataType
    rows: int
    """How many rows have a value."""
    has_nulls: bool
    sample: pl.DataFrame | None
    """The values with the least `hash`, and the `rows` of each: a fair sample of the distinct
    values, whatever the rows' order. None for a continuous column."""

    @property
    def distinct(self) -> float:
        """Exact up to the sample's size, and an estimate beyond it."""
        if self.sample is None:
            return float("inf")
        if len(self.sample) < SAMPLED_VALUES:
            return len(self.sample)
        return float((SAMPLED_VALUES - 1) * _HASHES / self.sample["hash"][-1])

    def share_with_at_most(self, rows: int) -> float:
        """The share of the distinct values that occur in at most so many rows."""
        if self.sample is None or self.sample.is_empty():
            return 0.0
        return int((self.sample["rows"] <= rows).sum()) / len(self.sample)


def survey(source: Source, columns: Sequence[str], engine: Engine) -> list[Contents]:
    wants = {
        f"column{place}": Want(name, Kind.VALUE, is_label=False)
        for place, name in enumerate(columns)
    }
    return survey_rows(source.load(engine, wants)) if wants else []


def survey_rows(batches: Batches) -> list[Contents]:
    return batches.reduce(_of_batch, _merge)


def _of_batch(batch: pl.DataFrame) -> list[Contents]:
    return [
        Contents(column.dtype, column.count(), column.has_nulls(), _sample(column.drop_nulls()))
        for column in batch
    ]


def _sample(values: pl.Series) -> pl.DataFrame | None:
    if values.dtype.is_float():
        glance = values.head(_GLANCE)
        if (glance != glance.floor()).any() and glance.n_unique() > FEW_NUMBERS:
            return None
    counted = values.value_counts(name="rows")
    hashes = fingerprint(counted.select(values.name))
    return _least(pl.DataFrame({"hash": hashes, "rows": counted["rows"].cast(pl.Int64)}))


def _least(sample: pl.DataFrame) -> pl.DataFrame:
    return sample.bottom_k(SAMPLED_VALUES, by="hash").sort("hash")


def _merge(surveys: list[list[Contents]]) -> list[Contents]:
    merged = []
    for parts in zip(*surveys, strict=True):
        samples = [part.sample for part in parts if part.sample is not None]
        sample = None
        if len(samples) == len(parts):
            sample = _least(pl.concat(samples).group_by("hash").sum())
        rows, has_nulls = sum(part.rows for part in parts), any(part.has_nulls for part in parts)
        merged.append(Contents(parts[0].dtype, rows, has_nulls, sample))
    return merged
