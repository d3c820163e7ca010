"""Errors from slopes, against influences that are found by reweighting one row at a time."""

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._metrics.selection import parse_metric
from evalframe._totals.bootstrap.buckets import BUCKETS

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


@pytest.mark.parametrize("case", CASES)
def test_errors_are_the_spread_of_the_influences(case):
    columns, metrics = CASES[case]
    expected = influences(columns, metrics)
    asked = columns | {"metrics": metrics, "weight": "weight", "by": "side", "reference": "side=0"}
    for cluster in (None, "family"):
        result = evalframe.evaluate(TABLE, **asked, cluster=cluster)
        rows = result.metrics.filter(segment_by="side").sort("segment_1")
        for key, own in rows.group_by("metric", "target"):
            if not cluster and not own["ci_method"].str.starts_with("slope").all():
                continue
            units = expected[key].reshape(2, -1, 3 if cluster else 1).sum(axis=2)
            totals = units.sum(axis=1)
            products = units @ units.T
            if cluster:
                products = (products - np.outer(totals, totals) / BUCKETS) / (1 - 1 / BUCKETS)
            spread = np.sqrt(np.diag(products))
            # What is left is Bessel's correction, for between 2 and all of the units.
            factor = own["std_error"].to_numpy() / spread
            most = units.shape[1] * 1.03
            assert (factor**2 >= most / (most - 1)).all(), key
            assert (factor**2 <= 2 + 1e-6).all(), key
            gap = result.gaps.filter(pl.col("target").eq_missing(key[1]), metric=key[0])
            signed = factor * [1, -1]
            assert gap["std_error"].item() ** 2 == pytest.approx(signed @ products @ signed, 1e-4)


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
