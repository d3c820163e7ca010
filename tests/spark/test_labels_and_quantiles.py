"""Several labels, and a forecast's quantiles, give the Polars engine's tables."""

from pathlib import Path

import pytest

import evalframe
from spark.support import assert_same_tables

DATA = Path(__file__).parents[2] / "data"
CASES = {
    "topics.parquet": {
        "task": "multilabel",
        "truth": ["business", "science"],
        "score": ["p_business", "p_science"],
        "metrics": "hamming_loss,f1_macro,roc_auc",
        "by": "source",
    },
    "demand.parquet": {"quantile": {0.1: "q10", 0.9: "q90"}, "baseline": "fixed"},
}


@pytest.mark.parametrize("name", CASES)
def test_the_tables_are_the_same(spark, name):
    options = CASES[name] | {"id": "id", "worst": 2}
    found = evalframe.evaluate(DATA / name, engine="spark", **options)
    assert_same_tables(found, evalframe.evaluate(DATA / name, **options))
