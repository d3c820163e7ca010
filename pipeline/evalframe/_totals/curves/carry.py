"""What a piece must know of the other pieces: its curves' totals before it, and in all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._source import Batches
from evalframe._totals.curves.ranges import Cuts
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import Array, Running, changes, partition
from evalframe._totals.sums import (
    COUNT,
    KEY,
    WEIGHT,
    Columns,
    arrays,
    flags_of,
    sum_batch,
    weights_of,
)
from evalframe._totals.views import View

# The most that an entry takes while a context is made: for itself, and for each of its measures.
_ENTRY_BYTES, _MEASURE_BYTES = 80, 40
_MOST_MEASURES = 5
_ROUND_SHARE = 1 / 3
"""Of the room for results, which the totals need too."""


@dataclass(frozen=True)
class Carry:
    """An entry for each series in each piece, in that order."""

    keys: Array
    """`piece * n_series + series`."""
    n_series: int
    ranges: Array

    def entries(self, piece: int, series: Array) -> Array:
        return np.searchsorted(self.keys, piece * self.n_series + series.astype(np.int64))

    def spans(self) -> "Spans":
        series = self.keys % self.n_series
        order, _, series_edges = partition(series)
        places = np.empty_like(order)
        places[order] = np.arange(order.size)

        def bounds(edges: Array) -> tuple[Array, Array]:
            sizes = np.diff(edges)
            return np.repeat(edges[:-1], sizes)[places], np.repeat(edges[1:], sizes)[places]

        of_range = bounds(changes(series[order], self.ranges[order]))
        return Spans(order, *bounds(series_edges), *of_range, places == of_range[0])


@dataclass(frozen=True)
class Spans:
    """Where each entry's series, and its range in that series, lie in the order of the curves."""

    order: Array
    series_start: Array
    series_end: Array
    range_start: Array
    range_end: Array
    leads_range: Array

    def running(self, per_entry: Array) -> Running:
        return Running(per_entry[self.order])


@dataclass(frozen=True)
class Context:
    """For each entry and measure: the sum over earlier ranges, its own range, and all ranges."""

    carry: Carry
    before: Columns
    within: Columns
    whole: Columns
    leads_range: Array


def rounds(rows: GroupedRows, view: View, cuts: Cuts) -> Iterator[GroupIndex]:
    """Stretches of the groups whose contexts fit in memory: entries grow with the rows."""
    group_index = rows.group_index
    entries = np.minimum(group_index.sizes * view.copies, cuts.most_pieces_a_series * view.targets)
    room = _ROUND_SHARE * rows.result_bytes / _entry_bytes(_MOST_MEASURES)
    edges = changes(np.cumsum(entries) // max(room, 1)).tolist()
    for start, end in pairwise(edges):
        some = group_index.only(start, end) if edges[2:] else group_index
        if some.levels:
            yield some


def _entry_bytes(measures: int) -> int:
    return _ENTRY_BYTES + _MEASURE_BYTES * measures


def context_of(
    pieces: Batches, cuts: Cuts, group_index: GroupIndex, view: View, room: float = np.inf
) -> Context | None:
    """None where no row is in a group. One larger than `room` bytes is refused."""
    found = pieces.reduce(partial(_piece_sums, group_index, view), partial(_joined, room))
    if found.is_empty():
        return None
    sums = arrays(found.sort(KEY))
    del found
    keys, n_series = sums.pop(KEY), group_index.n_groups * view.targets
    carry = Carry(keys, n_series, cuts.range_of_piece[keys // n_series])
    spans = carry.spans()
    before, within, whole = {}, {}, {}
    for measure, own in sums.items():
        running = spans.running(own)
        before[measure] = running.between(spans.series_start, spans.range_start)
        within[measure] = running.between(spans.range_start, spans.range_end)
        whole[measure] = running.between(spans.series_start, spans.series_end)
    return Context(carry, before, within, whole, spans.leads_range)


def _joined(room: float, frames: list[pl.DataFrame]) -> pl.DataFrame:
    joined = pl.concat(frames)
    if joined.height * _entry_bytes(joined.width - 1) > room:
        raise InputError(
            "There are too many groups to resample or compare their curves within the memory "
            f"limit. Ask for fewer groups, or raise {option('memory_limit')}."
        )
    return joined


def _piece_sums(group_index: GroupIndex, view: View, piece: pl.DataFrame) -> pl.DataFrame:
    sums = arrays(sum_batch(group_index, 2 * view.targets, partial(_contribution, view), piece))
    edges = changes(sums[KEY] >> 1)
    places = np.repeat(np.arange(edges.size - 1), np.diff(edges))
    measures = {COUNT: ("fp", "tp")}
    if WEIGHT in sums:
        measures = {COUNT: ("", "count"), WEIGHT: ("fp", "tp"), "w2": ("fp2", "tp2")}
    first_key = piece.item(0, "piece") * group_index.n_groups * view.targets
    columns = {KEY: first_key + (sums[KEY][edges[:-1]] >> 1)}
    for column, names in measures.items():
        wide = np.zeros((2, edges.size - 1))
        wide[sums[KEY] & 1, places] = sums[column]
        columns |= {name: values for name, values in zip(names, wide, strict=True) if name}
    return pl.DataFrame(columns)


def _contribution(view: View, piece: pl.DataFrame) -> tuple[Array, Columns]:
    columns = weights_of(piece)
    if columns:
        columns["w2"] = columns[WEIGHT] ** 2
    return 2 * view.series_slot(piece) + flags_of(piece, "positive").view(np.uint8), columns
