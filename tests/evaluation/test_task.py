"""What the task and the positive label are taken to be, and when that is asked."""

import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored, value, warns


def task_of(truth, predicted, **options):
    rows = pl.DataFrame({"y_true": truth, "y_pred": predicted})
    names = set(evalframe.evaluate(rows, **options).metrics["metric"])
    return "regression" if "mse" in names else "multiclass" if "f1_macro" in names else "binary"


@pytest.mark.parametrize(
    ("truth", "predicted", "task"),
    [
        ([0, 1], [1, 1], "binary"),
        ([-1, 1], [1, -1], "binary"),
        ([True, False], [1, 0], "binary"),
        ([0.0, 1.0], [1.0, 1.0], "binary"),
        (["a", "b", "c"], ["a", "a", "a"], "multiclass"),
        (["0", "1", "2"], ["0", "1", "1"], "multiclass"),
        ([0.5, 1.0], [0.2, 0.9], "regression"),
        ([0.0, 1.0], [-0.2, 1.4], "regression"),
        ([1.0, 7.0], [1.5, 6.0], "regression"),
    ],
)
def test_a_clear_task_is_inferred(truth, predicted, task):
    assert task_of(truth, predicted) == task


@pytest.mark.parametrize(
    ("truth", "predicted", "flags"),
    [
        ([0, 1, 2], [0, 1, 1], "task="),
        ([1, 2], [1, 2], "task="),
        ([3, 10, 25], [2.5, 11.0, 20.1], "task="),
        ([0, 1], [0.2, 0.9], "score=.*task="),
        ([0.0, 1.0], [0.2, 1.0], "score=.*task="),
        ([False, True], [0.2, 0.9], "score=.*task="),
        (["no", "yes"], ["no", "no"], "positive="),
    ],
)
def test_an_unclear_one_is_asked_about(truth, predicted, flags):
    with refuses(flags):
        task_of(truth, predicted)


def test_whole_floats_are_regression_with_a_warning():
    with warns('task="multiclass"'):
        assert task_of([1.0, 2.0, 3.0], [1.0, 2.0, 2.0]) == "regression"


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_given_task_is_obeyed(task):
    assert task_of([0, 1, 1], [0, 1, 0], task=task) == task


def test_classes_match_across_types():
    rows = pl.DataFrame({"y_true": [0, 1, 2], "y_pred": [0.0, 1.0, 1.0]})
    confusion = evalframe.evaluate(rows, task="multiclass").confusion
    assert confusion.select("truth", "predicted").rows() == [("0", "0"), ("1", "1"), ("2", "1")]


def test_labels_that_never_match_are_warned_of():
    with warns("spelt alike"):
        task_of(["a", "b", "c"], ["x", "y", "z"])


def labelled(positive, negative):
    return scored(y_true=[positive if truth else negative for truth in scored()["y_true"]])


@pytest.mark.parametrize("labels", [(1, 0), (1, -1), (True, False), (1.0, 0.0), ("TRUE", "FALSE")])
def test_one_or_true_is_positive_by_default(labels):
    assert value(labelled(*labels), "roc_auc") == pytest.approx(7 / 9)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (("bad", "good"), "bad"),
        ((0, 1), 0),
        ((0, 1), "0"),
        ((2, 1), 2),
        ((2.0, 1.0), "2"),
        ((-1, 1), -1),
        ((False, True), False),
        ((False, True), "false"),
    ],
)
def test_positive_names_the_label_and_does_not_turn_the_score(labels, positive):
    assert value(labelled(*labels), "roc_auc", positive=positive) == pytest.approx(7 / 9)


@pytest.mark.parametrize("labels", [("yes", "no"), (2, 1), (0, -1), ("yes", "yes")])
def test_any_other_labels_are_asked_about(labels):
    with refuses("positive="):
        evalframe.evaluate(labelled(*labels))


@pytest.mark.parametrize("labels", [("1", "1.0"), ("True", "true"), ("FALSE", "false")])
def test_two_spellings_of_a_label_are_not_two_classes(labels):
    with refuses("one label in two spellings"):
        evalframe.evaluate(scored(y_true=list(labels) * 3))


def test_a_positive_label_that_is_not_there():
    with refuses("positive=\"Yes\" is not a label. Choose from 'no', 'yes'"):
        evalframe.evaluate(labelled("yes", "no"), positive="Yes")
    with warns('positive="yes" never occurs'):
        status = value(labelled("no", "no"), "recall", positive="yes", column="status")
    assert status == "no_positives"


def test_a_label_that_is_filtered_out_is_no_third_label():
    rows = scored(y_true=[1, 1, 0, 0, 1, 2], w=[1, 1, 1, 1, 1, 0])
    assert value(rows, "roc_auc", where="y_true < 2") == pytest.approx(4 / 6)
    with warns("weight of 0"):
        assert value(rows, "roc_auc", weight="w") == pytest.approx(4 / 6)
