"""Each series' rows in bins of their score, with the sums that calibration needs.

A view gives each row a `score` and an `outcome`. The functions return, for every bin that has a
row, its key `series * bins + bin`, its edges `low` and `high`, its count and weight, and the
weighted sums `scores` and `outcomes`.
"""

from functools import partial

import numpy as np
import polars as pl

from evalframe._metrics.probability import score_bin
from evalframe._metrics.totals import SCORE, TOLERANCE, largest, totals_in
from evalframe._records import record
from evalframe._totals.accumulate import accumulate
from evalframe._totals.curves.aggregate import Aggregator, aggregate_once
from evalframe._totals.curves.sweep import Sweep
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import Array, Bins, SortedBins, changes
from evalframe._totals.sums import (
    COUNT,
    KEY,
    WEIGHT,
    Columns,
    arrays,
    combine,
    merge,
    sum_by_group,
    weights_of,
)
from evalframe._totals.views import View


def probability_bins(rows: GroupedRows, view: View, bins: int) -> Columns:
    """Equal widths from 0 to 1. All series share the edges, so each row is summed only once."""
    contribution = partial(_by_probability, view, bins)
    sums = sum_by_group(
        rows.batches.spread(view), rows.group_index, view.targets * bins, contribution
    )
    return sums | {"low": sums[KEY] % bins / bins, "high": (sums[KEY] % bins + 1) / bins}


def equal_width_bins(rows: GroupedRows, view: View, bins: int) -> Columns:
    """Equal widths from each series' least score to its greatest."""
    ends = [largest(-SCORE), largest(SCORE)]
    with accumulate(rows, view, totals_in(ends)) as accumulated:
        negated, highs = (accumulated.totals[end.meta.output_name()] for end in ends)
    lows = 0.0 - negated
    step = partial(_by_width, rows.group_index, view, bins, lows, highs - lows)
    sums = arrays(rows.batches.spread(view).reduce(step, merge))
    series, places = np.divmod(sums[KEY], bins)
    low, high = lows[series], highs[series]
    upper = np.where(places == bins - 1, high, low + (high - low) * (places + 1) / bins)
    return {WEIGHT: sums[COUNT]} | sums | {"low": low + (high - low) * places / bins, "high": upper}


def equal_weight_bins(rows: GroupedRows, view: View, bins: int) -> Columns:
    """A bin starts at its least score and ends where the next starts, or at the greatest score."""
    (found,) = aggregate_once(rows, view, [_ByWeight(bins)])
    sums = arrays(found.sort(KEY))
    low, series = 0.0 - sums.pop("negated_least"), sums[KEY] // bins
    is_last = np.diff(series, append=-1) != 0
    return sums | {"low": low, "high": np.where(is_last, sums.pop("greatest"), np.roll(low, -1))}


def _amounts(batch: pl.DataFrame) -> Columns:
    columns = weights_of(batch)
    for name, column in (("scores", "score"), ("outcomes", "outcome")):
        values = batch[column].to_numpy()
        columns[name] = values * columns[WEIGHT] if WEIGHT in columns else values
    return columns


def _by_probability(view: View, bins: int, batch: pl.DataFrame) -> tuple[Array, Columns]:
    places = batch.select(score_bin(bins)).to_series().to_numpy()
    return view.series_slot(batch) * bins + places, _amounts(batch)


def _by_width(
    group_index: GroupIndex, view: View, bins: int, lows: Array, widths: Array, batch: pl.DataFrame
) -> pl.DataFrame:
    amounts, frames = _amounts(batch) | {"score": batch["score"].to_numpy()}, []
    per_unit = bins / np.where(widths > 0, widths, np.inf)
    for level in group_index.levels:
        groups = level.group_of_cell.take(batch[level.column].to_numpy())
        series, own = groups.astype(np.int64) * view.targets + view.series_slot(batch), {**amounts}
        if not (inside := groups != NO_GROUP).all():
            series, own = series[inside], {name: values[inside] for name, values in own.items()}
        # The 1e-9 keeps a score that is on an edge, but for rounding, in the bin that starts there.
        places = (own.pop("score") - lows.take(series)) * per_unit.take(series) + 1e-9
        keys = Bins(series * bins + np.minimum(places, bins - 1).astype(np.int64))
        frames.append(pl.DataFrame(combine(keys, own) | {COUNT: keys.counts.astype(float)}))
    return merge(frames)


@record
class _ByWeight(Aggregator):
    """Rows of one score stay together, in the bin that holds the middle of their weight."""

    bins: int

    def summarise(self, sweep: Sweep) -> pl.DataFrame:
        runs = sweep.runs
        above = (runs.so_far("all") - runs.added("all") / 2) / runs.whole("all")
        places = np.minimum((1 - above + TOLERANCE) * self.bins, self.bins - 1).astype(np.int64)
        keys = runs.each(sweep.series) * self.bins + places
        edges = changes(keys)
        row_edges = sweep.run_edges.take(edges)
        rows, scores = SortedBins(keys.take(edges[:-1]), np.diff(row_edges)), sweep.column("score")
        return pl.DataFrame(
            {
                KEY: rows.keys,
                COUNT: rows.counts.astype(float),
                WEIGHT: rows.sum(sweep.weight),
                "scores": rows.sum(scores * sweep.weight),
                "outcomes": rows.sum(sweep.column("outcome") * sweep.weight),
                "negated_least": 0.0 - scores.take(row_edges[1:] - 1),
                "greatest": scores.take(row_edges[:-1]),
            }
        )

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        ends = ("negated_least", "greatest")
        return pl.concat(frames).group_by(KEY).agg(pl.exclude(ends).sum(), pl.max(*ends))
