"""Multiclass classification: a row is of one class among several."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset, Thresholds
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._dataset.task import Encoded, Task
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.probability import surprise
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import TOLERANCE, TRUE_CLASS_SCORE, outcome_column
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._source import Kind
from evalframe._tables import GROUP_COLUMNS
from evalframe._tasks.columns import usual_columns
from evalframe._tasks.label_cautions import warn_of_labels
from evalframe._tasks.labels import (
    ClassLabels,
    as_spelt_in,
    labels_held,
    true_codes,
)
from evalframe._tasks.ordinal import ClassCuts, as_numbers, class_numbers
from evalframe._tasks.side_tables import confusion, score_tables
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import KEY, Columns, sum_by_group, weights_of
from evalframe._totals.views import View, ViewMetrics, WholeRowView, by_target, target_number

TRUE_CLASS, PREDICTED_CLASS = pl.col("true_class"), pl.col("predicted_class")
_SUM_TOLERANCE = 0.01


class Multiclass(Task):
    name = "multiclass"
    own_options = ("class_score",)
    title = "Multiclass classification"
    leading_metrics = (
        *("roc_auc", "average_precision", "f1", "precision", "recall", "accuracy", "f1_macro"),
        *("balanced_accuracy", "fpr", "log_loss", "brier"),
    )
    segment_metrics = ("balanced_accuracy",)
    has_class_targets = True
    truth_columns = ("true_class",)

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        return usual_columns(available, options, Kind.VALUE, defaults=("class_score",))

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        if not (scores := [rows[column.key] for column in roles.of("class_score")]):
            return {}
        sums = pl.DataFrame(scores).sum_horizontal(ignore_nulls=False)
        return {"unnormalised": int(((sums - 1).abs() > _SUM_TOLERANCE).sum())}

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        self.labels = _classes(roles, *labels_held(roles, profile, self.name))
        self.size = max(len(self.labels.names), 1)
        self.scores = [column.key for column in roles.of("class_score")]
        self.output_columns = ("predicted_class", *self.scores)
        if not self.scores:  # With class scores, the user has named every class.
            warn_of_labels(roles, options, profile, self.labels, may_be_codes=True)

    def metrics(self, names: Sequence[str], roles: Roles) -> list[Metric]:
        chosen = super().metrics(names, roles)
        class_numbers(self.labels.names, chosen)  # Refuses names before the rows are read again.
        return chosen

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        scores = units.select(self.scores)
        if "prediction0" in units.columns:
            predicted = self.labels.encode(units["prediction0"])
        else:
            predicted = scores.to_numpy().argmax(axis=1).astype(np.int32)
        true = true_codes(self.labels, units)
        return {**scores.to_dict(), "true_class": true, "predicted_class": predicted}

    def warn(self, dataset: Dataset, options: ColumnOptions) -> None:
        roles, metrics = dataset.roles, dataset.metrics
        if len(self.scores) == 2 and any(metric.name == "brier" for metric in metrics):
            label, column = list(roles.class_scores.items())[1]
            warn(
                "With two class scores, brier adds up both classes, and is twice the binary Brier "
                f"score. For that one, give {option('score', column)} and "
                f"{option('positive', label)}."
            )
        rows = dataset.profile.counts["unnormalised"]
        if rows and not dataset.improbable.all() and any(one.probabilities for one in metrics):
            warn(f"In {rows:,} rows the class scores do not add up to 1. They are not rescaled.")

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        rows, classes, pairs, cuts = (
            [metric for metric in metrics if metric.scope == scope]
            for scope in ("rows", "classes", "pairs", "cuts")
        )
        each_class = (ScoredClasses if self.scores else PredictedClasses)(self.size)
        numbers = class_numbers(self.labels.names, metrics)
        has_ranks = any("classes_above" in metric.row_columns for metric in rows)
        return [
            ViewMetrics(WholeRows(len(self.scores), has_ranks, numbers), [None], rows),
            ViewMetrics(each_class, self.labels.names or [None], classes, has_classes=True),
            ViewMetrics(ClassPairs(self.size), [None], pairs),
            ViewMetrics(ClassCuts(self.size, numbers), [None], cuts),
        ]

    def side_tables(
        self, dataset: Dataset, accumulated: Mapping[View, Accumulated], shown: Array
    ) -> dict[str, pl.DataFrame]:
        each_class = self.views(dataset.metrics)[1]
        rows, cells = dataset.rows, self.size**2
        sums = sum_by_group(rows.batches, rows.group_index, cells, self._confusion_cell)
        wanted = shown[sums[KEY] // cells]
        sums = {name: values[wanted] for name, values in sums.items()}
        matrix = confusion(dataset, self.labels.names, sums)
        return {"confusion": matrix, **score_tables(dataset, each_class, accumulated, shown)}

    def _confusion_cell(self, batch: pl.DataFrame) -> tuple[Array, Columns]:
        true, predicted = batch["true_class"].to_numpy(), batch["predicted_class"].to_numpy()
        return true.astype(np.int64) * self.size + predicted, weights_of(batch)

    def mistakes(self, dataset: Dataset) -> Mapping[str, pl.Expr]:
        decode = self.labels.decode
        labels = {"truth": decode(TRUE_CLASS), "prediction": decode(PREDICTED_CLASS)}
        if not self.scores:
            return labels | {"loss": TRUE_CLASS != PREDICTED_CLASS}
        own = _own_score(self.size)
        # Scores that are no probabilities lose by how far the true class is behind the best one.
        behind = pl.max_horizontal(map(_score, range(self.size))) - own
        is_improbable = pl.lit(pl.Series(dataset.improbable)).gather(pl.col("model_code"))
        loss = pl.when(is_improbable).then(behind).otherwise(surprise(own))
        return labels | {"score": own, "loss": loss}

    def search_metric(self, dataset: Dataset) -> str:
        return "log_loss" if self.scores and not dataset.improbable.any() else "accuracy"

    @staticmethod
    def with_one_class(groups: pl.DataFrame, confusion: pl.DataFrame) -> pl.DataFrame:
        classes = confusion.group_by(GROUP_COLUMNS).agg(pl.n_unique("truth"))
        return groups.join(classes.filter(truth=1), GROUP_COLUMNS, "semi", nulls_equal=True)


def _classes(roles: Roles, truths: Collection[str], predictions: Collection[str]) -> ClassLabels:
    spelling = as_spelt_in(truths, {*truths, *predictions, *roles.class_scores})
    classes = [spelling[label] for label in roles.class_scores] or sorted(set(spelling.values()))
    if unscored := sorted(set(spelling.values()) - set(classes)):
        raise InputError(
            f"There is no score for the class {listing(unscored)}; there are scores for "
            f"{listing(classes)}. Give each class its column: "
            f"{option('class_score', unscored[0] + '=COL')}."
        )
    if len(set(classes)) < len(classes):
        raise InputError(
            f"{option('class_score')} names one class twice: {listing(roles.class_scores)}."
        )
    places = {label: place for place, label in enumerate(classes)}
    codes = {label: places[spelt] for label, spelt in spelling.items()}
    return ClassLabels(tuple(classes), codes)


@record
class WholeRows(WholeRowView):
    """Multiclass rows, each judged as a whole. `size` counts the class scores."""

    has_ranks: bool = False
    """Whether to find the true class's place, which takes two more passes over the scores."""
    numbers: tuple[float, ...] = ()

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        rows = batch.with_columns(correct=TRUE_CLASS == PREDICTED_CLASS)
        if self.size:
            scores = [_score(index) for index in range(self.size)]
            rows = rows.with_columns(
                true_class_score=_own_score(self.size),
                squared_scores=pl.sum_horizontal(score**2 for score in scores),
            )
            if self.has_ranks:
                rows = rows.with_columns(
                    classes_above=_count(score > TRUE_CLASS_SCORE for score in scores),
                    classes_tied=_count(score == TRUE_CLASS_SCORE for score in scores),
                )
        yield rows.with_columns(**as_numbers(self.numbers)) if self.numbers else rows


class EveryClass(View):
    """Each class against the rest."""

    @property
    def without_true_negatives(self) -> View:
        return PredictedClasses(self.size)

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch = batch.drop(_score_names(self.size), strict=False)
        return map(_against_the_rest, by_target(batch, self.size, {}))


class ScoredClasses(EveryClass):
    """Each class against the rest, with its score."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for rows in by_target(batch, self.size, {"score": _score_names(self.size)}):
            yield _against_the_rest(rows).with_columns(pl.col("score").cast(pl.Float64))


class PredictedClasses(View):
    """Each class against the rest, without scores.

    There can be thousands of classes, so true negatives are not listed, but found by subtraction.
    """

    @property
    def copies(self) -> int:
        return 2

    @property
    def with_true_negatives(self) -> View:
        return EveryClass(self.size)

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch = batch.drop(_score_names(self.size), strict=False)
        correct = TRUE_CLASS == PREDICTED_CLASS
        yield batch.with_columns(target=target_number(TRUE_CLASS), positive=True, flagged=correct)
        errors = batch.filter(~correct)
        yield errors.with_columns(
            target=target_number(PREDICTED_CLASS), positive=False, flagged=True
        )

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
        other = pl.col("target")
        for stacked in by_target(batch, self.size, {"score": _score_names(self.size)}):
            rows = stacked.filter(other != TRUE_CLASS)
            yield rows.with_columns(
                target=target_number(TRUE_CLASS * self.size + other),
                positive=True,
                score=pl.col("own"),
            )
            yield rows.with_columns(
                target=target_number(other * self.size + TRUE_CLASS),
                positive=False,
                score=pl.col("score").cast(pl.Float64),
            )


def _against_the_rest(rows: pl.DataFrame) -> pl.DataFrame:
    target = pl.col("target")
    return rows.with_columns(positive=target == TRUE_CLASS, flagged=target == PREDICTED_CLASS)


def _score_names(classes: int) -> list[str]:
    return [f"score{index}" for index in range(classes)]


def _own_score(classes: int) -> pl.Expr:
    return pl.sum_horizontal(_score(index) * (index == TRUE_CLASS) for index in range(classes))


def _count(conditions: Iterable[pl.Expr]) -> pl.Expr:
    return pl.sum_horizontal(conditions).cast(pl.Float64)


def _score(index: int) -> pl.Expr:
    return pl.col(f"score{index}").cast(pl.Float64)
