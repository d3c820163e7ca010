"""Encoded rows as formulas see them: each with a `target` and its task's row columns.

A series is one group's target, numbered `group * targets + target`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalframe._metrics.totals import TOLERANCE, outcome_column
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns

TRUE_CLASS, PREDICTED_CLASS = pl.col("true_class"), pl.col("predicted_class")
_ALL_POSITIVE = {"positive": pl.lit(True), "flagged": pl.lit(True)}


def class_score(index: int) -> pl.Expr:
    return pl.col(f"score{index}").cast(pl.Float64)


def _target(index: int | pl.Expr) -> pl.Expr:
    return (pl.lit(index) if isinstance(index, int) else index).cast(pl.Int32)


@dataclass(frozen=True)
class View:
    """Rows as they are: those of a binary task."""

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

    def complete(self, totals: Columns) -> None:
        """Fill in the totals of rows that the view left out."""


class Outputs(View):
    """Each output of a regression. Its curve runs down the absolute errors."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for index in range(self.size):
            truth, prediction = pl.col(f"truth{index}"), pl.col(f"prediction{index}")
            yield batch.with_columns(
                target=_target(index),
                truth=truth,
                prediction=prediction,
                score=(prediction - truth).abs(),
                **_ALL_POSITIVE,
            )


class WholeRows(View):
    """Multiclass rows, each judged as a whole. `size` counts the class scores."""

    @property
    def targets(self) -> int:
        return 1

    @property
    def copies(self) -> int:
        return 1

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        rows = batch.with_columns(correct=TRUE_CLASS == PREDICTED_CLASS, **_ALL_POSITIVE)
        if self.size:
            scores = [class_score(index) for index in range(self.size)]
            rows = rows.with_columns(
                true_class_score=_own_score(self.size),
                squared_scores=pl.sum_horizontal(score**2 for score in scores),
            )
        yield rows


class ScoredClasses(View):
    """Each class against the rest."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for index in range(self.size):
            yield batch.with_columns(
                target=_target(index),
                positive=index == TRUE_CLASS,
                flagged=index == PREDICTED_CLASS,
                score=class_score(index),
            )


class PredictedClasses(View):
    """The same without scores, where classes can be thousands: true negatives are left out."""

    @property
    def copies(self) -> int:
        return 2

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        correct = TRUE_CLASS == PREDICTED_CLASS
        yield batch.with_columns(target=_target(TRUE_CLASS), positive=True, flagged=correct)
        errors = batch.filter(~correct)
        yield errors.with_columns(target=_target(PREDICTED_CLASS), positive=False, flagged=True)

    def complete(self, totals: Columns) -> None:
        for power in range(3):
            if outcome_column("tp", power) in totals:
                tp, fn, fp = (
                    totals[outcome_column(outcome, power)].reshape(-1, self.size)
                    for outcome in ("tp", "fn", "fp")
                )
                negatives = (tp + fn).sum(axis=1, keepdims=True) - (tp + fn)
                rest = np.where(negatives - fp > TOLERANCE * negatives, negatives - fp, 0.0)
                totals[outcome_column("tn", power)] = rest.ravel()


class ClassPairs(View):
    """Class i against class j, by i's score, as target `i * size + j`."""

    @property
    def targets(self) -> int:
        return self.size**2

    @property
    def copies(self) -> int:
        return 2 * self.size

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch = batch.with_columns(own=_own_score(self.size), flagged=False)
        for other in range(self.size):
            rows = batch.filter(other != TRUE_CLASS)
            yield rows.with_columns(
                target=_target(TRUE_CLASS * self.size + other), positive=True, score=pl.col("own")
            )
            yield rows.with_columns(
                target=_target(other * self.size + TRUE_CLASS),
                positive=False,
                score=class_score(other),
            )


def _own_score(classes: int) -> pl.Expr:
    return pl.sum_horizontal(class_score(index) * (index == TRUE_CLASS) for index in range(classes))
