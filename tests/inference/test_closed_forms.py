import numpy as np
import polars as pl
import pytest
from scipy import stats

import evalframe
from evalframe._engines import open_engine
from evalframe._evaluation import evaluate_source
from evalframe._inference.interval import far_tail_interval
from evalframe._inputs import open_source
from evalframe._options import Options
from inference.samples import delong_variance, ends, evaluate, row, table


def flagged(hits, positives):
    return pl.DataFrame({"y_true": 1, "y_pred": (np.arange(positives) < hits).astype(int)})


@pytest.mark.parametrize("confidence", [0.8, 0.95])
@pytest.mark.parametrize(("hits", "positives"), [(0, 7), (1, 1), (3, 10), (10, 10), (499, 500)])
def test_a_share_has_wilsons_interval(hits, positives, confidence):
    found = row(
        evaluate(
            "binary", flagged(hits, positives), metrics="recall", confidence=confidence
        ).metrics
    )
    expected = stats.binomtest(hits, positives).proportion_ci(confidence, "wilson")
    assert ends(found) == pytest.approx(tuple(expected))
    assert (found["ci_method"], found["confidence"]) == ("wilson", confidence)


def test_the_far_tail_is_clopper_and_pearsons():
    options = Options(task="binary", metrics=("recall",))
    with open_engine(None, None) as engine:
        estimates = evaluate_source(open_source(flagged(7, 10), options), options, engine).estimates
    expected = stats.binomtest(7, 10).proportion_ci(0.999, "exact")
    assert np.ravel(far_tail_interval(estimates.inference, 0.001)) == pytest.approx(tuple(expected))


def test_f1_is_wilsons_interval_of_the_overlap():
    data = pl.DataFrame({"y_true": [1] * 8 + [0] * 12, "y_pred": [1] * 5 + [0] * 13 + [1] * 2})
    overlaps = stats.binomtest(5, 10).proportion_ci(method="wilson")
    found = row(evaluate("binary", data, metrics="f1").metrics)
    assert ends(found) == pytest.approx([2 * end / (1 + end) for end in overlaps])


def test_a_weighted_share_counts_no_more_trials_than_its_error_implies():
    data = table("binary")
    found = row(evaluate("binary", data, metrics="accuracy", weight="w").metrics)
    right, weight = ((data["y_score"] >= 0.5) == data["y_true"]).to_numpy(), data["w"].to_numpy()
    share = np.average(right, weights=weight)
    error = np.sqrt((weight**2 * (right - share) ** 2).sum()) / weight.sum()
    assert found["std_error"] == pytest.approx(error)

    # Wilson's ends are the shares whose own variance puts the observed one at the quantile.
    trials = [end * (1 - end) * (1.959964 / (end - share)) ** 2 for end in ends(found)]
    assert trials[0] == pytest.approx(trials[1])
    assert 0.97 < trials[0] / (share * (1 - share) / error**2) < 1 + 1e-6


def test_one_light_miss_does_not_pass_for_many_trials():
    data = flagged(9, 10).with_columns(w=pl.Series([1.0] * 9 + [0.001]))
    assert row(evaluate("binary", data, metrics="recall", weight="w").metrics)["ci_low"] < 0.75


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_error_of_auc_is_delongs(ties, weight):
    data = table("binary", ties=ties)
    found = evaluate("binary", data, metrics="roc_auc,gini", weight=weight).metrics
    weights = data["w"].to_numpy() if weight else np.ones(data.height)
    variance = delong_variance(data["y_true"].to_numpy(), weights, data["y_score"].to_numpy())
    auc, gini = row(found, metric="roc_auc"), row(found, metric="gini")
    assert (auc["std_error"] ** 2, auc["ci_method"]) == (pytest.approx(variance), "delong_logit")
    assert ends(gini) == pytest.approx([2 * end - 1 for end in ends(auc)])


def test_bias_has_students_interval():
    data = table("regression", (25,))
    errors = (data["y_pred"] - data["y_true"]).to_numpy()
    found = row(evaluate("regression", data, metrics="bias").metrics)
    assert ends(found) == pytest.approx(tuple(stats.ttest_1samp(errors, 0).confidence_interval()))


def test_the_interval_of_rmse_is_the_root_of_that_of_mse():
    found = evaluate("regression", table("regression", (25,)), metrics="mse,rmse").metrics
    squares = ends(row(found, metric="mse"))
    assert ends(row(found, metric="rmse")) == pytest.approx(np.sqrt(squares))


def test_no_intervals_leaves_them_out():
    found = evalframe.evaluate(table("binary"), no_intervals=True).metrics
    columns = found.select("std_error", "ci_low", "ci_high", "ci_method", "confidence")
    assert set(columns.null_count().row(0)) == {found.height}
