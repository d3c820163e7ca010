"""Values: each row is already scored, as by a test suite or a judge, so there is no truth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl
import polars.selectors as cs

from evalframe._dataset import queries
from evalframe._dataset.dataset import CheckedRows, Dataset, Thresholds
from evalframe._dataset.prepare import weighing_something
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn, several_columns
from evalframe._dataset.task import Encoded, Task
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.formula import share
from evalframe._metrics.selection import Metric, select
from evalframe._metrics.totals import OTHER_COLUMNS, VALUE
from evalframe._options import ColumnOptions
from evalframe._source import Batches, Kind
from evalframe._tasks.columns import refuse_options
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import View, ViewMetrics


class Value(Task):
    name = "value"
    own_options = ("value", "better", "query")
    title = "Scored examples"
    unit_nouns = ("example", "examples")
    score_name = "value"
    leading_metrics = ("mean", "pass_at", "quantile")
    segment_metrics = ("mean", "pass_at")

    @staticmethod
    def is_implied(options: ColumnOptions) -> bool:
        return bool(options.value)

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        if not options.value:
            raise InputError(
                f"Name the column of passes or scores with {option('value')}: the columns are "
                f"{listing(available, most=20)}."
            )
        why = f"{option('value')} names rows that are already scored"
        refuse_options(options, ("truth", "score", "prediction", "class_score"), why)
        # A row with no value waits to be judged, as one with no truth does.
        return [
            TaskColumn("value", name, "value", Kind.NUMBER, "missing_truth", name)
            for name in several_columns(available, options.value, "value")
        ]

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        if not roles.of("value"):
            return {}
        return {"not_passes": int(((rows["value"] != 0) & (rows["value"] != 1)).sum())}

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        self.truth_columns = []
        self.output_columns = ["value", "n_samples"]
        self.better = options.better or "higher"
        self.are_passes = not profile.counts["not_passes"]

    def metrics(self, names: Sequence[str], roles: Roles) -> list[Metric]:
        chosen = select(names, self.name, has_scores=True)
        return [self._fitted(one, roles) if one.built_in else one for one in chosen]

    def _fitted(self, metric: Metric, roles: Roles) -> Metric:
        """With the direction that the user gave, and the bounds of passes and fails."""
        metric = replace(metric, better=self.better)
        if metric.name == "pass_at" and not self.are_passes:
            columns = listing([column.name for column in roles.of("value")])
            raise InputError(
                f"{metric.label} needs passes and fails, but {columns} holds values other than 0 "
                f"and 1. Say what passes, as in {option('derive', 'passed=grade >= 4')}."
            )
        if metric.name != "mean" or not self.are_passes:
            return metric
        formula = metric.formula if roles.query else share(VALUE == 1)
        return replace(metric, formula=formula, bounds=(0, 1))

    def units(self, rows: CheckedRows) -> Batches:
        if not rows.roles.query:
            return rows.batches
        together = queries.partitioned(rows, rows.partitions).regroup(queries.PARTITION)
        questions = together.map(partial(_questions, queries.Gathering.of(rows))).keep()
        together.release()
        return questions

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        samples = "n_samples" if "n_samples" in units else pl.lit(1).alias("n_samples")
        return units.with_columns(samples).select(self.output_columns).cast(pl.Float64).to_dict()

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        return [ViewMetrics(EachValue(), [None], metrics)]

    def mistakes(self, dataset: Dataset) -> Mapping[str, pl.Expr]:
        best = 1 if self.are_passes else 0
        return {"score": VALUE, "loss": VALUE if self.better == "lower" else best - VALUE}

    def search_metric(self, dataset: Dataset) -> str:
        return "mean"


class EachValue(View):
    """The `score` is the value, by which quantiles sort the rows."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        yield batch.with_columns(score=VALUE)


def _questions(gathering: queries.Gathering, batch: pl.DataFrame) -> pl.DataFrame:
    """A question's value is the mean of its usable rows. With none, it is left out."""
    units, numbers = gathering(batch)
    is_usable, averaged = pl.col("excluded") == 0, OTHER_COLUMNS | cs.by_name("value")
    own = (
        batch.select(averaged.cast(pl.Float64), "excluded", unit=numbers)
        .group_by("unit")
        .agg(averaged.filter(is_usable).mean(), pl.min("excluded"), n_samples=is_usable.sum())
        .sort("unit")
    )
    return weighing_something(units.hstack(own.drop("unit")))
