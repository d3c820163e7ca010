import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe import EvalframeWarning, InputError
from evalframe._inputs.parquet import ParquetFile
from jobs.world import ROWS, day, labels_of, lasting

ABSENT = {"inputs": "labels", "on": "id", "absent": 0, "wait": 3}


def test_a_job_file_gives_the_nights_numbers_and_leaves_its_store_alone(world):
    for number in (1, 2):
        world.add(number)
    world.job(by="region", lookback=1, gate=[{"name": "g", "metric": "roc_auc", "min": 1}])
    result = evalframe.evaluate(world.path)
    assert not world.store.exists()
    assert_frame_equal(lasting(result.metrics.filter(grain="day")), lasting(world.run(2).metrics))


def test_flags_override_the_job_and_add_to_its_derived_columns(world, cli):
    world.add(1)
    job = world.job(
        derive="p=y_score", score="p", by="p", bin="p=0.5", no_intervals=True, where="p > 0"
    )
    flags = ["--derive", "odd=id % 2", "--by", "odd", "-m", "mcc", "--where", "odd = 1"]
    done = cli("evaluate", job, *flags, "--format", "csv")
    rows = pl.read_csv(io.StringIO(done.stdout))
    assert set(rows["segment_by", "metric", "n"].rows()) == {
        ("(all)", "mcc", 60),
        ("odd", "mcc", 60),
    }
    assert rows["ci_low"].is_null().all()
    assert "--where '(p > 0) AND (odd = 1)'" in done.stderr


def test_a_where_on_the_time_reads_only_the_files_near_it(world, monkeypatch):
    for number in range(1, 21):
        table = world.add(number, labelled=False)
        world.put(f"labels/{number}.parquet", labels_of(table).filter(y_true=1))
    world.job(labels=ABSENT, lookback=3)
    read, fragments = set(), ParquetFile.fragments
    monkeypatch.setattr(
        ParquetFile, "fragments", lambda self, *how: read.add(self.name) or fragments(self, *how)
    )
    rows = evalframe.evaluate(world.path, where=f"CAST(at AS DATE) = '{day(8)}'").metrics
    assert set(rows["n"]) == {ROWS}
    assert len([name for name in read if "predictions" in name]) == 6

    with pytest.warns(EvalframeWarning) as told:
        rows = evalframe.evaluate(world.path, where=f"at >= '{day(17)}'").metrics
    assert f"Rows from {day(18)} on are younger than `wait`" in str(told[0].message)
    days = rows.filter(grain="day", model="new", metric="recall").sort("period")
    assert days["status"].to_list() == ["ok", "no_labels", "no_labels", "no_labels"]


def test_a_search_takes_the_jobs_tables(world, cli):
    table = world.add(1, labelled=False)
    world.put("labels/1.parquet", labels_of(table).select(txn="id", word=pl.col("y_true") * 5))
    world.put("regions.csv", pl.DataFrame({"region": ["EU", "US"], "team": ["a", "b"]}))
    job = world.job(
        labels={"inputs": "labels", "on": "id=txn"},
        lookup=[{"inputs": "regions.csv", "on": "region"}],
        derive="y_true=word = 5",
    )
    assert " of region, team in 240 rows" in cli("slices", job).stdout


def test_a_job_file_stands_alone(world):
    with pytest.raises(InputError, match="Give it alone"):
        evalframe.evaluate([world.path, "more.csv"])
