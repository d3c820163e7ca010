"""Writes the truth and a model's output as columns from which `evaluate` can infer the task."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from evalframe._errors import InputError, listing
from evalframe._options import TaskName
from evalframe._records import record
from evalframe._resampling.fitting import Array, ModelOutput, one_column
from evalframe._source import as_text

SCORE = "y_score"


def checked_truth(y: Any) -> Array:
    if isinstance(y, str):
        raise InputError(f"y takes the column itself, such as data[{y!r}], not its name.")
    truth = one_column(y, "y")
    values = pl.Series(truth.tolist() if truth.dtype == object else truth, strict=False)
    if values.dtype.is_float():
        values = values.fill_nan(None)
    mixed = truth.dtype == object and len({isinstance(value, str) for value in truth}) > 1
    if values.null_count() or values.dtype == pl.Object or mixed:
        raise InputError(
            "y has missing values, or mixes text with numbers. "
            "Remove the unlabelled rows before making the split."
        )
    return values.to_numpy() if values.dtype.is_numeric() or values.dtype == pl.Boolean else truth


@record
class Numbers:
    def truth(self, values: Array) -> pl.Series:
        return pl.Series("y_true", values).cast(pl.Float64)

    def columns(self, output: ModelOutput, model: str) -> list[pl.Series]:
        return [pl.Series("y_pred", output.predictions.astype(np.float64))]


@record
class Classes:
    labels: list[Any]
    shown: pl.Series
    """Binary labels are written as 0 and 1, and any others as text."""
    positive: int | None

    def truth(self, values: Array) -> pl.Series:
        return self.shown.gather(self._codes(values, "y")).rename("y_true")

    def columns(self, output: ModelOutput, model: str) -> list[pl.Series]:
        predicted = self.shown.gather(self._codes(output.predictions, model)).rename("y_pred")
        if output.scores is None:
            return [predicted]
        scores = self._scores(output, output.scores, model)
        if self.positive is not None:
            return [predicted, pl.Series(SCORE, scores[:, self.positive])]
        return [predicted] + [
            pl.Series(f"{SCORE}_{label}", scores[:, code]) for code, label in enumerate(self.shown)
        ]

    def _codes(self, values: Array, owner: str) -> Array:
        known = {label: code for code, label in enumerate(self.labels)}
        distinct, of_value = np.unique(values, return_inverse=True)
        if strangers := [value for value in distinct.tolist() if value not in known]:
            raise InputError(
                f"{owner!r} predicts {listing(strangers, most=3)}, but the labels in y are "
                f"{listing(self.labels)}. If y is a quantity, pass task='regression'."
            )
        return np.array([known[value] for value in distinct.tolist()])[of_value]

    def _scores(self, output: ModelOutput, given: Array, model: str) -> Array:
        """A column for each label. A class that the fit never saw has probability 0."""
        everything = np.arange(len(self.labels))
        seen = everything if output.classes is None else self._codes(output.classes, model)
        if given.shape[1] == 1 and seen.size == 2:
            if output.classes is None and self.positive != 1:
                raise InputError(
                    f"{model!r} gives one score a row, which could be for either label. Give it "
                    "a classes_ attribute: the two labels, with the one that is scored last."
                )
            given = np.hstack([1 - given if output.are_probabilities else -given, given])
        is_whole = output.are_probabilities or seen.size == everything.size
        if given.shape[1] != seen.size or not is_whole:
            raise InputError(
                f"{model!r} gave no score for each of the {everything.size} classes in y. "
                "Split with stratify=, so that every fit sees every class."
            )
        scores = np.zeros((len(given), everything.size))
        scores[:, seen] = given
        return scores


def holds_labels(truth: Array, estimators: Mapping[str, Any], task: TaskName | None) -> bool:
    """Before any fit, whole numbers are labels only if an estimator gives scores."""
    if task is not None:
        return task != "regression"
    gives_scores = any(
        hasattr(each, "predict_proba") or hasattr(each, "decision_function")
        for each in estimators.values()
    )
    return gives_scores or truth.dtype.kind not in "iuf" or np.unique(truth).size <= 2


def task_shown(output: ModelOutput, truth: Array) -> TaskName | None:
    """Regression if a fitted model predicts quantities, and None if it predicts labels."""
    if output.classes is not None or output.scores is not None or truth.dtype.kind not in "iufb":
        return None
    if output.predictions.dtype.kind == "f":
        return "regression"
    if np.unique(truth).size > 2:
        raise InputError(
            "The estimator predicts whole numbers, which could be classes or quantities. "
            "Pass task='multiclass' or task='regression'."
        )
    return None


def find_target(truth: Array, task: TaskName | None, positive: Any) -> Numbers | Classes:
    """Without a task, `truth` holds labels."""
    if task == "regression":
        if positive is not None or truth.dtype.kind not in "iufb":
            raise InputError("Regression needs numbers in y, and has no use for positive=.")
        return Numbers()
    labels = np.unique(truth).tolist()
    if task == "multiclass" or (task is None and len(labels) > 2):
        if positive is not None:
            raise InputError(f"positive= is for a binary task, but y has {listing(labels)}.")
        return Classes(labels, as_text(pl.Series(labels)), None)

    if len(labels) != 2:
        raise InputError(f"A binary task needs two labels in y, which has {listing(labels)}.")
    if positive is None and labels in ([0, 1], [-1, 1]):
        positive = 1
    if positive not in labels:
        raise InputError(f"Say which of {listing(labels)} the score is for, with positive=.")
    code = labels.index(positive)
    return Classes(labels, pl.Series([1 - code, code]), code)
