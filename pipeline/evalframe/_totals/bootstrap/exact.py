"""The plain bootstrap: every unit gets its own Poisson count, and all totals are taken again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._metrics.totals import Total
from evalframe._notices import progress
from evalframe._resampling.hashing import mix, uniform
from evalframe._totals.accumulate import Accumulated, accumulate
from evalframe._totals.bootstrap.buckets import Block
from evalframe._totals.group_index import GroupIndex

_SALT = 3
_BATCHES_AT_ONCE = 8
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(18)])


def exact_replicates(
    accumulated: Accumulated, totals: Sequence[Total], count: int, seed: int, n_groups: int
) -> Iterator[Block]:
    rows, view = accumulated.rows, accumulated.view
    group_index = rows.group_index.only(0, n_groups)
    cells = max(group_index.n_groups, *(level.group_of_cell.size for level in group_index.levels))
    by_rows = _BATCHES_AT_ONCE * rows.batch_rows // max(rows.count * view.copies, 1)
    at_once = max(1, min(by_rows, rows.batch_rows // (4 * cells * view.targets)))
    for first in range(0, count, at_once):
        progress(f"Exact bootstrap: replicate {first + 1:,} of {count:,}")
        replicates = range(first, min(first + at_once, count))
        drawn = rows.batches.spread(
            partial(_drawn, group_index, seed, replicates, rows.batch_rows)
        ).keep()
        stacked = replace(
            rows,
            batches=drawn,
            group_index=group_index.stacked(len(replicates)),
            count=rows.count * len(replicates),
        )
        with accumulate(stacked, view, totals) as again:
            size = n_groups * len(replicates) * view.targets
            columns = {name: values[:size] for name, values in again.totals.items()}
        drawn.release()
        yield Block(slice(0, n_groups), replicates, columns)


def _drawn(
    group_index: GroupIndex, seed: int, replicates: range, batch_rows: int, batch: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    weight = pl.col("weight") if "weight" in batch.columns else pl.lit(1.0)
    step = max(1, batch_rows // max(batch.height, 1))
    for first in range(0, len(replicates), step):
        numbers = np.array(replicates[first : first + step])
        chance = uniform(mix(batch["unit_hash"].to_numpy()[:, None], seed, _SALT, numbers))
        draws = np.searchsorted(_POISSON_CDF, chance, side="right")
        places, copies = np.nonzero(draws)
        yield batch[places].with_columns(
            *group_index.as_copy(pl.lit(pl.Series(copies + first)), len(replicates)),
            weight=weight * pl.Series(draws[places, copies]),
        )
