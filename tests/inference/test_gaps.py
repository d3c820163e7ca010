"""`--reference`: segments and models against a reference, on different rows."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats

import evalframe
from evalframe import EvalframeWarning, InputError
from inference.samples import TASKS, catalogue, ends, evaluate, row, table, two_models


def shares(**counts):
    """For each segment, so many of so many positives are flagged."""
    parts = [
        pl.DataFrame({"y_true": 1, "y_pred": (np.arange(rows) < hits).astype(int), "g": name})
        for name, (hits, rows) in counts.items()
    ]
    return pl.concat(parts)


def recall_gaps(data, **options):
    asked = {"task": "binary", "by": "g", "reference": "g=b", "metrics": "recall"} | options
    return evalframe.evaluate(data, **asked).gaps


# Examples (a), (b), (d) and (e) of Newcombe, Statistics in Medicine 17 (1998), 873-890: method 10.
@pytest.mark.parametrize(
    ("own", "other", "published"),
    [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((5, 56), (0, 29), (-0.0381, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
    ],
)
def test_two_shares_get_newcombes_interval(own, other, published):
    found = row(recall_gaps(shares(a=own, b=other)))
    assert found["difference"] == pytest.approx(own[0] / own[1] - other[0] / other[1])
    assert ends(found) == pytest.approx(published, abs=1e-4)
    assert (found["n"], found["n_reference"], found["method"]) == (own[1], other[1], "wilson")
    assert (found["against"], found["reference"], found["segment"]) == ("segment", "b", "a")


def test_large_samples_agree_with_the_normal_test_and_the_log_ratio():
    found = row(recall_gaps(shares(a=(3150, 10_000), b=(6000, 20_000))))
    error = np.sqrt(0.315 * 0.685 / 10_000 + 0.3 * 0.7 / 20_000)
    assert found["std_error"] == pytest.approx(error)
    assert found["p_value"] == pytest.approx(2 * stats.norm.sf(0.015 / error), rel=0.05)
    margin = 1.96 * np.sqrt(1 / 3150 - 1 / 10_000 + 1 / 6000 - 1 / 20_000)
    ratios = [found[name] for name in ("ratio_low", "ratio", "ratio_high")]
    assert ratios == pytest.approx(1.05 * np.exp([-margin, 0, margin]), rel=1e-3)
    assert found["verdict"] == "better"


def test_a_small_segment_with_no_hit_is_no_proof():
    found = row(recall_gaps(shares(a=(0, 12), b=(1000, 5000))))
    assert found["verdict"] == "unclear"
    assert found["p_value"] > 0.05
    assert (found["ratio"], found["ratio_low"]) == (0, 0)
    assert found["ratio_high"] > 1


def test_a_ratio_needs_a_positive_reference_and_a_metric_that_is_never_negative():
    assert row(recall_gaps(shares(a=(5, 56), b=(0, 29))))["ratio"] is None
    gaps = evaluate("regression", table("regression", (90, 90)), by="part", reference="part").gaps
    has_ratio = dict(gaps.select("metric", pl.col("ratio").is_not_null()).iter_rows())
    assert has_ratio["mae"]
    assert not has_ratio["bias"]
    assert not has_ratio["r2"]


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "customer"}], ids=str)
@pytest.mark.parametrize("task", TASKS)
def test_every_metric_gets_intervals_that_agree_with_its_test(task, options):
    data = table(task, (240, 120, 160))
    result = evaluate(task, data, by="part", reference="part", **options)
    gaps = result.gaps.filter(status="ok")
    assert gaps.select("metric", "parameter").n_unique() == len(catalogue(task))
    key = ["target", "metric", "parameter"]
    values = result.metrics.select("segment", *key, "value")
    both = gaps.join(values, ["segment", *key], nulls_equal=True).join(
        values.filter(segment="0"), key, nulls_equal=True, suffix="_reference"
    )
    is_clear = (pl.col("ci_low") > 0) | (pl.col("ci_high") < 0)
    has_ratio = pl.col("ratio_high").is_not_null()
    for law in (
        pl.col("value") == pl.col("value_right"),
        pl.col("reference_value") == pl.col("value_reference"),
        pl.col("difference").is_between("ci_low", "ci_high"),
        is_clear == (pl.col("p_value") < 0.05),
        ~has_ratio | pl.col("ratio").is_between("ratio_low", "ratio_high"),
        ~has_ratio | (is_clear != pl.lit(1).is_between("ratio_low", "ratio_high")),
        pl.col("p_adjusted") >= pl.col("p_value") - 0.05,
    ):
        assert both.filter(~law.fill_null(False)).is_empty(), law
    assert both.height == gaps.height


@pytest.mark.parametrize("metric", ["mae", "median_ae"])
def test_a_cluster_on_both_sides_cancels(metric):
    random = np.random.default_rng(0)
    errors = random.uniform(1, 9, 400) + random.normal(0, 0.3, (2, 400))
    data = pl.DataFrame(
        {"y_true": 0.5, "y_pred": 0.5 + errors.ravel(), "g": np.repeat([0, 1], 400)}
    )
    shared, apart = (
        row(
            evalframe.evaluate(
                data.with_columns(c=c), by="g", reference="g=0", cluster="c", metrics=metric
            ).gaps
        )
        for c in (np.arange(800) % 400, np.arange(800))
    )
    assert shared["std_error"] < apart["std_error"] / 2
    assert np.ptp(ends(shared)) < np.ptp(ends(apart)) / 2
    if metric == "mae":
        assert shared["std_error"] == pytest.approx(stats.sem(errors[1] - errors[0]), rel=0.15)
        assert apart["std_error"] == pytest.approx(np.hypot(*stats.sem(errors, axis=1)), rel=0.15)


def test_gaps_get_their_intervals_when_others_are_skipped():
    data = shares(a=(56, 70), b=(48, 80))
    assert ends(row(recall_gaps(data, no_intervals=True))) == ends(row(recall_gaps(data)))


def test_a_small_segment_that_lacks_the_large_errors_is_not_called_better():
    random = np.random.default_rng(0)
    segment = np.repeat(np.arange(101), [2000] + [20] * 100)
    data = pl.DataFrame({"y_true": 0.5, "y_pred": random.lognormal(size=4000), "g": segment})
    gaps = evalframe.evaluate(data, by="g", reference="g", metrics="rmse,mae").gaps
    assert set(gaps["verdict"]) == {"unclear"}


def test_verdicts_follow_the_metrics_direction():
    noise = np.random.default_rng(0).normal(size=400)
    data = pl.concat(
        pl.DataFrame({"y_true": noise[::-1], "y_pred": noise[::-1] + noise + bias, "g": name})
        for name, bias in (("over", 1.0), ("under", -1.0), ("fair", 0.0), ("far", -3.0))
    )
    gaps = evalframe.evaluate(data, by="g", reference="g=over", metrics="bias").gaps
    verdicts = dict(gaps.select("segment", "verdict").iter_rows())
    assert verdicts == {"fair": "better", "far": "worse", "under": "unclear"}
    data = shares(a=(90, 100), b=(50, 100), c=(10, 100)).with_columns(y_true="y_pred")
    assert recall_gaps(data, metrics="prevalence")["verdict"].to_list() == ["higher", "lower"]


def test_segments_share_one_chance_of_a_false_verdict():
    alone = row(recall_gaps(shares(a=(125, 200), b=(500, 1000))))
    others = {f"c{place}": (100, 200) for place in range(9)}
    beside = row(recall_gaps(shares(a=(125, 200), b=(500, 1000), **others)), segment="a")
    assert beside["p_adjusted"] == pytest.approx(10 * alone["p_adjusted"])
    assert beside["p_value"] == alone["p_value"]


def test_the_overall_row_is_a_family_of_its_own():
    wide = two_models(600, gaps=(1.0, 1.3)).with_columns(g=pl.col("id") % 10, k=pl.col("id") % 3)
    long = wide.unpivot(["a", "b"], index=["y_true", "g", "k"], variable_name="model")
    for data, name, options in (
        (wide, "comparisons", {"score": ["a", "b"], "baseline": "a"}),
        (long, "gaps", {"score": "value", "reference": "model=a"}),
    ):
        alone, beside = (
            getattr(evalframe.evaluate(data, metrics="roc_auc", **options, **more), name)
            for more in ({}, {"by": "g", "fold": "k"})
        )
        pooled = row(beside.filter(pl.col("fold").is_null()), segment_by="(all)")
        assert pooled["p_adjusted"] == pytest.approx(row(alone)["p_adjusted"])
        assert pooled["p_adjusted"] < 0.5


def test_models_on_different_traffic():
    data = shares(a=(60, 100), b=(90, 300)).rename({"g": "arm"})
    data = data.with_columns(g=pl.int_range(pl.len()) % 2)
    gaps = recall_gaps(data, model="arm", reference="arm")
    assert gaps.select("model", "segment", "against", "reference", "n_reference").rows() == [
        ("a", "(all)", "model", "b", 300),
        ("a", "0", "model", "b", 150),
        ("a", "1", "model", "b", 150),
    ]
    assert gaps["ratio"].to_list() == pytest.approx([2, 2, 2])


def test_crossed_groupings_need_a_reference_for_each_column():
    data = shares(a=(6, 10), b=(9, 30)).with_columns(h=pl.int_range(pl.len()) % 4 > 0)
    one = recall_gaps(data, by=["g", "h", "g,h"])
    assert one["segment_by"].to_list() == ["g"]
    both = recall_gaps(data, by=["g", "h", "g,h"], reference=["g", "h"])
    assert both.select("segment", "reference").rows() == [
        ("a", "b"),
        ("a / false", "b / true"),
        ("a / true", "b / true"),
        ("b / false", "b / true"),
        ("false", "true"),
    ]


@pytest.mark.parametrize(
    ("values", "options", "label"),
    [
        ([True, False], {"reference": {"g": False}}, "false"),
        ([1.0, 2.5], {"reference": {"g": 1.0}}, "1"),
        (["<=30", "a=b"], {"reference": "g=<=30"}, "<=30"),
        (["x", None], {"reference": "g=(null)"}, "(null)"),
        (["x", None], {"reference": "g"}, "x"),
        (["", "x"], {"reference": "g="}, ""),
        ([10, 40], {"reference": "G=[-inf, 30)", "bin": "g=30"}, "[-inf, 30)"),
    ],
)
def test_a_reference_is_named_as_the_tables_show_it(values, options, label):
    data = shares(a=(6, 10), b=(9, 30)).with_columns(
        g=pl.Series(values).gather([0] * 10 + [1] * 30)
    )
    found = row(recall_gaps(data, **options))
    assert (found["reference"], found["status"]) == (label, "ok")


def test_a_reference_that_is_absent_or_undefined_gives_a_null_with_its_reason():
    parts = [
        shares(a=(6, 10), b=(9, 30)),
        shares(a=(6, 10)),
        shares(a=(6, 10), b=(9, 30)).with_columns(y_true=(pl.col("g") == "a").cast(pl.Int32)),
    ]
    data = pl.concat(
        (one.with_columns(t=date(2025, 1, day)) for day, one in enumerate(parts, 1)),
        how="vertical_relaxed",
    )
    gaps = recall_gaps(data, time="t", period="day").filter(grain="day")
    assert gaps.select("status", "value", "reference_value", "n_reference", "verdict").rows() == [
        ("ok", 0.6, 0.3, 30, "unclear"),
        ("no_reference", 0.6, None, 0, None),
        ("no_positives", 0.6, None, 30, None),
    ]
    untested = gaps.tail(2).select(
        "difference", "std_error", "ci_low", "ratio", "p_value", "method"
    )
    assert set(untested.null_count().row(0)) == {2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "g=bb"}, "there is no value 'bb'. Did you mean 'b'"),
        ({"reference": "gg=b"}, "there is no column 'gg'. Did you mean 'g'"),
        ({"reference": "h=1"}, 'compares segments. Add by="h"'),
        ({"reference": ["g=a", "g=b"]}, "is given twice for 'g'"),
        ({"by": "g,h"}, "only crossed with others that have no reference"),
        ({"prediction": ["y_pred", "h"], "reference": "model=h"}, "Use baseline"),
    ],
)
def test_bad_references_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        recall_gaps(shares(a=(6, 10), b=(9, 30)).with_columns(h=1), **options)


def test_a_lone_value_is_compared_with_nothing():
    with pytest.warns(EvalframeWarning, match="'b' is the only value"):
        assert recall_gaps(shares(b=(9, 30))).is_empty()
