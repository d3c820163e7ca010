"""Binary classification: a row is positive or negative, and a model flags it or not."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset.dataset import CheckedRows, Dataset, Thresholds
from evalframe._dataset.keys import Key
from evalframe._dataset.prepare import TUNE, in_splits, usable
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._dataset.task import Encoded, Task, of_model
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.probability import surprise
from evalframe._metrics.selection import Metric, split_names
from evalframe._metrics.totals import IS_FLAGGED, IS_POSITIVE, OUTCOMES, SCORE
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._source import Kind
from evalframe._tasks.columns import usual_columns
from evalframe._tasks.costs import COST_OPTIONS, Prices, cost_columns, is_priced
from evalframe._tasks.label_cautions import warn_of_labels
from evalframe._tasks.labels import (
    CONVENTIONS,
    ClassLabels,
    as_spelt_in,
    labels_held,
    named_differently,
    share_a_label,
    true_codes,
)
from evalframe._tasks.score_cautions import warn_of_operating_points, warn_of_scores
from evalframe._tasks.side_tables import confusion, score_tables
from evalframe._tasks.thresholds import (
    fixed_thresholds,
    parse_thresholds,
    reaches,
    threshold_request,
    tuned_thresholds,
)
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import COUNT, KEY, WEIGHT
from evalframe._totals.views import View, ViewMetrics
from evalframe._wording.names import plain_label


class Binary(Task):
    name = "binary"
    own_options = ("score", "positive", "threshold", *COST_OPTIONS)
    title = "Binary classification"
    leading_metrics = (
        *("cost", "roc_auc", "average_precision", "f1", "precision", "recall", "accuracy"),
        *("balanced_accuracy", "fpr", "log_loss", "brier"),
    )
    segment_metrics = ("roc_auc", "balanced_accuracy", "f1")
    has_cutoff = True
    swayed_by_prevalence = ("log_loss", "brier", "accuracy")
    truth_columns = ("positive",)

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        usual = usual_columns(available, options, Kind.VALUE, defaults=("score",))
        return usual + cost_columns(available, options)

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        self.labels = _two_labels(roles, options.positive, *labels_held(roles, profile, self.name))
        self.prices = Prices.of(roles, options)
        self.output_columns = ["flagged", "score"] if roles.scores else ["flagged"]
        if self.prices.are_by_row:  # In a long table, each model's rows have their own costs.
            self.output_columns.append("cost")
        warn_of_labels(roles, options, profile, self.labels)

    def metrics(self, names: Sequence[str], roles: Roles) -> list[Metric]:
        chosen = super().metrics(names, roles)
        if self.prices.are_given and not split_names(names) and not any(map(is_priced, chosen)):
            chosen += super().metrics(["cost"], roles)
        return [self.prices.applied_to(metric) for metric in chosen]

    def thresholds(self, rows: CheckedRows, options: ColumnOptions) -> Thresholds:
        request, roles, models = threshold_request(rows, options), rows.roles, rows.models
        if request.tuned_by is None:
            return fixed_thresholds(
                request, models, rows.profile.improbable, bool(roles.predictions)
            )
        if not roles.truths:
            raise InputError(
                f"{option('tune_where')} needs the truth. Name its column with {option('truth')}."
            )
        count = rows.profile.counts["tune"] * len(roles.column_models)
        tuning = GroupedRows(
            in_splits(rows.batches, TUNE).map(partial(self._for_tuning, rows.keys["model"])),
            GroupIndex.by_model(np.full(len(models), count)),
            count,
            rows.engine.batch_rows,
            rows.engine.result_bytes,
        )
        return tuned_thresholds(self.prices.applied_to(request.tuned_by), tuning, models)

    def _for_tuning(self, models: Key, batch: pl.DataFrame) -> pl.DataFrame:
        batch = usable(batch).drop_nulls("truth0")
        positive = self.labels.encode(batch["truth0"]) == 1
        return batch.select(pl.col("^weight$"), "score").with_columns(
            model_code=models.codes(batch["model"]),
            positive=positive,
            flagged=False,
            **self.prices.encode(batch, positive),
        )

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        columns = {"score": units["score"]} if "score" in units.columns else {}
        flagged = np.zeros(units.height, bool)
        if columns:
            flagged = reaches(units["score"], thresholds, model_codes)
        if thresholds.predicts.any():
            predicted = self.labels.encode(units["prediction0"]) == 1
            flagged = np.where(thresholds.predicts.take(model_codes), predicted, flagged)
        positive = true_codes(self.labels, units) == 1
        costs = self.prices.encode(units, positive)
        return {**columns, "positive": positive, "flagged": flagged, **costs}

    def warn(self, dataset: Dataset, options: ColumnOptions) -> None:
        warn_of_scores(dataset.roles, options, self.labels, dataset.profile)
        warn_of_operating_points(options, dataset.metrics)
        tuned_by = parse_thresholds(options).tuned_by
        self.prices.warn_if_unused([*dataset.metrics, *filter(None, [tuned_by])])

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        return [ViewMetrics(View(), [None], metrics, has_classes=True)]

    def side_tables(
        self, dataset: Dataset, accumulated: Mapping[View, Accumulated], shown: Array
    ) -> dict[str, pl.DataFrame]:
        (view_metrics,) = self.views(dataset.metrics)
        model_codes = dataset.groups.table["model_code"].to_numpy()
        groups = np.flatnonzero(shown & ~dataset.thresholds.are_missing[model_codes])
        sums = {KEY: (groups[:, None] * 4 + np.arange(4)).ravel()}
        for power, name in enumerate((COUNT, WEIGHT)):
            cells = [
                accumulated[view_metrics.view].counts(outcome, power=power) for outcome in OUTCOMES
            ]
            sums[name] = np.hstack(cells)[groups].ravel()
        matrix = confusion(dataset, self.labels.names, sums)
        return {"confusion": matrix, **score_tables(dataset, view_metrics, accumulated, shown)}

    def mistakes(self, dataset: Dataset) -> Mapping[str, pl.Expr]:
        thresholds, score = dataset.thresholds, SCORE.cast(pl.Float64)
        flag = pl.when(~of_model(thresholds.are_missing)).then(IS_FLAGGED)
        labels = {"truth": self.labels.decode(IS_POSITIVE), "prediction": self.labels.decode(flag)}
        if not dataset.has_scores:
            return labels | {"loss": IS_POSITIVE != IS_FLAGGED}
        # A score that is no probability loses by how far it is on the wrong side of the cut-off.
        beyond = score - of_model(np.nan_to_num(thresholds.shown))
        margin = pl.when(IS_POSITIVE).then(-beyond).otherwise(beyond)
        log_loss = surprise(pl.when(IS_POSITIVE).then(score).otherwise(1 - score))
        loss = pl.when(of_model(dataset.improbable)).then(margin).otherwise(log_loss)
        return labels | {"score": score, "loss": loss}

    def search_metric(self, dataset: Dataset) -> str:
        if not dataset.has_scores:
            return "accuracy"
        return "roc_auc" if dataset.improbable.any() else "log_loss"

    @staticmethod
    def with_one_class(groups: pl.DataFrame, confusion: pl.DataFrame) -> pl.DataFrame:
        return groups.filter((pl.col("n_positive") == 0) | (pl.col("n_positive") == pl.col("n")))


def _two_labels(
    roles: Roles, positive: object, truths: Collection[str], predictions: Collection[str]
) -> ClassLabels:
    spelling = as_spelt_in(truths, {*truths, *predictions})
    labels, column = sorted(set(spelling.values())), (*roles.truths, *roles.predictions, "")[0]
    if len(labels) > 2:
        sizes = len(truths), len(predictions)
        if sizes == (2, 2) or (max(sizes) == 2 and not share_a_label(truths, predictions)):
            raise named_differently(roles, truths, predictions)
        columns = roles.truths if len(truths) > 2 else (*roles.truths, *roles.predictions)
        raise InputError(
            f"A binary task has two labels, but there are {len(labels):,} in {listing(columns)}: "
            f"{listing(labels)}. Leave stray ones out with {option('where')}, or set "
            f"{option('task')} to multiclass or regression and give {option('prediction')}."
        )
    plain = set(map(plain_label, labels))
    if len(plain) < len(labels):
        raise InputError(
            f"{column!r} holds {listing(labels)}: one label in two spellings, not two "
            "classes. Spell it one way."
        )
    if positive is None and not any(plain <= convention for convention in CONVENTIONS):
        raise InputError(
            f"Which label of {column!r} is the positive one: {listing(labels)}? Name it "
            f"with {option('positive')}."
        )
    given = "1" if positive is None else str(positive)
    chosen = as_spelt_in(labels, [given])[given]
    others = [label for label in labels if label != chosen]
    if len(others) == 2:
        raise InputError(
            f"{option('positive', given)} is not a label. Choose from {listing(labels)}."
        )
    if positive is not None and others and chosen not in labels:
        warn(f"{option('positive', given)} never occurs: every label is {others[0]!r}.")
    if chosen not in labels and positive is None and others == ["false"]:
        chosen = "true"
    unseen = {"1": "0", "0": "1", "true": "false", "false": "true"}.get(chosen, f"not {chosen}")
    codes = {label: int(spelt == chosen) for label, spelt in spelling.items()}
    return ClassLabels((others[0] if others else unseen, chosen), codes)
