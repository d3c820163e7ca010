"""The tasks whose unit is a query give the Polars engine's tables."""

from pathlib import Path

import polars as pl
import pytest

import evalframe
from spark.support import assert_same_tables, write_parts

DATA = Path(__file__).parents[2] / "data"


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_ranking_with_labels(spark, batch_rows, tmp_path):
    runs = pl.read_parquet(DATA / "search.parquet").sample(fraction=1, shuffle=True, seed=0)
    options = {"labels": DATA / "search_labels.parquet", "query": "query", "id": "doc"}
    options |= {"by": "locale", "baseline": "keyword", "worst": 2}
    batch_rows(8000)
    found = evalframe.evaluate(write_parts(runs, tmp_path / "parts", 2), engine="spark", **options)
    assert_same_tables(found, evalframe.evaluate(runs, **options))


def test_questions_are_resampled_with_no_id(spark):
    options = {"value": "small", "query": "question", "metrics": "mean,pass_at@2", "bootstrap": 20}
    found = evalframe.evaluate(DATA / "answers.csv", engine="spark", **options)
    assert_same_tables(found, evalframe.evaluate(DATA / "answers.csv", **options))
