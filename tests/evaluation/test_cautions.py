"""Tables that are evaluated as they are, with a warning that they may mean something else.

Warnings are errors here, so a test without `warns` checks that there is none.
"""

import ast
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import evalframe
from evaluation.tables import refuses, scored, value, values, warns

SCORE = pl.col("y_score")
CONFIDENCE = 0.5 + (SCORE - 0.5).abs()


def classifier(count=200):
    random = np.random.default_rng(0)
    score = random.random(count)
    truth = random.random(count) < score
    return pl.DataFrame({"y_true": truth, "y_pred": score >= 0.5, "y_score": score})


def labels(truth, predicted):
    return pl.DataFrame({"y_true": truth, "y_pred": predicted})


def suggested(caught, name):
    """What Python would pass on, if the warning's advice were pasted into a call."""
    (warning,) = caught
    quoted = re.search(rf'{name}=("(\\.|[^"\\])*")', str(warning.message))
    return ast.literal_eval(quoted[1])


def derived(rows, caught):
    name, _, sql = suggested(caught, "derive").partition("=")
    return rows.with_columns(pl.sql_expr(sql).alias(name))


@pytest.mark.parametrize(
    ("no", "yes"), [(False, True), (0, 1), (0.0, 1.0), (-1, 1), ("won't", "will")]
)
def test_confidence_in_the_predicted_label(no, yes):
    plain = classifier()
    named = pl.col("y_true", "y_pred").replace_strict({False: no, True: yes})
    rows = plain.with_columns(named, y_score=CONFIDENCE)
    with warns("confidence in the predicted label") as caught:
        found = value(rows, "roc_auc", positive=yes)
    assert found == pytest.approx(roc_auc_score(plain["y_true"], rows["y_score"]))
    mended = value(derived(rows, caught), "roc_auc", score="p", positive=yes)
    assert mended == pytest.approx(value(plain, "roc_auc"))


def test_confidence_without_the_predicted_label():
    rows = classifier().select("y_true", y_score=CONFIDENCE)
    with warns("every row is flagged.*confidence"):
        assert value(rows, "recall") == 1
    assert value(rows, "recall", threshold=0.8) < 1


def test_confidence_of_one_model_among_others():
    good = classifier(3000)
    long = pl.concat(
        [
            good.with_columns(model=pl.lit("a")),
            good.with_columns(model=pl.lit("b"), y_score=CONFIDENCE),
        ]
    )
    with warns("No score of 'b'"):
        values(long, "roc_auc")
    wide = good.with_columns(sure=CONFIDENCE, label="y_pred")
    with warns("No score of 'sure'.*label"):
        values(wide, "roc_auc", score=["y_score", "sure"], prediction=["y_pred", "label"])


def test_high_scores_are_not_always_confidence():
    rows = classifier(3000)
    auc = value(rows, "roc_auc")
    assert value(rows.with_columns(y_score=0.5 + SCORE / 2), "roc_auc") == auc
    assert value(rows.sort("y_score", descending=True), "roc_auc") == auc
    assert value(rows.sort("y_score", descending=True).drop("y_pred"), "roc_auc") == auc


@pytest.mark.parametrize("turned", [1 - SCORE, -10 * SCORE])
def test_the_score_of_the_other_label(turned):
    rows = classifier().with_columns(y_score=turned)
    with warns("lower where it predicts 'true'") as caught:
        found = value(rows, "roc_auc")
    assert value(derived(rows, caught), "roc_auc", score="p") == pytest.approx(1 - found)


@pytest.mark.parametrize("written", ["extra_large", "Extra-Large", "Extra Large.", " Extra Large"])
@pytest.mark.parametrize("once", ["Extra Large", None])
def test_one_class_in_two_spellings(written, once):
    rows = labels(["Extra Large", "Extra Large", "S", "M"], [written, once or written, "S", "M"])
    with warns("differ only in case or punctuation") as caught:
        assert value(rows, "accuracy") == (0.75 if once else 0.5)
    assert value(derived(rows, caught), "accuracy", prediction="label") == 1


@pytest.mark.parametrize(
    ("true", "predicted"),
    [("A+", "A-"), ("C#", "C"), ("<50", ">50"), ("-1", "1"), ("1.5", "15"), ("?", "!")],
)
def test_signs_tell_classes_apart(true, predicted):
    assert value(labels([true, "x", "y", "z"], [predicted, "x", "y", "z"]), "accuracy") == 0.75


@pytest.mark.parametrize(
    "classes", [["a", "A", "b"], ["class", "time", "meta"], ["discrete", "continuous", "mixed"]]
)
def test_real_classes_that_look_like_mistakes(classes):
    assert value(labels([*classes, "x"], [*classes, classes[0]]), "accuracy") == 0.75


@pytest.mark.parametrize("shift", [1, -1])
def test_classes_numbered_from_another_start(shift):
    rows = labels([1, 2, 3], [1 + shift, 2 + shift, 3 + shift])
    with warns("numbered differently") as caught:
        assert value(rows, "accuracy", task="multiclass") == 0
    assert value(derived(rows, caught), "accuracy", task="multiclass", prediction="label") == 1


@pytest.mark.parametrize(
    "heading",
    [
        "discrete\tdiscrete\nclass\tmeta",
        "d\td\nclass\tmeta",
        "big\\ cat dog hen\tbig\\ cat dog hen\nclass\tmeta",
        "discrete\tdiscrete",
    ],
)
def test_rows_of_a_header_among_the_classes(tmp_path, heading):
    path = tmp_path / "in.tsv"
    path.write_text(f"y_true\ty_pred\n{heading}\nbig cat\tbig cat\ndog\tdog\nhen\then\ndog\then\n")
    with warns("probably .*header") as caught:
        assert value(path, "accuracy") != 0.75
    assert value(path, "accuracy", where=suggested(caught, "where")) == 0.75


def test_numbers_that_a_word_turns_into_classes():
    rows = labels(["1.5", "2.5", "3.5", "unknown"], ["1.5", "2.4", "3.6", "1.1"])
    with warns("because of 'unknown'"):
        assert value(rows, "accuracy") == 0.25
    assert value(rows, "accuracy", task="multiclass") == 0.25


def test_several_truths_of_flags():
    rows = pl.DataFrame({"a": [0, 1] * 1000, "b": [True, False] * 1000, "p": 1, "q": 0.5})
    columns = {"truth": ["a", "b"], "prediction": ["p", "q"], "metrics": "mae"}
    with warns('task="multilabel"'):
        found = evalframe.evaluate(rows, **columns).metrics
    assert found.equals(
        evalframe.evaluate(rows, task="regression", **columns).metrics.with_columns(found["run_id"])
    )
    rows[-1, "a"] = 2
    assert evalframe.evaluate(rows, **columns).metrics["value"].max() == pytest.approx(0.5005)


def test_the_brier_score_of_two_class_scores():
    rows = scored().with_columns(other=1 - SCORE)
    classes = {"class_score": {"0": "other", "1": "y_score"}}
    with warns('twice the binary.*score="y_score" and positive="1"'):
        assert value(rows, "brier", **classes) == pytest.approx(2 * value(rows, "brier"))
    assert value(rows, "log_loss", **classes) == pytest.approx(value(rows, "log_loss"))


@pytest.mark.parametrize("metric", ["min_cost@5", "max_f1", "recall_at_fpr@0.1"])
def test_an_operating_point_ignores_the_threshold(metric):
    rows = classifier().with_row_index()
    with warns(f"threshold= does not apply to '{metric}'"):
        found = value(rows, metric, threshold="min_cost@5", tune_where="index < 100")
    assert found == value(rows[100:], metric)
    with warns("threshold= does not apply"):
        value(rows, metric, threshold=0.3)
    assert len(values(rows, [metric, "f1"], key="metric", threshold=0.3)) == 2


def test_rows_with_no_weight_are_counted():
    rows = scored(w=[0, 1, 1, 0, 1, 1])
    with warns("2 rows have a weight of 0 in 'w'") as caught:
        found = value(rows, "roc_auc", weight="w")
    assert found == value(rows, "roc_auc", weight="w", where=suggested(caught, "where")) == 0.75


def test_a_model_that_the_thresholds_do_not_name():
    rows = scored().with_columns(new=SCORE)
    options = {"score": ["y_score", "new"], "column": "threshold"}
    with warns("does not name 'new', so 0.5"):
        assert values(rows, "recall", threshold={"y_score": 0.2}, **options)["new"] == 0.5
    assert values(rows, "recall", threshold=["y_score=0.2", 0.5], **options)["new"] == 0.5


@pytest.mark.parametrize(
    ("truth", "predicted", "options"),
    [
        (["yes", "no"], [1, 0], {}),
        (["yes", "no"], [1, 0], {"positive": "yes"}),
        (["yes", "no"], [False, False], {"positive": "yes"}),
        ([1, 0], ["yes", "no"], {"task": "binary"}),
        (["yes", "no"], ["Yes", "No"], {}),
        ([-1, 1], [0, 1], {"task": "binary"}),
    ],
)
def test_two_classes_that_the_columns_name_differently(truth, predicted, options):
    with refuses("'y_true' holds .*, but 'y_pred' holds .*name the two classes alike"):
        evalframe.evaluate(labels(truth, predicted), **options)
