"""All the totals that some formulas need, for every series."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalframe._metrics.totals import Count, CurveSum, CurveTotal, Total
from evalframe._totals.curves.influence import Influence, SlopeSums
from evalframe._totals.curves.observers import Curves, Observer, StepTotals, observe_once
from evalframe._totals.curves.points import CurvePoints
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns, arrays, densely
from evalframe._totals.tally import outcome_columns, streamed, tally
from evalframe._totals.views import View


@dataclass
class Measured:
    rows: GroupedRows
    view: View
    totals: Columns
    """A place for every series."""
    curves: Curves | None = None
    """Kept only for resampling."""
    points: pl.DataFrame | None = None
    influences: dict[str, Influence] = field(default_factory=dict)

    def counts(self, *outcomes: str, power: int = 0) -> Array:
        """By group and target: rows, or with power 1 their weight."""
        summed: Array = np.sum([self.totals[f"{name}_w{power}"] for name in outcomes], axis=0)
        return summed.reshape(-1, self.view.targets)


@contextmanager
def measure(
    rows: GroupedRows,
    view: View,
    totals: Sequence[Total],
    *,
    points: int = 0,
    resampled: bool = False,
) -> Iterator[Measured]:
    """`resampled` also finds what replicates of curve totals need; `points` caps each curve."""
    size = rows.group_index.n_groups * view.targets
    names = outcome_columns(0, 1, 2) + [total.name for total in streamed(totals)]
    measured = Measured(rows, view, densely(tally(rows, view, totals), names, size))
    view.complete(measured.totals)

    on_curve = StepTotals([total for total in totals if isinstance(total, CurveTotal)], resampled)
    sloped = [total for total in on_curve.totals if isinstance(total, CurveSum) and total.slopes]
    slopes = [SlopeSums(total) for total in sloped if resampled]
    observers: dict[str, Observer] = {one.total.name: one for one in slopes}
    if on_curve.totals:
        observers["totals"] = on_curve
    if points:
        observers["points"] = CurvePoints(points - 1)
    if not observers or not measured.counts("tn", "fp", "fn", "tp").any():
        measured.totals |= densely({"key": np.empty(0)}, on_curve.columns, size)
        yield measured
        return

    if resampled:
        measured.curves = Curves.of(rows, view)
        frames = measured.curves.observe(rows.group_index, list(observers.values()))
    else:
        frames = observe_once(rows, view, list(observers.values()))
    seen = dict(zip(observers, frames, strict=True))
    if on_curve.totals:
        measured.totals |= densely(arrays(seen["totals"]), on_curve.columns, size)
    measured.points = seen.get("points")
    if (curves := measured.curves) is None:
        yield measured
        return
    for one in slopes:
        influence = Influence.of(one, seen[one.total.name], curves.context.carry)
        measured.influences[one.total.name] = influence
    try:
        yield measured
    finally:
        curves.pieces.release()


def apply(
    expressions: Mapping[str, pl.Expr],
    totals: Sequence[Total],
    columns: Columns,
    across: int | None = None,
) -> pl.DataFrame:
    """Formulas' results for each series; with `across`, for each block of that many."""
    frame = pl.DataFrame(
        pl.Series(name, values, nan_to_null=name.startswith("best_"))
        for name, values in columns.items()
    )
    counts = (total.from_outcomes.alias(total.name) for total in totals if isinstance(total, Count))
    lazy = frame.lazy().with_columns(counts)
    if across is None:
        return lazy.with_columns(**expressions).select(list(expressions)).collect()
    blocks = (pl.int_range(pl.len()) // across).set_sorted().alias("block")
    return lazy.group_by(blocks, maintain_order=True).agg(**expressions).drop("block").collect()
