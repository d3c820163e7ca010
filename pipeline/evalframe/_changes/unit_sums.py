"""Each segment's weight and influence on its side's overall value, by bucket and by period."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._changes.sides import Sides
from evalframe._dataset.limits import check_output
from evalframe._interface import option
from evalframe._records import record
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.bootstrap.buckets import BUCKETS
from evalframe._totals.group_index import GroupIndex
from evalframe._totals.influences import UNIT, influences
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.slopes import Slopes
from evalframe._totals.sums import (
    KEY,
    WEIGHT,
    Columns,
    arrays,
    merge,
    sum_batch,
    sum_by_group,
    weights_of,
)

# This many sums take as much memory as a row of an output table.
_SUMS_A_ROW = 4


@record
class UnitSums:
    """Only the sums that have rows are held."""

    units: int
    targets: int
    weights: Columns
    """By `group * units + unit`."""
    influences: Columns
    """By `that * targets + target`."""

    def of(self, start: int, end: int) -> tuple[Array, Array]:
        """Both, for these segments: by segment, side, unit and target."""
        found = []
        for sums, name, width in (
            (self.weights, WEIGHT, 1),
            (self.influences, "sum", self.targets),
        ):
            each = 2 * self.units * width
            own = slice(*np.searchsorted(sums[KEY], [start * each, end * each]))
            dense = np.zeros((end - start) * each)
            dense[sums[KEY][own] - start * each] = sums[name][own]
            found.append(dense.reshape(-1, 2, self.units, width))
        return found[0], found[1]


@record
class _Units:
    """How the rows of one crossing are assigned to units."""

    column: str
    count: int
    period_of_cell: Array | None
    """None for buckets."""

    def of(self, rows: pl.DataFrame) -> Array:
        if self.period_of_cell is None:
            return rows["bucket"].to_numpy().astype(np.int64)
        return self.period_of_cell.take(rows[self.column].to_numpy())

    def weights(self, rows: pl.DataFrame) -> tuple[Array, Columns]:
        return self.of(rows), weights_of(rows)

    def influences(self, targets: int, rows: pl.DataFrame) -> tuple[Array, Columns]:
        slots = self.of(rows) * targets + rows[KEY].to_numpy() % targets
        return slots, arrays(rows.select("sum"))


def unit_sums(sides: Sides, overall: Accumulated, slopes: Slopes, targets: int) -> list[UnitSums]:
    """By bucket, and if the rows are dated also by period. `overall` has only the first level."""
    rows, index = sides.rows, sides.rows.group_index
    periods = sides.dataset.groups.coder.cells.keys.get("period", ())
    counts = [BUCKETS, *([len(periods)] if periods else [])]
    check_output(
        "changes",
        sum(int(np.minimum(index.sizes, one).sum()) for one in counts) * targets // _SUMS_A_ROW,
        rows.result_bytes,
        f"Name fewer columns, or coarser ones, with {option('by')}",
    )
    weights, sums = [], []
    for column in dict.fromkeys(level.column for level in index.levels):
        own = replace(index, levels=tuple(one for one in index.levels if one.column == column))
        kinds = [_Units(column, BUCKETS, None)]
        if periods:
            kinds.append(_Units(column, len(periods), _periods_of_cells(sides, column)))
        found = (sum_by_group(rows.batches, own, one.count, one.weights) for one in kinds)
        weights.append([pl.DataFrame(one).select(KEY, WEIGHT) for one in found])
        entries = influences(_with_pairs(overall, column), {"sum": slopes}, "pair")
        sums.append(entries.reduce(partial(_summed, own, kinds, targets), _merged))
    return [
        UnitSums(count, targets, arrays(weight), arrays(influence))
        for count, weight, influence in zip(counts, _merged(weights), _merged(sums), strict=True)
    ]


def _periods_of_cells(sides: Sides, column: str) -> Array:
    coder, crossing = sides.dataset.groups.coder, int(column.removeprefix("cell"))
    codes = coder.cells.unpack(coder.cells.crossings[crossing], coder.occurring[crossing])
    return codes["period"].astype(np.int64)


def _with_pairs(accumulated: Accumulated, column: str) -> Accumulated:
    """A row's influence keeps one number of the row's, so its cell and bucket travel as one."""
    step, rows, curves = partial(_paired, column), accumulated.rows, accumulated.curves
    return replace(
        accumulated,
        rows=replace(rows, batches=rows.batches.map(step)),
        curves=curves and replace(curves, pieces=curves.pieces.map(step)),
    )


def _paired(column: str, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pair=pl.col(column).cast(pl.Int64) * BUCKETS + pl.col("bucket"))


def _summed(
    index: GroupIndex, kinds: Sequence[_Units], targets: int, entries: pl.DataFrame
) -> list[pl.DataFrame]:
    cells, buckets = np.divmod(entries[UNIT].to_numpy(), BUCKETS)
    rows = entries.with_columns(**{kinds[0].column: cells}, bucket=buckets)
    return [
        sum_batch(index, one.count * targets, partial(one.influences, targets), rows)[KEY, "sum"]
        for one in kinds
    ]


def _merged(summaries: list[list[pl.DataFrame]]) -> list[pl.DataFrame]:
    return [merge(list(frames)) for frames in zip(*summaries, strict=True)]
