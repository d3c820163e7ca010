"""Gaps to a reference and to the past, in the conclusions and the charts."""

import numpy as np
import polars as pl
import pytest

import evalframe
from report.samples import conclusions, figures_of, numbers_of, rows_of, scored


def groups(shift):
    """Three like groups, but that b's scores are higher by `shift`: it is flagged more."""
    rows = scored(2000, y_score=1.5).join(pl.DataFrame({"group": list("abc")}), how="cross")
    return rows.with_columns(pl.col("y_score") + shift * (pl.col("group") == "b"))


def against_a(rows, metrics="roc_auc,recall,fpr"):
    options = {"by": "group", "reference": "group=a", "threshold": 0.5, "curves": 0}
    return evalframe.evaluate(rows, metrics=metrics, **options)


def test_a_false_alarm_gap_leads_the_conclusions_and_the_chart():
    rows = groups(0.15)
    result = against_a(rows)
    b, a = ((rows.filter(group=one, y_true=0)["y_score"] >= 0.5).mean() for one in "ba")
    assert conclusions(result)[0].startswith(
        "The false-alarm rate (fpr) of y_score is clearly worse where group is b than for a. "
        f"It is {b:.3f} against {a:.3f}: {b / a:.2f} times as much"
    )
    name, first = next(iter(figures_of(result).items()))
    assert (name, first.title) == ("gaps/segment/by group/fpr", "By group, against a")
    drawn = rows_of(first.chart, "verdict").sort("row")
    assert drawn["verdict"].to_list() == ["worse", "unclear"]
    assert drawn["value"][0] == pytest.approx(b - a)
    assert numbers_of(first)[0]["Ratio"].startswith(f"{b / a:.2f} ")


def test_like_groups_are_not_called_equal():
    assert conclusions(against_a(groups(0)))[0] == (
        "No segment differs clearly from its reference. That rests on tests of roc_auc, recall "
        "and fpr. A gap may still be too small for these rows to show."
    )


def test_a_gap_in_the_share_flagged_needs_no_truth():
    told = conclusions(against_a(groups(0.15).drop("y_true"), "flag_rate"))
    assert told[0].startswith(
        "The share flagged (flag_rate) of y_score is clearly higher where group is b than for a."
    )


def test_models_on_different_traffic_are_judged_by_their_gap():
    rows = pl.concat(
        scored(1000, seed, y_score=skill).with_columns(model=pl.lit(model))
        for seed, (model, skill) in enumerate({"old": 1, "new": 2}.items())
    )
    result = evalframe.evaluate(rows, reference="model=old", metrics="roc_auc", curves=0)
    assert "A test of the gap confirms the lead" in conclusions(result)[0]
    (line,) = numbers_of(figures_of(result)["gaps/model/overall/roc_auc"])
    assert line["Verdict"] == "better"


def days(*skills):
    return pl.concat(
        scored(400, day, y_score=skill).with_columns(at=pl.date(2025, 1, day))
        for day, skill in enumerate(skills, start=1)
    )


def against_the_past(rows, metrics="roc_auc", **options):
    return evalframe.evaluate(
        rows, time="at", period="day", past=6, metrics=metrics, curves=0, **options
    )


def test_a_change_from_the_past_leads_and_is_marked():
    result = against_the_past(days(*[2] * 8, 0), rolling=2)
    assert conclusions(result)[0].startswith(
        "The roc_auc of y_score on 2025-01-09 is clearly worse than in the 6 days before."
    )
    figures = figures_of(result)
    for name, grain in {"past/roc_auc": "day", "past/2d/roc_auc": "2d"}.items():
        gaps = result.gaps.filter(grain=grain).drop_nulls("difference")
        drawn = rows_of(figures[name].chart, "mark")
        assert np.allclose(drawn["value"], gaps["difference"])
        assert drawn["mark"].to_list() == ("clearly " + gaps["verdict"]).to_list()
    windows = result.metrics.filter(grain="2d").drop_nulls("value")
    drawn = rows_of(figures["trend/2d/roc_auc"].chart, "stretch")
    assert np.allclose(drawn["value"], windows["value"])
    assert drawn["stretch"].n_unique() == 1


def test_a_calm_series_says_so():
    told = conclusions(against_the_past(days(*[2] * 9)))
    assert told[1].startswith("There is no clear change on 2025-01-09 from the 6 days before.")


def test_psi_alone_makes_a_page():
    rows = days(*[1] * 8, 6).drop("y_true")
    result = against_the_past(rows, "psi")
    assert conclusions(result)[0].startswith(
        "The predictions of y_score on 2025-01-09 are clearly distributed otherwise than in the 6 "
        f"days before. The psi is {result.gaps['value'][-1]:.2f}"
    )
    assert list(result.charts()) == ["past/psi"]
