"""Gaps on Spark are the Polars engine's."""

import pytest

import evalframe
from spark.support import assert_same_tables, predictions, write_parts


@pytest.mark.filterwarnings("ignore:.*left out", "ignore:.*a weight of 0")
def test_references_and_the_past(spark, batch_rows, tmp_path):
    table = predictions("binary")
    options = {
        "by": "region",
        "reference": ["region=EU", "model"],
        "time": "at",
        "period": "day",
        "past": 4,
        "weight": "w",
        "cluster": "id",
        "bootstrap": 30,
        "curves": 0,
        "metrics": "psi,recall,volume",
    }
    batch_rows(700)
    found = evalframe.evaluate(write_parts(table, tmp_path / "parts", 2), engine="spark", **options)
    assert_same_tables(found, evalframe.evaluate(table, **options))
    assert found.gaps.filter(status="ok").n_unique(["against", "metric"]) == 9
