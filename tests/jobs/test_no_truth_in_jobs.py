"""A job whose metrics, or some of them, need no truth."""

import polars as pl
import pytest

import evalframe
from jobs.world import ROWS, day, labels_of

MIXED = "roc_auc,volume,mean_score"
ABSENT = {"inputs": "labels", "on": "id", "absent": 0, "wait": 2}
GATES = [
    {"name": "scores", "metric": "mean_score", "max": 0.1},
    {"name": "ranking", "metric": "roc_auc", "min": 0.5},
]


def stored(world, metric, column):
    rows = world.table("metrics").filter(model="new", metric=metric)
    return rows.sort("period")[column].to_list()


def positives_only(world, number):
    table = world.add(number, labelled=False)
    world.put(f"labels/{number}.parquet", labels_of(table).filter(y_true=1))


def test_a_period_with_no_label_yet_has_them_and_the_report_still_waits(world):
    world.job(metrics=MIXED, lookback=1, gate=GATES)
    world.add(1)
    table = world.add(2, labelled=False).filter(model="new")
    checks = world.run(2).checks.filter(period=day(2), model="new")
    assert dict(checks.select("gate", "result").rows()) == {
        "scores": "fail",
        "ranking": "inconclusive",
    }
    assert stored(world, "roc_auc", "status") == ["ok", "no_labels"]
    assert stored(world, "volume", "n") == [ROWS, ROWS]
    assert stored(world, "mean_score", "value")[1] == pytest.approx(table["y_score"].mean())
    assert world.table("runs").sort("period")["n_used"].to_list() == [2 * ROWS, 0]
    evalframe.report(world.store, out=(page := world.home / "report.html"))
    assert "roc_auc on 2024-03-01" in page.read_text()
    assert "1 day has no labels yet" in page.read_text()


def test_they_do_not_wait_for_absent_labels(world):
    world.job(metrics=MIXED, lookback=3, labels=ABSENT)
    for number in (1, 2, 3, 4):
        positives_only(world, number)
    world.run(4)
    assert stored(world, "roc_auc", "status") == ["ok", "ok", "no_labels", "no_labels"]
    assert stored(world, "volume", "value") == [ROWS] * 4

    with pytest.warns(evalframe.EvalframeWarning):
        windows = evalframe.evaluate(world.path, rolling=2).metrics.filter(grain="2d", model="new")
    statuses = windows.filter(metric="roc_auc")["status"].to_list()
    assert statuses == ["too_few_periods", "ok", "no_labels", "no_labels"]
    assert windows.filter(metric="volume")["value"].to_list() == [None, *[2 * ROWS] * 3]


def test_labels_of_one_class_do_not_void_their_gates(world):
    world.job(metrics=MIXED, gate=GATES)
    positives_only(world, 1)
    checks = world.run(1).checks.filter(model="new")
    assert checks.sort("gate").select("status", "n").rows() == [
        ("one_class_labelled", ROWS // 3),
        ("ok", ROWS),
    ]


def test_they_do_not_hide_labels_that_went_missing(world):
    world.job(metrics=MIXED)
    table = world.add(1)
    world.run(1)
    world.put("labels/1.parquet", labels_of(table).head(10))
    with pytest.raises(evalframe.InputError, match="coverage would fall from 100"):
        world.run(1)


def test_a_job_can_start_without_labels_and_gain_them(world):
    world.job(metrics="volume", labels=None)
    table = world.add(1, labelled=False)
    world.run(1)
    assert (stored(world, "volume", "value"), world.warnings) == ([ROWS], "")
    world.put("labels/1.parquet", labels_of(table).filter(pl.col("id") % 4 == 0))
    world.job(metrics=MIXED)
    world.run(1)
    assert stored(world, "roc_auc", "n") == [ROWS // 4]
