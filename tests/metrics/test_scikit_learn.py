"""Every metric that scikit-learn has, wherever the value is defined."""

import warnings
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import evalframe
from metrics.cases import CLASSES, LABELS, LEVELS, THRESHOLD, by_segment, close, evaluate_all, table

OF_LABELS = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
}
COUNTED = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "fbeta": partial(sk.fbeta_score, beta=2),
}
RANKING = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
OF_SCORES = RANKING | {
    "partial_auc": partial(sk.roc_auc_score, max_fpr=0.3),
    "log_loss": partial(sk.log_loss, labels=[0, 1]),
    "brier": partial(sk.brier_score_loss, pos_label=1),
}
REGRESSION = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "median_ae": sk.median_absolute_error,
    "explained_variance": sk.explained_variance_score,
    "r2": sk.r2_score,
    "mape": sk.mean_absolute_percentage_error,
    "pinball": partial(sk.mean_pinball_loss, alpha=0.3),
}
DEVIANCES = {
    "rmsle": sk.root_mean_squared_log_error,
    "poisson_deviance": sk.mean_poisson_deviance,
    "gamma_deviance": sk.mean_gamma_deviance,
    "tweedie_deviance": partial(sk.mean_tweedie_deviance, power=1.3),
}
OF_LABEL_SETS = {
    "hamming_loss": sk.hamming_loss,
    "exact_match": sk.accuracy_score,
    "f1_samples": partial(sk.f1_score, average="samples", zero_division=1),
    "jaccard_samples": partial(sk.jaccard_score, average="samples", zero_division=1),
}
KAPPAS = ("kappa_linear", "kappa_quadratic")
CELLS = ("tn", "fp", "fn", "tp")
_PARAMETERS = {"fbeta": "@2", "partial_auc": "@0.3", "pinball": "@0.3", "tweedie_deviance": "@1.3"}


def asked(names):
    return [name + _PARAMETERS.get(name, "@2" * name.startswith("fbeta")) for name in names]


def binary(name, rows):
    truth, score, weight = (rows[column].to_numpy() for column in ("y_true", "y_score", "w"))
    if name in OF_SCORES:
        return OF_SCORES[name](truth, score, sample_weight=weight)
    flagged = (score >= THRESHOLD).astype(int)
    if name in CELLS:
        matrix = sk.confusion_matrix(truth, flagged, labels=[0, 1], sample_weight=weight)
        return matrix.ravel()[CELLS.index(name)]
    return (OF_LABELS | COUNTED)[name](truth, flagged, sample_weight=weight)


def multiclass(name, rows, target=None):
    truth, predicted, weight = (rows[column].to_numpy() for column in ("y_true", "y_pred", "w"))
    scores = rows.select(f"y_score_{label}" for label in CLASSES).to_numpy()
    family, _, average = name.rpartition("_")
    if name in OF_LABELS:
        return OF_LABELS[name](truth, predicted, sample_weight=weight)
    if name in KAPPAS:
        # Its distance is between places in `labels`, so every number in the range is listed.
        options = {"labels": np.arange(-1, 11), "weights": average, "sample_weight": weight}
        return sk.cohen_kappa_score(truth.astype(int), predicted.astype(int), **options)
    if name in ("log_loss", "brier"):
        function = sk.log_loss if name == "log_loss" else sk.brier_score_loss
        return function(truth, scores, labels=list(CLASSES), sample_weight=weight)
    if target is not None:
        output = predicted == target if name in COUNTED else scores[:, CLASSES.index(target)]
        return (COUNTED | RANKING)[name](truth == target, output, sample_weight=weight)
    if family in COUNTED:
        return COUNTED[family](truth, predicted, average=average, sample_weight=weight)
    held = np.isin(CLASSES, truth)
    if held.sum() == 1:
        return 1.0  # The average precision of a segment that is all one class.
    indicators = truth[:, None] == np.array(CLASSES)[held]
    return RANKING[family](indicators, scores[:, held], average=average, sample_weight=weight)


def regression(name, rows):
    truth, predicted, weight = (rows[column].to_numpy() for column in ("y_true", "y_pred", "w"))
    if name == "max_error":
        return sk.max_error(truth, predicted)
    return (REGRESSION | DEVIANCES)[name](truth, predicted, sample_weight=weight)


def quantiles(name, rows):
    truth, weight = rows["y_true"].to_numpy(), rows["w"].to_numpy()
    losses = (
        sk.mean_pinball_loss(truth, rows[f"q{level}"].to_numpy(), alpha=level, sample_weight=weight)
        for level in LEVELS
    )
    return 2 * sum(losses) / len(LEVELS)


def multilabel(name, rows, target=None):
    if target is not None:
        return binary(name, rows.select("w", y_true=target, y_score=f"p_{target}"))
    truth, weight = rows.select(LABELS).to_numpy(), rows["w"].to_numpy()
    scores = rows.select(f"p_{label}" for label in LABELS).to_numpy()
    flagged = (scores >= THRESHOLD).astype(int)
    if name in OF_LABEL_SETS:
        return OF_LABEL_SETS[name](truth, flagged, sample_weight=weight)
    family, _, average = name.rpartition("_")
    if family in COUNTED:
        held = np.flatnonzero((truth | flagged).any(axis=0))
        return COUNTED[family](truth, flagged, labels=held, average=average, sample_weight=weight)
    held = truth.any(axis=0) & ~(truth.all(axis=0) & (family == "roc_auc"))
    options = {"average": average, "sample_weight": weight}
    return RANKING[family](truth[:, held], scores[:, held], **options)


_AVERAGES = [f"{name}_{kind}" for name in COUNTED | RANKING for kind in ("macro", "weighted")]
_AVERAGES += [f"{name}_micro" for name in COUNTED]
SHARED = {
    "binary": (binary, [*CELLS, *OF_LABELS, *COUNTED, *OF_SCORES]),
    "multiclass": (
        multiclass,
        [*OF_LABELS, *COUNTED, *RANKING, "log_loss", "brier", *_AVERAGES, *KAPPAS],
    ),
    "regression": (regression, [*REGRESSION, *DEVIANCES, "max_error"]),
    "quantiles": (quantiles, ["wis"]),
    "multilabel": (multilabel, [*OF_LABEL_SETS, *COUNTED, *RANKING, *_AVERAGES]),
}


@pytest.mark.parametrize(("seed", "weights"), [(11, "equal"), (12, "whole"), (13, "skewed")])
@pytest.mark.parametrize("task", SHARED)
def test_values_agree(task, seed, weights):
    reference, names = SHARED[task]
    rows = table(task, seed, weights, segments=10 if task.startswith("multi") else 20)
    metrics = evaluate_all(task, rows, metrics=asked(names)).filter(status="ok")
    assert set(metrics["metric"]) == set(names)
    for own, results in by_segment(rows, metrics):
        for row in results:
            target = [row["target"]] if row["target"] else []
            with warnings.catch_warnings(action="ignore"):  # Of classes that a segment lacks.
                assert row["value"] == close(reference(row["metric"], own, *target)), row


def test_hand_and_tills_auc_agrees():
    rows = table("multiclass")
    scores = rows.select(f"y_score_{label}" for label in CLASSES).to_numpy()
    value = evalframe.evaluate(rows, metrics="roc_auc_ovo").metrics["value"].item()
    assert value == close(sk.roc_auc_score(rows["y_true"].to_numpy(), scores, multi_class="ovo"))


@pytest.mark.parametrize("k", [1, 2, 5])
def test_top_k_accuracy_agrees_where_no_scores_tie(k):
    rng = np.random.default_rng(k)
    scores, truth, weight = rng.normal(size=(300, 7)), rng.integers(7, size=300), rng.random(300)
    rows = pl.DataFrame(scores, schema=[f"y_score_{place}" for place in range(7)])
    rows = rows.with_columns(y_true=truth, w=weight)
    value = evalframe.evaluate(rows, weight="w", metrics=f"top_k_accuracy@{k}").metrics["value"]
    assert value.item() == close(sk.top_k_accuracy_score(truth, scores, k=k, sample_weight=weight))


def test_several_outputs_agree_one_by_one_and_in_their_plain_mean():
    rng = np.random.default_rng(0)
    truth = rng.normal(10, [1, 5, 100], (200, 3))
    predicted, weight = truth + rng.normal(size=truth.shape), rng.random(200)
    truths, predictions = ["c", "a", "b"], ["x", "y", "z"]
    rows = pl.DataFrame(np.c_[truth, predicted, weight], schema=[*truths, *predictions, "w"])
    metrics = evalframe.evaluate(
        rows, truth=truths, prediction=predictions, weight="w", metrics=asked(REGRESSION)
    ).metrics
    for name, function in REGRESSION.items():
        each = function(truth, predicted, sample_weight=weight, multioutput="raw_values")
        wanted = dict(zip(truths, each, strict=True)) | {None: each.mean()}
        assert dict(metrics.filter(metric=name).select("target", "value").rows()) == close(wanted)
