"""The carry: what a piece must know of the other pieces to continue their running sums.

An entry is one series in one piece. Entries are sorted by piece, then by series.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record
from evalframe._source import Batches
from evalframe._totals.curves.ranges import Cuts
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import Array, changes
from evalframe._totals.kernels.windows import Windows
from evalframe._totals.sums import (
    COUNT,
    KEY,
    SQUARED_WEIGHT,
    WEIGHT,
    Columns,
    arrays,
    flags_of,
    sum_batch,
    weights_of,
)
from evalframe._totals.views import View

# The peak memory of an entry while a carry is built: for itself, and for each of its quantities.
_ENTRY_BYTES, _QUANTITY_BYTES = 80, 40
_MOST_QUANTITIES = 7
_ROUND_SHARE = 1 / 3
"""The share of the memory for results that a carry may take. The totals need the rest."""


@record
class Carry:
    """Each entry's quantities, summed over its series' earlier ranges, own range and all ranges."""

    cuts: Cuts
    n_series: int
    keys: Array
    """`piece * n_series + series`."""
    before: Columns
    within: Columns
    whole: Columns
    leads_range: Array
    """Whether the entry is its series' first in its range."""

    def entries(self, piece: int, series: Array) -> Array:
        return np.searchsorted(self.keys, piece * self.n_series + series.astype(np.int64))

    def windows(self) -> Windows:
        return _windows(self.keys, self.n_series, self.cuts)


def _windows(keys: Array, n_series: int, cuts: Cuts) -> Windows:
    return Windows(keys % n_series, cuts.range_of_piece[keys // n_series])


def rounds(rows: GroupedRows, view: View, cuts: Cuts) -> Iterator[GroupIndex]:
    """Split the groups into stretches that each have a carry small enough for memory."""
    return _rounds(rows, view, cuts.most_pieces_a_series)


def likely_rounds(rows: GroupedRows, view: View) -> list[GroupIndex]:
    """The same before the rows are cut."""
    longest = int(rows.group_index.sizes.max(initial=0))
    return list(_rounds(rows, view, 2 + longest // rows.batch_rows))


def _rounds(rows: GroupedRows, view: View, pieces_a_series: int) -> Iterator[GroupIndex]:
    group_index = rows.group_index
    entries = np.minimum(group_index.sizes * view.copies, pieces_a_series * view.targets)
    room = _ROUND_SHARE * rows.result_bytes / _entry_bytes(_MOST_QUANTITIES)
    edges = changes(np.cumsum(entries) // max(room, 1)).tolist()
    for start, end in pairwise(edges):
        some = group_index.only(start, end) if edges[2:] else group_index
        if some.levels:
            yield some


def _entry_bytes(quantities: int) -> int:
    return _ENTRY_BYTES + _QUANTITY_BYTES * quantities


def carry_of(
    pieces: Batches, cuts: Cuts, group_index: GroupIndex, view: View, room: float = np.inf
) -> Carry | None:
    """None if no row is in a group. A carry of more than `room` bytes is refused."""
    found = pieces.reduce(partial(_piece_sums, group_index, view), partial(_joined, room))
    if found.is_empty():
        return None
    sums = arrays(found.sort(KEY))
    del found
    keys, n_series = sums.pop(KEY), group_index.n_groups * view.targets
    windows = _windows(keys, n_series, cuts)
    before, within, whole = {}, {}, {}
    for quantity, own in sums.items():
        before[quantity], within[quantity], whole[quantity] = windows.sums(
            own, windows.earlier, windows.own, windows.whole
        )
    return Carry(cuts, n_series, keys, before, within, whole, windows.is_first)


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
    quantities = {COUNT: ("fp", "tp")}
    if WEIGHT in sums:
        quantities = {COUNT: ("", "count"), WEIGHT: ("fp", "tp"), SQUARED_WEIGHT: ("fp2", "tp2")}
    if "cost" in sums:
        quantities["cost"] = ("fp_cost", "tp_cost")
    first_key = piece.item(0, "piece") * group_index.n_groups * view.targets
    columns = {KEY: first_key + (sums[KEY][edges[:-1]] >> 1)}
    for column, names in quantities.items():
        wide = np.zeros((2, edges.size - 1))
        wide[sums[KEY] & 1, places] = sums[column]
        columns |= {name: values for name, values in zip(names, wide, strict=True) if name}
    return pl.DataFrame(columns)


def _contribution(view: View, piece: pl.DataFrame) -> tuple[Array, Columns]:
    columns = weights_of(piece)
    if columns:
        columns[SQUARED_WEIGHT] = columns[WEIGHT] ** 2
    if "cost" in piece.columns:
        columns["cost"] = piece["cost"].to_numpy() * columns.get(WEIGHT, 1.0)
    return 2 * view.series_slot(piece) + flags_of(piece, "positive").view(np.uint8), columns
