import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

from evalframe import EvalframeWarning, InputError
from inference.samples import TASKS, evaluate, row, table

KEY = ["segment", "target", "metric", "parameter"]
# One wild replicate of a tiny group's R² would decide a standard deviation.
SPREAD = (pl.col("value") - pl.median("value")).abs().mean()
VARIANTS = {
    "ties and weights": (True, {"weight": "w"}),
    "clusters": (False, {"cluster": "customer"}),
}


def draws(data, **options):
    """How often each replicate (a row) drew each example: its `tp`, if all are hits."""
    hits = data.select("id", "customer", y_true=1, y_pred=1)
    found = evaluate("binary", hits, metrics="tp", by="id", keep_replicates=True, **options)
    rows = found.replicates.filter(segment_by="id").sort("replicate", pl.col("segment").cast(int))
    return rows["value"].to_numpy().reshape(-1, data.height)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_fast_bootstrap_has_the_exact_ones_spread(task, variant):
    ties, options = VARIANTS[variant]
    data = table(task, (900, 120, 16), ties=ties)
    fast, exact = (
        evaluate(task, data, by="part", id="id", bootstrap=400, keep_replicates=True, **own)
        .replicates.group_by(KEY, maintain_order=True)
        .agg(spread=SPREAD, mean=pl.mean("value"), defined=pl.col("value").count() / 400)
        for own in (options, options | {"exact_bootstrap": True})
    )
    both = fast.join(exact, on=KEY, nulls_equal=True).with_columns(
        ratio=pl.col("spread") / pl.col("spread_right"),
        shift=(pl.col("mean") - pl.col("mean_right")) / pl.col("spread_right"),
    )
    assert (both["defined"] - both["defined_right"]).abs().max() < 0.12
    assert both.filter((pl.col("spread") > 1e-9) != (pl.col("spread_right") > 1e-9)).is_empty()
    both = both.filter(pl.col("spread_right") > 1e-9)
    # Either spread is itself uncertain by about 5%, and by more where few values can occur.
    assert both.filter(~pl.col("ratio").is_between(0.75, 1.33)).rows() == []
    assert both.filter(pl.col("shift").abs() > 0.35).rows() == []
    assert both["ratio"].median() == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("ties", [False, True])
def test_the_shortcuts_stay_close_to_recomputing_the_same_draws(task, ties):
    data, options = table(task, (900,), ties=ties), {"id": "id", "bootstrap": 60}
    fast = evaluate(task, data, weight="w", keep_replicates=True, **options).replicates
    drawn = pl.concat(
        data.with_columns(w=pl.col("w") * counts, draw=number)
        for number, counts in enumerate(draws(data, **options))
    )
    with pytest.warns(EvalframeWarning, match="rows have a weight of 0"):
        again = evaluate(task, drawn, weight="w", by="draw", no_intervals=True).metrics
    again = again.filter(segment_by="draw").with_columns(replicate=pl.col("segment").cast(int))
    both = fast.join(again, on=[*KEY[1:], "replicate"], nulls_equal=True)
    assert both.height == fast.height
    assert both["value"].is_null().equals(both["value_right"].is_null())
    gap = ((pl.col("value") - pl.col("value_right")) ** 2).mean().sqrt()
    gaps = both.group_by(KEY).agg(gap=gap, spread=pl.std("value_right"))
    # Noise of this size adds under 5% to a standard error.
    assert gaps.filter(pl.col("gap") > 0.3 * pl.col("spread") + 1e-12).rows() == []


def weighted_median(truth, prediction, sample_weight):
    return np.median(np.abs(truth - prediction).repeat(sample_weight.astype(int)))


RECOMPUTED = {
    "binary": {
        "roc_auc": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        "log_loss": sk.log_loss,
        "f1": lambda truth, score, **weights: sk.f1_score(truth, score >= 0.5, **weights),
    },
    "regression": {"r2": sk.r2_score, "mae": sk.mean_absolute_error, "median_ae": weighted_median},
}


@pytest.mark.parametrize("task", RECOMPUTED)
@pytest.mark.parametrize(("exact", "rows"), [(True, 150), (False, 24)])
def test_replicates_are_the_metrics_of_the_drawn_rows(task, exact, rows):
    """The fast bootstrap takes no shortcut in a group this small."""
    data = table(task, (rows,), ties=True).with_columns(pl.col("w").ceil())
    options = {"id": "id", "bootstrap": 8, "seed": 3, "exact_bootstrap": exact}
    asked = {"metrics": list(RECOMPUTED[task]), "weight": "w", "keep_replicates": True}
    found = evaluate(task, data, **asked, **options).replicates
    truth, output = (column.to_numpy() for column in data[:, :2])
    weights = draws(data, **options) * data["w"].to_numpy()
    for name, recompute in RECOMPUTED[task].items():
        expected = [recompute(truth, output, sample_weight=weight) for weight in weights]
        assert found.filter(metric=name)["value"].to_list() == pytest.approx(expected), name


@pytest.mark.parametrize("exact", [False, True])
def test_a_cluster_is_drawn_whole_and_once_on_average(exact):
    options = {"cluster": "customer", "bootstrap": 300, "exact_bootstrap": exact}
    drawn = draws(table("binary", (80,)), **options).reshape(300, -1, 4)
    assert (drawn == drawn[..., :1]).all()
    assert (drawn.mean(), drawn.var()) == pytest.approx((1, 1), abs=0.08)


@pytest.mark.parametrize("exact", [False, True])
def test_an_undefined_replicate_is_null_and_not_zero(exact):
    data = table("binary", (30,)).with_columns(
        y_true=pl.col("id") == 0, y_score=0.9 - pl.col("id") / 50
    )
    options = {"id": "id", "bootstrap": 60, "exact_bootstrap": exact}
    asked = ["recall", "roc_auc", "average_precision", "max_f1", "break_even"]
    found = evaluate("binary", data, metrics=asked, keep_replicates=True, **options)
    expected = [1.0 if count else None for count in draws(data, **options)[:, 0]]
    assert 10 < expected.count(None) < 40
    for name in asked:
        assert found.replicates.filter(metric=name)["value"].to_list() == expected, name
    assert row(found.metrics, metric="max_f1")["std_error"] == 0


def test_kept_replicates_give_the_standard_error():
    data = table("regression", (60, 90))
    options = {"metrics": "r2,median_ae,pinball@0.1,pinball@0.9", "by": "part", "bootstrap": 30}
    kept = evaluate("regression", data, keep_replicates=True, **options)
    assert kept.replicates["replicate"].to_list() == list(range(30)) * kept.metrics.height
    spreads = kept.replicates.group_by(KEY, maintain_order=True).agg(std_error=pl.std("value"))
    assert_frame_equal(spreads, kept.metrics.select(*KEY, "std_error"))
    plain = evaluate("regression", data, **options)
    assert_frame_equal(plain.metrics.drop("run_id"), kept.metrics.drop("run_id"))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("exact", [False, True])
def test_with_ids_the_order_of_the_rows_does_not_matter(task, exact):
    data = table(task, (30, 170), ties=True)
    options = {"id": "id", "by": "part", "weight": "w", "bootstrap": 10, "exact_bootstrap": exact}
    ordered, shuffled = (
        evaluate(task, rows, **options).metrics.drop("run_id")
        for rows in (data, data.sample(fraction=1, shuffle=True, seed=1))
    )
    assert_frame_equal(ordered, shuffled, rel_tol=1e-9, abs_tol=1e-9)


def test_the_seed_decides_the_replicates():
    errors = [
        row(evaluate("binary", table("binary"), metrics="ks", bootstrap=20, seed=seed).metrics)
        for seed in (0, 0, 1)
    ]
    assert errors[0]["std_error"] == errors[1]["std_error"] != errors[2]["std_error"]


def test_a_negative_number_of_replicates_is_refused():
    with pytest.raises(InputError, match="bootstrap="):
        evaluate("binary", table("binary"), bootstrap=-1)
