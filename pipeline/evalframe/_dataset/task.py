"""What the rest of the program asks of a task. The tasks themselves are in `_tasks`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import polars as pl

from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._metrics.selection import Metric, select
from evalframe._options import ColumnOptions, TaskName
from evalframe._source import Batches
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import View, ViewMetrics

if TYPE_CHECKING:
    from evalframe._dataset.dataset import CheckedRows, Dataset, Thresholds

Encoded = Mapping[str, pl.Series | Array]


class Task(ABC):
    """A kind of evaluation. The class describes it; an instance has learnt one input's labels.

    The methods stand in the order that they are called. An instance is pickled for Spark.
    """

    name: ClassVar[TaskName]
    own_options: ClassVar[tuple[str, ...]] = ()
    """The options that are refused for any task that does not list them."""

    title: ClassVar[str] = ""
    segments_title: ClassVar[str] = "Segments"
    unit_nouns: ClassVar[tuple[str, str]] = ("row", "rows")
    """What `n` counts, in the singular and the plural."""
    target_nouns: ClassVar[tuple[str, str]] = ("class", "classes")
    """What the tables' `target` column holds, in the singular and the plural."""
    leading_metrics: ClassVar[tuple[str, ...]] = ()
    """The most telling metrics, in the order that a reader should meet them."""
    segment_metrics: ClassVar[tuple[str, ...]] = ()
    """The terminal ranks segments by the first of these that was computed."""
    score_name: ClassVar[str] = "score"
    """What the `score` column of `worst` holds."""
    has_cutoff: ClassVar[bool] = False
    """Whether one threshold on one score makes the confusion matrix."""
    has_class_targets: ClassVar[bool] = False
    """Whether each row is of one class, and each class is judged against the rest."""
    predicts_numbers: ClassVar[bool] = False
    """Whether `calibration` holds predicted and true numbers, and not scores and shares."""
    has_label_coverage: ClassVar[bool] = True
    """Whether units are left out for lack of a label, so that the share kept is label coverage."""
    swayed_by_prevalence: ClassVar[tuple[str, ...]] = ()
    """The metrics with which a search misses weak segments when positives are rare."""

    truth_columns: Sequence[str]
    """The encoded columns on which all models must agree for an example."""
    output_columns: Sequence[str]
    """The encoded columns that hold a model's output, which a comparison takes from each side."""

    @staticmethod
    def is_implied(options: ColumnOptions) -> bool:
        """Whether the options alone show that this is the task."""
        return False

    @staticmethod
    @abstractmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        """Which of the input's columns hold the truth and the models' outputs."""

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        """Counts of suspect rows in a batch of one model, which add up in `Profile.counts`."""
        return {}

    @abstractmethod
    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        """Learn the labels, and refuse columns whose values do not fit the task."""

    def metrics(self, names: Sequence[str], roles: Roles) -> list[Metric]:
        """The metrics named, or else the defaults. A task may fit them to its options."""
        return select(names, self.name, has_scores=roles.has_scores)

    def thresholds(self, rows: "CheckedRows", options: ColumnOptions) -> "Thresholds | None":
        """Each model's cut-off, for a task that turns scores into labels."""
        return None

    def units(self, rows: "CheckedRows") -> Batches:
        """One row for each unit: the thing that `n` counts, and that is resampled and paired.

        A task whose unit is a query gathers its rows as `_dataset/queries` does. It keeps the
        units, which the caller releases, and adds any rows that it leaves out to `Profile.counts`.
        """
        return rows.batches

    @abstractmethod
    def encode(self, units: pl.DataFrame, thresholds: "Thresholds", model_codes: Array) -> Encoded:
        """The `truth_columns` and `output_columns` of a batch, as numbers.

        For metrics that need no truth, `units` has no truth columns, and any constant will do.
        """

    def warn(self, dataset: "Dataset", options: ColumnOptions) -> None:  # noqa: B027
        """Warn of values that can be evaluated, but probably not as the user means."""

    @abstractmethod
    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        """The views of the encoded rows, each with the metrics that are computed on it."""

    def view_of(self, metric: Metric) -> ViewMetrics:
        """The view for one metric. It keeps several outputs apart, with no mean over them."""
        own = next(one for one in self.views([metric]) if one.metrics)
        return replace(own, metrics=[metric], targets=[None] if metric.across else own.targets)

    def side_tables(
        self, dataset: "Dataset", accumulated: Mapping[View, Accumulated], shown: Array
    ) -> dict[str, pl.DataFrame]:
        """Any of `confusion`, `curves` and `calibration`, for the groups that are `shown`."""
        return {}

    def mistakes(self, dataset: "Dataset") -> Mapping[str, pl.Expr] | None:
        """For `worst`: an encoded row's `loss`, and any of its `truth`, `prediction` and `score`.

        By default the loss is the mean absolute error. None refuses the option.
        """
        truths, outputs = self.truth_columns, self.output_columns
        if len(truths) != len(outputs):
            return None
        errors = [
            (pl.col(own) - pl.col(true)).abs() for true, own in zip(truths, outputs, strict=True)
        ]
        return {
            "truth": listed(truths),
            "prediction": listed(outputs),
            "loss": pl.mean_horizontal(errors),
        }

    @abstractmethod
    def search_metric(self, dataset: "Dataset") -> str:
        """The metric that `slices` judges by when none is named."""

    @staticmethod
    def with_one_class(groups: pl.DataFrame, confusion: pl.DataFrame) -> pl.DataFrame:
        """Those of these rows of `metrics` whose group has labels of only one class."""
        return groups.clear()


def of_model(values: Array) -> pl.Expr:
    """For each encoded row, the one of these values that belongs to its model."""
    return pl.lit(pl.Series(values)).gather(pl.col("model_code"))


def listed(columns: Sequence[str]) -> pl.Expr:
    """A row's numbers in these columns, as one text for `worst`."""
    numbers = (pl.col(name).cast(pl.String).str.strip_suffix(".0") for name in columns)
    return pl.concat_str(numbers, separator=", ")
