import polars as pl
import pytest

import evalframe
from jobs.world import World, examples, labels_of
from spark.support import assert_same


@pytest.mark.filterwarnings("ignore:.*match nothing in the lookup")
def test_corrected_labels_a_lookup_and_saved_vectors(spark, batch_rows, tmp_path):
    from pyspark.ml.functions import array_to_vector

    batch_rows(140)  # So that the labels are regrouped, and the lookup is sent whole.
    world, table = World(tmp_path), examples(1, {"only": 2.0})
    lists = table.select("id", "at", "region", p=pl.concat_list(1 - pl.col("y_score"), "y_score"))
    scored = spark.createDataFrame(lists.to_arrow()).withColumn("p", array_to_vector("p"))
    scored.coalesce(1).write.parquet(str(tmp_path / "predictions"))
    positives = labels_of(table).filter(y_true=1).select("y_true", txn="id", seen=2)
    world.put(
        "labels/1.csv", pl.concat([positives, positives.with_columns(pl.col("y_true", "seen") - 1)])
    )
    world.put("regions.csv", pl.DataFrame({"region": ["EU"], "team": "a"}))
    job = world.job(
        labels={"inputs": "labels", "on": "id=txn", "latest": "seen", "absent": 0, "wait": 0},
        lookup=[{"inputs": "regions.csv", "on": "region"}],
        derive="y_score=p[2]",
        by="team",
    )
    found = evalframe.evaluate(job, engine="spark", metrics="recall").metrics
    plain = table.drop("model").with_columns(team=pl.when(region="EU").then(pl.lit("a")))
    options = {"by": "team", "time": "at", "period": "day", "metrics": "recall", "curves": 0}
    assert_same(found, evalframe.evaluate(plain, **options).metrics)
