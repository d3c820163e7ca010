"""Totals by an integer key, and how they merge. A column's name says which rule it follows."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import polars as pl

from evalframe._metrics.totals import TOLERANCE, WITH_SQUARED_WEIGHTS
from evalframe._source import Batches
from evalframe._totals.group_index import NO_GROUP, GroupIndex
from evalframe._totals.kernels.arrays import Array, Bins, exact_parts

Columns = dict[str, Array]
Contribution = Callable[[pl.DataFrame], tuple[Array | int, Columns]]
"""A batch's slot for each row, and what each row adds there."""

KEY = "key"
COUNT = "w0"
WEIGHT = "w1"
SQUARED_WEIGHT = "w2"
ANCHOR, OFFSET = "_anchor", "_offset"
"""A spread's least value, and the weighted sum of the distances from it."""
AT, RANK = "_at", "_rank"


def arrays(frame: pl.DataFrame) -> Columns:
    return {column.name: column.to_numpy() for column in frame}


def combine(bins: Bins, columns: Mapping[str, Array]) -> Columns:
    combined: Columns = {KEY: bins.keys}
    for name, values in columns.items():
        if name == KEY or name.endswith((ANCHOR, OFFSET, AT, RANK)):
            continue
        if name.startswith("largest_"):
            combined[name] = bins.max(values)
        elif name.startswith("spread_"):
            combined |= _spread(bins, name, columns)
        elif name.startswith("best_"):
            combined |= _best(bins, name, columns)
        elif name == WEIGHT:
            # Operating points compare weights to twelve digits, which a long plain sum loses.
            coarse, rest = exact_parts(values, values.sum())
            combined[name] = bins.sum(coarse) + bins.sum(rest)
        else:
            combined[name] = bins.sum(values)
    return combined


# An infinite term has no spread, and its metric is reported as undefined.
@np.errstate(invalid="ignore", over="ignore")
def _spread(bins: Bins, name: str, columns: Mapping[str, Array]) -> Columns:
    """Squares are taken about the mean: raw ones drown when the mean dwarfs the spread."""
    anchors, weights = columns[name + ANCHOR], columns.get(WEIGHT, columns.get(COUNT))
    if name.endswith(WITH_SQUARED_WEIGHTS) and SQUARED_WEIGHT in columns:
        # The square of a tiny weight can round to 0, and is divided by below.
        weights = np.maximum(columns[SQUARED_WEIGHT], np.finfo(float).tiny)
    anchor = -bins.max(-anchors)
    means = anchors - bins.back(anchor)
    if name + OFFSET in columns:
        means += columns[name + OFFSET] / weights
    offset = bins.sum(means if weights is None else weights * means)
    means -= bins.back(offset / (bins.counts if weights is None else bins.sum(weights)))
    squares = bins.sum(columns[name] + (means**2 if weights is None else weights * means**2))
    return {name: squares, name + ANCHOR: anchor, name + OFFSET: offset}


def _best(bins: Bins, name: str, columns: Mapping[str, Array]) -> Columns:
    """Of the thresholds that are best but for rounding, the highest."""
    best = bins.max(columns[name])
    is_best = columns[name] >= bins.back(best - TOLERANCE * (np.abs(best) + 1e-3))
    return {
        name: best,
        name + AT: bins.max(np.where(is_best, columns[name + AT], -np.inf)),
        name + RANK: -bins.max(np.where(is_best, -columns[name + RANK], -np.inf)),
    }


def merge(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame, in key order, from frames that each are."""
    filled = [frame for frame in frames if frame.height]
    if len(filled) <= 1:
        return filled[0] if filled else max(frames, key=lambda frame: frame.width)
    columns = arrays(pl.concat(filled))
    return pl.DataFrame(combine(Bins(columns[KEY]), columns))


def sum_batch(
    group_index: GroupIndex, slots: int, contribution: Contribution, batch: pl.DataFrame
) -> pl.DataFrame:
    """Totals by `group * slots + slot`: taken once by cell, then rolled up to each level."""
    slot, columns = contribution(batch)
    by_cell: dict[str, Columns] = {}
    levels = []
    for level in group_index.levels:
        if level.column not in by_cell:
            keys = np.multiply(batch[level.column].to_numpy(), slots, dtype=np.int64)
            keys += slot
            bins = Bins(keys)
            by_cell[level.column] = combine(bins, columns) | {COUNT: bins.counts.astype(float)}
        sums = by_cell[level.column]
        cells, own_slots = np.divmod(sums[KEY], slots)
        groups = level.group_of_cell.take(cells)
        if not (inside := groups != NO_GROUP).all():
            sums = {name: values[inside] for name, values in sums.items()}
        keys = (groups.astype(np.int64) * slots + own_slots)[inside]
        levels.append(combine(Bins(keys), sums))
    joined = {name: np.concatenate([own[name] for own in levels]) for name in levels[0]}
    order = np.argsort(joined[KEY], kind="stable")
    return pl.DataFrame({name: values.take(order) for name, values in joined.items()})


def sum_by_group(
    batches: Batches, group_index: GroupIndex, slots: int, contribution: Contribution
) -> Columns:
    """The totals of every (group, slot) that has a row. `w0` counts rows and `w1` weighs them."""
    sums = arrays(batches.reduce(partial(sum_batch, group_index, slots, contribution), merge))
    return {WEIGHT: sums[COUNT]} | sums


def weights_of(batch: pl.DataFrame) -> Columns:
    return {WEIGHT: batch["weight"].to_numpy()} if "weight" in batch.columns else {}


def flags_of(batch: pl.DataFrame, name: str) -> Array:
    """`positive` or `flagged`. Rows that have no such column all count, as if it were true."""
    return batch[name].to_numpy() if name in batch.columns else np.ones(batch.height, bool)


def densely(sums: Columns, names: Iterable[str], size: int) -> Columns:
    """A place for every key below `size`. With no rows, a sum is 0 and a largest value NaN."""
    dense = {}
    for name in names:
        dense[name] = np.full(size, np.nan if name.startswith(("largest_", "best_")) else 0.0)
        if sums[KEY].size:
            dense[name][sums[KEY]] = np.where(sums[name] == -np.inf, np.nan, sums[name])
    return dense
