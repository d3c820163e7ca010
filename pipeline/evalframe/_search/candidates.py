"""Every segment that is tried: the cells of each crossing of columns that are large enough."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record
from evalframe._search.space import Feature
from evalframe._source import Batches
from evalframe._totals.kernels.arrays import Array

MOST_COMBINATIONS = 5_000_000


@record
class Crossing:
    """Some columns of codes. A cell is one combination of their values; with none, all rows."""

    columns: tuple[str, ...]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def cells(self, batch: pl.DataFrame) -> Array:
        cells = np.zeros(batch.height, np.int32)
        for column, count in zip(self.columns, self.shape, strict=True):
            cells *= count
            cells += batch[column].to_numpy()
        return cells


@record
class Segment:
    crossing: Crossing
    cell: int

    @property
    def codes(self) -> dict[str, int]:
        codes = map(int, np.unravel_index(self.cell, self.crossing.shape))
        return dict(zip(self.crossing.columns, codes, strict=True))

    def holds(self, batch: pl.DataFrame) -> Array:
        inside = np.ones(batch.height, bool)
        for column, code in self.codes.items():
            inside &= batch[column].to_numpy() == code
        return inside


@record
class Candidates:
    """The segments to try. The first is the whole: all of the model's rows."""

    crossings: Sequence[Crossing]
    crossing: Array
    """For each candidate, a place in `crossings`, in rising order."""
    cell: Array
    n: Array

    def __len__(self) -> int:
        return self.n.size

    def __getitem__(self, some: Array | slice) -> "Candidates":
        return Candidates(self.crossings, self.crossing[some], self.cell[some], self.n[some])

    def segment(self, place: int) -> Segment:
        return Segment(self.crossings[self.crossing[place]], int(self.cell[place]))


def crossings_of(features: Sequence[Feature], depth: int, models: int) -> list[Crossing]:
    crossings = [
        Crossing(tuple(one.codes for one in some), tuple(len(one.key) for one in some))
        for crossed in range(depth + 1)
        for some in itertools.combinations(features, crossed)
    ]
    if (count := models * sum(one.size for one in crossings[1:])) > MOST_COMBINATIONS:
        largest = max(features, key=lambda one: len(one.key))
        raise InputError(
            f"At {option('depth', depth)} the models and the columns' values make {count:,} "
            f"combinations to search; the limit is {MOST_COMBINATIONS:,}. Lower {option('depth')}, "
            f"or name fewer columns with {option('column')}: {largest.name!r} alone has "
            f"{len(largest.key):,} values."
        )
    return crossings


def find_candidates(rows: Batches, crossings: Sequence[Crossing], min_rows: int) -> Candidates:
    counted = rows.reduce(partial(_count, crossings), _add)
    counts = np.split(counted.to_series().to_numpy(), np.cumsum([one.size for one in crossings]))
    by_columns = {
        one.columns: own.reshape(one.shape) for one, own in zip(crossings, counts, strict=False)
    }
    cells = [np.zeros(1, np.intp)]
    for crossing in crossings[1:]:
        own = by_columns[crossing.columns]
        is_tried = own >= max(min_rows, 1)
        # Skip a cell with the same rows as its parent, such as a city crossed with its country.
        for axis, parent in _parents(crossing):
            is_tried &= own < np.expand_dims(by_columns[parent], axis)
        cells.append(np.flatnonzero(is_tried))
    return Candidates(
        crossings,
        np.repeat(np.arange(len(cells)), [some.size for some in cells]),
        np.concatenate(cells),
        np.concatenate([own[some] for own, some in zip(counts, cells, strict=False)]),
    )


def _parents(crossing: Crossing) -> Iterator[tuple[int, tuple[str, ...]]]:
    for axis in range(len(crossing.columns)):
        yield axis, crossing.columns[:axis] + crossing.columns[axis + 1 :]


def _count(crossings: Sequence[Crossing], batch: pl.DataFrame) -> pl.DataFrame:
    own = batch.filter(model_code=0) if batch["model_code"].max() else batch
    counts = [np.bincount(one.cells(own), minlength=one.size) for one in crossings]
    return pl.DataFrame({"n": np.concatenate(counts)})


def _add(counts: list[pl.DataFrame]) -> pl.DataFrame:
    return sum(counts[1:], counts[0])
