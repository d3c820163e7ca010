"""No interval reaches a value that its metric, or a difference of two, cannot take."""

import math

import numpy as np
import polars as pl
import pytest

import evalframe
from inference.samples import ends, row, table

LIMITS = {
    "lift@0.5": (0, 2),
    "partial_auc@0.5": (1 / 3, 1),
    "max_accuracy": (0.5, 1),
    "min_cost@0.25": (0, 0.2),
    "log_loss": (0, -math.log(2**-52)),
}


def reach(rows):
    return rows["ci_low"].min(), rows["ci_high"].max()


@pytest.fixture(scope="module")
def tiny_segments():
    random = np.random.default_rng(0)
    data = table("binary", (2, 3, 4, 6, 8, 12) * 8).with_columns(f=pl.col("id") % 2)
    data = data.with_columns(other=random.random(len(data)).round(1))
    options = {"score": ["y_score", "other"], "baseline": "other", "fold": "f", "by": "part"}
    return evalframe.evaluate(data, metrics=[*LIMITS, "tn"], bootstrap=50, curves=0, **options)


@pytest.mark.parametrize("label", LIMITS)
def test_limits_that_follow_from_the_definition(tiny_segments, label):
    name, (floor, ceiling) = label.partition("@")[0], LIMITS[label]
    for rows in (tiny_segments.metrics, tiny_segments.fold_summary):
        assert reach(rows.filter(metric=name)) == pytest.approx((floor, ceiling), abs=1e-9)
    differences = reach(tiny_segments.comparisons.filter(metric=name))
    assert max(map(abs, differences)) == pytest.approx(ceiling - floor)


def test_a_count_is_at_most_the_weight_of_its_segment(tiny_segments):
    counts = tiny_segments.metrics.filter(metric="tn")
    assert (counts["ci_high"] / counts["weight"]).max() == 1
    differences = tiny_segments.comparisons.filter(metric="tn")
    assert (differences["ci_high"] / differences["n"]).max() == 1


def test_the_prevalence_of_the_sample_sets_no_limit():
    data = pl.DataFrame({"y_true": [1] * 20 + [0] * 80, "y_score": np.linspace(1, 0, 100)})
    found = row(evalframe.evaluate(data, metrics="lift@0.1", bootstrap=200).metrics)
    assert found["value"] == pytest.approx(5)
    assert 6 < found["ci_high"] <= 10


def test_the_gap_of_a_weak_segment():
    place = np.arange(400)
    is_weak, truth = place < 40, place % 2
    is_wrong = is_weak & (place > 0)
    data = pl.DataFrame({"y_true": truth, "y_pred": truth ^ is_wrong, "weak": is_weak})
    found = row(evalframe.slices(data, metrics="accuracy").slices)
    assert (found["difference"], found["ci_low"]) == (pytest.approx(-0.975), -1)


def test_brier_exceeds_two_only_where_scores_add_up_to_more_than_one():
    def brier(scores):
        data = pl.DataFrame(scores, list("abcd"), orient="row").with_columns(y_true=pl.lit("a"))
        return row(evalframe.evaluate(data, class_score=list("abcd"), metrics="brier").metrics)

    assert ends(brier([[0.0, 1.0, 0.0, 0.0], [0.5, 0.5, 0.0, 0.0]]))[1] == 2
    with pytest.warns(evalframe.EvalframeWarning):
        found = brier([[0.0, 1.0, 1.0, 1.0], [0.0, 1.0, 1.0, 0.0]])
    assert found["ci_low"] < found["value"] == 3.5 < found["ci_high"]
