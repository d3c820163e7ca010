"""Chooses the points of each curve that are written: all of them, or an even selection."""

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._totals.curves.sweep import Sweep
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import KEY

_SLACK = 1e-9


@record
class CurvePoints:
    """Half the points are spread over the positives' weight and half over all the weight."""

    most: int
    """The most points that a curve keeps, not counting the point where nothing is flagged."""
    n_series: int
    """The series from this number on need no points."""

    def summarise(self, sweep: Sweep) -> pl.DataFrame:
        if sweep.series[0] >= self.n_series:
            return pl.DataFrame()
        runs, steps = sweep.runs, sweep.steps
        carry = sweep.piece.carry
        flagged = sweep.carried(carry.before, "all")
        marks = (self.most - self.most // 2) / sweep.carried(carry.whole, "all")
        on_grid = _crossings(
            runs.so_far("all") * runs.each(marks), flagged * marks, runs.per_series
        )
        tp, marks = steps.so_far("tp"), self.most // 2 / steps.whole("tp")
        crosses = np.floor(tp * marks + _SLACK) > np.floor(
            (tp - steps.added("tp")) * marks + _SLACK
        )
        on_grid[sweep.step_places[crosses]] = True

        is_short = runs.per_series <= self.most
        wanted = (on_grid | runs.each(is_short)) & runs.each(sweep.counts_here)
        places = np.flatnonzero(wanted)
        chosen = sweep.runs_at(places)
        points = {
            KEY: chosen.each(sweep.series),
            "threshold": chosen.thresholds,
            "tp": chosen.so_far("tp"),
            "fp": chosen.so_far("fp"),
            "on_grid": on_grid.take(places),
        }
        # A row with no threshold says that its curve has too many points to keep them all.
        long = pl.DataFrame({KEY: sweep.series[~is_short]})
        return pl.concat([pl.DataFrame(points), long], how="diagonal")

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        is_long = (pl.len() > self.most) | pl.col("threshold").has_nulls()
        points = pl.concat(frames).with_columns(is_long=is_long.over(KEY))
        kept = points.filter(pl.col("on_grid") | ~pl.col("is_long")).drop("is_long")
        return pl.concat([kept, points.filter("is_long").select(KEY).unique()], how="diagonal")


def _crossings(positions: Array, before: Array, per_series: Array) -> Array:
    """Whether each position passes a whole number that the one before it did not."""
    reached = (positions + _SLACK).astype(np.int32)
    earlier = np.roll(reached, 1)
    earlier[np.cumsum(per_series) - per_series] = before + _SLACK
    return reached > earlier
