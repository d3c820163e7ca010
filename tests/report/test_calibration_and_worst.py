"""The charts of calibration and of the worst rows, by the numbers that they show."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import evalframe
from evalframe._report.charts import calibration, worst
from evalframe._report.content import Content

RANDOM = np.random.default_rng(0)
CHANCES = RANDOM.beta(1, 100, 4000)
RARE = pl.DataFrame({"y_true": RANDOM.random(4000) < CHANCES, "y_score": 2 * CHANCES, "w": 2})
NUMBERS = pl.DataFrame({"id": ["<b>", "c"], "y_true": [3.8, 1.0], "y_pred": [-2.6, 2.0]})


def figures(module, rows, **options):
    views = module.section(Content(evalframe.evaluate(rows, **options)._tables)).views
    return next(iter(views.values()), [])


def test_a_bin_has_wilsons_interval():
    chart, _ = figures(calibration, RARE, calibration_bins="q1")
    ends = re.search(r"<small>([\d.]+) to ([\d.]+)</small>", chart.numbers).groups()
    wanted = binomtest(RARE["y_true"].sum(), RARE.height).proportion_ci(method="wilson")
    assert [*map(float, ends)] == pytest.approx(wanted, abs=5e-4)


@pytest.mark.parametrize("options", [{"weight": "w"}, {"no_intervals": True}])
def test_no_interval_is_made_up(options):
    chart, _ = figures(calibration, RARE, **options)
    assert "<small>" not in chart.numbers
    assert ("no intervals" in chart.caption) == ("weight" in options)


def test_a_crowded_band_is_pointed_out():
    assert "One band holds 99%" in figures(calibration, RARE)[1].caption
    assert not figures(calibration, RARE, calibration_bins="q10")[1].caption


def test_a_regression_shows_predicted_against_actual():
    chart, _ = figures(calibration, NUMBERS)
    assert "Mean actual value" in chart.numbers
    assert re.findall(r'data-key="(.*?)"', chart.numbers) == ["-2.6", "3.8", "2", "1"]


def test_rows_reach_a_page_only_when_asked_for():
    assert figures(worst, NUMBERS, id="id") == []
    (chart,) = figures(worst, NUMBERS.cast({"y_true": pl.Float32}), id="id", worst=1)
    assert "&lt;b&gt;" in chart.numbers
    assert ">3.8" in chart.numbers


def test_the_axes_are_stretched_where_most_bins_are_near_zero():
    skewed = RARE.with_columns(y_score=pl.Series(np.linspace(0, 0.9, RARE.height) ** 8))
    assert "stretched" in figures(calibration, skewed, calibration_bins="q10")[0].caption
    assert "stretched" not in figures(calibration, skewed)[0].caption


def test_given_costs_lead_the_page():
    result = evalframe.evaluate(RARE, miss_cost=50, threshold=0.05)
    assert Content(result._tables).metric_names[0] == "cost@1"
