"""Regression: a model predicts a number, or one for each of several outputs."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from evalframe._dataset.dataset import Dataset, Thresholds
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._dataset.task import Encoded, Task
from evalframe._errors import listing
from evalframe._interface import option
from evalframe._metrics.selection import Metric, is_psi
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._source import Kind
from evalframe._tasks.calibration import calibration
from evalframe._tasks.columns import usual_columns
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import View, ViewMetrics, target_number


class Regression(Task):
    name = "regression"
    title = "Regression"
    segments_title = "Error by segment"
    target_nouns = ("output", "outputs")
    leading_metrics = ("mae", "rmse", "r2", "bias")
    predicts_numbers = True
    segment_metrics = ("mae",)

    @staticmethod
    def is_implied(options: ColumnOptions) -> bool:
        return len(options.truth) > 1

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        return usual_columns(available, options, Kind.NUMBER)

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        truths = (rows[column.key] for column in roles.of("truth") if roles.truths[1:])
        return {"not_flags": any(((truth != 0) & (truth != 1)).any() for truth in truths)}

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        self.outputs = roles.truths
        places = range(max(len(self.outputs), 1))
        self.truth_columns = [f"truth{place}" for place in places]
        self.output_columns = [f"prediction{place}" for place in places]
        if self.outputs[1:] and options.task is None and not profile.counts["not_flags"]:
            warn(
                f"{listing(roles.truths)} hold only 0 and 1, but several truths are taken as "
                "regression. If each is a label that a row has or lacks, set "
                f"{option('task', 'multilabel')}; otherwise set {option('task', 'regression')}."
            )

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        truths = (name if name in units else pl.lit(0).alias(name) for name in self.truth_columns)
        return units.select(*truths, *self.output_columns).cast(pl.Float64).to_dict()

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        if len(self.outputs) <= 1:
            return [ViewMetrics(Outputs(), [None], metrics)]
        means = [metric.over_outputs() for metric in metrics if not is_psi(metric)]
        return [ViewMetrics(Outputs(len(self.outputs)), self.outputs, [*metrics, *means])]

    def side_tables(
        self, dataset: Dataset, accumulated: Mapping[View, Accumulated], shown: Array
    ) -> dict[str, pl.DataFrame]:
        return {"calibration": calibration(dataset, self.views([])[0], shown)}

    def search_metric(self, dataset: Dataset) -> str:
        return "mae"


class Outputs(View):
    """Each output in turn. The `score` is the absolute error, by which quantiles sort the rows."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for index in range(self.size):
            truth, prediction = pl.col(f"truth{index}"), pl.col(f"prediction{index}")
            yield batch.with_columns(
                target=target_number(index),
                truth=truth,
                prediction=prediction,
                score=(prediction - truth).abs(),
            )
