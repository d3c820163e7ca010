"""Each row's influence on a curve sum: its weight times the sum's derivative by that weight.

A row's weight enters its own step's `new_tp` or `new_fp`, the `tp` or `fp` of that step and all
below it, and every step's `positives` or `negatives`. The total's slopes give the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from evalframe._metrics.totals import CurveSum
from evalframe._totals.curves.carry import Carry
from evalframe._totals.curves.observers import NOTHING, Adding
from evalframe._totals.curves.sweep import Sweep
from evalframe._totals.kernels.arrays import Array, Bins, Running, SortedBins
from evalframe._totals.sums import KEY, Columns, arrays, combine, densely

_CLASSES = (("new_fp", "fp", "negatives"), ("new_tp", "tp", "positives"))


@dataclass(frozen=True)
class SlopeSums(Adding):
    """By carry entry, the slopes that reach rows in other pieces."""

    total: CurveSum

    @property
    def columns(self) -> list[str]:
        return [name for name in self.total.slopes if not name.startswith("new_")]

    def see(self, sweep: Sweep) -> pl.DataFrame:
        steps = sweep.steps
        if not steps.starts.size:
            return NOTHING
        slopes = steps.evaluate(self.total.slopes[name] for name in self.columns)
        finite = {name: _finite(one) for name, one in zip(self.columns, slopes, strict=True)}
        sums = combine(SortedBins(sweep.entries, steps.per_series), finite)
        return pl.DataFrame(sums).filter(sweep.counts_here[steps.per_series > 0])


@dataclass(frozen=True)
class Influence:
    total: CurveSum
    from_elsewhere: Sequence[Array]
    """For a negative and for a positive row, by carry entry."""

    @classmethod
    def of(cls, observer: SlopeSums, seen: pl.DataFrame, carry: Carry) -> Self:
        sums, spans = densely(arrays(seen), observer.columns, carry.keys.size), carry.spans()
        from_elsewhere = []
        for _, running, whole in _CLASSES:
            reach = np.zeros(carry.keys.size)
            for name, start in ((running, spans.range_end), (whole, spans.series_start)):
                if name in sums:
                    reach += spans.running(sums[name]).between(start, spans.series_end)
            from_elsewhere.append(reach)
        return cls(observer.total, from_elsewhere)

    def of_rows(self, sweep: Sweep) -> Array:
        runs, steps = sweep.runs, sweep.steps
        names = [name for own in _CLASSES for name in own[:2] if name in self.total.slopes]
        values = steps.evaluate(self.total.slopes[name] for name in names)
        slopes = dict(zip(names, map(_finite, values), strict=True))
        is_step = np.zeros(runs.starts.size, bool)
        is_step[sweep.step_places] = True
        next_step = np.cumsum(is_step) - is_step
        last_step = runs.each(np.cumsum(steps.per_series))
        by_class = []
        for (new, running, _), elsewhere in zip(_CLASSES, self.from_elsewhere, strict=True):
            of_run = runs.each(elsewhere.take(sweep.entries))
            if running in slopes:
                of_run += Running(slopes[running]).between(next_step, last_step)
            if new in slopes:
                of_run[sweep.step_places] += slopes[new]
            has_ties = of_run.size < sweep.order.size
            by_class.append(np.repeat(of_run, runs.ends - runs.starts) if has_ties else of_run)
        influence = np.where(sweep.positive, by_class[1], by_class[0])
        return influence * sweep.weight if sweep.piece.is_weighted else influence


@dataclass(frozen=True)
class InfluenceByBucket(Adding):
    """Influences by `series * buckets + bucket`."""

    influences: Sequence[Influence]
    buckets: int

    def see(self, sweep: Sweep) -> pl.DataFrame:
        # Numbered within the sweep, where series are dense.
        local = np.repeat(np.arange(sweep.series.size) * self.buckets, np.diff(sweep.series_edges))
        columns: Columns = {one.total.name: one.of_rows(sweep) for one in self.influences}
        sums = combine(Bins(local + sweep.column("bucket")), columns)
        places, buckets = np.divmod(sums[KEY], self.buckets)
        return pl.DataFrame(sums | {KEY: sweep.series[places] * self.buckets + buckets})


def _finite(slopes: Array) -> Array:
    """A series with no value has no slopes, and must not spoil its neighbours' sums."""
    return np.where(np.isfinite(slopes), slopes, 0.0)
