"""What is particular to rows that are already scored."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import evalframe
from evalframe import EvalframeWarning, InputError
from evalframe.formula import VALUE, column, ratio, total


def row(rows, **options):
    return evalframe.evaluate(rows, **options).metrics.row(0, named=True)


def test_passes_get_wilsons_interval_and_other_values_students(answers):
    found = row(answers, value="small")
    expected = stats.binomtest(answers["small"].sum(), len(answers)).proportion_ci(method="wilson")
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected)
    found = row(answers, value="seconds")
    expected = stats.ttest_1samp(answers["seconds"], 0).confidence_interval()
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected)


def test_repeating_each_sample_adds_no_evidence(answers):
    once, thrice = (
        row(pl.concat([answers] * count), value="small", query="question") for count in (1, 3)
    )
    for name in ("value", "n", "ci_low", "ci_high"):
        assert thrice[name] == pytest.approx(once[name])


@pytest.mark.parametrize("share", [0.001, 0.5, 0.9, 0.999])
def test_a_quantile_is_numpys_with_an_interval_around_it(share):
    values = np.random.default_rng(0).normal(-3, size=2000)
    found = row(pl.DataFrame({"x": values}), value="x", metrics=f"quantile@{share}")
    assert found["value"] == pytest.approx(
        np.quantile(values, share, method="averaged_inverted_cdf")
    )
    assert found["ci_low"] < found["value"] < found["ci_high"]


def test_pass_at_k_holds_for_many_samples():
    rows = pl.DataFrame({"q": 1, "ok": np.arange(2000) < 3})
    found = row(rows, value="ok", query="q", metrics="pass_at@500")
    assert found["value"] == pytest.approx(stats.hypergeom.sf(0, 2000, 3, 500))


def test_a_sample_with_no_value_is_left_out_of_its_question():
    rows = pl.DataFrame({"q": [1, 1, 1, 2, 2, 3], "ok": [1, 0, None, 1, 1, None]})
    with pytest.warns(EvalframeWarning, match="2 with no value in 'ok'"):
        found = evalframe.evaluate(rows, value="ok", query="q", metrics="mean,pass_at@2,pass_at@3")
    assert found.metrics.select("value", "n", "n_excluded", "status").rows() == [
        (0.75, 2, 1, "ok"),
        (1, 2, 1, "ok"),
        (None, 2, 1, "too_few_rows"),
    ]


@pytest.mark.parametrize(("better", "verdict"), [(None, "better"), ("lower", "worse")])
def test_the_direction_reaches_verdicts_worst_rows_searches_and_gates(answers, better, verdict):
    options = {"value": ["small", "large"], "query": "question", "better": better}
    result = evalframe.evaluate(answers, **options, baseline="small", worst=1)
    assert result.comparisons["verdict"].to_list() == [verdict]
    assert set(result.worst["score"]) == {1 if better else 0}
    found = evalframe.slices(answers, **options, column="topic").slices
    assert ("dates" in found["segment"]) == (better is None)
    gate = {"name": "holds", "metric": "mean", "max_drop": 0.01}
    job = {"inputs": [answers], "task": "value", "baseline": "small", "gate": [gate], **options}
    assert evalframe.run(job).checks["result"].to_list() == ["fail" if better else "pass"]


def test_a_metric_of_your_own_sees_each_questions_means():
    @evalframe.metric(task="value", better="lower")
    def cost_of_a_pass():
        return ratio(total(column("cost")), total(VALUE))

    rows = pl.DataFrame({"q": [1, 1, 2], "ok": [True, False, True], "cost": [1, 3, 4]})
    found = row(rows, value="ok", query="q", metrics="cost_of_a_pass")
    assert (found["value"], found["better"]) == (4, "lower")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "value"}, "Name the column of passes"),
        ({"value": "topic"}, "topic"),
        ({"value": ["small", "small"]}, "names a column twice"),
        ({"value": "small", "truth": "large"}, "truth= has no meaning"),
        ({"value": "seconds", "metrics": "pass_at@1"}, "needs passes and fails"),
        ({"value": "small", "metrics": "pass@2"}, "Did you mean 'pass_at'"),
        ({"value": "small", "metrics": "quantile@1"}, "must be written quantile@Q"),
        ({"value": "small", "better": "up"}, "better= cannot be"),
        ({"value": "small", "query": "question", "by": "large"}, "disagree on 'large'"),
        ({"value": "small", "id": "question"}, "is repeated"),
    ],
)
def test_bad_input_is_refused(answers, options, message):
    with pytest.raises(InputError, match=message):
        evalframe.evaluate(answers, **options)
