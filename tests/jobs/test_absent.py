import polars as pl
import pytest
from sklearn.metrics import precision_score

from evalframe import InputError
from jobs.world import ROWS, day, labels_of

GATE = {"name": "g", "metric": "roc_auc", "min": 0.5}


def job(world, labels=(), **settings):
    given = {"inputs": "labels", "on": "id", "absent": 0, "wait": 2, **dict(labels)}
    world.job(**{"lookback": 3, "metrics": "precision", "labels": given, **settings})


def positives(world, number, *columns):
    table = world.add(number, labelled=False)
    labels = labels_of(table).filter(y_true=1)
    world.put(f"labels/{number}.parquet", labels.select(columns or pl.all()))
    return table.filter(model="new")


def stored(world, column):
    return world.table("metrics").filter(model="new").sort("period")[column].to_list()


def precision(table):
    return pytest.approx(precision_score(table["y_true"], table["y_score"] >= 0.5))


@pytest.mark.parametrize(
    ("columns", "labels", "settings"),
    [
        ([], {}, {}),
        (["id", pl.col("y_true").cast(pl.Boolean)], {}, {}),
        (["id", pl.lit("fraud").alias("y_true")], {"absent": "fine"}, {"positive": "fraud"}),
        (["id"], {}, {"derive": "y_true=1"}),
        ([pl.all(), pl.lit("card").alias("kind")], {}, {"where": "kind <> 'test'"}),
    ],
)
def test_a_missing_label_is_negative_once_its_period_is_old(world, columns, labels, settings):
    job(world, labels, gate=[GATE], **settings)
    tables = [positives(world, number, *columns) for number in (1, 2, 3)]
    result = world.run(3)
    assert stored(world, "status") == ["ok", "no_labels", "no_labels"]
    assert stored(world, "value")[0] == precision(tables[0])
    assert stored(world, "n") == [ROWS, 0, 0]
    assert result.checks["period", "result"].unique().rows() == [(day(1), "pass")]
    assert "No label matches" not in world.warnings


def test_running_an_old_night_again_does_not_make_it_young(world):
    job(world)
    for number in (1, 2, 3):
        positives(world, number)
    world.run(1, through=3)
    world.run(1)
    assert stored(world, "status") == ["ok", "no_labels", "no_labels"]


def test_a_period_that_no_label_matched_is_not_taken_for_all_negative(world):
    job(world, {"absent": "fine", "wait": 0}, positive="fraud")
    world.add(1, labelled=False)
    world.run(1)
    positives(world, 2, "id", pl.lit("fraud").alias("y_true"))
    world.run(2)
    assert stored(world, "status") == ["no_labels", "ok"]
    assert "2024-03-01: No label at all matches" in world.warnings


def test_labels_that_vanish_are_noticed_although_absent_would_fill_them(world):
    job(world, {"wait": 0})
    few = labels_of(positives(world, 1)).filter(y_true=1).head(10)
    world.run(1)
    world.put("labels/1.parquet", few)
    with pytest.raises(InputError, match=r"would fall from 33\.3% to 8\.3%"):
        world.run(1)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ({"wait": None}, {}, "`absent` needs `wait`"),
        ({"absent": None}, {}, "Set that too"),
        ({"wait": 4}, {}, "wait = 4 reaches further back than lookback = 3"),
        ({}, {"gate_lag": 1, "gate": [GATE]}, "gate_lag = 1 is shorter than wait = 2"),
        ({"absent": "no", "wait": 0}, {}, "cannot stand among the labels in 'y_true'"),
    ],
)
def test_refusals(world, labels, settings, message):
    positives(world, 1)
    job(world, labels, **settings)
    with pytest.raises(InputError, match=message):
        world.run(1)
    assert not list(world.store.glob("metrics/*"))
