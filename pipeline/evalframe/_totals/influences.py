"""Each row's influence on a metric: its weight times the metric's derivative by that weight."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import polars as pl

from evalframe._metrics.totals import totals_in
from evalframe._records import record
from evalframe._source import Batches
from evalframe._totals.accumulate import Accumulated, accumulate
from evalframe._totals.bootstrap.buckets import bucket_of
from evalframe._totals.curves.carry import Carry, likely_rounds
from evalframe._totals.curves.influence import Influence
from evalframe._totals.curves.sweep import Piece
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.slopes import Slopes
from evalframe._totals.sums import KEY, Columns, flags_of
from evalframe._totals.views import View

PAIRS_A_PART = 2**32
"""A row's `pair` is `part * PAIRS_A_PART + its number there`, and a part fits in a batch."""
UNIT = "unit"


def numbered(rows: GroupedRows) -> GroupedRows:
    """Gives each row a `pair` of its own, by which its places on several curves are found again."""
    return replace(rows, batches=rows.batches.map(_with_numbers))


def influences(
    accumulated: Accumulated,
    slopes: Mapping[str, Slopes],
    unit: str | None,
    copies: int = 1,
    units_a_part: int = 0,
) -> Batches:
    """Frames of `key`, `unit` and a column of influences for each name, for every row and level.

    The key is the series, or for a metric across targets the group. `unit` names an integer column
    of the rows. The metrics must agree in `across`, and in whether they have `curves`. With
    `units_a_part`, a `part` holds one level of that many units, which are numbered within it.
    """
    group_index, view = accumulated.rows.group_index, accumulated.view
    of_rows = _OfRows(group_index, view, slopes, unit, copies, units_a_part)
    if not any(one.curves for one in slopes.values()):
        needs_all = any(one.terms or one.outcomes[:, 0].any() for one in slopes.values())
        view = view.with_true_negatives if needs_all else view.without_true_negatives
        return accumulated.rows.batches.spread(replace(of_rows, view=view))
    if accumulated.curves is None:
        return _in_rounds(accumulated.rows, of_rows)
    step = partial(_on_curves, of_rows, accumulated.curves.carry, accumulated.influences)
    return accumulated.curves.pieces.spread(step)


def _in_rounds(rows: GroupedRows, of_rows: "_OfRows") -> Batches:
    """For more curves than could be kept at once: sorts the rows again for each round of groups."""
    totals = totals_in(pl.col(name) for one in of_rows.slopes.values() for name in one.curves)
    found = []
    for group_index in likely_rounds(rows, of_rows.view):
        some = replace(rows, group_index=group_index)
        with accumulate(some, of_rows.view, totals, resampled=True) as own:
            if own.curves:
                part = replace(of_rows, group_index=group_index)
                step = partial(_on_curves, part, own.curves.carry, own.influences)
                found.append(own.curves.pieces.spread(step).keep())
    return reduce(lambda first, second: first.union(second), found)


@record
class _OfRows:
    """A batch's influences through the totals that need no order.

    Each frame holds all that the batch's examples add to its keys, since a view puts one example's
    rows for one target in the same frame.
    """

    group_index: GroupIndex
    view: View
    slopes: Mapping[str, Slopes]
    unit: str | None
    copies: int
    units_a_part: int

    @property
    def across(self) -> bool:
        return next(iter(self.slopes.values())).across

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if not self.across:
            for frame in self.view(batch):
                targets, units = self.view.series_slot(frame), self.units(frame)
                for number, (groups, columns) in enumerate(self._by_level(frame)):
                    yield self.entries(number, groups, targets, units, columns)
            return
        levels = self.group_index.levels
        sums = [{name: np.zeros(batch.height) for name in self.slopes} for _ in levels]
        for frame in self.view(batch.with_row_index("place")):
            places = frame["place"].to_numpy()
            for own, (_, columns) in zip(sums, self._by_level(frame), strict=True):
                for name, values in columns.items():
                    np.add.at(own[name], places, values)
        for number, (level, own) in enumerate(zip(levels, sums, strict=True)):
            groups = level.group_of_cell.take(batch[level.column].to_numpy())
            yield self.entries(number, groups, 0, self.units(batch), own)

    def units(self, rows: pl.DataFrame) -> Array | None:
        if self.unit == "bucket" and "bucket" not in rows.columns:
            # For the exact bootstrap, rows keep their cluster's hash in place of its bucket.
            return bucket_of(rows[UNIT].to_numpy(), 0).astype(np.int64)
        return rows[self.unit].cast(pl.Int64).to_numpy() if self.unit else None

    def entries(
        self, level: int, groups: Array, targets: Array | int, units: Array | None, columns: Columns
    ) -> pl.DataFrame:
        keys = groups.astype(np.int64) // self.copies
        if not self.across:
            keys = keys * self.view.targets + targets
        if units is not None and self.units_a_part:
            parts = units // self.units_a_part
            units = (units - parts * self.units_a_part).astype(np.int32)
            columns = columns | {"part": parts * len(self.group_index.levels) + level}
        frame = pl.DataFrame({KEY: keys} | columns | ({} if units is None else {UNIT: units}))
        return frame.filter(groups != NO_GROUP) if groups.min(initial=0) < 0 else frame

    def _by_level(self, frame: pl.DataFrame) -> Iterator[tuple[Array, Columns]]:
        """Rows in no group get the last group's slopes, and are dropped by `entries`."""
        outcomes = 2 * flags_of(frame, "positive").view(np.uint8) + flags_of(frame, "flagged")
        wanted = {one.name: one.term for own in self.slopes.values() for one, _, _ in own.terms}
        terms = frame.with_columns(
            term.cast(pl.Float64).alias(name) for name, term in wanted.items()
        )
        for level in self.group_index.levels:
            groups = level.group_of_cell.take(frame[level.column].to_numpy())
            series = groups.astype(np.intp) * self.view.targets + self.view.series_slot(frame)
            places, columns = 4 * series + outcomes, {}
            for name, own in self.slopes.items():
                columns[name] = own.outcomes.take(places)
                with np.errstate(invalid="ignore", over="ignore"):
                    for one, slope, mean in own.terms:
                        term = terms[one.name].to_numpy()
                        term = term if mean is None else (term - mean.take(series)) ** 2
                        columns[name] += slope.take(series) * term
                if "weight" in frame.columns:
                    columns[name] *= frame["weight"].to_numpy()
            yield groups, columns


def _on_curves(
    of_rows: _OfRows, carry: Carry, known: Mapping[str, Influence], rows: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    piece, targets = Piece(rows, carry), of_rows.view.targets
    used = {name for one in of_rows.slopes.values() for name in one.curves}
    units = of_rows.units(rows)
    units = None if units is None else piece.in_order(units)
    for sweep in piece.sweeps(of_rows.group_index, targets):
        sizes = np.diff(sweep.series_edges)
        classes = np.repeat(2 * sweep.series, sizes) + sweep.positive
        on_sums = {name: known[name].of_rows(sweep) for name in used}
        columns = {}
        for name, own in of_rows.slopes.items():
            first, *rest = (slope.take(classes) * on_sums[one] for one, slope in own.curves.items())
            if (outcomes := own.outcomes[sweep.series]).any():
                # Beside a curve, a metric with a slope counts only positives and negatives.
                by_class = np.where(outcomes[:, ::2], outcomes[:, ::2], outcomes[:, 1::2])
                places = np.repeat(2 * np.arange(sizes.size), sizes) + sweep.positive
                rest.append(by_class.take(places) * sweep.weight)
            columns[name] = sum(rest, first)
        groups, slots = (np.repeat(one, sizes) for one in np.divmod(sweep.series, targets))
        own_units = None if units is None else units.take(sweep.order)
        yield of_rows.entries(sweep.level, groups, slots, own_units, columns)


def _with_numbers(batch: pl.DataFrame) -> pl.DataFrame:
    # A step does not know which batch it has, so the batch's contents stand for its number.
    # If two batches get the same, their rows are joined at random, which does not bias a variance.
    part = zlib.crc32(batch.hash_rows().to_numpy().tobytes()) >> 8 if batch.height else 0
    return batch.with_columns(pair=part * PAIRS_A_PART + np.arange(batch.height))
