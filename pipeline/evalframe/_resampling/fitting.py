"""Fits any estimator that has `fit` and `predict`, and collects its predictions and scores."""

import copy
from typing import Any

import numpy as np
import numpy.typing as npt

from evalframe._errors import InputError
from evalframe._records import record
from evalframe._resampling.units import Integers

Array = npt.NDArray[Any]


@record
class ModelOutput:
    predictions: Array
    classes: Array | None
    """The labels that the columns of `scores` stand for, if the estimator has `classes_`."""
    scores: Array | None
    are_probabilities: bool


def fitted(estimator: Any, features: Any, truth: Array, rows: Integers) -> Any:
    """A copy is fitted, so that no fold inherits what another learnt."""
    clone = getattr(estimator, "__sklearn_clone__", None)
    fresh = clone() if clone else copy.deepcopy(estimator)
    fresh.fit(_take(features, rows), truth[rows])
    return fresh


def output(model: Any, features: Any, rows: Integers) -> ModelOutput:
    some = _take(features, rows)
    predictions = one_column(model.predict(some), "The result of predict")
    if predictions.size != rows.size:
        raise InputError(f"predict gave {predictions.size:,} values for {rows.size:,} rows.")
    are_probabilities = hasattr(model, "predict_proba")
    score = model.predict_proba if are_probabilities else getattr(model, "decision_function", None)
    if not are_probabilities and _scores_pairs(model):
        raise InputError(
            "With decision_function_shape='ovo' the scores are for pairs of classes. Use 'ovr'."
        )
    return ModelOutput(
        predictions,
        np.asarray(model.classes_) if hasattr(model, "classes_") else None,
        np.asarray(score(some), np.float64).reshape(rows.size, -1) if score else None,
        are_probabilities,
    )


def one_column(values: Any, name: str) -> Array:
    array = np.asarray(values)
    if array.ndim == 0 or array.size != len(array):
        raise InputError(
            f"{name} must hold one value a row, but its shape is {array.shape}. "
            "For several outputs, call cross_predict once for each."
        )
    return array.ravel()


def _scores_pairs(model: Any) -> bool:
    """Whether scores are one-vs-one. Their shape cannot tell, as three classes make three pairs."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    return len(getattr(model, "classes_", ())) > 2 and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in settings.items()
    )


def _take(features: Any, rows: Integers) -> Any:
    if hasattr(features, "iloc"):
        return features.iloc[rows]
    if hasattr(features, "tocsr"):
        return features.tocsr()[rows]
    if isinstance(features, list | tuple):
        return [features[row] for row in rows]
    return features.take(rows) if hasattr(features, "num_rows") else features[rows]
