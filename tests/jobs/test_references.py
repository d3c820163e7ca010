"""A job's `reference`, and the gaps that it stores."""

import polars as pl
import pytest

import evalframe
from evalframe import InputError
from jobs.world import day, examples


def test_gaps_are_stored_and_a_night_may_lack_the_reference(world):
    gate = {"name": "auc", "metric": "roc_auc", "min": 0.6}
    world.job(by="region", reference=["region=EU"], metrics="recall,psi", lookback=1, gate=[gate])
    first = world.add(1)
    world.add(2, examples(2).filter(region="US"))
    assert world.run(2).checks["result"].to_list() == ["pass", "pass"]
    assert "2024-03-02: reference = \"region\": there is no value 'EU'" in world.warnings
    stored = world.table("gaps")
    assert stored.filter(period=day(2))["status"].to_list() == ["no_reference"] * 4
    alone = evalframe.evaluate(first, by="region", reference="region=EU", metrics="recall,psi").gaps
    numbers = ["model", "metric", "value", "ci_low", "ratio_high", "p_adjusted", "verdict"]
    assert stored.filter(period=day(1))[numbers].equals(alone[numbers])


def test_a_job_needs_a_value(world):
    world.job(by="region", reference="region")
    with pytest.raises(InputError, match="needs a value in a job"):
        world.run(1)


def test_as_an_input_it_keeps_the_references_that_still_apply(world):
    world.add(1, examples(1).with_columns(odd=pl.col("id") % 4 > 1))
    world.job(by=["region", "odd"], reference=["region=EU", "odd=true", "model=old"])
    gaps = evalframe.evaluate(world.path, by="odd").gaps
    assert set(gaps["reference"]) == {"true", "old"}
