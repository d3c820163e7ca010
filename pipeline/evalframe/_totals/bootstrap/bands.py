"""Replicates of any curve total, from the weight that each bucket has in bands of the curve.

A band is a stretch of the curve that a replicate treats as one tie. Bands are single steps near
the step that decides the total, and widen away from it. A series with few positives has a band for
every step, so its replicates are exact. For other series, the error that banding causes in the
full sample is subtracted from each replicate.
"""

import itertools

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._totals.accumulators import CurveAccumulator
from evalframe._totals.curves.aggregate import NOTHING, Aggregator
from evalframe._totals.curves.sweep import Sweep, on_steps
from evalframe._totals.kernels.arrays import Array, Bins, changes
from evalframe._totals.sums import KEY, Columns, combine

FEW_POSITIVES = 24
MOST_BANDS = 256
TYPICAL_BANDS = 60
_BANDS_AN_E_FOLD = 4
_EVEN_BANDS = 8
_TOP_RANKS = 10
_WHOLES = {"positives": "tp", "negatives": "fp", "positives_cost": "tp_cost"}


@record
class Bands(Aggregator):
    """Weights by `(series * MOST_BANDS + band) * buckets + bucket`."""

    accumulator: CurveAccumulator
    wanted: Array
    """Whether each series is banded. The next two are by series too."""
    deciding_rank: Array
    positives: Array
    buckets: int

    def summarise(self, sweep: Sweep) -> pl.DataFrame:
        wanted = self.wanted.take(sweep.series)
        if not wanted.any():
            return NOTHING
        places = np.flatnonzero(sweep.runs.each(wanted))
        runs = sweep.runs_at(places)
        series = runs.each(sweep.series)
        # The runs between two steps share a rank, so each rank's band is worked out only once.
        edges = changes(series, runs.ranks)
        own, ranks, repeats = series.take(edges[:-1]), runs.ranks.take(edges[:-1]), np.diff(edges)
        band = self._band(own, ranks)
        opens = np.repeat((ranks == 1) | (band != self._band(own, ranks - 1)), repeats)
        is_gap = opens & (runs.added("count") == 0)

        sizes = runs.ends - runs.starts
        rows = np.repeat(wanted, np.diff(sweep.series_edges))
        slots = own * MOST_BANDS + band
        slot_edges = changes(slots)
        local = np.repeat(np.repeat(np.arange(slot_edges.size - 1), np.diff(slot_edges)), repeats)
        bins = Bins(np.repeat(local * self.buckets, sizes) + sweep.column("bucket")[rows])
        weight, in_gap = sweep.weight[rows], np.repeat(is_gap, sizes)
        new_tp = weight * sweep.positive[rows]
        columns = {"new_tp": new_tp, "new_fp": (weight - new_tp) * ~in_gap, "gap": weight * in_gap}
        if "threshold" in self.accumulator.total.term.meta.root_names():
            columns["scores"] = new_tp * np.repeat(runs.thresholds, sizes)
        if "tp_cost" in self.accumulator.total.term.meta.root_names():
            costs = sweep.column("cost")[rows]
            columns |= {"tp_cost": new_tp * costs, "fp_cost": (weight - new_tp) * costs}
        sums = combine(bins, columns)
        local, buckets = np.divmod(sums[KEY], self.buckets)
        return pl.DataFrame(sums | {KEY: slots[slot_edges[local]] * self.buckets + buckets})

    def _band(self, series: Array, ranks: Array) -> Array:
        positives, deciding_rank = self.positives.take(series), self.deciding_rank.take(series)
        noise = np.sqrt(np.minimum(deciding_rank, positives + 1 - deciding_rank).clip(min=0))
        width = np.maximum(noise, _BANDS_AN_E_FOLD)
        near = _BANDS_AN_E_FOLD * np.arcsinh((ranks - deciding_rank) / width)
        even = _EVEN_BANDS * (ranks - deciding_rank) / np.maximum(positives, 1)
        # The first few steps alone can reach a precision that a whole band of them does not.
        near += _BANDS_AN_E_FOLD * np.log(np.clip(ranks, 1, _TOP_RANKS) / _TOP_RANKS)
        return np.where(
            positives <= FEW_POSITIVES, ranks, np.floor(near + even + 0.5 + 1e-7) + MOST_BANDS // 2
        ).astype(np.int64)

    def replicate(
        self, sums: Columns, multipliers: Array, exact: Array, most_steps: int
    ) -> tuple[Array, Array]:
        """The series that occur in `sums`, and the total of each in each replicate."""
        slots, buckets = np.divmod(sums[KEY], self.buckets)
        slot_edges = changes(slots)
        owners = slots.take(slot_edges[:-1]) // MOST_BANDS
        series_edges = changes(owners)
        with_sample = np.hstack([multipliers, np.ones((self.buckets, 1))])
        step = max(1, most_steps // max(with_sample.shape))
        cuts = series_edges[changes(series_edges[:-1] // step)]
        parts = []
        for first, last in itertools.pairwise(cuts):
            entries = slice(slot_edges[first], slot_edges[last])
            rows = np.repeat(np.arange(last - first), np.diff(slot_edges[first : last + 1]))
            tables = {}
            for name in sums.keys() - {KEY}:
                tables[name] = np.zeros((last - first, self.buckets))
                tables[name][rows, buckets[entries]] = sums[name][entries]
            parts.append(self._totals(tables, changes(owners[first:last]), with_sample))
        series, banded = owners.take(series_edges[:-1]), np.vstack(parts)
        shift = np.nan_to_num(exact.take(series) - banded[:, -1])
        shift[self.positives.take(series) <= FEW_POSITIVES] = 0
        return series, banded[:, :-1] + shift[:, None]

    def _totals(self, tables: Columns, edges: Array, multipliers: Array) -> Array:
        steps = {name: tables[name] @ multipliers for name in ("new_tp", "new_fp")}
        steps["tp"] = steps["new_tp"].copy()
        steps["fp"] = (tables["new_fp"] + tables["gap"]) @ multipliers
        costs = [name for name in ("tp_cost", "fp_cost") if name in tables]
        steps |= {name: tables[name] @ multipliers for name in costs}
        firsts, sizes = edges[:-1], np.diff(edges)
        for depth in range(1, sizes.max()):
            rows = firsts[sizes > depth] + depth
            for name in ("tp", "fp", *costs):
                steps[name][rows] += steps[name][rows - 1]

        def column(name: str) -> Array:
            if name == "threshold":
                weight = tables["new_tp"].sum(axis=1)
                means = tables["scores"].sum(axis=1) / np.where(weight > 0, weight, 1)
                return np.repeat(means, multipliers.shape[1])
            if name in _WHOLES:
                last = steps[_WHOLES[name]][edges[1:] - 1]
                return np.repeat(last, sizes, axis=0).ravel()
            return steps[name].ravel()

        (terms,) = on_steps([self.accumulator.total.term], column, steps["tp"].size)
        is_step = steps["new_tp"] > 0
        return self.accumulator.replicate(terms.reshape(is_step.shape), is_step, firsts)
