"""The studies at a size that runs in seconds. Limits allow for the few segments' own noise."""

import polars as pl
import pytest

from studies.simulated import (
    Classifiers,
    Design,
    ManyClasses,
    Regressors,
    alarms,
    coverage,
    intervals,
)

BINARY = ("roc_auc", "average_precision", "recall", "precision", "f1", "log_loss")
SKEWED = Regressors((0.5,), skewed=True)


def assert_between(low, high, population, design, metrics, segments, **options):
    found = coverage(intervals(population, design, metrics, segments, 0, 400_000, **options))
    assert len(found) == len(metrics)
    assert {name: share for name, share in found.items() if not low <= share <= high} == {}


@pytest.mark.parametrize("kind", ["plain", "weighted"])
def test_default_intervals_hold_in_small_segments(kind):
    assert_between(0.92, 1, Classifiers((0.95,)), Design(100, kind), BINARY, 2000)
    assert_between(0.92, 0.98, SKEWED, Design(100, kind), ("mae",), 2000)


@pytest.mark.parametrize("kind", ["weighted", "downsampled"])
def test_default_intervals_are_no_wider_than_they_must_be(kind):
    assert_between(0.92, 0.985, Classifiers((0.95,)), Design(600, kind), BINARY, 800)


def test_average_precisions_interval_is_not_too_wide_for_ten_positives():
    assert_between(0.93, 0.98, Classifiers((0.95,)), Design(100), ("average_precision",), 2000)


def test_intervals_from_slopes_hold():
    design = Design(400)
    assert_between(0.93, 0.98, Classifiers((0.8,)), design, ("break_even", "mcc", "kappa"), 800)
    assert_between(0.93, 0.98, SKEWED, design, ("median_ae", "r2", "explained_variance"), 800)


def test_bootstrap_intervals_hold_with_clusters():
    design = Design(600, "clustered")
    assert_between(0.9, 0.99, Classifiers((0.8,)), design, BINARY, 300, bootstrap=60)
    assert_between(0.9, 0.99, SKEWED, design, ("mae", "median_ae", "r2"), 300, bootstrap=60)


def test_macro_averages_allow_for_a_rare_class():
    population, asked = ManyClasses((0.6, 0.3, 0.07, 0.03)), ("precision_macro", "f1_macro")
    assert_between(0.9, 0.99, population, Design(100), asked, 600, bootstrap=60)
    assert_between(0.93, 0.98, population, Design(400), asked, 600)


def test_a_calibrated_models_ece_is_not_proved_above_zero():
    found = intervals(Classifiers((0.8,)), Design(600), ("ece@10",), 100, 0, 1000, bootstrap=40)
    assert (found["ci_low"] == 0).mean() > 0.9


def false_runs(rows):
    return rows.filter(pl.col("verdict") != "unclear").group_by("metric").agg(pl.n_unique("run"))


def test_equal_models_are_rarely_told_apart():
    rows = alarms(Classifiers((0.8, 0.8)), Design(100), ["f1", "mcc"], 1000, 1)
    assert false_runs(rows)["run"].max() <= 50
    rows = alarms(Classifiers((0.8, 0.8)), Design(100), ["roc_auc"], 60, 84)
    assert rows["p_adjusted"].count() > 5000
    assert false_runs(rows)["run"].sum() <= 3
    asked = ["mae", "rmse", "max_error"]
    rows = alarms(Regressors((0.5, 0.5), skewed=True), Design(100), asked, 10, 84, bootstrap=60)
    assert false_runs(rows).filter(pl.col("run") > 1).is_empty()


@pytest.mark.parametrize("bootstrap", [0, 100])
def test_a_real_gain_is_found(bootstrap):
    rows = alarms(Classifiers((0.8, 0.9)), Design(100), BINARY, 1, 84, bootstrap=bootstrap)
    assert set(rows.filter(segment_by="(all)")["verdict"]) == {"better"}
    assert "worse" not in rows["verdict"]
