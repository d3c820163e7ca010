"""Copies of the rows, one for each target."""

import polars as pl
import pytest

from evalframe._totals import views


@pytest.mark.parametrize(("stacked_rows", "heights"), [(1, [2, 2, 2]), (5, [4, 2]), (100, [6])])
def test_targets_are_stacked_without_each_others_columns(monkeypatch, stacked_rows, heights):
    monkeypatch.setattr(views, "STACKED_ROWS", stacked_rows)
    batch = pl.DataFrame({"cell": [7, 8], "a": [0, 1], "b": [0.5, 0.25], "c": [0.125, 2.0]})
    frames = list(views.by_target(batch, 3, {"score": ["a", "b", "c"]}))
    assert [frame.height for frame in frames] == heights
    assert pl.concat(frames, how="vertical_relaxed").to_dict(as_series=False) == {
        "cell": [7, 8] * 3,
        "target": [0, 0, 1, 1, 2, 2],
        "score": [0, 1, 0.5, 0.25, 0.125, 2],
    }


def test_a_batch_with_no_rows_keeps_its_columns():
    batch = pl.DataFrame(schema={"cell": pl.Int32, "a": pl.Float64, "b": pl.Float64})
    (frame,) = views.by_target(batch, 2, {"score": ["a", "b"]})
    assert frame.schema == {"cell": pl.Int32, "target": pl.Int32, "score": pl.Float64}
