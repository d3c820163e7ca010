"""Rows that are left out, and the record of a run."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored, value, warns

NAN = float("nan")


def gappy():
    gaps = {
        "y_true": [None, NAN, 1, 1, 0, 0],
        "y_score": [0.5, None, NAN, 0.5, 0.5, 0.5],
        "y_pred": [1, 1, 1, None, 1, 1],
        "w": [1, 1, 1, 1, None, NAN],
        "g": list("xxxyyz"),
    }
    clean = scored(y_pred=[1, 0] * 3, w=2.0, g=list("xxxyyy")).cast({"y_true": pl.Float64})
    return clean, pl.concat([clean, pl.DataFrame(gaps, schema=clean.schema)])


def test_a_row_with_a_gap_is_left_out_counted_and_warned_of():
    clean, rows = gappy()
    with warns("6 of 12 rows were left out: 2 with no value in 'y_true'; 1 .*'y_score'"):
        result = evalframe.evaluate(rows, weight="w", by="g")
    wanted = evalframe.evaluate(clean, weight="w", by="g")
    for name in ("metrics", "confusion", "curves", "calibration"):
        got, other = (
            getattr(one, name).drop("run_id", "n_excluded", strict=False)
            for one in (result, wanted)
        )
        assert got.filter(pl.col("segment") != "z").equals(other)
    counts = result.metrics.filter(metric="recall").select("segment", "n", "n_excluded", "status")
    assert counts.rows() == [
        ("(all)", 6, 6, "ok"),
        ("x", 3, 3, "ok"),
        ("y", 3, 2, "ok"),
        ("z", 0, 1, "too_few_rows"),
    ]
    run = result.runs.row(0, named=True)
    assert (run["n_read"], run["n_used"], run["n_excluded"]) == (12, 6, 6)
    reasons = {"missing_truth": 2, "missing_score": 1, "missing_prediction": 1, "missing_weight": 2}
    assert json.loads(run["exclusions"]) == reasons


def test_strict_refuses_a_gap_but_not_a_filtered_row():
    with refuses("strict=True.*'y_true'"):
        evalframe.evaluate(gappy()[1], strict=True)
    rows = scored(y_true=[1, 1, 0, 0, 1, None], w=[1, 1, 1, 1, 1, 0])
    assert value(rows, "tp", strict=True, column="n", where="y_true IS NOT NULL") == 5
    with warns("weight of 0"):
        assert value(rows, "tp", strict=True, column="n", weight="w") == 5


def test_a_zero_weight_is_deleted_before_any_check():
    rows = scored(y_score=[0.9, 0.7, 0.6, 0.4, float("inf"), -5], w=[1, 1, 1, 1, 0, 0])
    rows = rows.with_columns(id=pl.Series([1, 2, 3, 4, 4, None]))
    with warns("2 rows have a weight of 0"):
        result = evalframe.evaluate(rows, weight="w", id="id")
    assert result.metrics.select("status", "n", "n_excluded").unique().rows() == [("ok", 4, 0)]


def test_one_missing_class_score_or_output_leaves_the_whole_row_out():
    rows = pl.DataFrame({"y_true": list("ab"), "a": [1.0, None], "b": 0.0, "t": [0.5, 2.5]})
    with warns("1 of 2"):
        assert value(rows, "accuracy", class_score=["a", "b"], column="n") == 1
    with warns("1 of 2"):
        result = evalframe.evaluate(rows, truth=["a", "t"], prediction=["b", "b"], metrics="mae")
    assert result.metrics["value"].to_list() == [0.75, 1.0, 0.5]


def test_a_model_with_no_score_at_all_keeps_its_rows():
    rows = scored(dead=pl.Series([None] * 6, dtype=pl.Float64))
    with warns("left out"):
        metrics = evalframe.evaluate(rows, score=["y_score", "dead"], metrics="tp").metrics
    assert metrics.select("model", "value", "n", "n_excluded").rows() == [
        ("dead", None, 0, 6),
        ("y_score", 2, 6, 0),
    ]


def test_runs_records_the_call(tmp_path):
    scored(other=0.5, g="x").write_parquet(path := tmp_path / "p.parquet")
    before = datetime.now(UTC)
    result = evalframe.evaluate(path, score=["y_score", "other"], by="g", min_rows=2)
    (run,) = result.runs.to_dicts()
    assert before <= run["started_at"] <= run["finished_at"] <= datetime.now(UTC)
    assert (run["command"], run["grain"], run["period"]) == ("evaluate", "all", None)
    assert (run["n_read"], run["n_used"], run["n_excluded"]) == (6, 6, 0)
    assert run["version"] == evalframe.__version__
    assert json.loads(run["inputs"]) == [str(path)]
    assert json.loads(run["settings"]).items() >= {"by": ["g"], "min_rows": 2}.items()
    assert set(result.metrics["run_id"]) == set(result.curves["run_id"]) == {run["run_id"]}
    assert evalframe.evaluate(path).runs["run_id"].item() != run["run_id"]


@pytest.mark.parametrize("rows", [scored().clear(), scored(y_true=[None] * 6), scored(y_score=NAN)])
def test_no_usable_row_is_an_error(rows):
    with refuses("no rows|No row"):
        evalframe.evaluate(rows)
