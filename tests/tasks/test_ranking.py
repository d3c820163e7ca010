"""What is particular to rankings: labels, queries that are left out, and bad input."""

import ast
import json
import re
from datetime import date

import polars as pl
import pytest

import evalframe
from evalframe import EvalframeWarning, InputError
from evalframe.formula import GRADE, N_RELEVANT, RANK, Step, column, curve_sum, mean, ranked_sum

ITEMS = pl.DataFrame(
    {
        "q": ["a", "a", "a", "b", "b"],
        "doc": [1, 2, 3, 1, 2],
        "y_true": [0, 1, 2, 1, 0],
        "y_score": [0.9, 0.5, 0.1, 0.8, 0.2],
    }
)
RUN, LABELS = ITEMS.drop("y_true"), ITEMS.drop("y_score")
MONDAY, TUESDAY = date(2025, 3, 3), date(2025, 3, 4)


def values(rows, metrics="mrr", **options):
    result = evalframe.evaluate(rows, query="q", metrics=metrics, **options)
    return result.metrics["value"].to_list()


def test_a_query_with_nothing_relevant_is_left_out_and_counted():
    rows = ITEMS.with_columns(y_true=pl.col("y_true") * (pl.col("q") == "a"))
    with pytest.warns(EvalframeWarning, match="1 of 2 queries have no grade above 0"):
        result = evalframe.evaluate(rows, query="q", metrics="mrr")
    assert result.metrics.select("value", "n", "n_excluded").rows() == [(0.5, 1, 1)]
    used, exclusions = result.runs.select("n_used", "exclusions").row(0)
    assert (used, json.loads(exclusions)) == (3, {"no_relevant_item": 2})
    with pytest.raises(InputError, match="allows nothing to be left out"):
        values(rows, strict=True)
    with pytest.raises(InputError, match="No query can be evaluated"):
        values(rows.with_columns(y_true=0))


def test_an_item_with_no_score_was_not_retrieved_and_one_with_no_grade_is_not_relevant():
    rows = ITEMS.with_columns(y_score=pl.Series([0.9, None, 0.1, 0.8, float("nan")]))
    assert values(rows, "recall@9") == [0.75]
    with pytest.warns(EvalframeWarning, match="no grade in 'y_true'"):
        assert values(ITEMS.with_columns(pl.col("y_true").replace(0, None))) == [0.75]


def test_labels_count_whether_or_not_they_were_retrieved():
    unretrieved = pl.DataFrame({"q": ["b", "unasked"], "doc": 9, "y_true": 1}, LABELS.schema)
    labels = pl.concat([LABELS.filter(pl.col("y_true") > 0), unretrieved, unretrieved])
    assert values(RUN, "recall@9", labels=labels, id="doc") == [0.75]
    assert values(RUN, "recall@9", labels=labels, id=["q", "doc"]) == [0.75]


def test_keys_match_across_types():
    run = RUN.with_columns(q=pl.col("q").replace_strict({"a": 7, "b": 8}))
    labels = LABELS.with_columns(pl.col("q").replace({"a": "7", "b": "8"}), pl.col("doc") * 1.0)
    assert values(run, "map", labels=labels, id="doc") == values(ITEMS, "map")


def test_a_model_scores_0_on_a_query_that_it_lacks():
    run = pl.concat(
        [RUN.with_columns(model=pl.lit("all")), RUN[3:].with_columns(model=pl.lit("b"))]
    )
    with pytest.warns(EvalframeWarning, match="'b' ranks no item for 1 of the queries"):
        result = evalframe.evaluate(
            run, labels=LABELS, query="q", id="doc", metrics="mrr", baseline="all"
        )
    assert result.metrics.select("value", "n").rows() == [(0.75, 2), (0.5, 2)]
    assert result.comparisons.select("difference", "n").rows() == [(-0.25, 2)]


def test_models_that_list_different_relevant_items_draw_a_warning():
    rows = pl.concat([ITEMS.with_columns(model=1), ITEMS[:2].with_columns(model=2)])
    with pytest.warns(EvalframeWarning, match="different numbers of relevant items"):
        values(rows)


@pytest.mark.parametrize(
    ("options", "recall"),
    [
        ({"where": "y_score > 0.3"}, 0.75),  # Shortens the lists.
        ({"where": "doc <> 3"}, 1),  # Drops the item from the labels too.
        ({"where": "y_true < 2"}, 1),
        ({"where": "y_score > 0.3", "derive": "good=y_true >= 1", "truth": "good"}, 0.75),
    ],
)
def test_conditions_and_derived_grades_reach_the_labels(options, recall):
    assert values(RUN, "recall@9", labels=LABELS, id="doc", **options) == [recall]


@pytest.mark.parametrize(
    ("varying", "options"),
    [
        (["x", "y", "x", "x", "x"], {"by": "c"}),
        (["x", None, "x", "x", "x"], {"by": "c"}),
        ([1, 2, 1, 1, 1], {"weight": "c"}),
        ([1, 0, 1, 1, 1], {"weight": "c"}),
        ([1, 2, 1, 1, 1], {"cluster": "c"}),
        ([MONDAY, TUESDAY, *[MONDAY] * 3], {"time": "c", "period": "day"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*weight of 0")
def test_a_querys_rows_must_agree(varying, options):
    with pytest.raises(InputError, match="The rows of q = a disagree on 'c'"):
        values(ITEMS.with_columns(c=pl.Series(varying)), **options)


def test_the_remedy_for_a_query_that_recurs_works():
    rows = pl.concat(ITEMS.with_columns(day=day) for day in (MONDAY, TUESDAY))
    dated = {"time": "day", "period": "day", "metrics": "mrr"}
    with pytest.raises(InputError, match="derive=") as refusal:
        evalframe.evaluate(rows, query="q", **dated)
    derive = ast.literal_eval(re.search("derive=(.*) with", str(refusal.value))[1])
    found = evalframe.evaluate(rows, query="request", derive=derive, **dated).metrics
    assert found.select("value", "n").rows() == [(0.75, 4), (0.75, 2), (0.75, 2)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pl.concat([ITEMS, ITEMS[1]]), {"id": "doc"}, "q = a, doc = 2 is repeated"),
        (ITEMS.with_columns(pl.col("q").replace("b", None)), {}, "'q' has missing values"),
        (ITEMS.with_columns(y_true=pl.lit("good")), {}, "y_true"),
        (ITEMS.drop("y_score"), {}, "score"),
        (ITEMS, {"query": None, "task": "ranking"}, "A ranking needs query="),
        (ITEMS, {"task": "binary", "truth": "y_true"}, "query= is for value or ranking"),
        (ITEMS, {"prediction": "doc"}, "prediction= has no meaning"),
        (ITEMS, {"threshold": 0.5}, "threshold= is for binary"),
        (ITEMS, {"better": "lower"}, "better= is for value"),
        (ITEMS, {"metrics": "precision"}, "must be written precision@K"),
        (ITEMS, {"metrics": "ndcg@0"}, "K is a whole number"),
        (ITEMS.with_columns(w=0), {"weight": "w"}, "weight of 0"),
        (RUN, {"labels": LABELS}, "needs id="),
        (RUN, {"labels": LABELS[1], "id": "q"}, "the column of the items"),
        (
            RUN,
            {"labels": pl.concat([LABELS, LABELS.with_columns(pl.col("y_true") + 1)]), "id": "doc"},
            "disagree",
        ),
        (RUN, {"labels": LABELS, "id": "doc", "where": "y_true < y_score"}, "names both"),
    ],
)
def test_bad_input_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        evalframe.evaluate(rows, **{"query": "q"} | options)


def test_a_derived_grade_cannot_make_an_unlabelled_item_relevant():
    options = {"labels": LABELS[3:], "id": "doc", "truth": "g", "derive": "g=COALESCE(y_true, 1)"}
    with (
        pytest.warns(EvalframeWarning, match="no label"),
        pytest.raises(InputError, match="have no label, yet"),
    ):
        values(RUN, **options)


def test_a_metric_of_your_own_averages_ties_and_reads_a_querys_column():
    @evalframe.metric(task="ranking", better="higher")
    def earned():
        return mean(column("price") * ranked_sum(GRADE, 0.5 ** (RANK - 1)) / N_RELEVANT)

    rows = ITEMS.with_columns(price=pl.Series([2, 2, 2, 8, 8]))
    assert values(rows, "earned") == [(2 * (0.5 + 0.5) / 2 + 8) / 2]
    tied = rows.filter(q="b").with_columns(y_score=1)
    assert values(tied, "earned") == [8 * 0.75]
    with pytest.raises(InputError, match="disagree on 'price'"):
        values(rows.with_columns(price="doc"), "earned")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda: mean(GRADE), "uses 'grade', where there is only"),
        (lambda: ranked_sum(1, 1), "outside a total"),
        (lambda: mean(ranked_sum(RANK, 1)), "A gain cannot use 'rank'"),
        (lambda: mean(ranked_sum(GRADE / GRADE.max(), 1)), "cannot aggregate"),
        (lambda: curve_sum(Step.tp), "which a ranking lacks"),
    ],
)
def test_a_mistaken_formula_is_refused(formula, message):
    @evalframe.metric(task="ranking")
    def mistaken():
        return formula()

    with pytest.raises(InputError, match=message):
        values(ITEMS, "mistaken")


def test_the_worst_queries_have_the_lowest_ndcg():
    result = evalframe.evaluate(ITEMS, query="q", metrics="ndcg", by="q", worst=2)
    ndcg = result.metrics.filter(segment="a")["value"].item()
    worst = result.worst.filter(segment="(all)").select("id", "score", "loss")
    assert worst.rows() == [("a", ndcg, pytest.approx(1 - ndcg)), ("b", 1, 0)]


def test_a_job_takes_each_periods_own_labels_and_judges_its_gate(tmp_path):
    run = pl.concat(RUN.with_columns(day=day) for day in (MONDAY, TUESDAY))
    later = LABELS.with_columns(pl.col("doc") + 2, day=TUESDAY)
    labels = {"inputs": [pl.concat([LABELS.with_columns(day=MONDAY), later])]}
    job = {"inputs": [run], "task": "ranking", "query": "q", "id": "doc", "metrics": "recall@9"}
    job |= {"time": "day", "period": "day", "lookback": 1, "out": str(tmp_path)}
    job["labels"] = labels | {"on": ["q", "doc", "day"]}
    job["gate"] = [{"name": "found", "metric": "recall@9", "min": 0.9}]
    result = evalframe.run(job, date=TUESDAY)
    assert result.metrics.select("period", "value").rows() == [(MONDAY, 1), (TUESDAY, 0)]
    assert result.checks.select("result", "n").rows() == [("fail", 2)]
    for changed, message in (
        ({"inputs": [LABELS[:3]], "on": ["doc"]}, "joined on the query and the item"),
        ({"absent": 0, "wait": 1}, "`absent` has no meaning for a ranking"),
    ):
        with pytest.raises(InputError, match=message):
            evalframe.run(job | {"labels": job["labels"] | changed}, date=TUESDAY)


def test_ratings_that_are_all_relevant_draw_a_warning():
    rows = pl.DataFrame({"q": [*range(30)] * 2, "stars": [1] * 30 + [5] * 30})
    rows = rows.with_columns(y_score=-pl.col("stars"))
    with pytest.warns(EvalframeWarning, match="any order gets the same map"):
        assert values(rows, truth="stars") == [1]
    assert values(rows, truth="grade", derive="grade=GREATEST(stars - 3, 0)") == [0.5]
