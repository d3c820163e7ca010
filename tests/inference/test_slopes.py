"""Errors from slopes, against influences that are found by reweighting one row at a time."""

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._metrics.selection import parse_metric
from evalframe._totals.bootstrap.buckets import BUCKETS
from evalframe.formula import FN, FP, TN, TP
from inference.samples import TASKS, ends, evaluate, row, table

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


def unseen_variance(metric, rows):
    """What half a hit and half a miss more in each class add to an average of shares."""
    name, _, average = metric.replace("balanced_accuracy", "recall_macro").partition("_")
    if name not in ("precision", "recall", "fpr", "f1") or average not in ("macro", "weighted"):
        return 0
    weight, added, counts = rows["weight"].to_numpy(), [], []
    for label in CLASSES:
        true, named = ((rows[one] == label).to_numpy() for one in ("kind", "named"))
        among = {"precision": named, "recall": true, "fpr": ~true, "f1": true | named}[name]
        hits = among & named & (true | (name == "fpr"))
        share = weight[hits].sum() / weight[among].sum()
        size = weight[among].sum() ** 2 / (weight[among] ** 2).sum()
        smoothed = (size * share + 0.5) / (size + 1)
        slope = 2 / (1 + share) ** 2 if name == "f1" else 1
        added.append(slope**2 * (smoothed * (1 - smoothed) - share * (1 - share)) / size)
        counts.append(weight[true].sum() if average == "weighted" else 1)
    return np.square(counts) @ added / sum(counts) ** 2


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
            unseen = np.array([unseen_variance(key[0], TABLE.filter(side=one)) for one in (0, 1)])
            # What is left is Bessel's correction, for between 2 and all of the units.
            factor = np.sqrt(own["std_error"].to_numpy() ** 2 - unseen) / spread
            most = units.shape[1] * 1.03
            assert (factor**2 >= most / (most - 1)).all(), key
            assert (factor**2 <= 2 + 1e-6).all(), key
            gap = result.gaps.filter(pl.col("target").eq_missing(key[1]), metric=key[0])
            signed = factor * [1, -1]
            variance = signed @ products @ signed + unseen.sum()
            assert gap["std_error"].item() ** 2 == pytest.approx(variance, 1e-4), key


@pytest.mark.parametrize("task", TASKS)
def test_every_default_metric_has_an_interval_with_no_flag(task):
    found = evaluate(task, table(task), metrics=None).metrics
    assert found.height > 6
    assert found.filter(pl.col("value").is_between("ci_low", "ci_high", "none")).equals(found)
    assert not found["ci_method"].str.contains("bootstrap").any()


def test_a_users_smooth_formula_has_the_interval_of_its_built_in_twin():
    @evalframe.metric(task="binary", better="higher", bounds=(0, 1))
    def mean_recall():
        return (TP / (TP + FN) + TN / (TN + FP)) / 2

    asked = {"metrics": "mean_recall,balanced_accuracy", "weight": "w"}
    found = evaluate("binary", table("binary", (2000,)), **asked).metrics
    assert set(found["ci_method"]) == {"slope_logit"}
    for name in ("std_error", "ci_low", "ci_high"):
        assert found[name][0] == pytest.approx(found[name][1], rel=0.002)


def test_a_median_errors_interval_ends_at_two_order_statistics():
    data = pl.DataFrame({"y_true": 0.0, "y_pred": np.arange(1, 401) ** 2})
    found = row(evaluate("regression", data, metrics="median_ae").metrics)
    # 1.96 standard deviations of the count below the median, which is 10, each way.
    assert found["ci_method"] == "slope_order"
    assert ends(found) == pytest.approx((181**2, 220**2), rel=0.001)


def whole_errors(spreads, segments, rows=400):
    """Two models' errors, which are whole numbers and go closely together."""
    first, other = np.random.default_rng(0).normal(size=(2, segments * rows))
    noise = np.array([first, 0.95 * first + np.sqrt(1 - 0.95**2) * other])
    old, new = (noise * np.array(spreads)[:, None]).round()
    part = np.arange(first.size) // rows
    return pl.DataFrame({"y_true": 0.0, "old": old, "new": new, "part": part})


def compared_medians(data, **options):
    asked = {"prediction": ["old", "new"], "baseline": "old", "metrics": "median_ae"}
    return evalframe.evaluate(data, task="regression", **asked, **options).comparisons


@pytest.mark.parametrize("cluster", [None, "pair"])
def test_equal_medians_of_whole_errors_get_no_verdict(cluster):
    # Half of the errors are at most 3, so chance decides whether a segment's median is 3 or 4.
    data = whole_errors((5.2, 5.2), 200).with_columns(pair=pl.int_range(pl.len()) // 2)
    found = compared_medians(data, by="part", cluster=cluster)
    assert (found["difference"] != 0).mean() > 0.1
    assert (found["p_value"] < 0.05).mean() <= 0.05
    assert set(found["verdict"]) == {"unclear"}


@pytest.mark.parametrize("copies", [1, 3])
def test_a_clustered_median_of_whole_errors_holds(copies):
    # The true median is 2, and 46% of the errors are under it. A cluster's rows are copies.
    data = whole_errors((2.45, 2.45), 300, rows=100).with_row_index("unit")
    asked = {"prediction": "old", "metrics": "median_ae", "by": "part", "cluster": "unit"}
    found = evalframe.evaluate(pl.concat([data] * copies), task="regression", **asked).metrics
    assert ((found["ci_low"] <= 2) & (found["ci_high"] >= 2)).mean() >= 0.93


def test_a_mean_of_medians_of_whole_errors_holds():
    data = whole_errors((2.45, 2.45), 300, rows=200).with_columns(other=0.0)
    asked = {"truth": ["y_true", "other"], "prediction": ["old", "new"], "by": "part"}
    found = evalframe.evaluate(data, task="regression", metrics="median_ae", **asked).metrics
    means = found.filter(pl.col("target").is_null())
    assert ((means["ci_low"] <= 2) & (means["ci_high"] >= 2)).mean() >= 0.93


def test_a_median_of_whole_errors_that_is_firmly_lower_is_better():
    found = row(compared_medians(whole_errors((4.4, 3.0), 1, rows=2000)))
    assert (found["difference"], found["verdict"]) == (-1, "better")


@pytest.mark.parametrize(("step", "added"), [(0, 0), (1, (1 - 2 / 400) ** 2 / 2)])
def test_only_tied_scores_add_a_jump_to_a_difference(step, added):
    # The models rank the rows alike and are 5 apart, so the slopes cancel.
    errors = pl.int_range(400, eager=True) // 200 if step else pl.int_range(400, eager=True)
    found = row(compared_medians(pl.DataFrame({"y_true": 0.0, "old": errors, "new": errors + 5})))
    assert found["std_error"] ** 2 == pytest.approx(added, abs=1e-9)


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
