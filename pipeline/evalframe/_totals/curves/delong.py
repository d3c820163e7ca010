"""DeLong's variance of the difference between two paired curve sums, from the rows' influences."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from evalframe._totals.accumulate import Accumulated
from evalframe._totals.curves.carry import Carry
from evalframe._totals.curves.influence import Influence
from evalframe._totals.curves.sweep import Piece
from evalframe._totals.group_index import GroupIndex
from evalframe._totals.kernels.arrays import Array, Bins
from evalframe._totals.sums import arrays, combine, densely, merge

PAIRS_A_PART = 2**32
"""A row's `pair` is `part * PAIRS_A_PART + its number there`, and a part fits in a batch."""


def paired_variance(accumulated: Accumulated, name: str) -> Array:
    """By pair of groups and target. Groups 2g and 2g + 1 are the two models on the same rows."""
    group_index, targets = accumulated.rows.group_index, accumulated.view.targets
    size = group_index.n_groups // 2 * targets
    if accumulated.curves is None:
        return np.full((size // targets, targets), np.nan)
    step = partial(
        _influences, accumulated.curves.carry, accumulated.influences[name], group_index, targets
    )
    together = accumulated.curves.pieces.spread(step).regroup("part")
    sums = together.reduce(partial(_squares, len(group_index.levels), targets), merge)
    together.release()
    squares = densely(arrays(sums), ["squares"], 2 * size)["squares"].reshape(-1, targets, 2)
    variance = np.zeros(squares.shape[:2])
    with np.errstate(invalid="ignore", divide="ignore"):
        for positive, outcomes in enumerate((("tn", "fp"), ("fn", "tp"))):
            weight, squared = (accumulated.counts(*outcomes, power=power)[::2] for power in (1, 2))
            rows = weight**2 / squared
            variance += squares[..., positive] * np.where(
                rows > 1 + 1e-12, rows / (rows - 1), np.nan
            )
    return variance


def _influences(
    carry: Carry, influence: Influence, group_index: GroupIndex, targets: int, rows: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """Each row's influence at each level. The baseline's is negated, ready to be added."""
    piece = Piece(rows, carry)
    pairs, size = piece.column("pair"), piece.rows.height
    target = piece.column("target") if targets > 1 else 0
    columns = {
        "part": pairs // PAIRS_A_PART * targets + target,
        "number": (pairs % PAIRS_A_PART).astype(np.uint32),
        "positive": piece.column("positive"),
    }
    for level in range(len(group_index.levels)):
        columns |= {f"pair{level}": np.full(size, -1, np.int32), f"of{level}": np.zeros(size)}
    for sweep in piece.sweeps(group_index, targets):
        groups = np.repeat(sweep.series // targets, np.diff(sweep.series_edges))
        columns[f"pair{sweep.level}"][sweep.order] = groups // 2
        columns[f"of{sweep.level}"][sweep.order] = influence.of_rows(sweep) * (1 - groups % 2 * 2)
    yield pl.DataFrame(columns)


def _squares(levels: int, targets: int, batch: pl.DataFrame) -> pl.DataFrame:
    rows, frames = arrays(batch), []
    pairs = Bins(rows["number"])
    either_row = pairs.max(np.arange(batch.height, dtype=np.float64)).astype(np.intp)
    slot = rows["part"][0] % targets * 2 + rows["positive"].take(either_row)
    for level in range(levels):
        groups = rows[f"pair{level}"].take(either_row).astype(np.int64)
        inside = groups >= 0
        squares = pairs.sum(rows[f"of{level}"])[inside] ** 2
        bins = Bins((groups * 2 * targets + slot)[inside])
        frames.append(pl.DataFrame(combine(bins, {"squares": squares})))
    return merge(frames)
