"""Given, default and tuned cut-offs."""

import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored, value, values, warns


def test_a_score_at_the_threshold_is_flagged():
    assert [value(scored(), "tp", threshold=at) for at in (0.3, 0.30001, 0, 2)] == [3, 2, 3, 0]


def test_a_float32_score_meets_the_threshold_as_float32():
    rows = scored().cast({"y_score": pl.Float32})
    assert rows["y_score"][1] < 0.7
    assert value(rows, "tp", threshold=0.7) == 2
    assert value(rows, "tp", threshold=0.7, column="threshold") == 0.7
    assert value(rows.cast({"y_score": pl.Float64}), "tp", threshold=0.7) == 1


def test_each_column_of_a_wide_table_keeps_its_own_width():
    narrow = scored()["y_score"].cast(pl.Float32)
    rows = scored(narrow=narrow, widened=narrow.cast(pl.Float64))
    found = values(rows, "tp", score=["y_score", "narrow", "widened"], threshold=0.7)
    assert found == {"y_score": 2, "narrow": 2, "widened": 1}


def test_integer_scores_meet_a_fractional_threshold():
    assert value(scored(y_score=[9, 7, 6, 4, 3, 1]), "tp", threshold=3.5) == 2


@pytest.mark.parametrize("given", [["a=0.8", 0.2], ["b=0.2", "a=0.8"], {"a": 0.8, "b": 0.2}])
def test_each_model_can_have_its_own(given):
    rows = pl.concat([scored(model="a"), scored(model="b")])
    assert values(rows, "tp", threshold=given) == {"a": 1, "b": 3}
    assert values(rows, "tp", threshold=given, column="threshold") == {"a": 0.8, "b": 0.2}


def test_the_default_is_the_prediction_then_one_half():
    rows = scored(y_pred=[1, 1, 1, 1, 1, 0])
    assert (value(rows, "fp"), value(rows, "fp", column="threshold")) == (2, None)
    assert (value(scored(), "fp"), value(scored(), "fp", column="threshold")) == (1, 0.5)
    assert value(rows, "fp", threshold=0.65) == 0


def test_a_model_with_margins_has_none_in_any_segment_and_the_others_keep_theirs():
    rows = scored(margin=[3.0, 0.7, 0.6, 0.4, 0.3, 0.1], g=list("xxxyyy"))
    with warns("'margin' are not all in .* Set threshold="):
        result = evalframe.evaluate(rows, score=["y_score", "margin"], by="g", metrics="tp,brier")
    statuses = result.metrics.select("model", "status").unique(maintain_order=True).rows()
    assert statuses == [
        ("margin", "not_probabilities"),
        ("margin", "no_threshold"),
        ("y_score", "ok"),
    ]
    assert set(result.confusion["model"]) == set(result.calibration["model"]) == {"y_score"}


def test_margins_raise_no_warning_when_no_metric_needs_a_threshold():
    assert value(scored(y_score=[9, 7, 6, 4, 3, 1]), "roc_auc", column="threshold") is None


def tuning_and_test(**columns):
    judged = scored(y_score=[0.8, 0.2, 0.35, 0.3, 0.3, 0.1], part="test", g=list("xxxyyy"))
    return pl.concat([scored(part="tune", g="z"), judged]).with_columns(**columns)


def test_a_threshold_is_tuned_on_some_rows_and_judged_per_segment_on_the_others():
    options = {"threshold": "precision_at_recall@1", "tune_where": "part = 'tune'"}
    result = evalframe.evaluate(tuning_and_test(), metrics="recall", by="g", **options)
    assert result.metrics.select("segment", "value", "threshold", "n").rows() == [
        ("(all)", pytest.approx(2 / 3), 0.3, 6),
        ("x", 0.5, 0.3, 3),
        ("y", 1.0, 0.3, 3),
    ]
    assert result.runs.select("n_read", "n_used", "n_excluded").row(0) == (12, 6, 0)


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_tuning_is_per_model_and_weighted(dtype):
    rows = tuning_and_test(w=pl.when(y_score=0.6).then(9).otherwise(1), half=pl.col("y_score") / 2)
    options = {"threshold": "max_f1", "tune_where": "part = 'tune'", "score": ["y_score", "half"]}
    rows = rows.cast({"y_score": dtype, "half": dtype})
    found = values(rows, "tp", weight="w", column="threshold", **options)
    assert found == pytest.approx({"y_score": 0.7, "half": 0.35})


def test_a_tuned_threshold_can_be_to_flag_nothing():
    rows = tuning_and_test(y_score=1 - pl.col("y_score"))
    options = {"threshold": "recall_at_fpr@0", "tune_where": "part = 'tune'"}
    metrics = evalframe.evaluate(rows, metrics="fp,tp", **options).metrics
    assert metrics.select("value", "threshold", "status").rows() == [(0, None, "ok")] * 2


def test_an_unreachable_target_leaves_no_threshold():
    rows = tuning_and_test(y_score=1 - pl.col("y_score"))
    options = {"threshold": "recall_at_precision@0.99", "tune_where": "part = 'tune'"}
    with warns("unreachable"):
        assert value(rows, "recall", column="status", **options) == "no_threshold"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": "max_f1"}, "add tune_where="),
        ({"threshold": "0,5"}, "not a number"),
        ({"threshold": "nan"}, "finite"),
        ({"threshold": [0.2, 0.3]}, "one finite threshold"),
        ({"threshold": "y_scor=0.2"}, "Did you mean 'y_score'"),
        ({"tune_where": "part = 'tune'"}, "operating-point"),
        ({"tune_where": "part = 'tune'", "threshold": "roc_auc"}, "operating-point"),
        ({"tune_where": "part = 'tune'", "threshold": 0.5}, "operating-point"),
        ({"tune_where": "part = 'x'", "threshold": "youden"}, "matches no row"),
        ({"tune_where": "y_score > 0", "threshold": "youden"}, "No row is left"),
        ({"prediction": "y_true", "threshold": 0.5}, "needs scores"),
    ],
)
def test_a_bad_threshold_is_explained(options, cause):
    with refuses(cause):
        evalframe.evaluate(tuning_and_test(), **options)
