"""A job with no `time`."""

import io

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import precision_score, roc_auc_score

import evalframe
from evalframe import InputError
from jobs.world import ROWS, day, examples, labels_of, lasting

ONCE = {"time": None, "period": None}
DROP = {"name": "no-worse", "metric": "roc_auc", "max_drop": 0.01}
WORSE = {"old": 3.0, "new": 0.0}


def test_a_worse_model_fails_and_the_folder_is_an_evaluations(world, cli):
    table = pl.concat(world.add(number, examples(number, WORSE)) for number in (1, 2))
    world.job(**ONCE, baseline="old", gate=[DROP])
    done = cli("run", world.path, code=3)
    assert "Gate 'no-worse' failed:\n  new, overall: roc_auc is" in done.stderr
    assert f"Wrote the tables to {world.store}" in done.stdout
    old, new = (roc_auc_score(own["y_true"], own["y_score"]) for own in table.partition_by("model"))
    check = world.table("checks.parquet").select("grain", "period", "n", "value").row(0)
    assert check == ("all", None, 2 * ROWS, pytest.approx(old - new))
    alone = evalframe.evaluate(world.path).metrics
    assert_frame_equal(lasting(world.table("metrics.parquet")), lasting(alone))

    page = evalframe.report(world.store, out=world.home / "page.html")
    assert "no-worse" in page.read_text()
    evalframe.export(world.store, to=(file := world.home / "metrics.duckdb"))
    with duckdb.connect(file) as database:
        status = database.sql("SELECT gate, period, result FROM gate_status").fetchall()
    assert status == [("no-worse", None, "fail")]


def test_its_checks_are_a_nights_on_the_same_rows(world):
    world.add(1, examples(1, WORSE))
    floor = {"name": "floor", "metric": "recall", "min": 0.7, "segment_by": "region"}
    gates = [DROP, floor, floor | {"name": "absent", "model": "gone"}]
    world.job(baseline="old", gate=gates)
    nightly = world.run(1).checks
    world.job(**ONCE, out=None, baseline="old", gate=gates)
    with pytest.warns(evalframe.EvalframeWarning) as told:
        once = evalframe.run(world.path).checks
    assert_frame_equal(*(lasting(rows).drop("grain", "period") for rows in (once, nightly)))
    assert "Nothing in the input matches model = 'gone'" in str([str(one.message) for one in told])


def test_absent_applies_to_every_row(world):
    table = world.add(1, examples(1, {"new": 2.0}), labelled=False)
    world.put("labels/1.parquet", labels_of(table).filter(y_true=1))
    world.job(**ONCE, metrics="precision", labels={"inputs": "labels", "on": "id", "absent": 0})
    expected = precision_score(table["y_true"], table["y_score"] >= 0.5)
    assert evalframe.run(world.path).metrics["value"].item() == pytest.approx(expected)


def test_a_dry_run_shows_the_checks_and_writes_nothing(world, cli):
    world.add(1, examples(1, WORSE))
    world.job(**ONCE, baseline="old", gate=[DROP])
    shown = cli("run", world.path, "--dry-run", "--show", "checks", code=3).stdout
    assert pl.read_csv(io.StringIO(shown))["model", "result"].rows() == [("new", "fail")]
    assert not world.store.exists()


def test_a_later_evaluation_takes_the_checks_away_with_the_metrics(world):
    table = world.add(1, examples(1, WORSE))
    world.job(**ONCE, baseline="old", gate=[DROP])
    evalframe.run(world.path)
    evalframe.slices(table.drop("at", "id"), out=world.store)
    assert sorted(world.table("runs.parquet")["command"]) == ["run", "slices"]
    assert (world.store / "checks.parquet").exists()
    evalframe.evaluate(table, out=world.store)
    assert sorted(world.table("runs.parquet")["command"]) == ["evaluate", "slices"]
    assert not (world.store / "checks.parquet").exists()


@pytest.mark.parametrize(
    ("settings", "date", "message"),
    [
        ({}, day(1), "the job has no `time`"),
        ({"lookback": 3}, None, "`time` is required"),
        ({"labels": {"inputs": "labels", "on": "id", "absent": 0, "wait": 1}}, None, "has none"),
        ({"baseline": "olde", "gate": [DROP]}, None, "olde"),
    ],
)
def test_faults(world, settings, date, message):
    world.add(1)
    world.job(**ONCE, **settings)
    with pytest.raises(InputError, match=message):
        evalframe.run(world.path, date=date)
    assert not world.store.exists()
