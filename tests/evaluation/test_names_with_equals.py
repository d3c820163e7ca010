"""A class, a model or a column may have `=` in its name, in any NAME=VALUE option."""

import polars as pl
import pytest

import evalframe

CLASSES = ["<=30", "31-60", ">=61"]
SCORES = [[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8], [0.5, 0.2, 0.3]]


@pytest.mark.parametrize("as_dict", [False, True])
@pytest.mark.parametrize("columns", [list("abc"), CLASSES, ["p=1", "p=2", "p(y>=61)"]], ids=str)
def test_classes_and_their_columns(columns, as_dict):
    data = pl.DataFrame(SCORES, columns, orient="row")
    data = data.with_columns(y_true=pl.Series([*CLASSES, ">=61"]))
    named = dict(zip(CLASSES, columns, strict=True))
    given = named if as_dict else [f"{label}={column}" for label, column in named.items()]
    found = evalframe.evaluate(data, class_score=given, metrics="recall").metrics
    assert found.select("target", "value").rows() == [("31-60", 1), ("<=30", 1), (">=61", 0.5)]


def test_a_missing_column_is_named_without_its_class():
    data = pl.DataFrame(SCORES, list("abc"), orient="row").with_columns(y_true=pl.lit("<=30"))
    with pytest.raises(evalframe.InputError, match="there is no column 'd'"):
        evalframe.evaluate(data, class_score=dict(zip(CLASSES, "abd", strict=True)))


def test_models_and_banded_columns():
    scores = [0.4, 0.2, 0.6, 0.1]
    data = pl.DataFrame({"y_true": [1, 0, 1, 0], "C=1": scores, "C=2": scores, "t=0": [1, 1, 9, 9]})
    found = evalframe.evaluate(
        data,
        score=["C=1", "C=2"],
        threshold={"C=1": 0.3, "C=2": 0.5},
        by="t=0",
        bin={"t=0": [5]},
        metrics="recall",
    ).metrics.filter(segment="[-inf, 5)")
    assert found.select("model", "value").rows() == [("C=1", 1), ("C=2", 0)]
