"""No gate passes by not looking."""

import duckdb
import polars as pl
import pytest

import evalframe
from jobs.world import examples, labels_of

FLOOR = {"name": "floor", "metric": "roc_auc", "min": 0.7}
GOOD, BROKEN = {"new": 4.0}, {"new": -2.0}


def verdicts(checks):
    return [(period.day, result) for period, result in checks["period", "result"].iter_rows()]


def gate_status(world):
    evalframe.export(world.store, to=world.home / "bi.duckdb")
    with duckdb.connect(world.home / "bi.duckdb") as database:
        return database.sql(
            "SELECT gate, day(period), result FROM gate_status ORDER BY 1"
        ).fetchall()


@pytest.fixture
def weekdays(world):
    """Monday 4 to Tuesday 12, with a bad Thursday, after the run of Friday 8."""
    for number in (4, 5, 6, 7, 8, 11, 12):
        world.add(number, examples(number, BROKEN if number == 7 else GOOD))
    world.job(lookback=5, gate_lag=3, gate=[FLOOR])
    assert verdicts(world.run(8).checks) == [(5, "pass")]
    return world


def test_monday_judges_what_fell_due_at_the_weekend_and_so_does_each_retry(weekdays):
    for _ in range(3):
        assert verdicts(weekdays.run(11).checks) == [(6, "pass"), (7, "fail"), (8, "pass")]
    assert gate_status(weekdays) == [("floor", 7, "fail")]
    assert verdicts(weekdays.run(12).checks) == [(9, "inconclusive")]
    assert gate_status(weekdays) == [("floor", 9, "inconclusive")]
    assert not weekdays.run(11).passed


def test_gates_catch_up_one_by_one(weekdays):
    weekdays.run(11)
    weekdays.job(lookback=5, gate_lag=3, gate=[FLOOR, FLOOR | {"name": "added"}])
    assert verdicts(weekdays.run(11).checks.filter(gate="added")) == [(8, "pass")]
    assert gate_status(weekdays) == [("added", 8, "pass"), ("floor", 7, "fail")]
    weekdays.job(lookback=5, gate_lag=3, gate=[FLOOR | {"name": "added"}])
    assert weekdays.run(11).passed
    assert verdicts(weekdays.table("checks").filter(gate="floor")) == [(5, "pass")]
    assert gate_status(weekdays) == [("added", 8, "pass")]


def test_another_gates_stored_failure_is_kept_and_is_not_this_runs(world):
    strict = FLOOR | {"name": "strict", "min": 1.1}
    for number, gates in ((1, [FLOOR]), (2, [strict]), (3, [FLOOR])):
        world.add(number, examples(number, GOOD))
        world.job(lookback=2, gate=gates)
        result = world.run(number)
    assert verdicts(result.checks) == [(2, "pass"), (3, "pass")]
    assert verdicts(world.table("checks").filter(gate="strict")) == [(2, "fail")]


def test_what_the_lookback_cannot_reach_is_named_and_judged_once_it_can(weekdays):
    weekdays.job(lookback=3, gate_lag=3, gate=[FLOOR])
    assert weekdays.run(11).passed
    assert "'floor' never judged 2024-03-06 and 2024-03-07, which lookback = 3" in weekdays.warnings
    weekdays.job(lookback=5, gate_lag=3, gate=[FLOOR])
    assert not weekdays.run(11).passed


def test_an_empty_weekend_is_not_caught_up_on(world):
    world.job(lookback=3, gate=[FLOOR], on_inconclusive="fail")
    for number in (1, 4):
        world.add(number, examples(number, GOOD))
        assert verdicts(world.run(number).checks) == [(number, "pass")]


def test_a_backfills_old_failure_is_not_its_last_nights(weekdays):
    weekdays.job(lookback=5, gate=[FLOOR])
    assert not weekdays.run(6, through=8).passed
    assert gate_status(weekdays) == [("floor", 8, "pass")]
    assert verdicts(weekdays.run(8).checks) == [(8, "pass")]


@pytest.mark.parametrize("lookback", [0, 3])
@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ({}, [("new", "ok"), ("old", "no_predictions")]),
        ({"model": "old"}, [("old", "no_predictions")]),
        ({"model": "new"}, [("new", "ok")]),
        ({"model": "new", "min": None, "max_drop": 0.1}, [("old", "no_predictions")]),
    ],
)
def test_a_model_that_stopped_logging_over_the_weekend(world, lookback, gate, expected):
    world.job(lookback=lookback, baseline="old", gate=[FLOOR | gate])
    world.add(1)
    world.add(4, examples(4, GOOD))
    if not lookback:
        world.run(1)
    assert world.run(4).checks["model", "status"].rows() == expected
    assert ("old has no predictions" in world.warnings) == (expected[-1][0] == "old")


@pytest.mark.parametrize(
    ("kept", "gate"),
    [
        (1, {"metric": "precision", "min": 0.9}),
        (0, {"metric": "fpr", "max": 0.9}),
        (1, {"metric": "accuracy", "max_drop": 0.5}),
    ],
)
def test_labels_of_one_class_beside_unlabelled_rows_are_no_sample(world, kept, gate):
    table = world.add(1).filter((pl.col("y_true") == kept) | (pl.col("region") == "EU"))
    world.put("labels/1.parquet", labels_of(table))
    gate = {"name": "g", "segment_by": "region", "model": "new"} | gate
    world.job(baseline="old", gate=[gate])
    eu, us = world.run(1).checks["status", "result", "value"].rows()
    assert (eu[0], us) == ("ok", ("one_class_labelled", "inconclusive", None))
    assert "labelled rows are all of one class" in world.warnings
    world.add(1, table)  # With no unlabelled rows, the segment really has one class.
    assert world.run(1).checks["status"].to_list() == ["ok", "ok"]


def test_labels_of_one_of_several_classes_are_no_sample(world):
    truth = pl.col("id").mod(3).cast(pl.String)
    table = world.add(1, examples(1, GOOD).drop("y_score").with_columns(y_true=truth, y_pred=truth))
    gate = {"name": "g", "metric": "accuracy", "min": 0.5}
    world.job(task="multiclass", threshold=None, metrics=None, gate=[gate])
    for classes, status in ((["1"], "one_class_labelled"), (["1", "2"], "ok")):
        world.put("labels/1.parquet", labels_of(table).filter(pl.col("y_true").is_in(classes)))
        assert world.run(1).checks["status"].to_list() == [status]


def test_keys_that_match_nothing_are_shown_and_gate_lag_is_not_blamed(world):
    labels = labels_of(world.add(1, labelled=False))
    world.job(gate=[FLOOR])
    world.run(1)
    assert "gate_lag" in world.warnings
    world.put("labels/1.csv", labels.with_columns(id=pl.format("T-{}", "id")))
    world.run(1)
    assert "keys (id) such as '1000000', and the labels such as 'T-1000000'" in world.warnings
    assert "gate_lag" not in world.warnings


def test_periods_that_leave_the_lookback_before_they_settle_are_named(world):
    world.job(lookback=2, labels={"inputs": "labels", "on": "id", "absent": 0, "wait": 2})
    for number in (1, 2, 3, 4, 7, 8):
        world.add(number)
    for number in (3, 4):
        world.run(number)
        assert "Last evaluated" not in world.warnings
    world.run(7)
    assert "2024-03-03 and 2024-03-04: Last evaluated before the labels were in" in world.warnings
    assert 'date="2024-03-03" through="2024-03-04"' in world.warnings
    world.run(3, through=4)
    assert set(world.table("metrics").filter(pl.col("period").dt.day() < 7)["status"]) == {"ok"}
    world.run(8)
    assert "Last evaluated" not in world.warnings


@pytest.mark.parametrize("labelled", [True, False])
def test_a_day_of_null_scores_does_not_stop_the_nights_after_it(world, labelled):
    level = {"name": "level", "metric": "mean_score", "min": 0.1}
    world.job(lookback=2, gate_lag=1, gate=[level])
    world.add(1)
    world.add(2, examples(2).with_columns(y_score=pl.lit(None, pl.Float64)), labelled=labelled)
    world.add(3)
    checks = world.run(3).checks
    assert checks["result", "status"].rows() == [("inconclusive", "no_predictions")]
    assert {period.day for period in world.table("metrics").drop_nulls("value")["period"]} == {1, 3}


@pytest.mark.parametrize("in_one_run", [True, False])
@pytest.mark.parametrize(
    ("bound", "is_reported"),
    [
        ({"min": 20}, True),
        ({"against": "past", "max_change": 20}, True),
        ({"against": "past", "max_change": 100}, False),
        ({"max": 100}, False),
    ],
)
def test_a_volume_gate_reports_a_segment_that_disappears(world, bound, is_reported, in_one_run):
    world.job(past=3, gate=[{"name": "volume", "metric": "volume", "segment_by": "region"} | bound])
    for number in range(1, 7):
        table = examples(number, GOOD)
        world.add(number, table if number < 5 else table.filter(region="EU"))
    if not in_one_run:
        world.run(4)
    world.run(4 if in_one_run else 5, through=6)
    doubtful = world.table("checks").filter(pl.col("result") != "pass")
    found = doubtful.select(pl.col("period").dt.day(), "model", "segment", "status").rows()
    assert found == [(5, "new", "US", "no_predictions")] * is_reported
    assert ("new, region = US has no predictions in that day" in world.warnings) == is_reported


def test_the_status_is_empty_once_the_last_gate_has_left_the_job(world):
    for number in (1, 2):
        world.add(number, examples(number, BROKEN))
    world.job(gate=[FLOOR])
    world.run(1)
    assert gate_status(world) == [("floor", 1, "fail")]
    world.job()
    world.run(2)
    assert gate_status(world) == []
