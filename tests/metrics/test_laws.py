"""What must hold for every metric of the catalogue, whatever its formula."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from metrics.cases import CASES, CLASSES, LABELS, LEVELS, evaluate_all, every_metric, listed, table

KEY = ("segment", "target", "metric", "parameter")
RESULT = ("value", "threshold", "status")
INTERVAL = ("std_error", "ci_low", "ci_high", "ci_method")
COUNTS = ("n", "n_positive", "n_excluded", "weight")
IS_WEIGHT = pl.col("metric").is_in(["tp", "fp", "fn", "tn", "volume"])

pytestmark = pytest.mark.parametrize("task", CASES)


def results(task, rows, **options):
    return evaluate_all(task, rows, no_intervals=False, **options)


@cache
def case(task, weights="tenths"):
    rows = table(task, 21, weights, segments=80)
    return rows, results(task, rows)


def assert_same(left, right, columns=(*RESULT, *INTERVAL, *COUNTS)):
    left, right = (side.select(*KEY, *columns).sort(KEY) for side in (left, right))
    if "ci_method" in columns:
        # A slope is a difference of two nearly equal values, so its interval keeps fewer digits.
        assert_frame_equal(left, right, rel_tol=1e-7, abs_tol=1e-9)
        others = pl.when(~pl.col("ci_method").str.starts_with("slope")).then(
            pl.col("ci_low", "ci_high")
        )
        left, right = (side.with_columns(others) for side in (left, right))
    assert_frame_equal(left, right, rel_tol=1e-9, abs_tol=1e-9)


def test_row_order_changes_nothing(task):
    rows, metrics = case(task)
    assert_same(results(task, rows.reverse()), metrics)


def test_renamed_labels_and_columns_change_nothing(task):
    rows, metrics = case(task)
    options = {}
    if task == "binary":
        # The positive label now sorts first.
        rows = rows.with_columns(pl.col("y_true").replace_strict({1: "bad", 0: "good"}))
        options = {"positive": "bad"}
    if task == "multiclass":
        names = dict(zip(CLASSES, ("9", "10", "Z z", "é"), strict=True))
        rows = rows.with_columns(pl.col("y_true", "y_pred").replace_strict(names))
        rows = rows.rename({f"y_score_{old}": f"y_score_{new}" for old, new in names.items()})
        metrics = metrics.with_columns(pl.col("target").replace(names))
        # The weighted kappas take the classes as numbers.
        metrics = metrics.filter(~pl.col("metric").str.starts_with("kappa_"))
        options = {"metrics": [one for one in every_metric(task) if not one.startswith("kappa_")]}
    # These names mean something else inside the engine.
    column, role = ("y_pred", "value") if task == "value" else ("y_true", "truth")
    rows = rows.rename({column: "weight", "w": "score"})
    options[role] = ["weight", *LABELS[1:]] if task == "multilabel" else "weight"
    metrics = metrics.with_columns(pl.col("target").replace("y_true", "weight"))
    assert_same(results(task, rows, weight="score", **options), metrics)


def test_whole_weights_are_repeated_rows(task):
    rows, metrics = case(task, "whole")
    repeated = rows[np.repeat(np.arange(len(rows)), rows["w"].cast(int))]
    assert_same(evaluate_all(task, repeated, weight=None), metrics, (*RESULT, "weight"))


def test_a_zero_weight_is_a_deleted_row(task):
    rows, metrics = case(task)
    ghosts = table(task, 22, segments=90).with_columns(pl.col(pl.Float64) * 3)
    padded = pl.concat([ghosts.with_columns(w=0.0), rows])
    with pytest.warns(evalframe.EvalframeWarning, match="weight of 0"):
        assert_same(results(task, padded), metrics)


@pytest.mark.parametrize("factor", [1e-20, 3e15])
def test_the_scale_of_the_weights_changes_only_the_counts(task, factor):
    rows, metrics = case(task)
    scaled = results(task, rows.with_columns(pl.col("w") * factor))
    amounts = pl.col("value", "std_error", "ci_low", "ci_high")
    unscaled = pl.when(IS_WEIGHT).then(amounts / factor).otherwise(amounts)
    assert_same(scaled.with_columns(unscaled), metrics, (*RESULT, *INTERVAL))


def test_a_segment_that_weighs_next_to_nothing_keeps_its_results(task):
    rows, metrics = case(task)
    factor = pl.when(g="s79").then(2.0**-100).otherwise(1.0)
    light = results(task, rows.with_columns(pl.col("w") * factor))
    own = (one.filter(~IS_WEIGHT, segment="s79") for one in (light, metrics))
    assert_same(*own, (*RESULT, *INTERVAL))


def test_a_segment_is_the_filtered_table(task):
    rows, metrics = case(task)
    for name in ("s9", "s79"):
        alone = results(task, rows.filter(g=name), by=None).with_columns(segment=pl.lit(name))
        assert_same(alone, metrics.filter(segment=name))


def test_a_value_is_within_its_bounds_or_else_null_with_a_reason(task):
    declared = listed(task).with_columns(pl.col("metric").str.replace("@.*", ""))
    rows = case(task)[1].join(declared, on="metric")
    value = pl.col("value")
    assert rows.filter((value < pl.col("low")) | (value > pl.col("high"))).is_empty()
    assert rows.filter(value.is_finite().fill_null(False) != (pl.col("status") == "ok")).is_empty()
    assert rows["value"].is_finite().all()
    assert rows["better"].equals(rows["better_right"])


def test_a_perfect_model_is_no_worse_in_the_declared_direction(task):
    rows, metrics = case(task)
    truth = pl.col("y_true")
    perfect = {"y_score": truth * 1.0} if task == "binary" else {"y_pred": truth}
    if task in ("value", "ranking"):
        perfect = {"y_pred": pl.col("y_pred") * 0 + 1} if task == "value" else {"y_score": truth}
    if task == "multiclass":
        perfect |= {f"y_score_{name}": (truth == name) * 1.0 for name in CLASSES}
    if task == "multilabel":
        perfect = {f"p_{label}": pl.col(label) * 1.0 for label in LABELS}
    if task == "quantiles":
        perfect = {f"q{level}": truth for level in LEVELS}
    # The deviances have values only in the segments whose numbers are all positive.
    by = "g" if task == "regression" else None
    best = evaluate_all(task, rows.with_columns(**perfect), by=by).drop_nulls("better")
    pairs = best.join(metrics, on=KEY, nulls_equal=True).select("better", "value", "value_right")
    assert len(pairs.drop_nulls()) > 0.7 * len(best)
    for better, ours, theirs in pairs.drop_nulls().rows():
        gain = {"higher": ours - theirs, "lower": theirs - ours, "zero": abs(theirs) - abs(ours)}
        assert gain[better] >= -1e-12
