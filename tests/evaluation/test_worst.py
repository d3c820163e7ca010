"""The `worst` table."""

import math

import numpy as np
import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored

SHOWN = ("id", "truth", "prediction", "score", "loss")


def worst(rows, most=2, **options):
    found = evalframe.evaluate(rows, worst=most, **options).worst.select(SHOWN).rows()
    return [pytest.approx(row) for row in found]


def test_each_group_has_the_rows_that_a_full_sort_gives(small_batches):
    rng = np.random.default_rng(0)
    names = {"id": rng.permutation(900), "g": rng.choice([*"abc"], 900), "k": np.arange(900) % 4}
    rows = pl.DataFrame(
        names | {name: rng.integers(0, 9, 900) + 0.5 for name in ("y_true", "p", "q")}
    )
    table = evalframe.evaluate(
        rows, prediction=["p", "q"], id="id", by="g", fold="k", worst=7
    ).worst
    assert table.height == 2 * 4 * 5 * 7
    for (model, segment, fold), found in table.group_by("model", "segment", "fold"):
        own = rows if segment == "(all)" else rows.filter(g=segment)
        own = own if fold is None else own.filter(k=int(fold))
        own = own.with_columns(loss=(pl.col(model) - pl.col("y_true")).abs())
        wanted = own.sort(-pl.col("loss"), "id").head(7).select(pl.col("id").cast(str), "loss")
        assert found.select("id", "loss").rows() == wanted.rows()
        assert found["rank"].to_list() == [*range(1, 8)]


def test_binary_losses():
    assert worst(scored()) == [
        ("4", "1", "0", 0.3, -math.log(0.3)),
        ("2", "0", "1", 0.6, -math.log(0.4)),
    ]
    margins = scored(y_score=[9, 7, 6, 4, 3, 1])
    assert worst(margins, threshold=5) == [("4", "1", "0", 3, 2), ("2", "0", "1", 6, 1)]
    assert worst(margins, 1, metrics="roc_auc") == [("2", "0", None, 6, 6)]
    assert worst(scored(y_score=None, y_pred=[1, 1, 0, 1, 1, 0]), 1) == [("3", "0", "1", None, 1)]


def test_multiclass_losses():
    scores = {
        "y_score_x": [0.8, 0.1, 0.2],
        "y_score_y": [0.1, 0.2, 0.2],
        "y_score_z": [0.1, 0.7, 0.6],
    }
    rows = pl.DataFrame({"y_true": [*"xyz"], **scores})
    assert worst(rows, 1) == [("1", "y", "z", 0.2, -math.log(0.2))]
    assert worst(rows.with_columns(pl.col(*scores) * 10), 1) == [("1", "y", "z", 2, 5)]
    assert worst(rows.select("y_true", y_pred=pl.Series([*"xyx"])), 1) == [("2", "z", "x", None, 1)]


def test_several_outputs_and_ids():
    rows = pl.DataFrame(
        {"a": [1.0, 2], "b": [5.0, 7], "p": [1.0, 3], "q": [4.0, 4.5], "k": [*"uv"]}
    )
    options = {"truth": ["a", "b"], "prediction": ["p", "q"], "id": ["k", "a"]}
    assert worst(rows, 1, **options) == [("v / 2", "2, 7", "3, 4.5", None, 1.75)]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_position_counts_every_row_of_every_file(tmp_path, kind):
    for name in "ab":
        getattr(scored(part=[name] * 6), f"write_{kind}")(tmp_path / f"{name}.{kind}")
    assert [row.expected[0] for row in worst(tmp_path, where="part = 'b'")] == ["10", "8"]


def test_it_is_stored_only_when_asked_for(tmp_path):
    evalframe.evaluate(scored(), worst=100, out=tmp_path)
    assert pl.read_parquet(tmp_path / "worst.parquet").height == 6
    assert evalframe.evaluate(scored(), out=tmp_path).worst.is_empty()
    assert not (tmp_path / "worst.parquet").exists()


def test_it_needs_the_truth():
    with refuses("worst= needs metrics that use the truth"):
        worst(scored(), metrics="mean_score")
