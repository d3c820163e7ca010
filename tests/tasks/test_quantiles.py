"""What is particular to a forecast's quantiles."""

import polars as pl
import pytest
from sklearn.metrics import mean_pinball_loss

import evalframe
from evalframe import EvalframeWarning, InputError
from evalframe._report.conclusions import conclusions
from evalframe._report.content import Content
from evalframe.formula import TRUTH, quantile, share
from tasks.conftest import DATA

QUANTILES = {level / 100: f"q{level}" for level in (10, 25, 50, 75, 90)}
ENDS = {0.9: "q90", 0.1: "q10"}


@pytest.fixture(scope="module")
def demand():
    return pl.read_parquet(DATA / "demand.parquet")


@pytest.fixture(scope="module")
def fixed(demand):
    return demand.filter(model="fixed").drop("model")


def values(rows, **options):
    return dict(evalframe.evaluate(rows, **options).metrics.select("metric", "value").rows())


def test_the_defaults_are_wis_and_the_intervals_that_were_given(fixed):
    found = evalframe.evaluate(fixed, quantile=QUANTILES).metrics
    intervals = {(f"interval_{n}", level) for n in ("coverage", "width") for level in (0.5, 0.8)}
    assert set(found.select("metric", "parameter").rows()) == {("wis", None), *intervals}


def test_each_metric_reads_its_own_column(fixed):
    def mae(column):
        return (fixed["y_true"] - fixed[column]).abs().mean()

    pinball = mean_pinball_loss(fixed["y_true"], fixed["q90"], alpha=0.9)
    options = {"quantile": QUANTILES, "metrics": "mae,pinball@0.9"}
    assert values(fixed, **options) == pytest.approx({"mae": mae("q50"), "pinball": pinball})
    found = values(fixed, **options, prediction="q25")
    assert found == pytest.approx({"mae": mae("q25"), "pinball": pinball})
    assert values(fixed.rename({"q50": "0.5"}), quantile="0.5") == pytest.approx(
        {"wis": mae("q50")}
    )


def test_crossed_quantiles_draw_a_warning_and_cover_nothing():
    rows = pl.DataFrame({"y_true": [2, 2], "q10": [2, 3], "q90": [4, 1]})
    with pytest.warns(EvalframeWarning, match="cross in 1 of 2 rows.*'q90' below 'q10'"):
        found = evalframe.evaluate(rows, quantile=ENDS, worst=1)
    assert found.metrics["value"].to_list() == pytest.approx([0.5, 0, (0.2 + 1.8) / 2])
    assert found.worst.select("id", "truth", "prediction").rows() == [("1", "2", "3, 1")]


def test_quantiles_given_as_rival_models_draw_a_hint(fixed):
    with pytest.warns(EvalframeWarning, match="named like quantiles of one forecast"):
        evalframe.evaluate(fixed, task="regression", prediction=["q10", "q90"], metrics="mae")
    rivals = fixed.rename({"q10": "p1", "q90": "p2"})
    assert values(rivals, task="regression", prediction=["p1", "p2"], metrics="mae")


def test_models_are_compared_and_the_report_holds_them_to_their_promise(demand, tmp_path):
    found = evalframe.evaluate(demand, quantile=QUANTILES, id="id", baseline="fixed", worst=3)
    assert found.comparisons.filter(metric="wis")["verdict"].to_list() == ["better"]
    claims = [one.claim.text for one in conclusions(Content(found._tables))]
    (broken,) = [claim for claim in claims if "forecast intervals" in claim]
    assert "fixed" in broken
    assert "too seldom" in broken
    evalframe.report(found, out=tmp_path / "report.html")
    assert "Coverage against its promise" in (tmp_path / "report.html").read_text("utf-8")


def test_searches_explanations_and_gates_need_no_median(fixed):
    found = evalframe.slices(fixed, quantile=ENDS, column=["promotion", "store"]).slices
    assert found.select("metric", "segment").rows() == [("wis", "true")]
    sides = {"before": "id <= 500", "after": "id > 500", "by": "promotion"}
    assert set(evalframe.explain(fixed, quantile=ENDS, **sides).changes["metric"]) == {"wis"}
    gate = {"name": "covers", "metric": "interval_coverage@0.8", "min": 0.78}
    job = {"inputs": [fixed], "task": "regression", "quantile": ENDS, "gate": [gate]}
    assert evalframe.run(job).checks["result"].to_list() == ["fail"]


def test_a_metric_of_your_own_reads_a_quantile(fixed):
    @evalframe.metric(task="regression", better="lower")
    def sold_out():
        return share(quantile(0.9) < TRUTH)

    expected = (fixed["y_true"] > fixed["q90"]).mean()
    assert values(fixed, quantile=ENDS, metrics="sold_out") == pytest.approx({"sold_out": expected})
    with pytest.raises(InputError, match=r"sold_out needs .*0\.9=COL"):
        values(fixed, quantile={0.5: "q50"}, metrics="sold_out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantile": "90=q90"}, "a level between 0 and 1"),
        ({"quantile": "q90"}, "a level between 0 and 1"),
        ({"quantile": ["0.9=q90", "0.90=q75"]}, "repeats a level"),
        ({"quantile": "0.9=q99"}, "q99"),
        ({"metrics": "interval_coverage@0.5"}, "0.25=COL.*0.75=COL.*given are 0.1, 0.9"),
        ({"metrics": "pinball@0.5"}, "0.5=COL"),
        ({"metrics": "mae"}, "judges a point forecast"),
        ({"metrics": "median_ae"}, "judges a point forecast"),
        ({"prediction": ["q25", "q50"]}, "one forecast of one truth"),
        ({"quantile": None, "prediction": "q50", "metrics": "wis"}, "a forecast's quantiles"),
        ({"task": "multiclass", "prediction": "y_true"}, "is for regression tasks"),
    ],
)
def test_bad_input_is_refused(fixed, options, message):
    with pytest.raises(InputError, match=message):
        evalframe.evaluate(fixed, **{"quantile": ENDS} | options)
