"""Long and wide tables, and which columns are read by default."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evaluation.tables import scored, value, values, warns

approx = pytest.approx


def test_a_wide_table_gives_the_tables_of_the_long_one():
    wide = scored(a=[0.9, None, 0.6, 0.4, 0.3, 0.1], b=[0.2, 0.8, 0.8, 0.1, 0.9, 0.5])
    wide = wide.drop("y_score").with_columns(g=pl.Series(list("xxxyyy")))
    long = wide.unpivot(["a", "b"], index=["y_true", "g"], variable_name="model", value_name="p")
    with warns("left out"):
        from_wide = evalframe.evaluate(wide, score=["b", "a"], by="g")
    with warns("left out"):
        from_long = evalframe.evaluate(long, score="p", by="g")
    for name in ("metrics", "confusion", "curves", "calibration"):
        assert_frame_equal(*(getattr(one, name).drop("run_id") for one in (from_wide, from_long)))
    counts = from_wide.metrics.filter(segment="(all)", metric="brier").select("n", "n_excluded")
    assert counts.rows() == [(5, 1), (6, 0)]


def test_a_model_is_named_by_its_column_unless_a_model_column_names_it():
    assert values(scored(), "roc_auc") == {"y_score": approx(7 / 9)}
    assert set(values(scored(y_score=None, y_pred=[1] * 6), "accuracy")) == {"y_pred"}
    assert values(scored(model=list("aaabbb")), "roc_auc") == {"a": 1, "b": 0.5}
    assert values(scored(model="x", v=[1, 1, 1, 2, 2, 2]), "roc_auc", model="v") == {
        "1": 1,
        "2": 0.5,
    }


def test_a_wide_table_with_a_model_column_says_that_it_pools():
    with warns("pooled over 'model'"):
        found = values(scored(model=list("aaabbb"), b=0.5), "roc_auc", score=["y_score", "b"])
    assert found == approx({"y_score": 7 / 9, "b": 0.5})


def test_repeated_predictions_are_models():
    rows = pl.DataFrame({"y_true": [1.5, 2.5], "a": [1.5, 3.5], "b": [0.5, 0.5]})
    assert values(rows, "bias", prediction=["a", "b"]) == {"a": 0.5, "b": -1.5}


def test_scores_and_predictions_pair_in_order():
    rows = scored(other=0.5, right=[1, 1, 0, 0, 1, 0], wrong=[0, 0, 1, 1, 0, 1])
    found = values(rows, "accuracy", score=["y_score", "other"], prediction=["wrong", "right"])
    assert found == {"y_score": 0, "other": 1}


def test_a_named_column_turns_the_default_columns_off():
    rows = scored(y_pred=[1, 1, 0, 0, 1, 0])
    assert value(rows, "accuracy") == 1
    assert value(rows, "accuracy", score="y_score") == approx(4 / 6)
    metrics = evalframe.evaluate(rows, prediction="y_pred").metrics["metric"]
    assert set(metrics) == {"accuracy", "precision", "recall", "fpr", "f1", "prevalence"}


def test_column_names_match_whatever_their_case_and_are_no_patterns():
    rows = scored().rename({"y_true": " Y_True", "y_score": "^p.*$"}).with_columns(pz=0.5)
    assert values(rows, "roc_auc", score="^p.*$") == {"^p.*$": approx(7 / 9)}


CLASSES = pl.DataFrame({"y_true": list("abc"), "a": [0.5, 0.4, 0.2], "b": [0.5, 0.4, 0.2]})
CLASSES = CLASSES.with_columns(c=1 - pl.col("a") - pl.col("b"))


@pytest.mark.parametrize(("order", "winner"), [("abc", "a"), ("bca", "b")])
def test_the_first_listed_class_wins_a_tie(order, winner):
    confusion = evalframe.evaluate(CLASSES, class_score=list(order)).confusion
    assert confusion.filter(pl.col("n") > 0)["predicted"].to_list() == [winner, winner, "c"]


def test_class_scores_can_be_renamed_mapped_or_found_by_their_prefix():
    prefixed = CLASSES.rename({name: f"y_score_{name}" for name in "abc"})
    named = {name: f"y_score_{name}" for name in "cab"}
    wanted = value(CLASSES, "log_loss", class_score=list("abc"))
    assert value(prefixed, "log_loss") == wanted
    assert value(prefixed, "log_loss", class_score=named) == approx(wanted)


def test_a_prediction_beats_the_highest_class_score():
    rows = CLASSES.with_columns(p="y_true")
    assert value(rows, "accuracy", class_score=list("abc"), prediction="p") == 1


def test_class_scores_that_do_not_add_up_are_not_rescaled():
    with warns("do not add up to 1"):
        brier = value(CLASSES.with_columns(a=0.0, b=0.0, c=0.0), "brier", class_score=list("abc"))
    assert brier == 1


def test_repeated_metrics_and_groupings_count_once():
    asked = ["fbeta@2, roc_auc", "fbeta@2.0", "fbeta@1"]
    metrics = evalframe.evaluate(scored(g="x"), metrics=asked, by=["g", "g"]).metrics
    each = [("fbeta", 1.0), ("fbeta", 2.0), ("roc_auc", None)]
    assert metrics.select("metric", "parameter").rows() == each * 2
