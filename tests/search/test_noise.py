"""Tables with nothing to find, made to fool a careless test. tests/studies has the long runs."""

import numpy as np
import polars as pl
import pytest

import evalframe
from search.tables import SEARCHED, table

RUNS = 20


def alarms(make, runs=RUNS, **options):
    options = {"column": SEARCHED} | options
    return sum(len(evalframe.slices(make(seed), **options).slices) > 0 for seed in range(runs))


def test_log_loss_with_rare_positives():
    with pytest.warns(evalframe.EvalframeWarning, match="of the rows are positives"):
        assert alarms(lambda seed: table(seed, 5000, rate=-5.5)) <= 0.05 * RUNS


@pytest.mark.parametrize(("task", "metric"), [("binary", "ece@10"), ("multiclass", "f1_macro")])
def test_metrics_that_look_worse_in_any_small_segment(task, metric):
    assert alarms(lambda seed: table(seed, 5000, task), runs=2, metrics=metric) == 0


def test_customers_whose_rows_share_an_error_mislead_only_without_cluster():
    def make(seed):
        return table(seed, 5000, "regression", customers=100)

    assert alarms(make, runs=3, column=["region", "shop"]) == 3
    assert alarms(make, runs=3, column=["region", "shop"], cluster="customer") == 0


def test_a_wide_spread_is_no_bias():
    def make(seed):
        rows = table(seed, 5000, "regression")
        error = (pl.col("y_pred") - pl.col("y_true")) * (1 + 30 * (pl.col("shop") == "s9"))
        return rows.with_columns(y_pred=pl.col("y_true") + error)

    assert alarms(make, runs=4, metrics="bias") == 0


def test_one_huge_error_is_no_weak_segment():
    def make(seed):
        rows = table(seed, 5000, "regression")
        return rows.with_columns(pl.col("y_pred") + 1e4 * (pl.int_range(pl.len()) == 7))

    assert alarms(make, runs=2, metrics="mse") == 0


def test_a_few_positives_that_were_all_missed_are_no_weak_segment():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {
            "y_true": 1,
            "y_pred": (random.random(6000) < 0.1).astype(int),
            "shop": (np.arange(6000) // 30).astype(str),
        }
    )
    assert rows.group_by("shop").agg(pl.sum("y_pred"))["y_pred"].min() == 0
    assert evalframe.slices(rows, metrics="recall").slices.is_empty()


def test_equal_models():
    options = {"score": ["y_score", "rival"], "baseline": "rival"}
    assert alarms(lambda seed: table(seed, 5000, rivals=True), runs=4, **options) == 0


def test_a_perfect_model_and_a_copy_of_the_baseline():
    rows = table(0, 2000, "regression").with_columns(copy="y_pred", exact="y_true")
    assert alarms(lambda _: rows, runs=1, prediction="exact") == 0
    assert alarms(lambda _: rows, runs=1, prediction=["y_pred", "copy"], baseline="copy") == 0


@pytest.mark.parametrize("clusters", [1, 2, 3])
def test_so_few_clusters_are_no_evidence(clusters):
    rows = table(0, 3000, "regression", pl.col("region") == "r1")
    rows = rows.with_columns(site=pl.int_range(pl.len()) % clusters)
    assert alarms(lambda _: rows, runs=1, cluster="site") == 0
