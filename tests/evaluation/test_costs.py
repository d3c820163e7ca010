"""Costs by row, against plain definitions."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored, value, values, warns

PRICES = {"miss_cost": "amount", "alarm_cost": "fee"}


def payments(n=600, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.2
    return pl.DataFrame(
        {
            "id": np.arange(n),
            "y_true": truth,
            "y_score": (0.3 * truth + 0.7 * rng.random(n)).round(2),
            "other": (0.1 * truth + 0.9 * rng.random(n)).round(1),
            "amount": rng.lognormal(2, 1, n) * (rng.random(n) < 0.9),
            "fee": rng.integers(0, 6, n),
            "w": rng.choice([0.5, 1, 3], n),
            "g": rng.choice([*"abc"], n),
        }
    )


def cost_at(rows, cut, factor=1, score="y_score", weight=None):
    truth, flagged = rows["y_true"].to_numpy(), rows[score].to_numpy() >= cut
    each = factor * rows["amount"] * (truth & ~flagged) + rows["fee"] * (~truth & flagged)
    return np.average(each, weights=weight and rows[weight])


def best_cut(rows, factor=1, weight=None):
    cuts = [np.inf, *rows["y_score"].unique().sort(descending=True)]
    return min(cuts, key=lambda cut: round(cost_at(rows, cut, factor, weight=weight), 10))


@pytest.mark.parametrize("weight", [None, "w"])
def test_both_costs_follow_their_definitions(small_batches, weight):
    rows = payments().with_columns(pl.col("y_score").clip(0.3))  # A tie larger than a batch.
    result = evalframe.evaluate(rows, metrics="cost@2,min_cost@2", by="g", weight=weight, **PRICES)
    for found in result.metrics.to_dicts():
        own = rows if found["segment"] == "(all)" else rows.filter(g=found["segment"])
        cut = 0.5 if found["metric"] == "cost" else best_cut(own, 2, weight)
        assert found["threshold"] == cut
        assert found["value"] == pytest.approx(cost_at(own, cut, 2, weight=weight))


def test_numbers_cost_what_constant_columns_do():
    rows = payments().with_columns(amount=40.0, fee=3)
    options = {"metrics": "cost,min_cost", "bootstrap": 50}
    fixed = evalframe.evaluate(rows, miss_cost="40", alarm_cost=3, **options).metrics
    by_row = evalframe.evaluate(rows, **PRICES, **options).metrics
    for name in ("value", "threshold", "std_error"):
        assert fixed[name].to_list() == pytest.approx(by_row[name].to_list())
    assert fixed["parameter"].to_list() == [1, 1]
    assert (fixed["ci_high"] > fixed["value"]).all()
    assert (fixed["value"] > 1).all()


def test_a_tuned_cut_off_is_judged_on_the_other_rows_and_compared():
    rows = payments(2000)
    result = evalframe.evaluate(
        rows,
        score=["y_score", "other"],
        baseline="other",
        threshold="min_cost",
        tune_where="id < 1000",
        metrics="cost",
        **PRICES,
    )
    own, cut = result.metrics.filter(model="y_score").row(0, named=True), best_cut(rows[:1000])
    assert own["threshold"] == cut
    assert own["ci_low"] < own["value"] < own["ci_high"]
    assert own["value"] == pytest.approx(cost_at(rows[1000:], cut))
    assert result.comparisons["verdict"].to_list() == ["better"]


def test_the_fast_bootstrap_of_min_cost_agrees_with_the_exact_one():
    options = {"column": "std_error", "bootstrap": 300, **PRICES}
    fast = value(payments(), "min_cost", **options)
    assert fast == pytest.approx(
        value(payments(), "min_cost", exact_bootstrap=True, **options), rel=0.2
    )


def test_costs_add_cost_to_the_defaults_and_change_nothing_else():
    plain, priced = (values(payments(), None, key="metric", **own) for own in ({}, PRICES))
    assert priced.pop("cost") == pytest.approx(cost_at(payments(), 0.5))
    assert priced == plain


def test_only_a_positive_needs_the_cost_of_a_miss():
    assert value(scored(a=[1, 1, None, -5, 11, None]), "cost", miss_cost="a") == 2
    with refuses("has no value in a positive row.*COALESCE"):
        value(scored(a=[None, 1, 1, 1, 1, 1]), "cost", miss_cost="a")
    with refuses("is -2 in a negative row"):
        value(scored(a=[1, 1, -2, 1, 1, 1]), "cost", alarm_cost="a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"miss_cost": -1}, "at least 0"),
        ({"alarm_cost": "nan"}, "finite number"),
        ({"miss_cost": "amont"}, "no column 'amont'.*amount"),
        ({"miss_cost": 2, "task": "regression", "prediction": "y_score"}, "is for binary tasks"),
    ],
)
def test_bad_costs_are_refused(options, message):
    with refuses(message):
        evalframe.evaluate(payments(50), **options)


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "own.py").write_text(
        """
from evalframe import metric
from evalframe.formula import ERROR, IS_FLAGGED, IS_POSITIVE, column, mean, total

@metric(task="binary", better="lower")
def cost():
    return mean(column("amount") * (IS_POSITIVE & ~IS_FLAGGED))

@metric(task="regression", default=True)
def per_metre():
    return total(ERROR.abs()) / total(column("^length$"))
"""
    )
    return path


def test_a_metric_reads_another_column(plugin):
    rows = payments()
    result = evalframe.evaluate(
        rows,
        score=["y_score", "other"],
        baseline="other",
        metrics="cost",
        plugin=plugin,
        weight="w",
    )
    (found,) = result.comparisons.select("value", "baseline_value").rows()
    free = rows.with_columns(fee=0)
    assert found == pytest.approx([cost_at(free, 0.5, 1, s, "w") for s in ("y_score", "other")])
    lengths = pl.DataFrame({"y_true": [1.5, 2], "y_pred": [2.5, 5], "^length$": [3, 5]})
    assert values(lengths, None, key="metric", plugin=plugin)["per_metre"] == 0.5
    assert "roc_auc" in values(rows, None, key="metric", plugin=plugin)


def test_faults_in_another_column_are_named(plugin):
    with refuses("'cost' reads the column 'amount', but there is none"):
        value(scored(), "cost", plugin=plugin)
    with warns("cost is undefined wherever a row has no value in 'amount'"):
        found = values(
            scored(amount=[None, 1, 1, 1, 1, 1]), "cost,recall", key="metric", plugin=plugin
        )
    assert found == {"cost": None, "recall": pytest.approx(2 / 3)}
    with warns("do not change your own .cost."):
        value(payments(), "cost", plugin=plugin, miss_cost=3)


def test_each_model_of_a_long_table_is_compared_on_its_own_columns(plugin):
    old = payments().with_columns(model=pl.lit("old"))
    new = old.with_columns(pl.col("amount", "fee") * 2, model=pl.lit("new"))
    rows, options = pl.concat([old, new]), {"id": "id", "baseline": "old"}
    built_in = evalframe.evaluate(rows, metrics="cost,min_cost,flag_rate", **options, **PRICES)
    own = evalframe.evaluate(rows, metrics="cost", plugin=plugin, **options)
    for result in (built_in, own):
        costs = result.comparisons.filter(pl.col("metric") != "flag_rate")
        assert costs["value"].to_numpy() == pytest.approx(2 * costs["baseline_value"].to_numpy())


def test_periods_windows_and_folds_have_their_own_rows_costs():
    number = pl.int_range(pl.len())
    rows = payments().with_columns(k=number % 2, t=date(2025, 1, 1) + pl.duration(days=number % 3))
    options = {"time": "t", "period": "day", "rolling": 2, "fold": "k", **PRICES}
    found = evalframe.evaluate(rows, metrics="cost,min_cost", **options).metrics
    found = found.filter(grain="2d", period=date(2025, 1, 3), fold="1")
    own = rows.filter(pl.col("t") > date(2025, 1, 1), k=1)
    assert found["value"].to_list() == pytest.approx(
        [cost_at(own, c) for c in (0.5, best_cut(own))]
    )


def test_the_error_of_a_cost_is_that_of_its_rows_or_clusters():
    rows = payments()
    flagged = pl.col("y_score") >= 0.5
    each = pl.when("y_true").then(pl.col("amount") * ~flagged).otherwise(pl.col("fee") * flagged)
    error = rows.select(each.std() / pl.len().sqrt()).item()
    assert value(rows, "cost", column="std_error", **PRICES) == pytest.approx(error)
    repeated = value(pl.concat([rows] * 4), "cost", column="std_error", cluster="id", **PRICES)
    assert repeated == pytest.approx(error, rel=0.1)


def test_a_few_dear_positives_widen_the_interval_even_if_they_were_caught():
    rows = payments().with_columns(amount=1.0)
    is_caught = pl.col("y_true") & (pl.col("y_score") > 0.98)
    lucky = rows.with_columns(amount=pl.when(is_caught).then(1e4).otherwise(1))
    plain, wide = (
        evalframe.evaluate(one, metrics="cost", **PRICES).metrics.row(0, named=True)
        for one in (rows, lucky)
    )
    assert wide["value"] == plain["value"]
    assert wide["ci_high"] - wide["value"] > 1.1 * (plain["ci_high"] - plain["value"])


def test_costs_that_no_metric_uses_are_told_of():
    with warns("change only cost and min_cost"):
        value(payments(), "recall", **PRICES)
    tuned = {"threshold": "min_cost", "tune_where": "id < 300"}
    assert value(payments(), "recall", **tuned, **PRICES) > 0
