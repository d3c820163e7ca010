"""Goes down the curves in one piece: one sort by score, then a stable partition for each level.

A run is one series' rows at one score. A step is a run that holds a positive.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
import polars as pl

from evalframe._totals.curves.carry import Carry
from evalframe._totals.group_index import NO_GROUP, GroupIndex
from evalframe._totals.kernels.arrays import Array, Running, descending_order, index_type, partition
from evalframe._totals.sums import flags_of

_UNWEIGHTED = {"count": "tp", "tp2": "tp", "fp2": "fp"}
_WHOLES = {
    "positives": "tp",
    "positives_cost": "tp_cost",
    "negatives": "fp",
    "positives2": "tp2",
    "negatives2": "fp2",
}


class Piece:
    """The rows of one stretch of the curves, with the carry from all the other pieces."""

    def __init__(self, rows: pl.DataFrame, carry: Carry) -> None:
        self.rows, self.carry = rows, carry
        self.number: int = rows.item(0, "piece")
        self.is_shared = carry.cuts.is_shared(self.number)
        self.is_weighted = "weight" in rows.columns
        self._sorted: dict[str, Array] = {}

    @cached_property
    def _ordering(self) -> tuple[Array, Array | None]:
        return descending_order(self.rows["score"].to_numpy())

    def scores_at(self, places: Array) -> Array:
        return self.rows["score"].to_numpy().take(self._ordering[0].take(places))

    def in_order(self, values: Array) -> Array:
        """The rows' values, sorted by falling score."""
        return values.take(self._ordering[0])

    def column(self, name: str) -> Array:
        """A column, sorted by falling score."""
        if name not in self._sorted:
            values = flags_of(self.rows, name) if name == "positive" else self.rows[name].to_numpy()
            self._sorted[name] = values.take(self._ordering[0])
        return self._sorted[name]

    @cached_property
    def ties(self) -> Array | None:
        """For each sorted row, a number that equal scores share; None if all scores differ."""
        if (differs := self._ordering[1]) is None:
            return None
        numbers = np.zeros(self.rows.height, np.int32)
        np.cumsum(differs, out=numbers[1:], dtype=np.int32)
        return numbers

    def sweeps(self, group_index: GroupIndex, targets: int) -> Iterator["Sweep"]:
        for number, level in enumerate(group_index.levels):
            cells = self.rows[level.column].to_numpy()
            groups = level.group_of_cell[cells.min() : cells.max() + 1]
            if (groups == NO_GROUP).all():
                continue
            if targets == 1 and (groups == groups[0]).all():
                series, edges = groups[:1].astype(np.int64), np.array([0, cells.size])
                order = np.arange(cells.size)
            else:
                narrow = level.group_of_cell.astype(index_type(group_index.n_groups), copy=False)
                series = narrow.take(self.column(level.column))
                if targets > 1:
                    series = series.astype(np.int64) * targets + self.column("target")
                order, series, edges = partition(series)
            outside = int(np.searchsorted(series, 0))
            if outside < series.size:
                start = edges[outside]
                yield Sweep(self, number, order[start:], series[outside:], edges[outside:] - start)


class Sweep:
    """One level of a piece. Its rows are in order of series, then of falling score."""

    def __init__(self, piece: Piece, level: int, order: Array, series: Array, edges: Array) -> None:
        self.piece, self.level, self.order = piece, level, order
        self.series, self.series_edges = series, edges
        self.entries = piece.carry.entries(piece.number, self.series)
        self._running: dict[str, Running] = {}

    def column(self, name: str) -> Array:
        values = self.piece.column(name)
        is_in_order = self.series.size == 1 and self.order.size == values.size
        return values if is_in_order else values.take(self.order)

    @cached_property
    def positive(self) -> Array:
        return self.column("positive")

    @cached_property
    def weight(self) -> Array:
        return self.column("weight") if self.piece.is_weighted else np.ones(self.order.size)

    @cached_property
    def run_edges(self) -> Array:
        if self.piece.ties is None:
            return np.arange(self.order.size + 1)
        ties = self.piece.ties.take(self.order)
        is_edge = np.empty(ties.size + 1, bool)
        np.not_equal(ties[1:], ties[:-1], out=is_edge[1:-1])
        is_edge[self.series_edges] = True
        return np.flatnonzero(is_edge)

    @cached_property
    def runs(self) -> "Runs":
        return Runs(self, self.run_edges[:-1], self.run_edges[1:])

    @cached_property
    def step_places(self) -> Array:
        """Which runs are steps."""
        if self.piece.ties is None and not self.piece.is_shared:
            return np.flatnonzero(self.positive)
        return np.flatnonzero(self.runs.added("count") > 0)

    @cached_property
    def steps(self) -> "Runs":
        if self.piece.ties is None and not (self.piece.is_shared or self.piece.is_weighted):
            return _SinglePositives(self, self.step_places, self.step_places + 1)
        return self.runs_at(self.step_places)

    def runs_at(self, places: Array) -> "Runs":
        if self.piece.ties is None:
            return Runs(self, places, places + 1)
        return Runs(self, self.run_edges.take(places), self.run_edges.take(places + 1))

    @property
    def counts_here(self) -> Array:
        """Whether this piece reports each series. Only the first to hold a shared tie does."""
        return self.piece.carry.leads_range.take(self.entries)

    def carried(self, sums: dict[str, Array], quantity: str) -> Array:
        if quantity == "all":
            return self.carried(sums, "tp") + self.carried(sums, "fp")
        return sums[self._own_name(quantity)].take(self.entries)

    def between(self, quantity: str, starts: Array, ends: Array) -> Array:
        """Sums of a quantity over stretches of the rows.

        The quantities are the weights `tp`, `fp` and `all`, the squared weights `tp2` and `fp2`,
        the weighted costs `tp_cost` and `fp_cost`, and the `count` of positive rows.
        """
        quantity = self._own_name(quantity)
        if quantity == "all" and not self.piece.is_weighted:
            return ends - starts
        if quantity == "fp" and not self.piece.is_weighted:
            return (ends - starts) - self.between("tp", starts, ends)  # type: ignore[no-any-return]
        if quantity not in self._running:
            values = ~self.positive if quantity.startswith("fp") else self.positive
            if quantity == "all":
                values = self.weight
            elif quantity.endswith("_cost"):
                values = values * self.weight * self.column("cost")
            elif self.piece.is_weighted and quantity != "count":
                values = values * (self.weight**2 if quantity.endswith("2") else self.weight)
            self._running[quantity] = Running(values)
        return self._running[quantity].between(starts, ends)

    def _own_name(self, quantity: str) -> str:
        return quantity if self.piece.is_weighted else _UNWEIGHTED.get(quantity, quantity)


class Runs:
    """Some of a sweep's runs, in order."""

    def __init__(self, sweep: Sweep, starts: Array, ends: Array) -> None:
        # A reference cycle would keep the sweep's arrays alive until the next garbage collection.
        self._sweep: Sweep = weakref.proxy(sweep)
        self._carry = sweep.piece.carry
        self.starts, self.ends = starts, ends

    @cached_property
    def per_series(self) -> Array:
        return np.diff(np.searchsorted(self.starts, self._sweep.series_edges))

    def each(self, of_series: Array) -> Array:
        return np.repeat(of_series, self.per_series)

    def added(self, quantity: str) -> Array:
        if self._sweep.piece.is_shared:
            return self.each(self._sweep.carried(self._carry.within, quantity))
        return self._sweep.between(quantity, self.starts, self.ends)

    def so_far(self, quantity: str) -> Array:
        """The sum from the top of the curve through each run."""
        sweep = self._sweep
        carried = sweep.carried(self._carry.before, quantity)
        if sweep.piece.is_shared:
            added = self.added(quantity)
        elif quantity == "all" and not sweep.piece.is_weighted:
            carried, added = carried - sweep.series_edges[:-1], self.ends
        else:
            added = sweep.between(quantity, self._series_starts, self.ends)
        sums = self.each(carried)
        sums += added
        return sums

    def whole(self, quantity: str) -> Array:
        return self.each(self._sweep.carried(self._carry.whole, quantity))

    @cached_property
    def thresholds(self) -> Array:
        return self._sweep.piece.scores_at(self._sweep.order.take(self.starts)) + 0.0

    @cached_property
    def ranks(self) -> Array:
        """One more than the number of positive rows above each run."""
        return self.so_far("count") - self.added("count") + 1  # type: ignore[no-any-return]

    def evaluate(self, expressions: Iterable[pl.Expr]) -> list[Array]:
        """Expressions of `Step` columns; a null is NaN."""
        return on_steps(expressions, self._column, self.starts.size)

    @cached_property
    def _series_starts(self) -> Array:
        return self.each(self._sweep.series_edges[:-1])

    def _column(self, name: str) -> Array:
        if name == "threshold":
            return self.thresholds
        if name in _WHOLES:
            return self.whole(_WHOLES[name])
        return self.added(name[4:]) if name.startswith("new_") else self.so_far(name)


class _SinglePositives(Runs):
    """All the steps, where each is one row of weight 1. Their counts follow from their places."""

    def added(self, quantity: str) -> Array:
        if quantity.endswith("_cost"):
            return super().added(quantity)
        return np.full(self.starts.size, 0.0 if quantity.startswith("fp") else 1.0)

    def so_far(self, quantity: str) -> Array:
        if quantity == "all" or quantity.endswith("_cost"):
            return super().so_far(quantity)
        if quantity.startswith("fp"):
            return self.so_far("all") - self.so_far("tp")
        earlier_steps = np.cumsum(self.per_series) - self.per_series
        sums = self.each(self._sweep.carried(self._carry.before, "tp") - earlier_steps)
        sums += np.arange(1.0, sums.size + 1)
        return sums


def on_steps(
    expressions: Iterable[pl.Expr], column: Callable[[str], Array], height: int
) -> list[Array]:
    named = [one.cast(pl.Float64).alias(str(i)) for i, one in enumerate(expressions)]
    needed = {name for one in named for name in one.meta.root_names()} or {"threshold"}
    steps = pl.DataFrame({name: column(name).astype(np.float64, copy=False) for name in needed})
    return [np.broadcast_to(one.to_numpy(), height) for one in steps.select_seq(named)]
