"""Spark's tables are the Polars engine's."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import evalframe
from evalframe import EvalframeWarning
from evalframe._totals.curves import aggregate, carry
from spark.support import assert_same, assert_same_tables, predictions, write_parts

EVERYTHING = {
    "id": "id",
    "weight": "w",
    "by": "region",
    "time": "at",
    "period": "week",
    "timezone": "America/New_York",
    "baseline": "old",
    "bootstrap": 30,
    "keep_replicates": True,
    "worst": 3,
}
OWN = {
    "binary": {
        "metrics": "roc_auc,average_precision,max_f1,recall,log_loss,cost,min_cost",
        "miss_cost": "amount",
        "calibration_bins": "q4",
    },
    "multiclass": {"class_score": [*"abc"], "metrics": "accuracy,f1_macro,roc_auc"},
    "regression": {"metrics": "mae,r2,median_ae,max_error"},
}


def evaluated(data, **options):
    with pytest.warns(EvalframeWarning) as caught:
        result = evalframe.evaluate(data, **options)
    return result, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("task", "rows", "partitions"),
    [("binary", 450, 0), ("binary", 10_000, 2), ("multiclass", 3000, 3), ("regression", 1000, 0)],
)
def test_every_table_and_warning_is_the_same(spark, batch_rows, tmp_path, task, rows, partitions):
    """With no partitions the input is files, and otherwise a Spark DataFrame."""
    table, options = predictions(task), EVERYTHING | OWN[task] | {"task": task}
    data = write_parts(table, tmp_path / "parts", 2)
    if partitions:
        data = spark.read.parquet(str(data)).repartition(partitions)
    batch_rows(rows)
    found, warned = evaluated(data, engine="spark", **options)
    expected, expected_warnings = evaluated(table, **options)
    assert_same_tables(found, expected)
    assert warned == expected_warnings
    assert found.comparisons["std_error"].is_not_null().any()
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_curves_that_are_taken_in_several_rounds(spark, batch_rows, monkeypatch):
    table = predictions("binary").with_columns(repeat=pl.int_range(pl.len()) % 2)
    options = OWN["binary"] | {"by": "region", "weight": "w", "curves": 5}
    expected, expected_warnings = evaluated(table, **options)
    rounds = []

    def counted(pieces, cuts, layout, view):
        rounds.append(cuts.shares.sum())
        return carry.carry_of(pieces, cuts, layout, view)

    monkeypatch.setattr(aggregate, "carry_of", counted)
    monkeypatch.setattr(carry, "_ROUND_SHARE", 1e-5)
    batch_rows(450)
    found, warned = evaluated(table, engine="spark", **options)
    assert len(rounds) > 2
    assert min(rounds) > 2, "Each round is to go over several pieces."
    assert_same_tables(found, expected)
    assert warned == expected_warnings
    assert any("'repeat'" in message for message in warned)


def test_a_csv_with_bands_and_a_tuned_threshold(spark, tmp_path):
    predictions("binary").write_csv(tmp_path / "rows.csv")
    options = {
        "bin": "amount=q3",
        "by": "amount",
        "where": "w > 0",
        "threshold": "max_f1",
        "tune_where": "region = 'EU'",
        "metrics": "f1",
        "curves": 0,
    }
    found, _ = evaluated(tmp_path / "rows.csv", engine="spark", **options)
    assert_same_tables(found, evaluated(tmp_path / "rows.csv", **options)[0])


def test_a_night_with_late_labels(spark, cli, tmp_path):
    stores = []
    for engine in ("polars", "spark"):
        home = tmp_path / engine
        for folder in ("predictions", "labels"):
            shutil.copytree(Path(__file__).parents[2] / "data/nightly" / folder, home / folder)
        (home / "job.toml").write_text(
            f"""
            engine = "{engine}"
            inputs = ["predictions/"]
            out = "store"
            task = "binary"
            id = ["id"]
            time = "scored_at"
            period = "day"
            by = ["region"]
            labels = {{ inputs = ["labels/"], on = ["id"] }}
            gate = [{{ name = "floor", metric = "roc_auc", min = 0.6 }}]
            """
        )
        cli("run", home / "job.toml", "--date", "2025-03-28")
        stores.append(home / "store")
    for table in ("metrics", "confusion", "curves", "checks"):
        expected, found = (pl.read_parquet(store / table) for store in stores)
        assert found.height
        assert_same(found, expected)
