"""`--past`: a period or a window against the pooled periods before it."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

import evalframe
from evalframe._inference.over_time import OverTime, correlation_with_next
from inference.samples import ends, row, table

FIRST = date(2025, 3, 1)


def day(number):
    return FIRST + timedelta(number)


def days(biases, rows=200):
    """A regressor whose errors have these means. None is a day with no rows."""
    random = np.random.default_rng(0)
    noise = random.normal(size=rows)
    noise -= noise.mean()
    return pl.concat(
        pl.DataFrame({"y_true": noise[::-1], "y_pred": noise[::-1] + noise + bias, "t": day(place)})
        for place, bias in enumerate(biases)
        if bias is not None
    )


def past_gaps(data, past, **options):
    return evalframe.evaluate(data, time="t", period="day", past=past, curves=0, **options).gaps


@pytest.mark.parametrize(("grain", "width"), [("day", 1), ("2d", 2)])
def test_the_error_comes_from_the_spread_of_the_past_periods(grain, width):
    biases = np.array([9, 0.1, 0.9, -0.4, 0.5, -0.6, 1.0, 0.8])
    gaps = past_gaps(days(biases), 5, metrics="bias", rolling=2)
    found, before = row(gaps, grain=grain, period=day(7)), biases[-5 - width : -width]
    difference = biases[-width:].mean() - before.mean()
    error = before.std(ddof=1) * np.sqrt(1 / width + 1 / 5)
    assert (found["difference"], found["std_error"]) == pytest.approx((difference, error))
    assert ends(found) == pytest.approx(stats.t.interval(0.95, 4, difference, error))
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(abs(difference) / error, 4))
    assert (found["against"], found["reference"], found["method"]) == ("past", "5d", "past_spread")
    assert (found["n"], found["n_reference"], found["verdict"]) == (200 * width, 1000, "unclear")


def test_the_error_is_never_less_than_the_rows_own():
    data = days([0, 0, 0, 0, 2])
    found = row(past_gaps(data, 4, metrics="bias"), period=day(4))
    errors = (data["y_pred"] - data["y_true"]).to_numpy()
    error = np.hypot(stats.sem(errors[:800]), stats.sem(errors[800:]))
    assert (found["std_error"], found["method"]) == (pytest.approx(error), "t")
    assert ends(found) == pytest.approx(stats.t.interval(0.95, 3, 2, error))


def test_a_real_change_gets_its_verdict():
    biases = [*np.random.default_rng(1).normal(0, 0.1, 20), 2]
    verdicts = past_gaps(days(biases), 20, metrics="mae")["verdict"].drop_nulls()
    assert verdicts.to_list() == ["unclear"] * 17 + ["worse"]


def test_periods_that_come_in_runs_make_a_verdict_harder():
    wave = 2 + np.sin(np.arange(28) / 3) / 2
    in_runs, shuffled = (
        row(
            past_gaps(days([*past, *[2.6] * 7]), 28, metrics="bias", rolling=7),
            grain="7d",
            period=day(34),
        )
        for past in (wave, np.random.default_rng(0).permutation(wave))
    )
    assert in_runs["p_value"] == pytest.approx(shuffled["p_value"])
    assert (in_runs["verdict"], shuffled["verdict"]) == ("unclear", "worse")


@pytest.mark.parametrize("correlation", [0, 0.3, 0.6])
@pytest.mark.parametrize("width", [1, 7])
def test_the_cautious_error_holds_where_periods_come_in_runs(width, correlation):
    steps = np.random.default_rng(0).normal(size=(5000, 60))
    values = lfilter([1], [1, -correlation], steps)
    past, window = values[:, -28 - width : -width], values[:, -width:]
    deviations = past - past.mean(axis=1, keepdims=True)
    periods, widths = np.full((2, len(values)), [[28.0], [width]])
    squares = (deviations**2).sum(axis=1)
    found = OverTime.of(periods, widths, squares, correlation_with_next(deviations))
    distance = np.abs(window.mean(axis=1) - past.mean(axis=1))
    assert 0.02 < np.mean(distance > found.quantile(0.05) * found.cautious_error) < 0.058


def test_the_past_is_pooled_and_skips_days_with_no_rows():
    data = table("binary", (50, 300, 80, 120, 90))
    data = data.with_columns(t=pl.Series(map(day, (0, 1, 2, 4, 5))).gather(data["part"]))
    found = row(past_gaps(data, 4, metrics="roc_auc", weight="w"), period=day(5))
    before = data.filter(pl.col("part").is_between(1, 3))
    pooled = roc_auc_score(before["y_true"], before["y_score"], sample_weight=before["w"])
    assert (found["reference_value"], found["n_reference"]) == (pytest.approx(pooled), 500)


def test_a_past_needs_three_periods_that_have_a_value():
    data = days([0, 0, 0, 0, 0, None, None, 0])
    data = data.with_columns(y_true=pl.when(pl.col("t") != day(1)).then("y_true"))
    with pytest.warns(evalframe.EvalframeWarning):
        gaps = past_gaps(data, 4, metrics="mae")
    few = "too_few_periods"
    assert gaps["status"].to_list() == [few, "no_labels", few, few, "ok", few]
    untested = gaps.filter(status=few)
    assert untested["value"].null_count() == 0
    for name in ("reference_value", "difference", "std_error", "ci_low", "p_value", "verdict"):
        assert untested[name].count() == 0


def test_a_count_is_held_against_its_mean_per_period():
    counts = {"a": [10, 30, 20, 40, 25, 35], "b": [8, 0, 4, 12, 6, 9]}
    data = pl.concat(
        pl.DataFrame({"y_true": [1] * count, "y_pred": 1, "g": name, "t": day(place)})
        for name, own in counts.items()
        for place, count in enumerate(own)
        if count
    )
    gaps = past_gaps(data, 4, task="binary", metrics="tp", by="g", rolling=2, bootstrap=200)
    for name, own in counts.items():
        single, window = (row(gaps, segment=name, grain=g, period=day(5)) for g in ("day", "2d"))
        assert single["reference_value"] == pytest.approx(np.mean(own[1:5]))
        assert single["std_error"] == pytest.approx(np.std(own[1:5], ddof=1) * np.sqrt(1.25))
        assert window["ratio"] == pytest.approx(np.mean(own[4:]) / np.mean(own[:4]))
        assert window["std_error"] == pytest.approx(2 * np.std(own[:4], ddof=1) * np.sqrt(0.75))


def test_a_window_of_working_days_is_not_taken_for_a_drop():
    dates = [day(place) for place in range(35) if day(place).weekday() < 5]
    data = pl.DataFrame({"t": dates * 10, "y_true": 1, "y_pred": 1})
    gaps = past_gaps(data, 14, task="binary", metrics="tp", rolling=7).filter(status="ok")
    assert set(gaps["grain"]) == {"day", "7d"}
    assert gaps["ratio"].to_list() == pytest.approx([1] * gaps.height)


def test_a_past_and_a_reference_are_separate_families():
    data = days([0, 0.1, 0, 0.1, 3]).with_columns(g=pl.int_range(pl.len()) % 3)
    asked = {"metrics": "mae", "by": "g"}
    both = past_gaps(data, 4, reference="g=0", **asked).drop("run_id")
    assert both.filter(against="past").equals(past_gaps(data, 4, **asked).drop("run_id"))
    assert both.filter(against="segment").height == 2 * 6
