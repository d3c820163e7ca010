"""The metrics that need no truth: volume, flag_rate, mean_score and mean_prediction."""

import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evaluation.tables import refuses, scored, values, warns

EARLY = "volume,flag_rate,mean_score"
TABLES = ("metrics", "confusion", "curves", "calibration", "comparisons", "replicates")


def partly_labelled(size=600):
    """The last of five days has no label, and the others have about half."""
    random = np.random.default_rng(5)
    days = np.arange(size) % 5
    truth = pl.Series(random.integers(2, size=size))
    columns = {
        "at": [date(2024, 3, 1) + timedelta(int(day)) for day in days],
        "y_true": truth.set(pl.Series((days == 4) | (random.random(size) < 0.5)), None),
        "old": random.random(size),
        "new": pl.Series(random.random(size)).set(pl.Series(random.random(size) < 0.1), None),
        "g": random.choice(["a", "b"], size),
        "fold": random.integers(2, size=size),
        "user": random.integers(100, size=size),
        "w": random.uniform(0.5, 2, size),
    }
    return pl.DataFrame(columns)


def test_they_cover_every_row_that_has_a_prediction():
    rows = partly_labelled()
    options = {"time": "at", "period": "day", "rolling": 2, "weight": "w", "score": "new"}
    with warns("left out.*still count unlabelled rows"):
        result = evalframe.evaluate(rows, metrics=f"roc_auc,{EARLY}", **options)
    assert result.runs["n_used"][0] == rows.drop_nulls().height
    for grain, first in (("day", 5), ("2d", 4)):
        found = result.metrics.filter(grain=grain, period=date(2024, 3, 5))
        every = rows.filter(pl.col("at").dt.day() >= first)
        own = every.drop_nulls("new")
        early = found.filter(pl.col("metric") != "roc_auc")
        assert dict(early.select("metric", "value").rows()) == pytest.approx(
            {
                "volume": own["w"].sum(),
                "flag_rate": np.average(own["new"] >= 0.5, weights=own["w"]),
                "mean_score": np.average(own["new"], weights=own["w"]),
            }
        )
        counts = early.select("n", "n_excluded", "n_positive").unique()
        assert counts.rows() == [(own.height, every.height - own.height, None)]
        assert found.filter(metric="roc_auc")["n"].item() == own.drop_nulls().height


@pytest.mark.filterwarnings("ignore::evalframe.EvalframeWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"fold": "fold", "weight": "w", "time": "at", "period": "day", "rolling": 3},
        {"cluster": "user", "bootstrap": 30, "keep_replicates": True, "baseline": "old"},
        {"threshold": "max_f1", "tune_where": "fold = 0"},
    ],
    ids=str,
)
def test_each_kind_of_metric_is_the_same_with_or_without_the_other(options):
    options = {"score": ["old", "new"], "by": "g", **options}
    both, late, early = (
        evalframe.evaluate(partly_labelled(), metrics=names, **options)
        for names in (f"f1,roc_auc,{EARLY}", "f1,roc_auc", EARLY)
    )
    for name in TABLES:
        if (table := getattr(both, name)) is None:
            continue
        is_early = pl.col("metric").is_in(EARLY.split(",")) if "metric" in table else pl.lit(False)
        for alone, is_its in ((early, is_early), (late, ~is_early)):
            wanted = getattr(alone, name).drop("run_id")
            assert_frame_equal(table.filter(is_its).drop("run_id"), wanted)


def test_alone_they_leave_no_row_out_for_its_truth():
    rows = partly_labelled()
    with_truth, without = (
        evalframe.evaluate(table, score="old", metrics=EARLY, strict=True)
        for table in (rows, rows.drop("y_true"))
    )
    assert_frame_equal(with_truth.metrics.drop("run_id"), without.metrics.drop("run_id"))
    assert with_truth.runs.select("n_used", "n_excluded").row(0) == (rows.height, 0)


def test_with_no_label_yet_the_other_metrics_wait():
    with warns("left out"):
        statuses = values(
            scored(y_true=pl.Series([None] * 6, dtype=pl.Int64)),
            "roc_auc,flag_rate",
            key="metric",
            column="status",
        )
    assert statuses == {"roc_auc": "no_labels", "flag_rate": "ok"}


@pytest.mark.parametrize(
    ("columns", "options", "metric", "wanted"),
    [
        ({"y_pred": [1, 0, 0, 0]}, {}, "flag_rate", {None: 0.25}),
        ({"y_pred": ["ham", "spam"]}, {"positive": "spam"}, "flag_rate", {None: 0.5}),
        ({"y_pred": list("abcc")}, {}, "flag_rate", {"a": 0.25, "b": 0.25, "c": 0.5}),
        ({"y_score_a": [0.5, 1], "y_score_b": [0.5, 0]}, {}, "mean_score", {"a": 0.75, "b": 0.25}),
        ({"y_pred": [0, 1, 1, 1]}, {}, "mean_prediction", {None: 0.75}),
        ({"y_pred": [0.25, 0.5]}, {}, "volume", {None: 2}),
        ({"y_score": [-3.0, 5.0]}, {}, "mean_score", {None: 1}),
    ],
)
def test_the_task_is_found_without_a_truth(columns, options, metric, wanted):
    table = pl.DataFrame(columns, strict=False)
    assert values(table, metric, key="target", **options) == wanted


def test_what_does_need_the_truth_says_so():
    rows = scored(y_true=None)
    with refuses("no column 'y_true'"):
        evalframe.evaluate(rows, metrics="volume,f1")
    with refuses("tune_where.* needs the truth"):
        evalframe.evaluate(
            rows, metrics="flag_rate", threshold="youden", tune_where="y_score > 0.5"
        )
    with refuses("Which label of 'y_pred'"):
        evalframe.evaluate(pl.DataFrame({"y_pred": ["ham", "spam"]}), metrics="flag_rate")
    with refuses("neither better nor worse"):
        evalframe.slices(partly_labelled().select("g", y_score="old"), metrics="flag_rate")


OWN_VOLUME = """
import evalframe
from evalframe.formula import TP

@evalframe.metric(task="binary")
def volume():
    return TP
"""


def test_a_users_metric_replaces_a_later_built_in(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(OWN_VOLUME)
    assert values(scored(), "volume", plugin=plugin) == {"y_score": 2}
    assert values(scored(), "volume") == {"y_score": 6}
    with refuses("no column 'y_true'"):
        evalframe.evaluate(scored(y_true=None), metrics="volume", plugin=plugin)


def test_a_users_metric_keeps_its_name_when_the_built_ins_are_loaded_after_it():
    listed = "print(evalframe.metrics(task='binary').filter(metric='volume')['definition'].item())"
    script = OWN_VOLUME.replace("    return", '    "Mine."\n    return') + listed
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "Mine.\n"
