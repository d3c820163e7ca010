"""All the totals that some formulas need, for every series."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from evalframe._metrics.totals import Count, CurveBest, CurveSum, Total
from evalframe._totals.accumulators import curve_accumulators, row_accumulators
from evalframe._totals.curves.aggregate import (
    NOTHING,
    Aggregator,
    Curves,
    StepTotals,
    aggregate_once,
)
from evalframe._totals.curves.influence import Influence, SlopeSums
from evalframe._totals.curves.points import CurvePoints
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns, arrays, densely
from evalframe._totals.tally import outcome_columns, tally
from evalframe._totals.views import View


@dataclass
class Accumulated:
    rows: GroupedRows
    view: View
    totals: Columns
    """Each total, with a value for every series."""
    curves: Curves | None = None
    """Kept only for resampling."""
    points: pl.DataFrame | None = None
    influences: dict[str, Influence] = field(default_factory=dict)

    def counts(self, *outcomes: str, power: int = 0) -> Array:
        """By group and target: rows, or with power 1 their weight."""
        summed: Array = np.sum([self.totals[f"{name}_w{power}"] for name in outcomes], axis=0)
        return summed.reshape(-1, self.view.targets)


@contextmanager
def accumulate(
    rows: GroupedRows,
    view: View,
    totals: Sequence[Total],
    *,
    points: int = 0,
    n_drawn: int = 0,
    resampled: bool = False,
) -> Iterator[Accumulated]:
    """`resampled` also finds what replicates of curve totals need.

    The curves of the first `n_drawn` groups are kept, with at most `points` points each.
    """
    totals = list({one.name: one for one in totals}.values())  # Formulas may share a total.
    size = rows.group_index.n_groups * view.targets
    by_row, by_step = row_accumulators(totals), curve_accumulators(totals)
    tallied = tally(rows, view, by_row)
    accumulated = Accumulated(rows, view, densely(tallied, outcome_columns(0, 1, 2), size))
    for one in by_row:
        accumulated.totals |= densely(tallied, one.total.columns, size, one.empty)
    del tallied
    view.complete(accumulated.totals)

    sloped = [total for total in totals if isinstance(total, CurveSum) and total.slopes]
    slopes = [SlopeSums(total) for total in sloped if resampled]
    aggregators: dict[str, Aggregator] = {one.total.name: one for one in slopes}
    if by_step:
        aggregators["totals"] = StepTotals(by_step, with_ranks=resampled)
    if points:
        aggregators["points"] = CurvePoints(points - 1, n_drawn * view.targets)
    summaries = {}
    if aggregators and accumulated.counts("tn", "fp", "fn", "tp").any():
        if not by_step:
            drawn = replace(rows, group_index=rows.group_index.only(0, n_drawn))
            frames = aggregate_once(drawn, view, list(aggregators.values()))
        elif resampled:
            accumulated.curves = Curves.of(rows, view)
            frames = accumulated.curves.aggregate(rows.group_index, list(aggregators.values()))
        else:
            frames = aggregate_once(rows, view, list(aggregators.values()))
        summaries = dict(zip(aggregators, frames, strict=True))

    on_curve = arrays(summaries.get("totals", NOTHING))
    for own in by_step:
        accumulated.totals |= densely(on_curve, own.total.columns, size, own.empty)
        if resampled:
            accumulated.totals |= densely(on_curve, [own.rank], size, empty=1.0)
    accumulated.points = summaries.get("points")
    if (curves := accumulated.curves) is None:
        yield accumulated
        return
    for sums in slopes:
        name = sums.total.name
        accumulated.influences[name] = Influence.of(sums, summaries[name], curves.carry)
    try:
        yield accumulated
    finally:
        curves.pieces.release()


def apply(
    expressions: Mapping[str, pl.Expr],
    totals: Sequence[Total],
    columns: Columns,
    across: int | None = None,
) -> pl.DataFrame:
    """Formulas' results for each series; with `across`, for each block of that many."""
    # A curve on which no step qualifies has no best, which formulas summarise as null.
    nullable = {name for total in totals if isinstance(total, CurveBest) for name in total.columns}
    frame = pl.DataFrame(
        pl.Series(name, values, nan_to_null=name in nullable) for name, values in columns.items()
    )
    counts = (total.from_outcomes.alias(total.name) for total in totals if isinstance(total, Count))
    lazy = frame.lazy().with_columns(counts)
    if across is None:
        return lazy.with_columns(**expressions).select(list(expressions)).collect()
    blocks = (pl.int_range(pl.len()) // across).set_sorted().alias("block")
    return lazy.group_by(blocks, maintain_order=True).agg(**expressions).drop("block").collect()
