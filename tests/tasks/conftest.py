from pathlib import Path

import polars as pl
import pytest

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def search():
    """The sample's queries that have a relevant item, and the options that evaluate them."""
    labels = pl.read_parquet(DATA / "search_labels.parquet")
    runs = pl.read_parquet(DATA / "search.parquet").join(labels, "query", "semi")
    return runs, {"labels": labels, "query": "query", "id": "doc"}


@pytest.fixture
def answers():
    return pl.read_csv(DATA / "answers.csv")
