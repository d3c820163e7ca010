"""Encoded rows as formulas see them: each with a `target` and its task's row columns.

A series is one group's target, numbered `group * targets + target`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalframe._metrics.selection import Metric
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns


def target_number(index: int | pl.Expr) -> pl.Expr:
    return (pl.lit(index) if isinstance(index, int) else index).cast(pl.Int32)


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class ViewMetrics:
    """A view of the rows, and the metrics that are computed on it."""

    view: View
    targets: Sequence[str | None]
    metrics: Sequence[Metric]
    has_classes: bool = False
    """Whether its rows are positive or negative, with a curve if they have scores."""
    needs_truth: bool = True
    """If not, the view is of every row that has a prediction, and its truths are placeholders."""
