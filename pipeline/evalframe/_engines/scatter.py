"""Splits rows by the value of an integer column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

_MOST_FILTERS = 8


def scattered(
    batches: Iterable[pl.DataFrame], column: str, most_bytes: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Fragments with one value each, gathered over as many batches as fit in `most_bytes`."""
    waiting: dict[int, list[pl.DataFrame]] = defaultdict(list)
    held = 0.0
    for batch in batches:
        if held > most_bytes:
            yield from ((value, concatenated(some)) for value, some in waiting.items())
            waiting, held = defaultdict(list), 0
        held += batch.estimated_size()
        for value, rows in _partitioned(batch, column):
            waiting[value].append(rows)
    yield from ((value, concatenated(some)) for value, some in waiting.items())


def _partitioned(batch: pl.DataFrame, column: str) -> Iterator[tuple[int, pl.DataFrame]]:
    """`partition_by` hashes each value, which takes twice as long as filters or a radix sort."""
    values = batch[column].to_numpy()
    if values.size and 0 < (high := int(values.max())) - (low := int(values.min())) < _MOST_FILTERS:
        for value in range(low, high + 1):
            is_own = batch[column] == value
            # A frame's `filter` hands each column to another thread, which takes longer.
            if (rows := pl.DataFrame([one.filter(is_own) for one in batch])).height:
                yield value, rows
        return
    values = batch[column].shrink_dtype().to_numpy()
    order = np.argsort(values, kind="stable").astype(np.uint32)
    ordered = values.take(order)
    starts = [0, *np.flatnonzero(ordered[1:] != ordered[:-1]) + 1] if values.size else []
    for start, end in pairwise([*starts, values.size]):
        # Gathered one by one: a slice of the sorted batch would keep all of it in memory.
        yield int(ordered[start]), batch[order[start:end]] if starts[1:] else batch


def concatenated(batches: list[pl.DataFrame]) -> pl.DataFrame:
    if len(batches) == 1:
        return batches[0]
    is_uniform = all(batch.dtypes == batches[0].dtypes for batch in batches)
    return pl.concat(batches, how="vertical" if is_uniform else "vertical_relaxed", rechunk=True)
