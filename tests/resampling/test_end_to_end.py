"""From an estimator to `evaluate`'s tables, against scikit-learn's own loop."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.multiclass import OutputCodeClassifier

from evalframe import cross_predict, cv, evaluate

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 3))
AMOUNT = X.sum(axis=1) + RANDOM.normal(size=150)
GRADE = np.digitize(AMOUNT, [-1, 1])
DATA = pl.DataFrame({"id": range(150)})
TASKS = {
    "binary": (LogisticRegression(), AMOUNT > 0, "roc_auc", "roc_auc"),
    "margins": (RidgeClassifier(), np.sign(AMOUNT), "f1", "f1"),
    "multiclass": (LogisticRegression(), GRADE, "roc_auc_macro", "roc_auc_ovr"),
    "labels": (OutputCodeClassifier(RidgeClassifier(), random_state=0), GRADE, *["f1_macro"] * 2),
    "regression": (LinearRegression(), AMOUNT.round().astype(int), "r2", "r2"),
}
each_task = pytest.mark.parametrize(
    ("estimator", "y", "metric", "scoring"), TASKS.values(), ids=TASKS
)


def scores(estimator, y, scoring, splitter):
    """A row for each split: the test score and the training score."""
    score = get_scorer(scoring)
    fits = ((estimator.fit(X[train], y[train]), train, test) for train, test in splitter.split())
    return np.array(
        [
            [score(model, X[rows], y[rows]) for rows in (test, np.unique(train))]
            for model, train, test in fits
        ]
    )


@each_task
def test_evaluate_needs_no_options(estimator, y, metric, scoring):
    splitter = cv(DATA, method="holdout")
    metrics = evaluate(cross_predict(estimator, X, y, cv=splitter)).metrics
    value = metrics.filter(metric=metric)["value"].item()
    assert value == pytest.approx(scores(estimator, y, scoring, splitter)[0, 0])


@each_task
@pytest.mark.parametrize(
    ("options", "fold"),
    [
        ({"method": "subsample", "repeats": 3}, "repeat"),
        ({"method": "kfold", "folds": 3, "repeats": 2}, ["repeat", "fold"]),
        ({"method": "bootstrap", "repeats": 3}, "repeat"),
        ({"method": "time", "time": "id", "folds": 2}, "fold"),
    ],
    ids=["subsample", "kfold", "bootstrap", "time"],
)
def test_the_fold_summary_has_both_scores(estimator, y, metric, scoring, options, fold):
    splitter = cv(DATA, id="id", **options)
    table = cross_predict(estimator, X, y, cv=splitter, include_train=True)
    result = evaluate(table, id="id", fold=fold, role="role", metrics=metric)
    summary = result.fold_summary.filter(metric=metric)
    expected = scores(estimator, y, scoring, splitter)
    assert summary["mean", "train_mean"].row(0) == pytest.approx(expected.mean(axis=0))
    assert summary["n_folds"].item() == len(expected)
