"""The `calibration` table's bins, and calibration for rare events."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import evalframe
from evaluation.tables import refuses, scored, value, warns

BINS = ("bin_low", "bin_high", "mean_score", "observed", "n")


def rare(n=20_000):
    """Scores that are three times too high."""
    rng = np.random.default_rng(0)
    chance = rng.beta(1, 200, n)
    return pl.DataFrame({"y_true": rng.random(n) < chance, "y_score": 3 * chance})


def numbers(n=500):
    rng = np.random.default_rng(1)
    predicted = rng.lognormal(0, 0.7, n).round(1)
    columns = {"w": rng.choice([0.5, 1, 3], n), "g": rng.choice([*"abc"], n)}
    return pl.DataFrame({"y_true": rng.normal(predicted), "y_pred": predicted, **columns})


def test_observed_over_expected_shows_what_ece_hides():
    with warns(r"ece@10 says little about 'y_score'.*99% of the rows.*observed_expected.*q10"):
        found = evalframe.evaluate(rare(), metrics="ece@10,observed_expected").metrics
    ece, ratio = found.to_dicts()
    assert ece["value"] < 0.02
    assert ratio["ci_low"] < 1 / 3 < ratio["ci_high"] < 0.5


def test_no_positives_still_bound_the_ratio():
    none = scored(y_true=[0] * 6)
    assert value(none, "observed_expected") == 0
    most = binomtest(0, 6).proportion_ci(method="wilson").high / none["y_score"].mean()
    assert value(none, "observed_expected", column="ci_high") == pytest.approx(most)


def test_a_crowded_bin_is_told_of_only_where_bins_were_asked_for():
    assert evalframe.evaluate(rare(), metrics="brier").calibration["n"].max() > 19_000
    with warns("calibration table says little"):
        evalframe.evaluate(rare(), metrics="brier", calibration_bins=5)
    table = evalframe.evaluate(rare(), metrics="brier", calibration_bins="q8").calibration
    assert table["n"].to_list() == [2500] * 8


def test_equal_scores_share_a_bin():
    rows = scored(y_score=[0.9, 0.2, 0.2, 0.2, 0.2, 0.1])
    table = evalframe.evaluate(rows, calibration_bins="q3").calibration
    wanted = [(0.1, 0.2, 0.1, 0, 1), (0.2, 0.9, 0.2, 0.5, 4), (0.9, 0.9, 0.9, 1, 1)]
    assert table.select(BINS).to_numpy() == pytest.approx(np.array(wanted))


@pytest.mark.parametrize("bins", [None, 7, "q5"])
def test_a_regression_has_the_mean_truth_of_each_band(small_batches, bins):
    rows = numbers()
    table = evalframe.evaluate(rows, by="g", weight="w", calibration_bins=bins).calibration
    for (segment,), bands in table.group_by("segment"):
        own = rows if segment == "(all)" else rows.filter(g=segment)
        assert bands["n"].sum() == own.height
        assert (bands["bin_low"][0], bands["bin_high"][-1]) == (
            min(own["y_pred"]),
            max(own["y_pred"]),
        )
        places = np.searchsorted(bands["bin_low"], own["y_pred"] + 1e-9, "right") - 1
        for place, band in enumerate(bands.to_dicts()):
            inside = own.filter(places == place)
            means = np.average(inside["y_pred", "y_true"], axis=0, weights=inside["w"])
            assert [band["mean_score"], band["observed"]] == pytest.approx(means)
            if bins == "q5":
                assert inside["w"].sum() / own["w"].sum() == pytest.approx(0.2, abs=0.08)


def test_each_output_and_class_has_its_own_bins():
    rows = pl.DataFrame({"a": [1.0, 2], "b": [5.0, 7], "p": [1.0, 3], "q": [4.0, 4]})
    table = evalframe.evaluate(rows, truth=["a", "b"], prediction=["p", "q"], calibration_bins=2)
    wanted = [("a", 1, 2, 1, 1, 1), ("a", 2, 3, 3, 2, 1), ("b", 4, 4, 4, 6, 2)]
    assert table.calibration.select("target", *BINS).rows() == wanted
    rows = pl.DataFrame({"y_true": [*"xy"], "y_score_x": [0.75, 0.5], "y_score_y": [0.25, 0.5]})
    table = evalframe.evaluate(rows, metrics="accuracy", calibration_bins="q1")
    assert table.calibration.select("target", "mean_score").rows() == [("x", 0.625), ("y", 0.375)]


def test_zero_bins_give_no_table():
    assert evalframe.evaluate(scored(), calibration_bins=0).calibration.is_empty()


@pytest.mark.parametrize("bins", ["q0", -1, "ten", 1001])
def test_bad_bins_are_refused(bins):
    with refuses("calibration_bins"):
        evalframe.evaluate(scored(), calibration_bins=bins)


def test_equal_weight_bins_of_scores_are_each_periods_own(small_batches):
    number = pl.int_range(pl.len())
    rows = rare(800).with_columns(t=date(2025, 1, 1) + pl.duration(days=number % 2))
    rows = rows.with_columns(pl.col("y_score") * (1 + number % 2), y_true=number % 7 == 0)
    table = evalframe.evaluate(rows, time="t", period="day", calibration_bins="q4").calibration
    for (day,), own in rows.group_by("t"):
        wanted = own.sort("y_score").select("y_score", "y_true").to_numpy().reshape(4, -1, 2)
        found = table.filter(period=day)
        assert found["mean_score", "observed"].to_numpy() == pytest.approx(wanted.mean(axis=1))
        assert found["bin_low"].to_numpy() == pytest.approx(wanted[:, 0, 0])


def test_observed_over_expected_is_a_ratio_against_the_past_and_can_be_explained():
    rows = pl.concat(scored(t=[date(2025, 1, 1 + day)] * 6) for day in range(4))
    ratio = rows["y_true"].sum() / rows["y_score"].sum()
    options = {"metrics": "observed_expected"}
    gaps = evalframe.evaluate(rows, time="t", period="day", past=3, **options).gaps
    assert gaps["reference_value"][-1] == pytest.approx(ratio)
    sides = {"before": "t < '2025-01-03'", "after": "t = '2025-01-03'"}
    changes = evalframe.explain(rows, by="y_true", **sides, **options).changes
    assert changes.filter(segment_by="(all)")["after"].item() == pytest.approx(ratio)
