"""What holds for the interval of every metric in the catalogue."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evalframe._metrics.selection import metrics_of
from inference.samples import CLASSES, TASKS, ends, evaluate, row, table

SIZES = (1, 1, 2, 2, 3, 3, 5, 8, 20, 150)


def assert_sound(task, rows):
    bounds = {metric.name: metric.bounds for metric in metrics_of(task)}
    for found in rows.iter_rows(named=True):
        low, high = bounds[found["metric"]]
        if found["ci_low"] is not None:
            assert found["ci_low"] <= found["value"] <= found["ci_high"], found
            assert found["ci_low"] < found["ci_high"], found
            assert low is None or low <= found["ci_low"], found
            assert high is None or found["ci_high"] <= high, found
        assert (found["ci_method"] is None) == (found["ci_low"] is None), found


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"weight": "w", "cluster": "customer"}], ids=str)
def test_a_bootstrap_gives_one_in_every_segment_period_and_fold(task, options):
    data = table(task, SIZES).with_columns(
        day=pl.lit(date(2025, 3, 3)) + pl.duration(days=pl.col("id") % 2), f=pl.col("id") % 3
    )
    found = evaluate(
        task, data, by="part", time="day", period="day", fold="f", bootstrap=40, **options
    ).metrics
    assert found.filter((pl.col("status") == "ok") != pl.col("ci_low").is_not_null()).is_empty()
    assert_sound(task, found)


@pytest.mark.parametrize("task", TASKS)
def test_default_intervals_hold_their_value_within_its_bounds(task):
    found = evaluate(task, table(task, SIZES, ties=True), by="part", weight="w").metrics
    assert found["ci_low"].count() > 50
    assert_sound(task, found)


def perfect(task):
    data = table(task, (20,))
    if task == "multiclass":
        return data.with_columns(**{name: (pl.col("y_true") == name) * 1.0 for name in CLASSES})
    return data.with_columns(**{"y_score" if task == "binary" else "y_pred": data["y_true"] * 1.0})


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"bootstrap": 50}, {"cluster": "customer"}], ids=str)
def test_a_perfect_score_is_not_certain(task, options):
    found = evaluate(task, perfect(task), **options).metrics.filter(status="ok")
    assert_sound(task, found)
    assert found.filter(pl.col("ci_high") - pl.col("ci_low") < 0.05).is_empty()
    assert found["ci_low"].count() >= (found.height if options else 5)


def test_a_lone_perfect_prediction_gives_no_scale():
    data = pl.DataFrame({"y_true": [2.5], "y_pred": [2.5]})
    found = row(evaluate("regression", data, metrics="mae", bootstrap=20).metrics)
    assert (found["value"], *ends(found)) == (0, None, None)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"bootstrap": 40}, {"cluster": "customer"}], ids=str)
def test_the_scale_of_the_weights_does_not_matter(task, options):
    data = table(task, (6, 150))

    def intervals(weight):
        found = evaluate(task, data.with_columns(w=weight), by="part", weight="w", **options)
        rates = found.metrics.filter(~pl.col("metric").is_in(["tp", "fp", "fn", "tn", "volume"]))
        return rates.select("metric", "std_error", "ci_low", "ci_high", "ci_method")

    assert_frame_equal(intervals(pl.col("w")), intervals(pl.col("w") * 1234.5), rel_tol=1e-6)


@pytest.mark.parametrize("task", TASKS)
def test_equal_weights_are_no_weights(task):
    data = table(task).with_columns(w=0.001)
    plain, weighted = (
        evaluate(task, data, metrics=[], weight=weight).metrics.select("ci_low", "ci_high")
        for weight in (None, "w")
    )
    assert_frame_equal(plain, weighted, rel_tol=1e-7)


def test_the_method_is_named():
    def methods(**options):
        asked = "recall,roc_auc,average_precision,log_loss,ks,tp"
        found = evaluate("binary", table("binary"), metrics=asked, **options).metrics
        return [row(found, metric=name)["ci_method"] for name in asked.split(",")]

    assert methods() == ["wilson", "delong_logit", "binomial_logit", "t_log", None, "slope_poisson"]
    scales = ["wilson", "logit", "logit", "log", "logit", "poisson"]
    assert methods(bootstrap=20) == [*methods()[:2], *(f"bootstrap_{one}" for one in scales[2:])]
    resampled = [f"cluster_bootstrap_{one}" for one in scales]
    assert methods(cluster="customer", bootstrap=20) == resampled
    sloped = [f"cluster_slope_{one}" for one in scales]
    assert methods(cluster="customer") == [*sloped[:4], resampled[4], sloped[5]]


def test_copies_of_a_row_in_one_cluster_add_nothing():
    data = table("binary", (120,))
    once, many = (
        evaluate("binary", pl.concat([data] * copies), metrics="accuracy,roc_auc", cluster="id")
        for copies in (1, 8)
    )
    columns = ("std_error", "ci_low", "ci_high")
    assert_frame_equal(once.metrics.select(columns), many.metrics.select(columns), rel_tol=0.02)
