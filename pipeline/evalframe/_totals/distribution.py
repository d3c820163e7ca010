"""The distribution of each series' scores: its quantiles, and its weight up to given cuts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import polars as pl

from evalframe._metrics.totals import TOLERANCE, Step, curve_best, totals_in
from evalframe._totals.accumulate import accumulate
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex, Level
from evalframe._totals.kernels.arrays import Array, Running, partition
from evalframe._totals.views import View


def quantiles(rows: GroupedRows, view: View, groups: Array, shares: Sequence[float]) -> Array:
    """By group, target and share: the least score that has that share of the weight up to it.

    Every row of the view must count as positive. A group with no rows gets NaN.
    """
    weight_up_to = (Step.positives - Step.tp + Step.new_tp) / Step.positives
    least = [
        curve_best(pl.when(weight_up_to >= share - TOLERANCE).then(-weight_up_to))[1]
        for share in shares
    ]
    own = replace(rows, group_index=_only(rows.group_index, groups))
    with accumulate(own, view, totals_in(least)) as accumulated:
        found = np.column_stack([accumulated.totals[one.meta.output_name()] for one in least])
    return found.reshape(-1, view.targets, len(shares))[groups]


def weights_up_to(rows: GroupedRows, view: View, series: Array, cuts: Array) -> Array:
    """For each of these series, a row of its weight at or below each of its row of cuts."""
    group_index = _only(rows.group_index, series // view.targets)
    step = partial(_up_to, group_index, view, series, cuts)
    return np.asarray(rows.batches.spread(view).reduce(step, partial(reduce, np.add)))


def _only(group_index: GroupIndex, groups: Array) -> GroupIndex:
    is_wanted = np.zeros(group_index.n_groups + 1, bool)  # The last place is NO_GROUP's.
    is_wanted[groups] = True
    levels = tuple(
        Level(level.column, np.where(inside, level.group_of_cell, NO_GROUP))
        for level in group_index.levels
        if (inside := is_wanted[level.group_of_cell]).any()
    )
    return replace(group_index, levels=levels)


def _up_to(
    group_index: GroupIndex, view: View, series: Array, cuts: Array, batch: pl.DataFrame
) -> Array:
    found = np.zeros(cuts.shape)
    batch = batch.select("score", "^target$", "^weight$", *group_index.columns).sort("score")
    ranks = np.searchsorted(batch["score"].to_numpy(), cuts, "right")
    for level in group_index.levels:
        groups = level.group_of_cell.take(batch[level.column].to_numpy()).astype(np.int64)
        if not (inside := np.flatnonzero(groups != NO_GROUP)).size:
            continue
        of_rows = (groups * view.targets + view.series_slot(batch))[inside]
        order, present, _ = partition(of_rows)
        # The partition is stable, so these keys are sorted: by series, and then by score.
        keys = of_rows[order] * (batch.height + 1) + inside[order]
        asked = np.flatnonzero(np.isin(series, present))
        first = series[asked, None] * (batch.height + 1)
        starts, ends = np.searchsorted(keys, first), np.searchsorted(keys, first + ranks[asked])
        if "weight" in batch.columns:
            weights = Running(batch["weight"].to_numpy()[inside[order]])
            between = weights.between(np.repeat(starts, cuts.shape[1]), ends.ravel())
            found[asked] = between.reshape(ends.shape)
        else:
            found[asked] = ends - starts
    return found
