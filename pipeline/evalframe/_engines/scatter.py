"""Splits rows by the value of an integer column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl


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
        for (value,), rows in batch.partition_by(column, as_dict=True).items():
            waiting[value].append(rows)
    yield from ((value, concatenated(some)) for value, some in waiting.items())


def concatenated(batches: list[pl.DataFrame]) -> pl.DataFrame:
    if len(batches) == 1:
        return batches[0]
    is_uniform = all(batch.dtypes == batches[0].dtypes for batch in batches)
    return pl.concat(batches, how="vertical" if is_uniform else "vertical_relaxed", rechunk=True)
