"""Encoded rows as formulas see them: each with a `target` and its task's row columns.

A series is one group's target, numbered `group * targets + target`.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from evalframe._metrics.selection import Metric
from evalframe._records import record
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns

STACKED_ROWS = 100_000
"""Enough rows to outweigh the fixed cost of a frame, and few for any memory limit."""


def target_number(index: int | pl.Expr) -> pl.Expr:
    return (pl.lit(index) if isinstance(index, int) else index).cast(pl.Int32)


def by_target(
    batch: pl.DataFrame, targets: int, own: Mapping[str, Sequence[str]]
) -> Iterator[pl.DataFrame]:
    """A copy of the rows for each `target`, in which each key of `own` is that target's column.

    A batch with many targets is wide and short, so its copies drop the other targets' columns,
    and several are stacked in one frame.
    """
    shared = batch.drop({column for columns in own.values() for column in columns})
    at_once = min(max(STACKED_ROWS // max(batch.height, 1), 1), targets)
    stacked = pl.concat([shared] * at_once, rechunk=at_once > 1)
    for first in range(0, targets, at_once):
        last = min(first + at_once, targets)
        numbers = np.arange(first, last, dtype=np.int32).repeat(batch.height)
        columns = [
            _end_to_end([batch[one] for one in names[first:last]]).alias(name)
            for name, names in own.items()
        ]
        yield pl.DataFrame([*stacked.head(numbers.size), pl.Series("target", numbers), *columns])


def _end_to_end(columns: Sequence[pl.Series]) -> pl.Series:
    """One column can hold whole numbers where the next holds fractions."""
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.Float64) for column in columns]
    return pl.concat(columns, rechunk=True)


@record
class View:
    """The rows as they are. A task with several targets has subclasses of its own."""

    size: int = 1
    """How many classes or outputs there are."""

    @property
    def targets(self) -> int:
        return self.size

    @property
    def copies(self) -> int:
        """At most how many rows each row becomes."""
        return self.size

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        yield batch.with_columns(pl.col("^score$").cast(pl.Float64))

    def series_slot(self, batch: pl.DataFrame) -> Array | int:
        return batch["target"].to_numpy().astype(np.int64) if self.targets > 1 else 0

    @property
    def with_true_negatives(self) -> "View":
        """A view that leaves no rows to `complete`."""
        return self

    @property
    def without_true_negatives(self) -> "View":
        """A view that may leave them out, and has only the outcomes. It can be far shorter."""
        return self

    def complete(self, totals: Columns) -> None:
        """Fill in the totals of rows that the view left out."""


class WholeRowView(View):
    """Judges each row once, over all its classes or labels together."""

    @property
    def targets(self) -> int:
        return 1

    @property
    def copies(self) -> int:
        return 1


@record
class ViewMetrics:
    """A view of the rows, and the metrics that are computed on it."""

    view: View
    targets: Sequence[str | None]
    metrics: Sequence[Metric]
    has_classes: bool = False
    """Whether its rows are positive or negative, with a curve if they have scores."""
    needs_truth: bool = True
    """If not, the view is of every row that has a prediction, and its truths are placeholders."""
