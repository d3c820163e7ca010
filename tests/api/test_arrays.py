"""Arrays and dicts in place of a table and its columns' names."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import log_loss, roc_auc_score

import evalframe
from evalframe import EvalframeWarning, InputError, evaluate

RANDOM = np.random.default_rng(0)
P = RANDOM.uniform(0.01, 0.99, 200)
Y = (RANDOM.random(200) < P).astype(int)
OTHER = RANDOM.uniform(0.01, 0.99, 200)
REGION = RANDOM.choice(["EU", "US"], 200)
MATRIX = RANDOM.dirichlet(np.ones(3), 200)
CLASS = RANDOM.integers(3, size=200)
AUC = roc_auc_score(Y, P)


@pytest.mark.parametrize(
    "kind", [np.array, list, pd.Series, pd.Index, pl.Series, pa.array, lambda a: a[:, None]]
)
def test_any_librarys_array_is_a_column(kind):
    result = evaluate(truth=kind(Y), score=kind(P), metrics="roc_auc")
    assert result.value("roc_auc") == pytest.approx(AUC)


def test_a_dict_is_a_table_for_every_command():
    table = {"id": range(200), "y_score": list(P)}
    result = evaluate(table, labels={"id": range(200), "y_true": pd.Series(Y)}, id="id")
    assert result.value("roc_auc") == pytest.approx(AUC)
    assert evalframe.split(table, method="kfold").height == 200


def test_arrays_give_what_their_table_gives():
    weights, ids = RANDOM.uniform(1, 2, 200), np.arange(200)
    table = {"y": Y, "old": OTHER, "new": P, "region": REGION, "w": weights, "id": ids}
    same = {"baseline": "old", "metrics": "cost,recall", "alarm_cost": 2}
    named = evaluate(
        table,
        truth="y",
        score=["old", "new"],
        by="region",
        weight="w",
        miss_cost="w",
        id="id",
        **same,
    )
    arrays = evaluate(
        truth=Y,
        score={"old": OTHER, "new": P},
        by=pd.Series(REGION, name="region"),
        weight=weights,
        miss_cost=weights,
        id=ids,
        **same,
    )
    for name in ("metrics", "comparisons"):
        assert getattr(arrays, name).drop("run_id").equals(getattr(named, name).drop("run_id"))


def test_arrays_that_share_a_name_stay_apart():
    truth, prediction = pd.Series([1.5, 2.5], name="y"), pd.Series([2.5, 2.5], name="y")
    assert evaluate(truth=truth, prediction=prediction).value("mae") == 0.5


def test_a_model_may_be_called_model():
    assert evaluate(truth=Y, score={"model": P}).value("roc_auc") == pytest.approx(AUC)


def test_dicts_pair_by_name_whatever_their_order():
    result = evaluate(
        truth=Y, score={"a": P, "b": OTHER}, prediction={"b": OTHER > 0.5, "a": P > 0.5}
    )
    assert result.value("accuracy", model="a") == pytest.approx(np.mean((P > 0.5) == Y))
    outputs = evaluate(truth={"a": P, "b": OTHER}, prediction={"b": OTHER, "a": P}, metrics="mae")
    assert outputs.value("mae", target="a") == 0


def test_a_matrix_holds_several_outputs():
    result = evaluate(truth=MATRIX, prediction=MATRIX + np.array([0, 1, 2]), metrics="mae")
    assert result.value("mae", target="y_true_2") == pytest.approx(2)


def test_nan_among_text_is_a_missing_value():
    segments = np.array(["a", np.nan] * 100, object)
    result = evaluate(truth=Y, score=P, by=segments, metrics="roc_auc")
    assert result.value("roc_auc", group=None) == pytest.approx(roc_auc_score(Y[1::2], P[1::2]))


@pytest.mark.parametrize("classes", [[30, 2, 10], ["b", "a,c", "a=b"], [2.0, 0.0, 1.0]])
def test_a_matrixs_columns_are_the_classes_in_order(classes):
    classes = np.array(classes)
    result = evaluate(truth=classes[CLASS], class_score=MATRIX, classes=classes)
    assert result.value("log_loss") == pytest.approx(log_loss(CLASS, MATRIX))
    expected = roc_auc_score(CLASS == 0, MATRIX[:, 0])
    assert result.value("roc_auc", target=classes[0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "scores", [MATRIX, MATRIX.tolist(), pd.DataFrame(MATRIX), dict(enumerate(MATRIX.T))]
)
def test_numbered_or_named_columns_need_no_classes(scores):
    result = evaluate(truth=CLASS, class_score=scores, metrics="log_loss")
    assert result.value("log_loss") == pytest.approx(log_loss(CLASS, MATRIX))


def test_two_probabilities_are_a_score_or_two_classes():
    both = np.column_stack([1 - P, P])
    assert evaluate(truth=Y, score=both).value("roc_auc") == pytest.approx(AUC)
    result = evaluate(truth=Y == 1, class_score=both, classes=np.array([False, True]))
    assert result.value("roc_auc", target=True) == pytest.approx(AUC)


def test_several_models_matrices_are_paired():
    scores = {"old": MATRIX, "new": MATRIX[::-1]}
    result = evaluate(truth=CLASS, class_score=scores, baseline="old", metrics="log_loss")
    expected = log_loss(CLASS, scores["new"]) - log_loss(CLASS, MATRIX)
    assert result.comparisons["difference"].item() == pytest.approx(expected)


def test_the_other_tasks_and_commands_take_arrays():
    tries = evaluate(value=[1, 1, 1, 0], query=["a", "a", "a", "b"])
    assert tries.value("mean") == 0.5
    assert evaluate(truth=[0, 1], score=[0.9, 0.1], query=[7, 7]).value("mrr") == 0.5
    bad = np.where(REGION == "EU", 1 - Y, Y) * 0.8 + 0.1
    found = evalframe.slices(truth=Y, score=bad, column={"region": REGION})
    assert "region is EU" in " ".join(str(found).split())
    sides = {"before": "region = 'EU'", "after": "region = 'US'"}
    change = evalframe.explain(truth=Y, score=bad, by={"region": REGION}, **sides)
    assert change.changes.filter(segment_by="(all)")["contribution"].item() == 1
    assert "roc_auc" in str(change)


def test_quantiles_and_labels_take_arrays():
    forecast = evaluate(truth=P, quantile={0.1: P - 1, 0.9: P + 1}, metrics="interval_width@0.8")
    assert forecast.value("interval_width") == pytest.approx(2)
    labels = evaluate(truth=MATRIX > 0.3, score=MATRIX, task="multilabel")
    wrong = np.mean((MATRIX > 0.3) != (MATRIX >= 0.5))
    assert labels.value("hamming_loss") == pytest.approx(wrong)
    assert "hamming_loss" in str(labels)
    assert "interval_width@0.8" in str(forecast)


def test_a_shuffled_pandas_index_is_warned_of():
    with pytest.warns(EvalframeWarning, match="matched by position"):
        evaluate(truth=pd.Series(Y), score=pd.Series(P).sort_values(), metrics="roc_auc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to evaluate"),
        ({"y_true": Y, "y_score": P}, r"evaluate\(truth=y, score=p\)"),
        ({"truth": Y, "score": P[1:]}, "truth= has 200 values, but score= has 199"),
        ({"truth": Y, "score": MATRIX}, "class_score=p"),
        ({"truth": Y, "score": np.column_stack([P, OTHER])}, "several models"),
        ({"truth": Y, "score": np.column_stack([P, 1 - P]), "positive": 0}, "positive label's"),
        ({"truth": Y, "score": {"a": MATRIX}}, r"shape \(200, 3\)"),
        ({"truth": Y, "score": P, "weight": MATRIX}, "weight= takes one array"),
        ({"truth": [1, "a"], "score": [0.1, 0.2]}, "truth= must be an array"),
        ({"truth": Y, "score": iter(P)}, "score= must be an array"),
        ({"truth": CLASS + 1, "class_score": MATRIX}, "classes=model.classes_"),
        ({"truth": CLASS, "class_score": MATRIX, "classes": [0, 1]}, "names 2 classes"),
        ({"truth": Y, "class_score": P}, "use score="),
        ({"truth": Y, "score": P, "threshold": P}, "threshold="),
        ({"data": {"y_true": Y}, "score": P}, "score= takes a column's name"),
        ({"data": {"y_true": Y}, "score": {"a": P}}, "score= takes a column's name"),
        ({"data": {"y_score": P}, "truth": list(REGION)}, "truth= takes a column's name"),
        ({"data": {"y_true": Y}, "class_score": MATRIX}, "class_score= takes a column's name"),
        ({"data": Y}, "cannot be read"),
    ],
)
def test_a_mistake_gets_a_short_error_in_pythons_terms(options, message):
    with pytest.raises(InputError, match=message) as caught:
        evaluate(**options)
    assert len(caught.value.args[0]) < 300
    assert "--" not in str(caught.value)


def both(scores):
    return np.column_stack([1 - scores, scores])


def test_each_model_may_give_its_two_probabilities():
    named = evaluate(truth=Y, score={"old": both(OTHER), "new": both(P)}, metrics="roc_auc")
    assert named.value("roc_auc", model="new") == pytest.approx(AUC)
    listed = evaluate(truth=Y, score=[both(OTHER), both(P)], metrics="roc_auc")
    assert listed.metrics["value"].to_list() == pytest.approx([roc_auc_score(Y, OTHER), AUC])


@pytest.mark.parametrize("kind", [np.array, csr_matrix])
def test_labels_come_as_scikit_learn_gives_them(kind):
    truth = np.column_stack([Y, CLASS == 1])
    result = evaluate(truth=kind(truth), score=[both(P), both(OTHER)], task="multilabel")
    expected = roc_auc_score(truth, np.column_stack([P, OTHER]))
    assert result.value("roc_auc_macro") == pytest.approx(expected)


def test_lists_of_labels_are_refused_with_the_way_to_convert_them():
    labels = [["a", "b"], ["a"], []]
    with pytest.raises(InputError, match=r"rows of truth= differ in length.*MultiLabelBinarizer"):
        evaluate(truth=labels, prediction=labels, task="multilabel")


def test_quantile_levels_may_be_numbers_that_name_their_columns():
    table = {"y_true": [1.5, 9.5], "0.1": [1.0, 1.0], "0.9": [2.0, 2.0]}
    assert evaluate(table, quantile=[0.1, 0.9]).value("interval_coverage") == 0.5
