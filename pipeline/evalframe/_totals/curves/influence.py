"""Each row's influence on a curve sum: its weight times the sum's derivative by that weight.

A row's weight enters its own step's `new_tp` or `new_fp`, the `tp` or `fp` of that step and all
below it, and every step's `positives` or `negatives`. The total's slopes give the rest.
A total of the rows above a cut states their slopes outright, since the cut may lie between steps.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from evalframe._metrics.totals import CurveSum
from evalframe._records import record
from evalframe._totals.curves.aggregate import NOTHING, Aggregator
from evalframe._totals.curves.carry import Carry
from evalframe._totals.curves.sweep import Sweep
from evalframe._totals.kernels.arrays import Array, Bins, Running, SortedBins
from evalframe._totals.sums import KEY, Columns, arrays, combine, densely

_CLASSES = (("new_fp", "fp", "negatives"), ("new_tp", "tp", "positives"))
_OUTRIGHT = ("negative_row", "positive_row")


@record
class SlopeSums(Aggregator):
    """By carry entry, the sums of the slopes that also apply to rows in other pieces."""

    total: CurveSum

    @property
    def columns(self) -> list[str]:
        return [name for name in self.total.slopes if not name.startswith(("new_", *_OUTRIGHT))]

    def summarise(self, sweep: Sweep) -> pl.DataFrame:
        steps = sweep.steps
        if not steps.starts.size or not self.columns:
            return NOTHING
        slopes = steps.evaluate(self.total.slopes[name] for name in self.columns)
        finite = {name: _finite(one) for name, one in zip(self.columns, slopes, strict=True)}
        sums = combine(SortedBins(sweep.entries, steps.per_series), finite)
        return pl.DataFrame(sums).filter(sweep.counts_here[steps.per_series > 0])


@record
class Influence:
    total: CurveSum
    from_elsewhere: Sequence[Array]
    """By carry entry, the slope due to other pieces' steps: for a negative, then a positive row."""

    @classmethod
    def of(cls, aggregator: SlopeSums, summaries: pl.DataFrame, carry: Carry) -> Self:
        sums, windows = (
            densely(arrays(summaries), aggregator.columns, carry.keys.size),
            carry.windows(),
        )
        from_elsewhere = []
        for _, running, whole in _CLASSES:
            reach = np.zeros(carry.keys.size)
            for name, window in ((running, windows.later), (whole, windows.whole)):
                if name in sums:
                    reach += windows.sums(sums[name], window)[0]
            from_elsewhere.append(reach)
        return cls(aggregator.total, from_elsewhere)

    def of_rows(self, sweep: Sweep) -> Array:
        runs = sweep.runs
        if _OUTRIGHT[0] in self.total.slopes:
            by_class = runs.evaluate(self.total.slopes[name] for name in _OUTRIGHT)
        else:
            by_class = self._of_runs(sweep)
        if runs.starts.size < sweep.order.size:
            by_class = [np.repeat(of_run, runs.ends - runs.starts) for of_run in by_class]
        influence = np.where(sweep.positive, by_class[1], by_class[0])
        return influence * sweep.weight if sweep.piece.is_weighted else influence

    def _of_runs(self, sweep: Sweep) -> list[Array]:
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
            by_class.append(of_run)
        return by_class


@record
class InfluenceByBucket(Aggregator):
    """Influences by `series * buckets + bucket`."""

    influences: Sequence[Influence]
    buckets: int

    def summarise(self, sweep: Sweep) -> pl.DataFrame:
        # Numbering the sweep's own series from 0 keeps the keys dense, which is faster to bin.
        local = np.repeat(np.arange(sweep.series.size) * self.buckets, np.diff(sweep.series_edges))
        columns: Columns = {one.total.name: one.of_rows(sweep) for one in self.influences}
        sums = combine(Bins(local + sweep.column("bucket")), columns)
        places, buckets = np.divmod(sums[KEY], self.buckets)
        return pl.DataFrame(sums | {KEY: sweep.series[places] * self.buckets + buckets})


def _finite(slopes: Array) -> Array:
    """An undefined total's slopes become 0, or NaN would run on into the next series' sums."""
    return np.where(np.isfinite(slopes), slopes, 0.0)
