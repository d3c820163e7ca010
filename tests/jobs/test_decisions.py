"""Costs, calibration bins and the worst rows in a nightly job."""

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from jobs.world import day, examples

OPTIONS = {"miss_cost": "amount", "alarm_cost": 3, "calibration_bins": "q4", "worst": 2}


def test_nights_store_gate_and_export_what_an_evaluation_gives(world):
    days = [examples(n).with_columns(amount=n * 10.0 + pl.col("id") % 50) for n in (1, 2)]
    for number, rows in enumerate(days, start=1):
        world.add(number, rows)
    gates = [
        {"name": "cheap", "metric": "cost", "max": 0.5},
        {"name": "best", "metric": "min_cost", "max": 5},
    ]
    world.job(metrics="cost,min_cost", gate=gates, **OPTIONS)
    checks = world.run(1, through=2).checks.filter(period=day(2), model="new")
    assert dict(checks["gate", "result"].rows()) == {"cheap": "fail", "best": "pass"}

    alone = evalframe.evaluate(days[1], id="id", metrics="cost,min_cost", **OPTIONS)
    assert checks.sort("metric")["value"].to_list() == pytest.approx(
        alone.metrics.filter(model="new")["value"].to_list()
    )
    for name in ("calibration", "worst"):
        both = (world.table(name).filter(period=day(2)), getattr(alone, name))
        assert_frame_equal(*(one.drop("grain", "period", "run_id") for one in both))

    evalframe.export(world.store, to=(file := world.home / "metrics.duckdb"))
    with duckdb.connect(file) as database:
        query = f"SELECT rank, id FROM worst WHERE period = '{day(2)}' ORDER BY model, rank"
        assert database.sql(query).fetchall() == alone.worst["rank", "id"].rows()
