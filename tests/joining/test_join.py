import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evalframe import InputError
from evalframe._engines.budget import Budget
from evalframe._engines.local import LocalBatches, LocalEngine
from evalframe._inputs import open_source
from evalframe._joining import Labels, open_joined
from evalframe._options import Options
from evalframe._source import Kind, Want

BATCH_ROWS = 200


@pytest.fixture(autouse=True)
def steps_that_can_be_pickled(monkeypatch):
    def pickling(method):
        return lambda self, *steps: method(self, *pickle.loads(pickle.dumps(steps)))

    for name in ("map", "reduce"):
        monkeypatch.setattr(LocalBatches, name, pickling(getattr(LocalBatches, name)))


def joined(left, right, latest=None):
    options = Options(derive=("twice=2 * y_true",))
    labels = Labels(inputs=(), on=("key=their_key",), latest=latest)
    source, _ = open_joined(open_source(left, options), options, labels, label_data=right)
    wants = {name: Want(name, Kind.VALUE) for name in ("row", "a,b=c", "y_true", "twice")}
    budget = Budget(batch_rows=BATCH_ROWS, workers=2, kept_bytes=0, result_bytes=0)
    with LocalEngine(budget) as engine:
        batches = source.load(engine, wants).reduce(_listed, _chained)
    assert max(batch.height for batch in batches) <= BATCH_ROWS
    return pl.concat(batches).sort("row")


def _listed(batch):
    return [batch]


def _chained(lists):
    return [batch for some in lists for batch in some]


def predictions(keys, random):
    """Half of the rows have one key, and a tenth have none."""
    key = pl.Series(random.integers(0, keys, 1500)).scatter(range(0, 1500, 2), 3)
    table = pl.DataFrame({"key": key.scatter(range(1, 1500, 10), None)}).with_row_index("row")
    return table.cast({"row": pl.Int64}).with_columns(pl.lit(0.7, pl.Float32).alias("a,b=c"))


@pytest.mark.parametrize("keys", [7, 900])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_corrections_duplicates_and_common_keys_join_in_small_batches(keys, dtype):
    random = np.random.default_rng(keys)
    left = predictions(keys, random)
    final = pl.DataFrame({"their_key": range(1, keys), "y_true": random.integers(0, 9, keys - 1)})
    versions = [final.with_columns(seen=pl.lit(seen, pl.Int64)) for seen in (10, 10, 9, None)]
    versions[2:] = [old.with_columns(y_true=pl.col("y_true") + 1) for old in versions[2:]]
    right = pl.concat(versions).sample(fraction=1, shuffle=True, seed=0)
    expected = left.join(final, left_on="key", right_on="their_key", how="left").sort("row")
    expected = expected.drop("key").with_columns(twice=2 * pl.col("y_true"))
    assert_frame_equal(joined(left, right.cast({"their_key": dtype}), "seen"), expected)


@pytest.mark.parametrize("keys", [7, 900])
@pytest.mark.parametrize("latest", [None, "seen"])
def test_rows_that_disagree_are_refused_by_their_key(keys, latest):
    right = pl.DataFrame({"their_key": [*range(keys), 3], "y_true": [0] * keys + [1], "seen": 1})
    with pytest.raises(InputError, match="disagree for a duplicate key: their_key = '3'"):
        joined(predictions(keys, np.random.default_rng(0)), right, latest)


@pytest.mark.parametrize(
    "seen",
    [
        ["9", "10"],
        ["31.01.2024", "01.02.2024"],
        ["2024-10-27T02:30:00+02:00", "2024-10-27T02:10:00+01:00"],
        [2**62, 2**62 + 1],
    ],
)
def test_the_latest_is_found_by_value_and_not_by_spelling(seen):
    right = pl.DataFrame({"their_key": 3, "y_true": [0, 1], "seen": seen})
    rows = joined(predictions(7, np.random.default_rng(0)), right, "seen")
    assert rows["y_true"].drop_nulls().unique().to_list() == [1]


def test_long_lists_are_read_in_smaller_batches(tmp_path):
    lists = np.random.default_rng(0).random((180, 320))
    pl.DataFrame({"p": pl.Series(lists).arr.to_list()}).write_parquet(tmp_path / "t.parquet")
    options = Options(derive=("last=p[320]",))
    source, _ = open_joined(open_source(tmp_path / "t.parquet", options), options)
    with LocalEngine(Budget(BATCH_ROWS, workers=1, kept_bytes=0, result_bytes=0)) as engine:
        batches = source.load(engine, {"last": Want("last", Kind.NUMBER)}).reduce(_listed, _chained)
    assert max(batch.height for batch in batches) <= 10
    assert pl.concat(batches)["last"].to_list() == lists[:, -1].tolist()
