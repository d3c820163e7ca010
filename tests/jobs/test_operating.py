"""Dry runs, variables, jobs as dicts, and the command in a failure's message."""

import io
import subprocess

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe import InputError
from jobs.world import SETTINGS, day, examples, labels_of, lasting

GATE = {"name": "floor", "metric": "roc_auc", "min": 0.999, "segment_by": "region"}


def test_a_dry_run_gives_a_real_runs_result_and_changes_nothing(world, cli):
    for number in (1, 2):
        world.add(number)
    world.job(lookback=1, gate=[GATE])
    done = cli("run", world.path, "--date", day(1), "--dry-run", code=3)
    assert "would have written 1 day" in done.stdout
    assert not world.store.exists()
    world.run(1)
    before = world.files()
    rehearsed = evalframe.run(world.path, date=day(2), dry_run=True)
    assert world.files() == before
    real = world.run(2)
    for table in ("metrics", "checks"):
        assert_frame_equal(lasting(getattr(rehearsed, table)), lasting(getattr(real, table)))


def test_a_wrong_table_to_show_is_refused_before_the_run(world, cli):
    world.add(1)
    done = cli("run", world.path, "--date", day(1), "--show", "check", code=2)
    assert "Did you mean 'checks'" in done.stderr
    assert not world.store.exists()


def test_variables_expand_in_every_path(world, monkeypatch):
    world.add(1)
    world.put("${teams}.csv", pl.DataFrame({"region": ["EU", "US"], "team": ["a", "b"]}))
    monkeypatch.setenv("LAKE", str(world.home))
    monkeypatch.setenv("KIND", "labels")
    world.job(
        inputs="${LAKE}/predictions",
        out="${LAKE}/store",
        by="team",
        labels={"inputs": "${KIND}", "on": "id"},
        lookup=[{"inputs": "${LAKE}/$${teams}.csv", "on": "region"}],
    )
    world.run(1)
    assert set(world.table("metrics")["segment", "status"].rows()) == {
        (segment, "ok") for segment in ("(all)", "a", "b")
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"out": "${UNSET}/store"}, "`out` uses the environment variable UNSET, which is not set"),
        ({"inputs": "${EMPTY}/predictions"}, "EMPTY, which is empty"),
        ({"labels": {"inputs": "${UNSET:-hunter2}", "on": "id"}}, "not a plain name"),
    ],
)
def test_a_variable_without_a_value(world, cli, monkeypatch, settings, message):
    monkeypatch.delenv("UNSET", raising=False)
    monkeypatch.setenv("EMPTY", "")
    told = cli("run", world.job(**settings), "--date", day(1), code=2).stderr
    assert message in told
    assert "hunter2" not in told


def test_a_dict_of_tables_in_memory_gives_the_files_result(world, tmp_path, monkeypatch):
    table, teams = world.add(1), pl.DataFrame({"region": ["EU", "US"], "team": ["a", "b"]})
    world.put("teams.csv", teams)
    world.job(by="team", lookup=[{"inputs": "teams.csv", "on": "region"}])
    job = SETTINGS | {
        "inputs": table.drop("y_true").to_arrow().to_reader(),
        "labels": {"inputs": [labels_of(table).to_pandas()], "on": "id"},
        "lookup": [{"inputs": teams, "on": "region"}],
        "by": "team",
    }
    monkeypatch.chdir(tmp_path)
    result = evalframe.run(job, date=day(1))
    assert_frame_equal(lasting(result.metrics), lasting(world.run(1).metrics))
    assert (tmp_path / "store" / "metrics").is_dir()
    assert job["lookup"][0]["inputs"] is teams
    with pytest.raises(InputError, match="labels in memory"):
        evalframe.run(job | {"inputs": table, "labels": {"inputs": 3, "on": "id"}}, date=day(1))


@pytest.mark.parametrize(
    ("time", "settings"),
    [
        (pl.col("at"), {"timezone": "Asia/Tokyo", "where": "region <> 'a \"$x\"' -- why"}),
        (pl.col("at").dt.epoch("ms"), {"date_format": "ms", "period": "week"}),
        (pl.col("at").dt.strftime("%d/%m/%Y"), {"date_format": "%d/%m/%Y", "period": "month"}),
        (pl.col("at"), {"time": None, "period": None}),
    ],
)
def test_a_failures_command_gives_the_values_that_failed(world, cli, time, settings):
    for number in (-5, 0, 1, 2, 3, 4, 40):
        table = examples(number + 10).with_columns(pl.col("at") - pl.duration(days=10))
        world.add(number, table.with_columns(at=time))
    world.job(**settings, gate=[GATE | {"metric": "specificity"}])
    date = [] if "time" in settings else ["--date", day(2)]
    failed = cli("run", world.path, *date, "--show", "checks", code=3)
    command = failed.stderr.partition("To look into it: ")[2]
    parsed = subprocess.check_output(["sh", "-c", "printf '%s\\0' " + command], text=True)
    program, *words = parsed.split("\0")[:-1]
    looked = cli(*words, "--format", "csv")
    checks, metrics = (pl.read_csv(io.StringIO(done.stdout)) for done in (failed, looked))
    same = ["model", "segment", "metric", "value", "n"]
    assert program == "evalframe"
    assert "warning" not in looked.stderr
    assert_frame_equal(metrics.filter(grain="all", segment_by="region")[same], checks[same])
