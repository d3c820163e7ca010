"""Turns arrays by group and target into the rows of an output table, in that table's order."""

from collections.abc import Sequence
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np
import polars as pl

from evalframe._evaluation.estimates import MetricValues
from evalframe._inference.contrast import Contrast
from evalframe._inference.estimate import Array, Estimate
from evalframe._inference.gap import Gap
from evalframe._inference.multiplicity import HolmFamilies
from evalframe._inference.shift import Shift
from evalframe._metrics.formula import STATUSES
from evalframe._records import record
from evalframe._tables import OVERALL

Inference = TypeVar("Inference", Estimate, Contrast, Gap, Shift)


@record
class Inferred(Generic[Inference]):
    """An output table's rows, with the estimate or the contrast behind each."""

    rows: pl.DataFrame
    inference: Inference

    def filter(self, *conditions: pl.Expr) -> Self:
        is_kept = self.rows.select(pl.all_horizontal(conditions)).to_series().fill_null(False)
        if is_kept.all():
            return self
        return type(self)(self.rows.filter(is_kept), self.inference[is_kept.to_numpy()])


@record
class LongForm:
    """A row for each group, metric and target."""

    groups: pl.DataFrame
    metrics: Sequence[MetricValues]

    def keys(self) -> pl.DataFrame:
        """The columns of each row's group and metric."""
        groups, labels = len(self.groups), self._labels.drop("index")
        of_groups = self.groups[np.repeat(np.arange(groups, dtype=np.uint32), len(labels))]
        return of_groups.hstack(labels[np.tile(np.arange(len(labels), dtype=np.uint32), groups)])

    def flatten(self, arrays: Sequence[Array | float]) -> Array:
        """One value a row, from an array by group and target for each metric."""
        wide = [
            np.broadcast_to(own, (len(self.groups), len(one.targets)))
            for one, own in zip(self.metrics, arrays, strict=True)
        ]
        return np.hstack(wide)[:, self.order].ravel()

    def statuses(self, codes: Sequence[Array]) -> pl.Series:
        return pl.Series(STATUSES).gather(self.flatten(codes))

    @property
    def order(self) -> Array:
        """Sorts the metrics' targets, laid side by side, as the tables have them."""
        return self._labels["index"].to_numpy()

    @cached_property
    def _labels(self) -> pl.DataFrame:
        labels = [
            (target, one.metric.name, one.metric.better, one.metric.parameter)
            for one in self.metrics
            for target in one.targets
        ]
        texts = dict.fromkeys(("target", "metric", "better"), pl.String)
        table = pl.DataFrame(labels, schema={**texts, "parameter": pl.Float64}, orient="row")
        return table.with_row_index().sort("target", "metric", "parameter")


def families_of(rows: pl.DataFrame, confidence: float) -> HolmFamilies:
    """For one metric and period, a model's pooled overall rows are a family, and the rest another.

    So asking for segments or folds does not weaken the overall verdict.
    """
    is_overall = (pl.col("segment_by") == OVERALL) & pl.col("fold").is_null()
    keys = ("model", "grain", "period", "metric", "parameter", "^against$")
    return HolmFamilies(confidence, keys=rows.select(*keys, is_overall=is_overall))


def with_numbers(rows: pl.DataFrame, **columns: Array) -> pl.DataFrame:
    """Adds the arrays as columns, in which NaN becomes null."""
    return rows.with_columns(
        pl.Series(name, own, nan_to_null=True) for name, own in columns.items()
    )
