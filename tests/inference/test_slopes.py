"""Errors from slopes, against influences that are found by reweighting one row at a time."""

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._evaluation import metrics_table
from evalframe._evaluation.estimates import estimate, expressions_of, totals_for
from evalframe._evaluation.slope_errors import slope_errors
from evalframe._metrics.selection import parse_metric
from evalframe._totals.accumulate import accumulate
from evalframe._totals.influences import numbered
from evalframe._totals.slopes import totals_for_slopes

ROWS, STEP = 36, 1e-5
RANDOM = np.random.default_rng(3)
NOISE = RANDOM.normal(size=(4, ROWS))
CLASSES = np.array(list("abc"))
TABLE = pl.DataFrame(
    {
        "label": NOISE[0] > 0,
        "chance": (1 / (1 + np.exp(-NOISE[0] - 2 * NOISE[1]))).round(1).clip(0.1, 0.9),
        "amount": NOISE[0],
        "guess": NOISE[0] + NOISE[1],
        "amount2": NOISE[2],
        "guess2": NOISE[2] + NOISE[1] + 1,
        "kind": CLASSES[(NOISE[:3] + NOISE[1:]).argmax(axis=0)],
        "named": CLASSES[NOISE[:3].argmax(axis=0)],
        **dict(zip("abc", np.exp(NOISE[:3]) / np.exp(NOISE[:3]).sum(axis=0), strict=True)),
        "weight": RANDOM.lognormal(size=ROWS, sigma=0.3),
        "side": np.arange(ROWS) % 2,
        "family": np.arange(ROWS) // 3,
    }
)
CASES = {
    "binary": (
        {"truth": "label", "score": "chance"},
        ["mcc", "kappa", "f1", "log_loss", "gini", "average_precision", "tp"],
    ),
    "regression": (
        {"truth": "amount", "prediction": "guess"},
        ["r2", "explained_variance", "rmse", "wape", "bias"],
    ),
    "outputs": ({"truth": ["amount", "amount2"], "prediction": ["guess", "guess2"]}, ["r2"]),
    "labels": (
        {"truth": "kind", "prediction": "named"},
        ["mcc", "kappa", "f1_macro", "precision_weighted", "fpr_macro", "fpr_micro", "fpr"],
    ),
    "scores": (
        {"truth": "kind", "class_score": list("abc")},
        ["balanced_accuracy", "roc_auc", "roc_auc_macro", "roc_auc_weighted", "roc_auc_ovo"],
    ),
}


def influences(columns, metrics):
    """For each metric and target, by side and row."""
    copies = [
        TABLE.with_columns(
            copy=2 * row + (step > 0),
            weight=pl.col("weight") * (1 + step * (np.arange(ROWS) == row)),
        )
        for row in range(ROWS)
        for step in (-STEP, STEP)
    ]
    found = evalframe.evaluate(
        pl.concat(copies),
        **columns,
        metrics=metrics,
        weight="weight",
        by="side,copy",
        no_intervals=True,
    ).metrics.filter(pl.col("segment_by") != "(all)")
    found = found.sort("segment_1", pl.col("segment_2").cast(int))
    return {
        key: np.diff(rows["value"].to_numpy().reshape(2, ROWS, 2))[..., 0] / (2 * STEP)
        for key, rows in found.group_by("metric", "target")
    }


def from_slopes(monkeypatch, columns, metrics, clustered):
    """For each metric and target, the two sides' estimates and their covariance."""
    found = {}

    def add(self, subject, _):
        wanted = [expressions_of(one, with_variance=False) for one in subject.metrics]
        totals = totals_for(wanted)
        totals += [one for metric in subject.metrics for one in totals_for_slopes(metric.formula)]
        totals = list({one.name: one for one in totals}.values())
        rows = numbered(self.dataset.rows)
        with accumulate(rows, subject.view, totals, resampled=True) as accumulated:
            values = estimate(accumulated, subject, wanted)
            errors = slope_errors(
                accumulated, values, clustered=clustered, pairs=np.array([[1, 2]])
            )
        for one, own in zip(values, errors, strict=True):
            for place, target in enumerate(one.targets):
                found[one.metric.name, target] = own.estimate[1:, place], own.covariance[0, place]
        original(self, subject, _)

    original = metrics_table.MetricsTable.add
    monkeypatch.setattr(metrics_table.MetricsTable, "add", add)
    options = {"cluster": "family", "bootstrap": 2} if clustered else {}
    evalframe.evaluate(TABLE, **columns, metrics=metrics, weight="weight", by="side", **options)
    return found


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_errors_are_the_spread_of_the_influences(monkeypatch, case, clustered):
    expected = influences(*CASES[case])
    found = from_slopes(monkeypatch, *CASES[case], clustered)
    assert found.keys() == expected.keys()
    for key, (own, covariance) in found.items():
        units = expected[key].reshape(2, -1, 3 if clustered else 1).sum(axis=2)
        units *= np.sqrt(own.size / (own.size - 1))[:, None]
        assert own.error == pytest.approx(np.linalg.norm(units, axis=1), rel=1e-6), key
        assert covariance == pytest.approx(units[0] @ units[1], rel=1e-5, abs=1e-10), key
        assert (own.size <= (12 if clustered else 18)).all()


@pytest.mark.parametrize(
    ("name", "task", "has_slope"),
    [
        ("mcc", "binary", True),
        ("roc_auc_weighted", "multiclass", True),
        ("r2", "regression", True),
        ("max_f1", "binary", False),
        ("median_ae", "regression", False),
        ("max_error", "regression", False),
    ],
)
def test_a_metric_says_whether_it_has_a_slope(name, task, has_slope):
    assert parse_metric(name, task).has_slope == has_slope
