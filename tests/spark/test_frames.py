"""A Spark DataFrame is read as the same Arrow table would be."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe import InputError
from evalframe._engines import open_engine
from evalframe._inputs import open_source
from evalframe._inputs.spark_frame import SparkSource
from evalframe._options import TextOptions
from evalframe._source import Kind, Want
from spark.support import assert_same_tables, predictions


def as_spark(spark, table, folder):
    table.write_parquet(folder / "rows.parquet")
    return spark.read.parquet(str(folder / "rows.parquet"))


def read(source, engine_name, wants):
    with open_engine(engine_name, None) as engine:
        return source.load(engine, wants).reduce(pl.DataFrame.clone, pl.concat)


def test_names_and_types(spark, tmp_path):
    moments = [datetime(2025, 3, day, 23, 30) for day in (1, 2, 3)]
    table = pl.DataFrame(
        {
            "a.`b`": pl.Series([1, 2, 3], dtype=pl.Int16),
            "^g$": ["007", None, "7"],
            "narrow": pl.Series([0.7, float("nan"), None], dtype=pl.Float32),
            "money": [Decimal("0.30"), Decimal("1.10"), None],
            "long": [Decimal(1), Decimal(2), Decimal(10**30)],
            "instant": [moment.replace(tzinfo=UTC) for moment in moments],
            "clock": moments,
            # Only the last cell tells that the day comes first, and it is in another partition.
            "spelt": ["01/02/2025", "02/03/2025", "13/03/2025"],
        }
    )
    wants = {
        "order": Want("a.`b`", Kind.VALUE),
        "text": Want("^g$", Kind.KEY),
        "score": Want("narrow", Kind.NUMBER),
        "amount": Want("money", Kind.NUMBER),
        "id": Want("long", Kind.ID),
        "moment": Want("instant", Kind.KEY),
        "local": Want("instant", Kind.TIME, "Europe/Berlin"),
        "wall": Want("clock", Kind.TIME),
        "day": Want("spelt", Kind.TIME),
        "position": Want("", Kind.POSITION),
    }
    frame = as_spark(spark, table, tmp_path).repartition(3)
    found = read(SparkSource(frame, TextOptions()), "spark", wants)
    expected = read(open_source(table, TextOptions()), "polars", wants)
    assert_frame_equal(found.sort("order").drop("position"), expected.drop("position"))
    assert found["position"].n_unique() == 3


def test_positions_do_not_depend_on_the_order_in_which_rows_arrive(spark):
    wants = {"n": Want("n", Kind.VALUE), "position": Want("", Kind.POSITION)}
    found = [
        read(SparkSource(spark.sql(query), TextOptions()), "spark", wants)
        for query in ("SELECT explode(array(3, 1, 2)) n", "SELECT explode(array(2, 3, 1)) n")
    ]
    assert_frame_equal(*found, check_row_order=False)


def test_a_wide_table_is_paired_without_ids(spark, batch_rows, tmp_path):
    table = predictions("binary").drop_nulls("y_true")
    wide = table.pivot("model", index=["id", "y_true"], values="y_score").drop("id")
    options = {"score": ["old", "new"], "baseline": "old", "metrics": "roc_auc", "curves": 0}
    batch_rows(1500)
    found = evalframe.evaluate(as_spark(spark, wide, tmp_path).repartition(2), **options)
    assert_same_tables(found, evalframe.evaluate(wide, **options))
    assert found.comparisons["p_value"].item() < 0.05
    assert json.loads(found.runs["settings"].item())["engine"] == "spark"


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("SELECT 1 y_true, 0.5D y_score", {"engine": "polars"}, 'engine="polars" cannot read'),
        ("SELECT 1 y_true, 0.5D y_score", {"bootstrap": 9}, "needs id= or cluster= on Spark"),
        ("SELECT 1 y_true, 0.5D y_score WHERE false", {}, "The input has no rows"),
        ("SELECT 1 y_true, array(0.5D) y_score", {}, "'y_score' holds lists"),
        ("SELECT 1 y_true, 'high' y_score", {}, "the Spark frame: the column 'y_score' .*'high'"),
        ("SELECT 1 y_true, 0.5D y_score, 0.6D y_score", {}, "several columns named 'y_score'"),
    ],
)
def test_refusals(spark, query, options, message):
    with pytest.raises(InputError, match=message):
        evalframe.evaluate(spark.sql(query), **options)


def test_a_vector_of_scores_is_told_how_to_become_a_column(spark):
    from pyspark.ml.functions import array_to_vector

    rows = spark.sql("SELECT * FROM VALUES (0, array(0.8D, 0.2D)), (1, array(0.3D, 0.7D)) t(y, p)")
    scored = rows.withColumn("p", array_to_vector("p"))
    options = {"truth": "y", "metrics": "brier", "curves": 0}
    with pytest.raises(InputError, match=r"'p' holds lists.*derive="):
        evalframe.evaluate(scored, score="p", **options)
    result = evalframe.evaluate(scored, derive="score=p[2]", score="score", **options)
    assert result.metrics["value"].item() == pytest.approx((0.2**2 + 0.3**2) / 2)


def test_a_stream_is_refused(spark):
    with pytest.raises(InputError, match="foreachBatch"):
        evalframe.evaluate(spark.readStream.format("rate").load())
