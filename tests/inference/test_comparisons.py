import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from evalframe import EvalframeWarning, InputError
from inference.samples import TASKS, delong_variance, ends, evaluate, row, table, two_models


def compare(data, **options):
    models = [name for name in "abc" if name in data.columns]
    options = {"score": models, "baseline": "a", "metrics": "roc_auc", "bootstrap": 200} | options
    return evaluate("binary", data, **options).comparisons


def long(data):
    return data.unpivot(
        ["a", "b"], index=["id", "y_true"], variable_name="model", value_name="y_score"
    )


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("digits", [1, 12])
def test_auc_is_compared_by_delongs_paired_test(weight, digits):
    data = two_models(gaps=(1, 1.2)).with_columns(pl.col("a", "b").round(digits))
    found = row(compare(data, weight=weight))
    truth, weights, a, b = (data[name].to_numpy() for name in ("y_true", "w", "a", "b"))
    error = delong_variance(truth, weights if weight else np.ones(300), b, a) ** 0.5
    difference = found["value"] - found["baseline_value"]
    assert (found["difference"], found["std_error"]) == pytest.approx((difference, error))
    assert found["p_value"] == pytest.approx(2 * stats.norm.sf(abs(difference) / error))
    assert ends(found) == pytest.approx(stats.norm.interval(0.95, difference, error))
    assert found["method"] == "delong"


@pytest.mark.parametrize("exact", [False, True])
def test_a_mean_loss_has_the_error_of_the_paired_differences(exact):
    data = two_models()
    losses = (data["y_true"] - data["b"]) ** 2 - (data["y_true"] - data["a"]) ** 2
    found = row(compare(data, metrics="brier", bootstrap=600, exact_bootstrap=exact))
    assert found["difference"] == pytest.approx(losses.mean())
    assert found["std_error"] == pytest.approx(stats.sem(losses.to_numpy()), rel=0.12)
    assert (found["method"], found["verdict"]) == ("paired_bootstrap", "better")


def test_with_no_flag_a_comparison_is_students_paired_test():
    data = two_models()
    own, other = (((data["y_true"] - data[name]) ** 2).to_numpy() for name in "ba")
    found, expected = row(compare(data, metrics="brier", bootstrap=0)), stats.ttest_rel(own, other)
    assert found["method"] == "paired_slope"
    assert ends(found) == pytest.approx(tuple(expected.confidence_interval()))
    assert found["p_value"] == pytest.approx(expected.pvalue, rel=1e-5, abs=0)


@pytest.mark.parametrize("cluster", [None, "customer"])
def test_slopes_and_replicates_agree_on_a_difference(cluster):
    data = two_models(2000).with_columns(customer=pl.col("id") // 4)
    asked = {"metrics": "average_precision,break_even,f1,mcc", "weight": "w", "cluster": cluster}
    sloped, resampled = (compare(data, **asked, bootstrap=count) for count in (0, 1000))
    assert set(sloped["method"]) == {"paired_cluster_slope" if cluster else "paired_slope"}
    assert sloped["std_error"].to_list() == pytest.approx(resampled["std_error"], rel=0.15)


def test_a_macro_average_has_the_degrees_of_freedom_of_its_rarest_classes():
    sizes = np.array([200, 100, 4])
    data = pl.DataFrame({"y_true": np.repeat(list("xyz"), sizes)}).with_row_index("id")
    models = {
        name: pl.when(pl.col("id") % every > 0).then("y_true").otherwise(pl.lit("x"))
        for name, every in (("a", 2), ("b", 3))
    }
    options = {"prediction": ["a", "b"], "class_score": [], "baseline": "a", "bootstrap": 500}
    found = evaluate("multiclass", data.with_columns(**models), metrics="recall_macro", **options)
    found = row(found.comparisons)
    satterthwaite = (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum()
    of_rows = 9 / (1 / sizes).sum() - 1
    freedom = 1 / (1 / satterthwaite + 1 / of_rows + 1 / 499 + 1 / 511)
    expected = stats.t.interval(0.95, freedom, found["difference"], found["std_error"])
    assert ends(found) == pytest.approx(expected)


def test_clusters_widen_a_comparison():
    data = two_models()
    found = row(compare(pl.concat([data] * 9), cluster="id"))
    assert found["std_error"] == pytest.approx(row(compare(data))["std_error"], rel=0.2)
    assert found["method"] == "paired_cluster_bootstrap"


def test_holm_adjusts_one_models_segments_together():
    data = two_models(1200, gaps=(1, 1.3, 0.8)).with_columns(part=pl.col("id") % 5)
    found = compare(data, by="part", metrics="roc_auc,gini")
    positives = data.group_by("part").agg(pl.sum("y_true")).sort("part")["y_true"].to_numpy()
    for _, family in found.group_by("model", "metric"):
        statistics = (family["difference"] / family["std_error"]).abs().to_numpy()
        p = 2 * stats.t.sf(statistics, np.array([positives.sum(), *positives]) - 1)
        overall, p = p[0], p[1:]
        expected = [min(1, max((p >= other).sum() * other for other in p[p <= one])) for one in p]
        assert family["p_adjusted"].to_list() == pytest.approx([overall, *expected])
        assert ((family["verdict"] != "unclear") == (family["p_adjusted"] < 0.05)).all()
    assert set(found["verdict"]) == {"better", "worse", "unclear"}


@pytest.mark.parametrize(("baseline", "verdict"), [("a", "better"), ("b", "worse")])
def test_a_verdict_knows_which_way_is_better(baseline, verdict):
    asked = "roc_auc,log_loss,fnr,min_cost@2,tp,prevalence"
    found = compare(two_models(1500), metrics=asked, baseline=baseline)
    verdicts = dict(found.select("metric", "verdict").iter_rows())
    assert [verdicts.pop(name) for name in ("tp", "prevalence")] == [None, None]
    assert set(verdicts.values()) == {verdict}


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [(2, 1, "better"), (-2, -1, "better"), (2, -1, "better"), (1, -2, "worse"), (2, -2, "unclear")],
)
def test_bias_is_better_nearer_zero(old, new, verdict):
    data = table("regression").with_columns(a=pl.col("y_pred") + old, b=pl.col("y_pred") + new)
    found = evaluate("regression", data, prediction=["a", "b"], baseline="a", metrics="bias")
    assert row(found.comparisons)["verdict"] == verdict


@pytest.mark.parametrize("bootstrap", [0, 20])
@pytest.mark.parametrize("task", TASKS)
def test_a_model_is_no_different_from_its_copy(task, bootstrap):
    data = table(task, (3, 100))
    both = pl.concat(
        [data.with_columns(model=pl.lit("a")), data[::-1].with_columns(model=pl.lit("b"))]
    )
    asked = {"bootstrap": bootstrap} if bootstrap else {"metrics": None}
    found = evaluate(task, both, id="id", by="part", baseline="a", **asked).comparisons
    found = found.filter(status="ok")
    assert set(found["difference"]) == {0}
    assert set(found["p_adjusted"]) == {1}
    assert set(found["verdict"]) <= {"unclear", None}


def test_three_examples_that_agree_prove_nothing():
    data = pl.DataFrame({"y_true": [1, 1, 1, 0], "a": [0.1] * 4, "b": [0.9, 0.9, 0.9, 0.1]})
    for found in compare(data, metrics="recall").iter_rows(named=True):
        assert (found["difference"], found["p_value"], found["verdict"]) == (1, 0.25, "unclear")
        assert found["ci_low"] < 0 < found["ci_high"] == 1


@pytest.mark.parametrize(("metric", "span"), [("roc_auc", 1), ("gini", 2)])
def test_two_perfect_rankings_are_not_proved_equal(metric, span):
    data = pl.DataFrame({"y_true": [1] * 3 + [0] * 20, "a": range(23, 0, -1)})
    found = row(compare(data.with_columns(b="y_true"), metrics=metric))
    unseen = span * stats.binomtest(0, 3).proportion_ci(method="wilson").high
    assert (found["difference"], found["p_value"], found["verdict"]) == (0, 1, "unclear")
    assert ends(found) == pytest.approx((-unseen, unseen))


def test_models_that_rank_alike_have_delongs_interval():
    assert ends(row(compare(two_models().with_columns(b=pl.col("a") / 2)))) == (0, 0)


def test_models_are_compared_on_the_rows_that_both_scored():
    data = two_models()
    is_absent = pl.when(model="a").then(pl.col("id") < 40).otherwise(pl.col("id") >= 280)
    options = {"id": "id", "baseline": "a", "metrics": "roc_auc,f1", "bootstrap": 50}
    with pytest.warns(EvalframeWarning, match="240 of its 280 rows"):
        found = evaluate("binary", long(data).filter(~is_absent), **options)
    shared = compare(data[40:280], **options)
    assert_frame_equal(found.comparisons.drop("run_id"), shared.drop("run_id"))
    assert set(found.comparisons["n"]) == {240}
    assert set(found.metrics["n"]) == {260, 280}


def test_an_undefined_metric_has_no_verdict():
    data = two_models().with_columns(part="y_true")
    found = row(compare(data, by="part"), segment="false")
    assert (found["status"], found["difference"], found["verdict"]) == ("no_positives", None, None)


def test_an_unknown_baseline_is_refused():
    with pytest.raises(InputError, match=r"baseline=.*'champ'.*'a'"):
        compare(two_models(), baseline="champ")


def test_a_long_table_needs_ids():
    with pytest.raises(InputError, match="needs id="):
        evaluate("binary", long(two_models()), baseline="a")


def test_models_must_agree_on_the_truth():
    is_changed = (pl.col("id") == 17) & (pl.col("model") == "b")
    data = long(two_models()).with_columns(y_true=pl.col("y_true") ^ is_changed)
    with pytest.raises(InputError, match="disagree on the truth of the example id = 17"):
        evaluate("binary", data, id="id", baseline="a", metrics="roc_auc")


def test_models_must_share_an_example():
    data = long(two_models()).with_columns(id=pl.int_range(pl.len()))
    with pytest.raises(InputError, match="share no example"):
        evaluate("binary", data, id="id", baseline="a", metrics="roc_auc")
