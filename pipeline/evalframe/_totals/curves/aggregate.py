"""The curves of every series, cut into pieces, and the totals that are taken along them."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol, Self

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._source import Batches
from evalframe._totals.accumulators import CurveAccumulator
from evalframe._totals.curves.carry import Carry, carry_of, rounds
from evalframe._totals.curves.ranges import cut_into_pieces
from evalframe._totals.curves.sweep import Piece, Sweep
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import SortedBins
from evalframe._totals.sums import KEY, Columns, combine, merge
from evalframe._totals.views import View

NOTHING = pl.DataFrame(schema={KEY: pl.Int64})


class Aggregator(Protocol):
    """Summarises each sweep and merges the summaries. Aggregators share one pass and one sort."""

    def summarise(self, sweep: Sweep) -> pl.DataFrame: ...

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        """Gets at least one frame, and no empty ones. By default, columns are added up by key."""
        return merge(frames)


@record
class Curves:
    pieces: Batches
    carry: Carry
    targets: int

    @classmethod
    def of(cls, rows: GroupedRows, view: View) -> Self:
        """The curves of all groups, kept for several passes. Some group must have a row."""
        pieces, cuts = cut_into_pieces(rows, view)
        carry = carry_of(pieces, cuts, rows.group_index, view, rows.result_bytes)
        assert carry is not None
        return cls(pieces, carry, view.targets)

    def aggregate(
        self, group_index: GroupIndex, aggregators: Sequence[Aggregator]
    ) -> list[pl.DataFrame]:
        step = partial(_summarise, self.carry, group_index, self.targets, aggregators)
        return self.pieces.reduce(step, partial(_merge, aggregators))


def aggregate_once(
    rows: GroupedRows, view: View, aggregators: Sequence[Aggregator]
) -> list[pl.DataFrame]:
    """Like `Curves.aggregate`, but takes the groups in as many rounds as memory requires."""
    pieces, cuts = cut_into_pieces(rows, view)

    def one_round(group_index: GroupIndex) -> list[pl.DataFrame]:
        own = (
            pieces
            if group_index is rows.group_index
            else pieces.map(partial(_rows_in, group_index))
        )
        if (carry := carry_of(own, cuts, group_index, view)) is None:
            return [NOTHING] * len(aggregators)
        return Curves(own, carry, view.targets).aggregate(group_index, aggregators)

    summaries = [one_round(group_index) for group_index in rounds(rows, view, cuts)]
    pieces.release()
    return _merge(aggregators, summaries) if summaries[1:] else summaries[0]


def _rows_in(group_index: GroupIndex, piece: pl.DataFrame) -> pl.DataFrame:
    """The rows that count in some group. The first is always kept, for the piece's number."""
    wanted = np.arange(piece.height) == 0
    for level in group_index.levels:
        wanted |= level.group_of_cell.take(piece[level.column].to_numpy()) != NO_GROUP
    return piece.filter(wanted)


def _summarise(
    carry: Carry,
    group_index: GroupIndex,
    targets: int,
    aggregators: Sequence[Aggregator],
    rows: pl.DataFrame,
) -> list[pl.DataFrame]:
    sweeps = Piece(rows, carry).sweeps(group_index, targets)
    return _merge(
        aggregators,
        [[aggregator.summarise(sweep) for aggregator in aggregators] for sweep in sweeps],
    )


def _merge(
    aggregators: Sequence[Aggregator], summaries: list[list[pl.DataFrame]]
) -> list[pl.DataFrame]:
    merged = []
    for index, aggregator in enumerate(aggregators):
        frames = [some[index] for some in summaries if some[index].height]
        merged.append(aggregator.merge(frames) if frames else NOTHING)
    return merged


@record
class StepTotals(Aggregator):
    """The curve totals themselves, by series."""

    accumulators: Sequence[CurveAccumulator]
    with_ranks: bool

    def summarise(self, sweep: Sweep) -> pl.DataFrame:
        steps = sweep.steps
        if not steps.starts.size:
            return NOTHING
        columns: Columns = {}
        terms = steps.evaluate(one.total.term for one in self.accumulators)
        for one, term in zip(self.accumulators, terms, strict=True):
            columns |= one.of_steps(term, steps, self.with_ranks)
        sums = combine(SortedBins(sweep.series, steps.per_series), columns, self.accumulators)
        counted = sweep.counts_here[steps.per_series > 0]
        return pl.DataFrame({name: values[counted] for name, values in sums.items()})

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        return merge(frames, self.accumulators)
