"""The curves of every series, cut into pieces, and the totals that are taken along them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, Self

import numpy as np
import polars as pl

from evalframe._metrics.totals import CurveBest, CurveTotal
from evalframe._source import Batches
from evalframe._totals.curves.carry import Context, context_of, rounds
from evalframe._totals.curves.ranges import Cuts, cut_into_pieces
from evalframe._totals.curves.sweep import Piece, Sweep
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import SortedBins
from evalframe._totals.sums import AT, KEY, RANK, combine, merge
from evalframe._totals.views import View


class Observer(Protocol):
    """Takes something from each sweep. Observers share one pass, and so one sort."""

    def see(self, sweep: Sweep) -> pl.DataFrame: ...

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        """Given at least one frame with rows."""


@dataclass(frozen=True)
class Curves:
    pieces: Batches
    cuts: Cuts
    context: Context
    targets: int

    @classmethod
    def of(cls, rows: GroupedRows, view: View) -> Self:
        """All at once, to be gone over again. There must be a row in some group."""
        pieces, cuts = cut_into_pieces(rows, view)
        context = context_of(pieces, cuts, rows.group_index, view, rows.result_bytes)
        assert context is not None
        return cls(pieces, cuts, context, view.targets)

    def observe(self, group_index: GroupIndex, observers: Sequence[Observer]) -> list[pl.DataFrame]:
        step = partial(_observe, self._opener, group_index, self.targets, observers)
        return self.pieces.reduce(step, partial(_merge, observers))

    def spread(self, step: Callable[[Piece], Iterator[pl.DataFrame]]) -> Batches:
        return self.pieces.spread(partial(_stepped, self._opener, step))

    @property
    def _opener(self) -> Callable[[pl.DataFrame], Piece]:
        return partial(_open, self.cuts, self.context)


def observe_once(
    rows: GroupedRows, view: View, observers: Sequence[Observer]
) -> list[pl.DataFrame]:
    """As `Curves.observe`, in as many rounds over the pieces as memory needs."""
    pieces, cuts = cut_into_pieces(rows, view)

    def seen_in(group_index: GroupIndex) -> list[pl.DataFrame]:
        own = (
            pieces
            if group_index is rows.group_index
            else pieces.map(partial(_rows_in, group_index))
        )
        if (context := context_of(own, cuts, group_index, view)) is None:
            return [NOTHING] * len(observers)
        return Curves(own, cuts, context, view.targets).observe(group_index, observers)

    seen = [seen_in(group_index) for group_index in rounds(rows, view, cuts)]
    pieces.release()
    return _merge(observers, seen) if seen[1:] else seen[0]


def _rows_in(group_index: GroupIndex, piece: pl.DataFrame) -> pl.DataFrame:
    """The rows that count in some group, and the first, which says what piece this is."""
    wanted = np.arange(piece.height) == 0
    for level in group_index.levels:
        wanted |= level.group_of_cell.take(piece[level.column].to_numpy()) != NO_GROUP
    return piece.filter(wanted)


def _open(cuts: Cuts, context: Context, rows: pl.DataFrame) -> Piece:
    return Piece(rows, context, cuts.is_shared(rows.item(0, "piece")))


def _stepped(
    opener: Callable[[pl.DataFrame], Piece],
    step: Callable[[Piece], Iterator[pl.DataFrame]],
    rows: pl.DataFrame,
) -> Iterator[pl.DataFrame]:
    return step(opener(rows))


def _observe(
    opener: Callable[[pl.DataFrame], Piece],
    group_index: GroupIndex,
    targets: int,
    observers: Sequence[Observer],
    rows: pl.DataFrame,
) -> list[pl.DataFrame]:
    sweeps = opener(rows).sweeps(group_index, targets)
    return _merge(observers, [[observer.see(sweep) for observer in observers] for sweep in sweeps])


def _merge(observers: Sequence[Observer], seen: list[list[pl.DataFrame]]) -> list[pl.DataFrame]:
    merged = []
    for index, observer in enumerate(observers):
        frames = [some[index] for some in seen if some[index].height]
        merged.append(observer.merge(frames) if frames else NOTHING)
    return merged


NOTHING = pl.DataFrame(schema={KEY: pl.Int64})


class Adding:
    """The base of observers whose frames are totals by key."""

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        return merge(frames)


def focus_column(total: CurveTotal) -> str:
    """Holds the rank of the positive around which the total is decided."""
    return total.name + RANK if isinstance(total, CurveBest) else f"largest_{total.name}"


@dataclass(frozen=True)
class StepTotals(Adding):
    totals: Sequence[CurveTotal]
    with_focus: bool

    @property
    def columns(self) -> list[str]:
        names = [total.name for total in self.totals]
        names += [total.name + AT for total in self.totals if isinstance(total, CurveBest)]
        return names + [focus_column(total) for total in self.totals if self.with_focus]

    def see(self, sweep: Sweep) -> pl.DataFrame:
        steps = sweep.steps
        if not steps.starts.size:
            return NOTHING
        columns = {}
        terms = steps.evaluate(total.term for total in self.totals)
        for total, term in zip(self.totals, terms, strict=True):
            if isinstance(total, CurveBest):
                columns[total.name] = np.where(np.isnan(term), -np.inf, term)
                columns |= {total.name + AT: steps.thresholds, total.name + RANK: steps.ranks}
                continue
            columns[total.name] = term
            if self.with_focus:
                columns[focus_column(total)] = np.where(term != 0, steps.ranks, 1.0)
        sums = combine(SortedBins(sweep.series, steps.per_series), columns)
        return pl.DataFrame(sums).filter(sweep.counts_here[steps.per_series > 0])
