"""Reasons for a null value, and inputs on which rounding or a type could move a number."""

import math

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._metrics.formula import STATUSES
from metrics.cases import close, evaluate_all, every_metric, table


def result(metric, truth, output, **options):
    column = "y_pred" if options.get("task") else "y_score"
    rows = pl.DataFrame({"y_true": truth, column: output, "w": options.pop("weights", 1.0)})
    metrics = evalframe.evaluate(rows, metrics=metric, weight="w", **options).metrics
    return metrics.row(0, named=True)


REGRESSION = {"task": "regression"}
UNDEFINED = {
    "no_positives": ("recall", [0, 0], [0.1, 0.9], {}),
    "no_negatives": ("roc_auc", [1, 1], [0.1, 0.9], {}),
    "nothing_flagged": ("precision", [0, 1], [0.1, 0.2], {}),
    "all_flagged": ("npv", [0, 1], [0.8, 0.9], {}),
    "no_threshold": ("accuracy", [0, 1], [-1.0, 2.0], {}),
    "not_probabilities": ("log_loss", [0, 1], [0.0, 1.0000001], {}),
    "unreachable": ("recall_at_precision@0.9", [1, 0], [0.1, 0.9], {}),
    "constant_truth": ("r2", [0.1] * 3, [0.1, 0.2, 0.3], REGRESSION),
    "zero_truth": ("mape", [0.0, 1.0], [0.0, 1.0], REGRESSION),
    "out_of_domain": ("gamma_deviance", [0.0, 1.0], [1.0, 1.0], REGRESSION),
    "too_few_rows": ("brier", [0, 1], [0.1, 0.9], {"min_rows": 3}),
    "undefined": ("mse", [0.0, 1.0], [1e200, 1.0], REGRESSION),
}


@pytest.mark.filterwarnings("ignore:.*no default threshold")
@pytest.mark.parametrize("reason", UNDEFINED)
def test_an_undefined_value_is_null_with_its_reason(reason):
    metric, truth, output, options = UNDEFINED[reason]
    row = result(metric, truth, output, **options)
    assert (row["status"], row["n"]) == (reason, len(truth))
    assert {row[name] for name in ("value", "std_error", "ci_low", "ci_high")} == {None}


def test_a_segment_with_no_truth_has_no_labels():
    rows = pl.DataFrame({"y_true": [0, 1, None], "y_score": 0.5, "g": ["a", "a", "b"]})
    with pytest.warns(evalframe.EvalframeWarning, match="left out"):
        waiting = evaluate_all("binary", rows, weight=None).filter(segment="b")
    is_early = pl.col("metric").is_in(["volume", "flag_rate", "mean_score"])
    shown = waiting.filter(~is_early).select("value", "status", "n", "n_excluded").unique()
    assert shown.rows() == [(None, "no_labels", 0, 1)]
    assert waiting.filter(is_early)["value"].to_list() == [1, 0.5, 1]


def test_every_reason_is_tried_here():
    assert {*UNDEFINED, "no_labels", "too_few_periods", "ok"} == set(STATUSES)


def test_margins_null_just_the_metrics_that_need_a_threshold_or_probabilities():
    rows = table("binary")
    plain = evaluate_all("binary", rows, by=None)
    with pytest.warns(evalframe.EvalframeWarning, match="threshold="):
        wide = evaluate_all("binary", rows.with_columns(pl.col("y_score") * 8 - 4), by=None)
    by_status = dict(wide.group_by("status").agg("metric").rows())
    assert set(by_status["not_probabilities"]) == {"log_loss", "brier", "ece", "observed_expected"}
    assert set(by_status["no_threshold"]) == {
        *("tp", "fp", "fn", "tn", "accuracy", "precision", "recall", "fpr", "fnr", "specificity"),
        *("npv", "f1", "fbeta", "balanced_accuracy", "mcc", "kappa", "flag_rate", "cost"),
    }
    is_kept = (wide["status"] == "ok") & (wide["metric"] != "mean_score")
    assert wide["value"].filter(is_kept).to_list() == close(
        plain.filter(is_kept)["value"].to_list()
    )


def test_f1_is_zero_where_precision_is_null():
    assert result("f1", [0, 1], [0.1, 0.2])["value"] == 0


def test_never_predicting_a_class_cannot_raise_an_average():
    row = result("precision_macro", list("aabc"), list("aabb"), task="multiclass")
    assert row["value"] == close((1 + 0.5 + 0) / 3)


def test_a_class_of_another_segment_moves_no_average():
    rows = pl.DataFrame({"y_true": list("aabc"), "y_pred": list("abbc"), "g": list("xxxy")})
    averages = "fpr_micro,fpr_macro,f1_macro,recall_macro,balanced_accuracy"
    within, alone = (
        evalframe.evaluate(own, task="multiclass", metrics=averages, by="g").metrics
        for own in (rows, rows.filter(g="x"))
    )
    assert within.filter(segment="x")["value"].equals(alone.filter(segment="x")["value"])


def test_log_loss_is_clipped_at_epsilon():
    assert result("log_loss", [1, 0], [0.0, 1.0])["value"] == close(52 * math.log(2))


def test_a_target_that_is_met_exactly_is_reached():
    row = result("recall_at_precision@0.3", [1] * 3 + [0] * 7, [0.4] * 10, weights=0.1)
    assert (row["value"], row["threshold"]) == (1, 0.4)


def test_flagging_nothing_has_a_null_threshold():
    row = result("max_accuracy", [0, 0, 1], [0.9, 0.8, 0.1])
    assert (row["value"], row["threshold"], row["status"]) == close((2 / 3, None, "ok"))


@pytest.mark.parametrize("weight", [1e-9, 0.1, 1 / 3, 7e11])
def test_equal_weights_give_the_unweighted_median(weight):
    errors = np.arange(1.0, 1001)
    row = result("median_ae", errors * 0, errors, weights=weight, **REGRESSION)
    assert row["value"] == 500.5


def test_r2_survives_a_mean_that_dwarfs_the_spread():
    truth, predicted = np.array([1.0, 2, 3, 4]), np.array([1.5, 2, 3, 3.5])
    assert result("r2", truth + 1e12, predicted + 1e12, **REGRESSION)["value"] == close(0.9)


def test_unsigned_errors_do_not_wrap():
    truth, predicted = (pl.Series(values, dtype=pl.UInt8) for values in ([200, 3], [1, 4]))
    assert result("bias", truth, predicted, **REGRESSION)["value"] == -99


def test_a_score_on_a_bins_edge_is_in_the_bin_above():
    assert result("ece@100", [0, 1], [0.285, 0.29])["value"] == close((0.285 + 0.71) / 2)


def test_a_mean_of_outputs_is_undefined_where_one_output_is():
    rows = pl.DataFrame({"a": [1.0, 1.0], "b": [1.0, 2.0], "p": [1.0, 2.0]})
    metrics = evalframe.evaluate(
        rows, truth=["a", "b"], prediction=["p", "p"], metrics="r2"
    ).metrics
    assert metrics.select("target", "value", "status").rows() == [
        (None, None, "constant_truth"),
        ("a", None, "constant_truth"),
        ("b", 1.0, "ok"),
    ]


def test_labels_alone_give_the_same_counts_as_with_scores():
    rows = table("multiclass", 5, "skewed")
    scored = ("roc_auc", "average_precision", "log_loss", "brier", "mean_score", "top_k")
    asked = [name for name in every_metric("multiclass") if not name.startswith(scored)]
    with_scores, without = (
        evaluate_all("multiclass", rows, metrics=asked, prediction=column).select("value", "status")
        for column in (None, "y_pred")
    )
    assert without.rows() == close(with_scores.rows())


def test_a_weighted_kappa_refuses_classes_that_are_not_whole_numbers():
    with pytest.raises(evalframe.InputError, match="must be whole numbers, and not 'high'"):
        result("kappa_quadratic", ["1", "high"], ["1", "2"], task="multiclass")


def test_there_is_no_tweedie_deviance_between_0_and_1():
    with pytest.raises(evalframe.InputError, match="does not exist"):
        result("tweedie_deviance@0.5", [1.0, 2.0], [1.0, 3.0], **REGRESSION)
