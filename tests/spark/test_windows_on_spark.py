"""Windows, pasts and the metrics that need no truth are the same on Spark."""

import pytest

import evalframe
from spark.support import assert_same_tables, predictions


@pytest.mark.filterwarnings("ignore::evalframe.EvalframeWarning")
def test_windows_of_labelled_and_unlabelled_rows(spark, batch_rows):
    table = predictions("binary")
    options = {"id": "id", "weight": "w", "by": "region", "time": "at", "period": "day"}
    options |= {"rolling": 2, "past": 3, "baseline": "old", "metrics": "roc_auc,flag_rate"}
    batch_rows(1500)
    found = evalframe.evaluate(table, engine="spark", **options)
    assert_same_tables(found, evalframe.evaluate(table, **options))
    assert found.comparisons.filter(grain="2d", status="ok")["metric"].n_unique() == 2
    assert not spark.sparkContext._jsc.getPersistentRDDs()
