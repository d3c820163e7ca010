import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe import InputError
from jobs.world import ROWS, examples, labels_of, lasting


def coverage(world):
    rows = world.table("metrics").filter(model="new", metric="roc_auc", segment="(all)")
    return rows.sort("period").select("n", "n_excluded", "status").rows()


def test_late_labels_restate_the_lookback(world):
    world.job(lookback=1)
    early, late = labels_of(world.add(1, labelled=False)).iter_slices(80)
    (world.home / "labels" / "_SUCCESS").touch()
    world.put("labels/_temporary/0/part-0.parquet", early)
    world.run(1)
    assert coverage(world) == [(0, ROWS, "no_labels")]
    assert world.table("metrics")["value"].is_null().all()

    world.put("labels/a.parquet", early)
    world.add(2, labelled=False)
    world.run(2)
    assert coverage(world) == [(80, 40, "ok"), (0, ROWS, "no_labels")]

    world.put("labels/b.csv", late)
    world.add(3, labelled=False)
    world.run(3)
    assert coverage(world)[0] == (80, 40, "ok")  # Beyond the lookback by now.
    world.run(1)
    assert coverage(world)[0] == (ROWS, 0, "ok")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("1.csv", pl.all()),
        ("1.parquet", [pl.col("id").cast(pl.String), "y_true"]),
        ("1.parquet", [pl.col("id").cast(pl.Float64), pl.col("y_true").cast(pl.Boolean)]),
        (
            "1.parquet",
            [pl.col("id").cast(pl.UInt32).alias(" ID"), pl.col("y_true").alias("Y_True")],
        ),
        ("1.parquet", [pl.all(), pl.lit("elsewhere").alias("region"), pl.lit(0).alias("y_score")]),
    ],
)
def test_labels_as_they_are_saved_give_the_result_of_one_table(world, name, change):
    table = examples(1)
    world.put("predictions/1.parquet", table)
    world.job(labels=None, by="region")
    expected = lasting(world.run(1).metrics)

    world.put("predictions/1.parquet", table.with_columns(y_true=0))  # A placeholder.
    world.put(f"labels/{name}", labels_of(table).reverse().select(change))
    world.job(by="region")
    assert_frame_equal(lasting(world.run(1).metrics), expected)


def test_a_column_of_the_labels_can_segment_and_filter(world):
    labels = labels_of(world.add(1)).with_columns(kind=pl.col("id") % 4, sure=pl.col("id") % 4 > 0)
    world.put("labels/1.parquet", labels)
    world.job(by="kind", where="sure")
    rows = world.run(1).metrics.filter(model="new", metric="recall")
    assert rows.select("segment", "n").rows() == [("(all)", 90), ("1", 30), ("2", 30), ("3", 30)]


def test_a_filter_on_the_labels_counts_the_rows_that_still_wait_for_one(world):
    labels = labels_of(world.add(1, labelled=False)).with_columns(sure=pl.col("id") % 4 > 1)
    world.put("labels/1.parquet", labels.head(80))
    world.add(2, labelled=False)
    gate = {"name": "g", "metric": "roc_auc", "model": "new", "min": 0.5}
    where = "sure AND region = 'EU' -- as the analysts ask"
    world.job(where=where, lookback=1, gate=[gate])
    result = world.run(2)
    assert coverage(world) == [(20, 20, "ok"), (0, 60, "no_labels")]
    assert result.checks["status"].to_list() == ["no_labels"]
    assert result.runs["settings"].str.json_path_match("$.where").to_list() == [where] * 2


def test_a_repeated_key_matters_only_among_the_ids_being_evaluated(world):
    world.add(1)
    world.put("labels/again.parquet", labels_of(world.add(2))[7].with_columns(y_true=1))
    world.put("labels/twice.parquet", labels_of(examples(1)))
    world.put("labels/keyless.parquet", pl.DataFrame({"id": [None, None], "y_true": [0, 1]}))
    assert world.run(1).runs["n_used"].to_list() == [2 * ROWS]
    with pytest.raises(InputError, match=r"2024-03-02: .*duplicate key: id = '2000007'"):
        world.run(2)


@pytest.mark.parametrize("name", ["all.parquet", "all.csv"])
def test_ids_that_recur_are_told_apart_by_their_time(world, name):
    days = [examples(number).with_columns(pl.col("id") % 1000) for number in (1, 2)]
    days[1] = days[1].with_columns(y_true=1 - pl.col("y_true"))
    for number, table in enumerate(days, start=1):
        world.add(number, table, labelled=False)
    labels = pl.concat(days).select("id", pl.col("at").dt.convert_time_zone("Asia/Tokyo"), "y_true")
    world.put(f"labels/{name}", labels.unique())
    with pytest.raises(InputError, match="add the time column"):
        world.run(2)
    world.job(lookback=1, labels={"inputs": "labels", "on": ["id", "at"]})
    rows = world.run(2).metrics.filter(model="new", metric="recall")
    assert rows.select("n", "n_positive").rows() == [(ROWS, 40), (ROWS, 80)]


def test_a_float32_score_meets_its_threshold_as_a_float32(world):
    table = examples(1).with_columns(y_score=pl.lit(0.7, pl.Float32))
    world.put("predictions/narrow.parquet", table.filter(model="new").drop("y_true"))
    world.add(1, table.filter(model="old").cast({"y_score": pl.Float64}))
    world.job(threshold=0.7, metrics="recall")
    assert world.run(1).metrics.select("model", "value").rows() == [("new", 1.0), ("old", 0.0)]


def test_labels_that_are_still_pending_do_not_cast_doubt_on_the_keys(world):
    pending = labels_of(world.add(1)).with_columns(y_true=pl.lit(None, pl.Int64))
    world.put("labels/1.parquet", pending)
    world.run(1)
    assert coverage(world) == [(0, ROWS, "no_labels")]
    assert "No label matches" not in world.warnings


def test_labels_in_a_database_are_told_where_their_table_is_named(world, duck):
    duck.sql("CREATE TABLE a (id int, y_true int); CREATE TABLE b (id int)")
    world.add(1)
    with pytest.raises(InputError, match=r"with `table`: .* under \[labels\] in a job file"):
        evalframe.evaluate(world.home / "predictions", labels=duck.to, id="id")
