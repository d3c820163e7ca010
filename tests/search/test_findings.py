"""What a search finds, and that its numbers are those of an evaluation."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe._metrics.selection import example_of, metrics_of
from evalframe._tables import TABLES
from search.tables import SEARCHED, WEAK_PAIR, table

REGION = pl.col("region") == "r1"
RIVALS = {"prediction": ["y_pred", "rival"], "baseline": "rival"}


def search(rows, **options):
    return evalframe.slices(rows, **{"column": SEARCHED} | options).slices


def test_a_planted_pair_of_three_percent_is_first_and_its_parents_are_not_listed():
    found = evalframe.slices(table(0, 100_000, weak=WEAK_PAIR).drop("w")).slices
    assert found.schema == TABLES["slices"].schema
    assert found.select("rank", "segment_by", "segment", "metric", "predicate").rows() == [
        (1, "region,device", "r1 / d2", "log_loss", "region = 'r1' AND device = 'd2'")
    ]


def test_a_weak_parent_is_not_listed_as_its_children():
    found = search(table(1, 20_000, "regression", REGION))
    assert found["predicate"].to_list() == ["region = 'r1'"]


def test_two_overlapping_weaknesses_are_both_listed_in_order_of_evidence():
    found = search(table(2, 10_000, "regression", WEAK_PAIR | pl.col("member")))
    assert found["predicate"].to_list() == ["member = TRUE", "region = 'r1' AND device = 'd2'"]
    assert found["rank"].to_list() == [1, 2]
    assert found["p_adjusted"].is_sorted()


def test_a_column_that_repeats_another_adds_no_finding():
    rows = table(3, 10_000, "regression", REGION).with_columns(twin=pl.col("region") + "!")
    assert search(rows, column=["region", "twin"])["predicate"].to_list() == ["region = 'r1'"]


def test_depth_and_min_rows_limit_the_segments():
    rows = table(4, 20_000, "regression", WEAK_PAIR)
    assert search(rows, depth=1)["segment_by"][0] == "region"
    assert search(rows, min_rows=1000)["n"].min() >= 1000
    triple = table(4, 20_000, "regression", WEAK_PAIR & (pl.col("shop") == "s0"))
    assert search(triple, depth=3)["segment"].to_list() == ["r1 / d2 / s0"]


def test_p_adjusted_allows_for_every_segment_tried():
    rows = table(5, 2000, "regression", REGION)
    few = search(rows, column="region")["p_adjusted"].item()
    more = search(rows, column=["region", "device"])["p_adjusted"].item()
    assert more / few == pytest.approx((5 + 3 + 5 * 3) / 5)


def _directed_metrics():
    for task in ("binary", "multiclass", "regression"):
        for metric in metrics_of(task):
            if metric.built_in and metric.better and metric.name != "max_error":
                yield pytest.param(task, example_of(metric).label, id=f"{task}-{metric.name}")


@pytest.fixture(scope="module")
def broken():
    """Tables whose model is bad in every way where the region is r1."""

    def where_weak(bad, column):
        return pl.when(REGION).then(bad).otherwise(column).alias(column)

    binary, multiclass, regression = (
        table(6, 2000, task, rate=0) for task in ("binary", "multiclass", "regression")
    )
    truth, noise = pl.col("y_true"), pl.col("y_score")
    return {
        "binary": binary.with_columns(
            y_score=(3 * pl.when(REGION).then(1 - truth).otherwise(truth) + 4 * noise) / 7
        ),
        "multiclass": multiclass.with_columns(
            where_weak(pl.col(f"y_score_c{(i + 1) % 4}"), f"y_score_c{i}") for i in range(4)
        ),
        "regression": regression.with_columns(
            where_weak(6 * pl.col("y_pred") - 5 * truth - 4, "y_pred")
        ),
    }


@pytest.mark.filterwarnings("ignore:The scores are narrower")
@pytest.mark.parametrize(("task", "metric"), list(_directed_metrics()))
def test_every_metric_finds_a_broken_segment_with_the_values_of_evaluate(broken, task, metric):
    rows, options = broken[task], {"metrics": metric}
    if metric.startswith("kappa_"):
        rows = rows.with_columns(pl.col("y_true").str.strip_prefix("c"))
        rows = rows.rename(lambda name: name.replace("score_c", "score_"))
    if metric == "wis":
        options["quantile"] = {0.5: "y_pred"}
    if "deviance" in metric or metric == "rmsle":
        rows = rows.with_columns(pl.col("y_true", "y_pred") + 500)
    if metric.startswith(("ks", "recall_at_precision")):
        # A reversed score separates the classes too, and reaches no precision at all.
        blind = (pl.col("y_true") / 8 + pl.col("w").rank() / pl.len()) / 2
        rows = rows.with_columns(y_score=pl.when(REGION).then(blind).otherwise("y_score"))
    first = search(rows, column="region", **options).row(0, named=True)
    assert first["predicate"] == "region = 'r1'"
    both = evalframe.evaluate(rows.with_columns(weak=REGION), by="weak", curves=0, **options)
    own = both.metrics.filter(pl.col("target").eq_missing(first["target"]), segment_by="weak")
    assert [first["rest_value"], first["value"]] == pytest.approx(own["value"].to_list())
    assert first["n"] == own["n"][1]
    assert first["difference"] == pytest.approx(first["value"] - first["rest_value"])
    if {first["value"], first["rest_value"]} == {0, 1} and first["ci_low"] is None:
        return  # Neither side varies, and an interval must not have zero width.
    assert first["ci_low"] < first["difference"] < first["ci_high"]


def test_the_interval_of_a_mean_is_welchs_with_the_segments_degrees_of_freedom():
    from scipy.stats import t

    rows = table(7, 3000, "regression", REGION)
    found = search(rows, column="region", confidence=0.9).row(0, named=True)
    miss = (pl.col("y_pred") - pl.col("y_true")).abs()
    error = np.sqrt(rows.group_by(REGION).agg(v=miss.var() / pl.len())["v"].sum())
    assert found["ci_high"] - found["difference"] == pytest.approx(
        t.ppf(0.95, found["n"] - 1) * error
    )


def test_a_baseline_finds_where_a_model_is_behind_not_where_both_are_weak():
    rows = table(8, 20_000, "regression", WEAK_PAIR, rivals=True)
    rows = rows.with_columns(pl.col("y_pred", "rival") + 5 * pl.col("member"))
    found = search(rows, **RIVALS).row(named=True)
    assert (found["model"], found["baseline"], found["segment"]) == ("y_pred", "rival", "r1 / d2")
    same = evalframe.evaluate(rows, where=found["predicate"], metrics="mae", **RIVALS).comparisons
    assert (found["value"], found["rest_value"], found["n"]) == pytest.approx(
        same.select("value", "baseline_value", "n").row()
    )


def test_a_model_that_is_behind_everywhere_is_told_so_and_its_worst_place_still_shows():
    rows = table(9, 20_000, "regression", WEAK_PAIR, rivals=True)
    rows = rows.with_columns(y_pred=pl.col("y_true") + 1.5 * (pl.col("y_pred") - pl.col("y_true")))
    with pytest.warns(evalframe.EvalframeWarning, match="worse than 'rival' over all the rows"):
        assert "r1 / d2" in search(rows, column=["region", "device"], **RIVALS)["segment"]


@pytest.fixture(scope="module")
def long():
    rows = table(10, 6000, "regression", REGION, rivals=True).with_row_index("id")
    return rows.unpivot(
        ["y_pred", "rival"], index=["id", "y_true", *SEARCHED], variable_name="model"
    ).rename({"value": "y_pred"})


def test_each_model_of_a_long_table_is_searched_on_its_own_rows(long):
    assert search(long).select("model", "segment").rows() == [("y_pred", "r1")]


@pytest.mark.filterwarnings("ignore:.*over all the rows")
def test_a_baseline_is_compared_on_shared_examples(long):
    rows = long.filter((pl.col("model") == "y_pred") | (pl.col("id") < 4000))
    with pytest.warns(evalframe.EvalframeWarning, match="on the 4,000 of its 6,000 rows"):
        found = search(rows, id="id", baseline="rival")
    assert found["n"].to_list() == [len(rows.filter(REGION, model="rival"))]


@pytest.mark.filterwarnings("ignore:memory_limit=", "ignore:The scores are narrower")
@pytest.mark.parametrize("metric", ["log_loss", "break_even"])
def test_row_order_and_memory_do_not_change_the_findings(metric):
    rows = table(11, 70_000, weak=REGION).with_row_index("id")
    options = {"id": "id", "metrics": metric, "column": ["region", "amount"]}
    first = search(rows, **options).drop("run_id")
    second = search(rows.reverse(), memory_limit="64MB", **options).drop("run_id")
    assert len(first)
    assert_frame_equal(first, second, rel_tol=1e-7, abs_tol=1e-12)


def test_weights_count_and_their_scale_does_not():
    rows = table(12, 5000, "regression", REGION)
    found = search(rows, weight="w").drop("run_id")
    same = evalframe.evaluate(rows, weight="w", where=found["predicate"][0], metrics="mae").metrics
    assert found["value"].to_list() == pytest.approx(same["value"].to_list())
    scaled = search(rows.with_columns(pl.col("w") * 1000), weight="w").drop("run_id")
    assert_frame_equal(found, scaled)


def test_training_and_unlabelled_rows_are_left_out():
    rows = table(13, 6000, "regression", REGION).with_row_index()
    rows = rows.with_columns(
        role=pl.when(pl.col("index") % 2 == 0).then(pl.lit("test")).otherwise(pl.lit("train")),
        y_true=pl.when(pl.col("index") % 10 > 0).then("y_true"),
    )
    with pytest.warns(evalframe.EvalframeWarning, match="600 of 6,000 rows were left out"):
        result = evalframe.slices(rows, role="role", column="region")
    clean = search(rows.filter(role="test").drop("role").drop_nulls("y_true"), column="region")
    assert_frame_equal(result.slices.drop("run_id"), clean.drop("run_id"))
    assert result.runs.select("command", "n_used", "n_excluded").row() == ("slices", 2400, 600)


def test_each_output_of_a_regression_is_searched():
    rows = table(14, 4000, "regression", REGION, rivals=True).with_columns(other="y_true")
    found = search(rows, truth=["other", "y_true"], prediction=["rival", "y_pred"])
    assert found.select("target", "segment").rows() == [("y_true", "r1")]


def test_a_users_own_metric_is_searched(tmp_path):
    plugin = tmp_path / "own.py"
    plugin.write_text(
        "import evalframe\n"
        "from evalframe.formula import ERROR, WEIGHT, total\n"
        "@evalframe.metric(task='regression', better='higher')\n"
        "def searched_hits():\n"
        "    return total(ERROR.abs() < 1) / WEIGHT\n"
    )
    found = search(table(15, 6000, "regression", REGION), plugin=plugin, metrics="searched_hits")
    assert found.select("metric", "segment").rows() == [("searched_hits", "r1")]


def test_a_ranking_metric_warns_of_narrow_scores_and_only_then():
    rows = table(16, 8000, rate=0)
    bands = rows.with_columns(risk=pl.col("y_score").is_between(0.4, 0.6))
    with pytest.warns(evalframe.EvalframeWarning, match="scores are narrower in 'risk = true'"):
        search(bands, column="risk", metrics="roc_auc")
    assert len(search(table(16, 8000, weak=REGION, rate=0), metrics="roc_auc")) == 1


def test_a_search_stops_at_ten_findings_and_says_so():
    rows = table(17, 20_000, "regression").with_columns(site=pl.int_range(pl.len()) % 100)
    rows = rows.with_columns(
        pl.col("site").cast(pl.String), pl.col("y_pred") + 9 * (pl.col("site") < 15)
    )
    with pytest.warns(evalframe.EvalframeWarning, match="stops at 10"):
        assert search(rows, column="site")["segment"].cast(pl.Int64).lt(15).sum() == 10
