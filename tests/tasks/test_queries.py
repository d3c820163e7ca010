"""A query is one unit throughout: every table is that of a plain input with a row for each."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe._report.conclusions import conclusions
from evalframe._report.content import Content

NUMBER = pl.col("query").str.slice(1).cast(int)
DESCRIBING = {
    "day": date(2025, 3, 3) + pl.duration(days=NUMBER % 6),
    "w": 1 + NUMBER % 3,
    "user": NUMBER // 4,
    "fold": NUMBER % 5,
}
TABLES = ("metrics", "comparisons", "gaps", "fold_summary")


@pytest.fixture(scope="module")
def both(search):
    """The items and their options; and a table with each query's `map` as `x`, and its options."""
    runs, options = search
    runs, options = runs.with_columns(**DESCRIBING), options | {"metrics": "map"}
    each = evalframe.evaluate(runs, by="query", no_intervals=True, **options).metrics
    each = each.select("model", query="segment", x="value")
    plain = runs.drop("doc", "y_score").unique(maintain_order=True).join(each, ["model", "query"])
    return runs, options, plain, {"value": "x", "id": "query"}


def assert_same(left, right):
    """But for the ends of a metric's own interval, which know that `map` lies in [0, 1]."""
    others = pl.exclude("run_id", "metric", "ci_low", "ci_high", "ci_method", "^ratio.*$")
    assert_frame_equal(left.select(others), right.select(others), rel_tol=1e-7)


@pytest.mark.parametrize(
    "more",
    [
        {"by": "locale", "weight": "w", "baseline": "keyword", "fold": "fold"},
        {"cluster": "user", "baseline": "keyword", "bootstrap": 30},
        {"time": "day", "period": "day", "rolling": 2, "past": 3},
    ],
)
def test_evaluations_count_pair_and_resample_queries(both, more):
    runs, options, plain, plain_options = both
    found = evalframe.evaluate(runs, **options, **more)
    expected = evalframe.evaluate(plain, **plain_options, **more)
    assert found.metrics["n"].max() == 387
    for name in TABLES:
        ours, theirs = (getattr(one, name) for one in (found, expected))
        assert_same(*(one.drop("^p_.*$", "verdict", strict=False) for one in (ours, theirs)))


@pytest.mark.filterwarnings("ignore:.*not the folds of one k-fold")
def test_a_query_that_is_in_two_folds_is_no_more_evidence(both):
    runs, options, *_ = both
    twice = pl.concat(runs.with_columns(fold=fold) for fold in (0, 1))
    found = evalframe.evaluate(twice, fold="fold", **options).metrics.filter(
        pl.col("fold").is_null()
    )
    once = evalframe.evaluate(runs, **options).metrics
    assert found["std_error"].to_list() == pytest.approx(once["std_error"].to_list(), rel=0.15)


def test_small_batches_and_shuffled_rows_change_nothing(both, monkeypatch):
    runs, options, *_ = both
    options = options | {"by": "locale", "baseline": "keyword", "worst": 3, "metrics": "ndcg,mrr"}
    expected = evalframe.evaluate(runs, **options)
    monkeypatch.setattr("evalframe._engines.budget.MOST_BATCH_ROWS", 2500)
    found = evalframe.evaluate(runs.sample(fraction=1, shuffle=True, seed=1), **options)
    for name in ("metrics", "comparisons", "worst"):
        assert_frame_equal(*(getattr(one, name).drop("run_id") for one in (found, expected)))


def test_a_search_tries_only_columns_that_describe_whole_queries(search, monkeypatch):
    runs, options = search
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    runs = runs.with_columns(
        shelf=pl.col("doc") % 3, odd=pl.when(is_last).then(0).otherwise("week")
    ).sample(fraction=1, shuffle=True, seed=1)
    monkeypatch.setattr("evalframe._engines.budget.MOST_BATCH_ROWS", 5000)
    with pytest.warns(evalframe.EvalframeWarning, match=r"'shelf', 'odd' \(differs within a query"):
        result = evalframe.slices(runs, **options)
    assert result.slices.select("model", "segment", "metric", "n").rows() == [
        ("neural", "ja", "ndcg", 71)
    ]
    said = " ".join(one.evidence.text for one in conclusions(Content(result._tables)))
    assert "those 71 queries" in said


def test_a_change_is_explained_by_query(both):
    runs, options, plain, plain_options = both
    sides = {"before": "week = 1", "after": "week = 2", "by": "locale"}
    found = evalframe.explain(runs, **options, **sides).changes
    expected = evalframe.explain(plain, **plain_options, **sides).changes
    assert_same(found.drop("p_adjusted"), expected.drop("p_adjusted"))


def test_the_summary_speaks_of_queries(search, cli, tmp_path):
    runs, options = search
    runs.join(options["labels"], ["query", "doc"], "left").fill_null(0).filter(
        pl.col("y_true").max().over("model", "query") > 0, model="neural"
    ).write_csv(tmp_path / "run.csv")
    said = cli("evaluate", tmp_path / "run.csv", "--query", "query", "--by", "locale").stdout
    assert "By locale" in said
    assert "queries" in said
    assert "rows" not in said
