"""Multilabel classification: a row has any number of several labels."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from evalframe._dataset.dataset import CheckedRows, Dataset, Thresholds
from evalframe._dataset.hints import sql_name
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn, several_columns
from evalframe._dataset.task import Encoded, Task, of_model
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.probability import surprise
from evalframe._metrics.selection import Metric, need_truth
from evalframe._options import ColumnOptions
from evalframe._source import Kind
from evalframe._tasks.columns import refuse_options, warn_of_crossed_pairs
from evalframe._tasks.side_tables import score_tables
from evalframe._tasks.thresholds import fixed_thresholds, reaches, threshold_request
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import View, ViewMetrics, WholeRowView, by_target

_OPTIONS = ("truth", "score", "prediction")


class Multilabel(Task):
    name = "multilabel"
    own_options = ("score", "threshold")
    title = "Multilabel classification"
    target_nouns = ("label", "labels")
    leading_metrics = (
        *("f1_macro", "f1_micro", "roc_auc_macro", "exact_match", "hamming_loss"),
        *("roc_auc", "average_precision", "f1", "precision", "recall"),
    )
    segment_metrics = ("hamming_loss", "f1_micro", "exact_match")

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        refuse_options(options, ("class_score",), f"each label has a {option('score')}")
        named = {
            name: several_columns(available, getattr(options, name), name) for name in _OPTIONS
        }
        _check_pairing(named, available, options)
        model = "label_scores" if options.score else "predicted_labels"
        return [
            TaskColumn(
                *(name, column, f"{name}{place}", Kind.NUMBER, f"missing_{name}"),
                model=None if name == "truth" else model,
            )
            for name, columns in named.items()
            for place, column in enumerate(columns)
        ]

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        # A task that is still to be guessed has one truth, which may be text.
        flags = (rows[column.key] for column in _flags(roles) if column.kind is Kind.NUMBER)
        return {f"not_flags {one.name}": int(((one != 0) & (one != 1)).sum()) for one in flags}

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        for column in _flags(roles):
            if rows := profile.counts[f"not_flags {column.key}"]:
                raise _not_flags(column, rows)
        warn_of_crossed_pairs(roles)
        self.labels = roles.truths or roles.scores or roles.predictions
        places = range(len(self.labels))
        self.scores = [column.key for column in roles.of("score")]
        self.truth_columns = [f"positive{place}" for place in places]
        self.output_columns = [*(f"flagged{place}" for place in places), *self.scores]

    def thresholds(self, rows: CheckedRows, options: ColumnOptions) -> Thresholds:
        if options.tune_where:
            raise InputError(
                f"{option('tune_where')} tunes the threshold of one score, and a multilabel task "
                f"has several. Give {option('threshold')} a number, or tune each label as a binary "
                "task."
            )
        request = threshold_request(rows, options)
        has_predictions = bool(rows.roles.predictions)
        return fixed_thresholds(request, rows.models, rows.profile.improbable, has_predictions)

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        columns: dict[str, pl.Series | Array] = {name: units[name] for name in self.scores}
        nothing, predicts = np.zeros(units.height, bool), thresholds.predicts.take(model_codes)
        for place in range(len(self.labels)):
            truth, score, prediction = (
                units.get_column(f"{name}{place}", default=None) for name in _OPTIONS
            )
            flagged = nothing if score is None else reaches(score, thresholds, model_codes)
            if prediction is not None:
                flagged = np.where(predicts, prediction.to_numpy() == 1, flagged)
            columns[f"positive{place}"] = nothing if truth is None else truth == 1
            columns[f"flagged{place}"] = flagged
        return columns

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        rows, labels = (
            [metric for metric in metrics if metric.scope == scope] for scope in ("rows", "classes")
        )
        return [
            ViewMetrics(LabelCounts(len(self.labels)), [None], rows),
            ViewMetrics(EachLabel(len(self.labels)), self.labels, labels, has_classes=True),
        ]

    def side_tables(
        self, dataset: Dataset, accumulated: Mapping[View, Accumulated], shown: Array
    ) -> dict[str, pl.DataFrame]:
        _, each_label = self.views(dataset.metrics)
        return score_tables(dataset, each_label, accumulated, shown)

    def mistakes(self, dataset: Dataset) -> Mapping[str, pl.Expr]:
        """The loss is the labels' mean log loss, or else the number of labels that are wrong."""

        def named(flags: Sequence[pl.Expr]) -> pl.Expr:
            names = (pl.when(a).then(pl.lit(b)) for a, b in zip(flags, self.labels, strict=True))
            return pl.concat_str(names, separator=", ", ignore_nulls=True)

        if dataset.thresholds.are_missing.any():
            raise InputError(
                f"{option('worst')} needs {option('threshold')} where the scores of labels are not "
                "all in [0, 1]."
            )
        true, flagged = _flag_columns(len(self.labels))
        loss = pl.sum_horizontal(one != other for one, other in zip(true, flagged, strict=True))
        if self.scores:
            scores = (pl.col(name).cast(pl.Float64) for name in self.scores)
            log_loss = pl.mean_horizontal(
                surprise(pl.when(is_true).then(score).otherwise(1 - score))
                for is_true, score in zip(true, scores, strict=True)
            )
            loss = pl.when(of_model(dataset.improbable)).then(loss).otherwise(log_loss)
        return {"truth": named(true), "prediction": named(flagged), "loss": loss}

    def search_metric(self, dataset: Dataset) -> str:
        return "roc_auc" if dataset.thresholds.are_missing.any() else "hamming_loss"


def _check_pairing(
    named: Mapping[str, Sequence[str]], available: Sequence[str], options: ColumnOptions
) -> None:
    has_truth = named["truth"] or not need_truth(options.metrics, options.task)
    if not (has_truth and (named["score"] or named["prediction"])):
        raise InputError(
            f"A multilabel task needs a {option('truth')} for each label, and a {option('score')} "
            f"or {option('prediction')} for each in the same order: the columns are "
            f"{listing(available, most=20)}."
        )
    if len({len(columns) for columns in named.values() if columns}) > 1:
        counts = (f"{len(columns)} of {option(name)}" for name, columns in named.items() if columns)
        raise InputError(
            f"A multilabel task pairs its columns in order, but there are {' and '.join(counts)}. "
            f"Give one of each for every label. For several models, use a long table and "
            f"{option('model')}."
        )


def _flags(roles: Roles) -> list[TaskColumn]:
    return [*roles.of("truth"), *roles.of("prediction")]


def _not_flags(column: TaskColumn, rows: int) -> InputError:
    fix = f"Recode it, as in {option('derive', f'has={sql_name(column.name)} > 0')}."
    if column.option == "prediction":
        fix = f"If it holds probabilities, name it with {option('score')}."
    return InputError(
        f"A multilabel {column.option} is 0 or 1, or false or true, but {column.name!r} holds "
        f"something else in {rows:,} rows. {fix}"
    )


def _flag_columns(labels: int) -> tuple[list[pl.Expr], list[pl.Expr]]:
    """Whether each label is true, and whether it is flagged."""
    true, flagged = (
        [pl.col(f"{name}{place}") for place in range(labels)] for name in ("positive", "flagged")
    )
    return true, flagged


class LabelCounts(WholeRowView):
    """Multilabel rows, each judged as a whole. `size` counts the labels."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        true, flagged = _flag_columns(self.size)
        found = [one & other for one, other in zip(true, flagged, strict=True)]
        yield batch.with_columns(
            all_labels=pl.lit(self.size, pl.Float64),
            true_labels=pl.sum_horizontal(true).cast(pl.Float64),
            flagged_labels=pl.sum_horizontal(flagged).cast(pl.Float64),
            found_labels=pl.sum_horizontal(found).cast(pl.Float64),
        )


class EachLabel(View):
    """Each label in turn, as a binary task."""

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        names = [name for name in ("score", "positive", "flagged") if f"{name}0" in batch]
        own = {name: [f"{name}{place}" for place in range(self.size)] for name in names}
        for rows in by_target(batch, self.size, own):
            yield rows.with_columns(pl.col("^score$").cast(pl.Float64))
