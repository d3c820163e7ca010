"""Totals by an integer key: summing a batch, rolling cells up to groups, and merging batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl

from evalframe._source import Batches
from evalframe._totals.group_index import NO_GROUP, GroupIndex
from evalframe._totals.kernels.arrays import Array, Bins, exact_parts, index_type, unpacked

Columns = dict[str, Array]
Contribution = Callable[[pl.DataFrame], tuple[Array | int, Columns]]
"""Gives each row's slot within its group, such as a class or a bin, and what the row adds there."""

KEY = "key"
COUNT = "w0"
WEIGHT = "w1"
SQUARED_WEIGHT = "w2"


class MergeRule(Protocol):
    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        """The rule's own columns, with one value for each key."""


def arrays(frame: pl.DataFrame) -> Columns:
    return {column.name: column.to_numpy() for column in frame}


def combine(bins: Bins, columns: Mapping[str, Array], rules: Sequence[MergeRule] = ()) -> Columns:
    """One value of each column for each key. Columns that belong to no rule are added up."""
    combined: Columns = {KEY: bins.keys}
    for rule in rules:
        combined |= rule.merge(bins, columns)
    if WEIGHT in columns:
        # Operating points compare weights to twelve digits, which a long plain sum loses.
        coarse, rest = exact_parts(columns[WEIGHT], columns[WEIGHT].sum())
        combined[WEIGHT] = bins.sum(coarse) + bins.sum(rest)
    return combined | {name: bins.sum(one) for name, one in columns.items() if name not in combined}


def merge(frames: list[pl.DataFrame], rules: Sequence[MergeRule] = ()) -> pl.DataFrame:
    """Merge frames of totals into one. Each is sorted by key, and so is the result."""
    filled = [frame for frame in frames if frame.height]
    if len(filled) <= 1:
        return filled[0] if filled else max(frames, key=lambda frame: frame.width)
    columns = arrays(pl.concat(filled))
    return pl.DataFrame(combine(Bins(columns[KEY]), columns, rules))


def sum_batch(
    group_index: GroupIndex,
    slots: int,
    contribution: Contribution,
    batch: pl.DataFrame,
    rules: Sequence[MergeRule] = (),
) -> pl.DataFrame:
    """Totals by `group * slots + slot`: taken once by cell, then rolled up to each level."""
    slot, columns = contribution(batch)
    by_cell: dict[str, Columns] = {}
    levels = []
    for level in group_index.levels:
        if level.column not in by_cell:
            dtype = index_type(level.group_of_cell.size * slots)
            keys = np.multiply(batch[level.column].to_numpy(), slots, dtype=dtype)
            keys += slot
            bins = Bins(keys)
            by_cell[level.column] = combine(bins, columns, rules) | {
                COUNT: bins.counts.astype(float)
            }
        sums = by_cell[level.column]
        cells, own_slots = np.divmod(sums[KEY], slots)
        groups = level.group_of_cell.take(cells)
        if not (inside := groups != NO_GROUP).all():
            sums = {name: values[inside] for name, values in sums.items()}
        keys = (groups.astype(np.int64) * slots + own_slots)[inside]
        levels.append(combine(Bins(keys), sums, rules))
    joined = {name: np.concatenate([own[name] for own in levels]) for name in levels[0]}
    order = np.argsort(joined[KEY], kind="stable")
    return pl.DataFrame({name: values.take(order) for name, values in joined.items()})


def sum_by_group(
    batches: Batches,
    group_index: GroupIndex,
    slots: int,
    contribution: Contribution,
    rules: Sequence[MergeRule] = (),
) -> Columns:
    """The totals of every (group, slot) that has a row. `w0` counts rows and `w1` weighs them."""
    step = partial(sum_batch, group_index, slots, contribution, rules=rules)
    sums = arrays(batches.reduce(step, partial(merge, rules=rules)))
    return {WEIGHT: sums[COUNT]} | sums


def weights_of(batch: pl.DataFrame) -> Columns:
    return {WEIGHT: batch["weight"].to_numpy()} if "weight" in batch.columns else {}


def flags_of(batch: pl.DataFrame, name: str) -> Array:
    """`positive` or `flagged`. Rows that have no such column all count, as if it were true."""
    return unpacked(batch[name]) if name in batch.columns else np.ones(batch.height, bool)


def densely(sums: Columns, names: Iterable[str], size: int, empty: float = 0.0) -> Columns:
    """The columns with a value for every key below `size`: `empty` where the key has no rows."""
    dense = {}
    for name in names:
        dense[name] = np.full(size, empty)
        if sums[KEY].size:
            dense[name][sums[KEY]] = np.where(sums[name] == -np.inf, np.nan, sums[name])
    return dense
