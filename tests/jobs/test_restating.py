"""A restatement neither loses history nor changes it without a word."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import evalframe
from jobs.world import ROWS, day, examples, labels_of


@pytest.mark.parametrize("labels", [0, ROWS // 2 - 1])
def test_label_coverage_that_more_than_halves_needs_force(cli, world, labels):
    world.job(lookback=1)
    table = world.add(1)
    world.run(1)
    before = world.files()
    world.add(2)
    world.put("labels/1.parquet", labels_of(table).head(labels))
    message = cli("run", world.path, "--date", day(2), code=2).stderr
    assert f"2024-03-01: Label coverage would fall from 100.0% to {labels / ROWS:.1%}" in message
    assert world.files() == before
    cli("run", world.path, "--date", day(2), "--force")
    assert world.table("runs")["n_used"].to_list() == [2 * labels, 2 * ROWS]


def test_label_coverage_may_halve(world):
    table = world.add(1)
    world.run(1)
    world.put("labels/1.parquet", labels_of(table).head(ROWS // 2))
    assert world.run(1).runs["n_used"].to_list() == [ROWS]


def test_predictions_that_have_mostly_gone_draw_a_warning(world):
    world.add(1)
    world.run(1)
    world.add(1, examples(1).filter(pl.col("id") % 1000 < 30))
    world.run(1)
    assert "Restated from 60 rows, where the store had 240" in world.warnings


def test_changed_settings_are_named_once(world):
    gates = [{"name": "g", "metric": "roc_auc", "min": 0.5}]
    for number in (1, 2, 3):
        world.add(number)
    world.job(gate=gates)
    world.run(1, through=2)
    world.job(gate=gates, lookback=2, threshold=0.7, by="region", memory_limit="1GB")
    world.run(3)
    assert world.warnings.startswith(
        "2024-03-01 and 2024-03-02: Restated with changed settings: "
        'threshold was 0.5 and is now 0.7; by was unset and is now "region". '
    )
    world.run(3)
    assert not world.warnings


def test_another_input_is_a_change_but_another_working_folder_is_not(world, monkeypatch):
    world.put("relabelled/1.parquet", labels_of(world.add(1)))
    monkeypatch.chdir(world.home / "labels")
    evalframe.run("../job.toml", date=day(1))
    world.run(1)
    assert not world.warnings
    world.job(labels={"inputs": "relabelled", "on": "id"})
    world.run(1)
    assert "[labels] inputs was" in world.warnings


def test_a_store_of_the_first_release_is_guarded_too(world):
    shutil.copytree(Path(__file__).with_name("store_format_1"), world.store)
    world.add(2, labelled=False)
    with pytest.raises(evalframe.InputError, match=r"would fall from 100\.0% to 0\.0%"):
        world.run(2)
