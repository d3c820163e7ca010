"""The engine's own promises: how it merges and regroups, and how it fails."""

import os
import sys
from itertools import chain

import polars as pl
import pytest

import evalframe
from evalframe import InputError
from evalframe._engines import open_engine
from evalframe._engines.spark.tasks import MERGED_AT_ONCE
from evalframe._errors import EnvironmentFailure
from spark.support import predictions


def numbered(engine, count):
    return engine.load([lambda n=n: [pl.DataFrame({"n": [n]})] for n in range(count)])


def test_executors_merge_before_the_driver_does(spark):
    driver = os.getpid()

    def add(sums):
        assert len(sums) <= MERGED_AT_ONCE or os.getpid() != driver
        return sum(sums)

    with open_engine("spark", None) as engine:
        assert numbered(engine, 10).reduce(lambda batch: batch.item(), add) == 45


def test_regrouped_rows_keep_their_order_and_widen(spark):
    def keyed(batch):
        width = pl.Float32 if batch.item() == 0 else pl.Float64
        return batch.with_columns(pl.col("n").cast(width), key=pl.col("n") % 2 * -(2**40))

    with open_engine("spark", None) as engine:
        regrouped = numbered(engine, 4).map(keyed).regroup("key")
        groups = regrouped.reduce(
            lambda batch: [batch["n"].to_list()], lambda some: [*chain(*some)]
        )
    assert sorted(groups) == [[0, 2], [1, 3]]


def test_a_task_uses_one_thread_and_the_session_is_left_as_it_was(spark):
    with open_engine("spark", None) as engine:
        assert numbered(engine, 1).reduce(lambda _: pl.thread_pool_size(), max) == 1
    assert "POLARS_MAX_THREADS" not in spark.sparkContext.environment
    assert spark.sparkContext.parallelize([1], 1).collect() == [1]


def test_the_memory_limit_sizes_the_batches(spark):
    sizes = []
    for limit in ("500MB", None, "4GB"):
        with open_engine("spark", limit) as engine:
            sizes.append(engine.batch_rows)
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize(
    ("spoil", "options"),
    [
        (lambda table: table.with_columns(w=-1.0), {"weight": "w"}),
        (lambda table: pl.concat([table, table.tail(1)]), {"id": "id"}),
    ],
)
def test_bad_input_gets_the_same_error(spark, capfd, spoil, options):
    table, messages = spoil(predictions("binary").drop_nulls("y_true")), []
    for engine in ("polars", "spark"):
        with pytest.raises(InputError) as caught:
            evalframe.evaluate(table, engine=engine, **options)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]
    assert "Traceback" not in capfd.readouterr().err
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_an_error_while_merging_reaches_the_driver(spark):
    def refuse(_):
        raise InputError("Too many groups.")

    with open_engine("spark", None) as engine, pytest.raises(InputError, match="Too many groups"):
        numbered(engine, 1).spread(lambda batch: [batch, batch]).reduce(len, refuse)


def test_a_failed_task_is_told_by_its_cause(spark):
    def fetch():
        raise EnvironmentFailure("s3://b/k could not be fetched.")

    with pytest.raises(EnvironmentFailure) as caught, open_engine("spark", None) as engine:
        engine.load([fetch]).keep()
    assert str(caught.value) == "Spark failed: s3://b/k could not be fetched."


def test_executors_of_another_version_are_refused(spark, monkeypatch):
    monkeypatch.setattr(pl, "__version__", "0.1")
    with pytest.raises(
        EnvironmentFailure, match=r"driver has .* polars 0\.1, but .*PYSPARK_PYTHON"
    ):
        evalframe.evaluate(predictions("binary"), engine="spark")


def test_spark_connect_is_refused(monkeypatch):
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    with pytest.raises(InputError, match="Spark Connect"):
        evalframe.evaluate(predictions("binary"), engine="spark")


def test_missing_pyspark_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(EnvironmentFailure, match=r"pip install .*\[spark\]"):
        evalframe.evaluate(predictions("binary"), engine="spark")
