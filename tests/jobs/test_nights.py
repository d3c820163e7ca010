import json
import shutil
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import evalframe
from evalframe import InputError
from evalframe._jobs import night
from evalframe._notices import listening
from evalframe._tables import FORMAT_VERSION_KEY, TABLES
from jobs.world import ROWS, World, assert_same_tables, day, examples, lasting, tables_in


def periods(world, table="metrics"):
    return world.table(table)["period"].unique().sort().to_list()


def test_a_night_writes_the_rows_that_evaluate_gives_for_its_periods(world):
    options = {"by": "region", "baseline": "old", "curves": 5, "metrics": "roc_auc,f1,brier"}
    world.job(lookback=1, **options)
    whole = pl.concat(world.add(number) for number in (1, 2, 3, 4))
    result = world.run(3)
    expected = evalframe.evaluate(whole, id="id", time="at", period="day", **options)
    for name in ("metrics", "confusion", "curves", "calibration", "comparisons"):
        rows = getattr(expected, name).filter(pl.col("period").is_in([day(2), day(3)]))
        assert rows.height
        assert_frame_equal(lasting(getattr(result, name)), lasting(rows))
        assert_frame_equal(TABLES[name].sort(world.table(name)), getattr(result, name))
    scored = examples(3).filter(model="new")
    [auc] = result.metrics.filter(model="new", period=day(3), segment="(all)", metric="roc_auc")[
        "value"
    ]
    assert auc == pytest.approx(roc_auc_score(scored["y_true"], scored["y_score"]))
    assert result.runs.select("command", "period", "n_read", "n_used").rows() == [
        ("run", day(number), 2 * ROWS, 2 * ROWS) for number in (2, 3)
    ]


def test_a_retry_replaces_and_the_store_reads_as_plain_folders(world):
    world.add(1)
    first = world.run(1)
    again = world.run(1)
    assert_frame_equal(world.table("metrics"), again.metrics)
    assert_frame_equal(lasting(first.metrics), lasting(again.metrics))
    assert first.metrics["run_id"][0] != again.metrics["run_id"][0]
    with duckdb.connect() as connection:
        found = connection.execute("FROM read_parquet($1)", [f"{world.store}/metrics/*"]).fetchall()
    assert found == again.metrics.rows()


@pytest.mark.parametrize("layout", ["daily", "one.parquet", "one.csv"])
def test_a_backfill_gives_what_the_nights_give(world, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(night, "STRETCH_PERIODS", 2)
    nightly = World(tmp_path / "nightly")
    for each in (world, nightly):
        each.job(lookback=1, gate_lag=1, gate=[{"name": "g", "metric": "roc_auc", "min": 0.5}])
        whole = pl.concat(each.add(number) for number in (1, 2, 3, 4))
    if layout != "daily":
        shutil.rmtree(world.home / "predictions")
        world.put(f"predictions/{layout}", whole.drop("y_true").sample(fraction=1, shuffle=True))
    for number in (2, 3, 4):
        nightly.run(number)
    told = []
    with listening(told.append):
        world.run(2, through=4)
    assert_same_tables(tables_in(world.store), tables_in(nightly.store))
    assert periods(world, "checks") == [day(1), day(2), day(3)]
    assert "Evaluating 2024-03-04 (4 of 4)" in told


def test_no_predictions_on_the_date_changes_nothing(cli, world):
    world.job(lookback=2)
    world.add(1)
    cli("run", world.path, "--date", day(2), code=2)
    assert not world.store.exists()
    world.run(1)
    before = world.files()
    message = cli("run", world.path, "--date", day(2), code=2).stderr
    assert "no predictions for 2024-03-02" in message
    assert "nearest are for 2024-03-01" in message
    assert world.files() == before


def test_empty_periods_are_skipped_and_keep_what_they_had(world):
    world.add(1)
    world.run(1)
    kept = world.table("metrics")
    (world.home / "predictions" / "1.parquet").unlink()
    world.job(lookback=3)
    world.add(3)
    world.add(5)
    world.run(3, through=5)
    assert periods(world) == [day(1), day(3), day(5)]
    assert world.warnings == "2024-03-04: Skipped, for lack of predictions."
    assert_frame_equal(world.table("metrics").filter(period=day(1)), kept)


def test_a_lookback_period_that_the_filter_empties_is_skipped(world):
    world.job(lookback=1, where="id >= 2000000")
    world.add(1)
    world.add(2)
    assert world.run(2).runs["period"].to_list() == [day(2)]
    with pytest.raises(InputError, match="2024-03-01"):
        world.run(1)


def test_a_fault_in_one_period_is_named_and_leaves_the_store_as_it_was(world):
    world.job(lookback=1)
    world.add(1)
    world.run(1)
    before = world.files()
    world.add(2, examples(2).with_columns(y_score=float("inf")))
    with pytest.raises(InputError, match=r"^2024-03-02: .*y_score"):
        world.run(2)
    assert world.files() == before


def test_a_model_may_be_newer_than_the_lookback(world):
    world.job(lookback=2, baseline="old", threshold=["old=0.5", "new=0.4"])
    world.add(1, examples(1, {"new": 2.0}))
    world.add(2, examples(2, {"old": 2.0}))
    world.add(3)
    result = world.run(3)
    assert result.metrics.filter(metric="recall").select("model", "period", "threshold").rows() == [
        ("new", day(1), 0.4),
        ("new", day(3), 0.4),
        ("old", day(2), 0.5),
        ("old", day(3), 0.5),
    ]
    assert result.comparisons.drop_nulls("difference")["period"].unique().to_list() == [day(3)]


@pytest.mark.parametrize("options", [{}, {"bootstrap": 50, "id": None}])
def test_a_periods_rows_do_not_depend_on_its_neighbours(world, options):
    world.add(2)
    world.job(threshold=None, lookback=1, **options)
    alone = lasting(world.run(2).metrics)
    world.add(1, examples(1).with_columns(pl.col("y_score") * 7))
    both = world.run(2).metrics
    assert_frame_equal(lasting(both.filter(period=day(2))), alone)
    assert set(both.filter(period=day(1), metric="recall")["status"]) == {"no_threshold"}
    assert world.warnings.startswith("2024-03-01: ")


def test_rows_of_other_periods_are_never_read(world):
    world.job(lookback=1)
    for number in (1, 2, 3, 4):
        world.add(number)
    for number in (1, 4):
        path = world.home / "predictions" / f"{number}.parquet"
        content = path.read_bytes()
        footer = 8 + int.from_bytes(content[-8:-4], "little")
        path.write_bytes(b"PAR1".ljust(len(content) - footer, b"\xff") + content[-footer:])
    assert world.run(3).runs["n_used"].to_list() == [2 * ROWS] * 2
    with pytest.raises(InputError, match=r"4\.parquet"):
        world.run(4)


@pytest.mark.parametrize(
    ("settings", "name", "days"),
    [
        ({"period": "week"}, "week-2024-02-26", 4),
        ({"period": "month"}, "month-2024-03-01", 4),
        ({"timezone": "Asia/Tokyo"}, "day-2024-03-01", 1),
    ],
)
def test_a_date_stands_for_the_period_that_holds_it(world, settings, name, days):
    world.job(**settings)
    for number in (0, 1, 2, 3, 4):
        world.add(number)
    assert world.run(1).runs["n_read"].to_list() == [2 * ROWS * days]
    assert [path.stem for path in (world.store / "metrics").iterdir()] == [name]


def test_days_begin_in_the_jobs_zone_and_rows_without_a_time_are_mentioned(world):
    world.job(timezone="Asia/Tokyo")
    world.add(1, examples(1).with_columns(at=pl.when(pl.col("id") > 10**6).then("at")))
    assert world.run(2).runs["n_read"].to_list() == [2 * ROWS * 9 // 24]
    assert "2 rows have no 'at'" in world.warnings


def test_a_table_that_the_job_no_longer_makes_goes_from_the_restated_periods_only(world):
    world.add(1)
    world.add(2)
    world.job(baseline="old", lookback=1)
    world.run(2)
    world.job()
    world.run(2)
    assert periods(world, "comparisons") == [day(1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"period": "week"}, "written with period = 'day', but the job now has period = 'week'"),
        ({"task": "multiclass", "metrics": None, "threshold": None}, "with task = 'binary'"),
        ({}, "format 2.*Upgrade"),
    ],
)
def test_a_store_that_does_not_fit_is_refused_untouched(world, settings, message):
    world.add(1)
    world.run(1)
    if not settings:
        path = world.store / "runs" / "day-2020-01-01.parquet"
        TABLES["runs"].empty().write_parquet(path, metadata={FORMAT_VERSION_KEY: "2"})
    (world.store / ".evalframe.lock").unlink(missing_ok=True)
    before = world.files()
    world.job(**settings)
    with pytest.raises(InputError, match=message):
        world.run(1)
    assert world.files() == before


def test_the_folder_of_an_evaluation_is_no_store(world):
    evalframe.evaluate(world.add(1)).write(world.store)
    with pytest.raises(InputError, match="`out` folder of its own"):
        world.run(1)


def test_the_kept_store_of_format_1_is_still_read_and_extended(world, tmp_path):
    shutil.copytree(Path(__file__).with_name("store_format_1"), world.store)
    kept = tables_in(world.store)
    for name, rows in kept.items():
        assert rows.schema == lasting(TABLES[name.partition("/")[0]].empty()).schema
    world.add(3)
    world.run(3)
    assert_same_tables({name: tables_in(world.store)[name] for name in kept}, kept)
    evalframe.export(world.store, to=tmp_path / "bi.duckdb")
    with duckdb.connect(tmp_path / "bi.duckdb") as connection:
        trend = connection.execute(
            "SELECT period, value FROM metric_trend "
            "WHERE model = 'new' AND segment = '(all)' AND metric = 'roc_auc' ORDER BY period"
        ).fetchall()
    scored = [examples(number).filter(model="new") for number in (1, 2, 3)]
    assert trend == [
        (date(2024, 3, number), pytest.approx(roc_auc_score(rows["y_true"], rows["y_score"])))
        for number, rows in enumerate(scored, start=1)
    ]


def test_the_command_prints_a_summary_or_the_metrics(cli, world):
    world.add(1)
    summary = cli("run", world.path, "--date", day(1)).stdout
    assert "roc_auc" in summary
    assert str(world.store) in summary
    rows = json.loads(cli("run", world.path, "--date", day(1), "--format", "json").stdout)
    assert [row["value"] for row in rows] == world.table("metrics")["value"].to_list()
