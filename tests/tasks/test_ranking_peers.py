"""Ranking metrics against pytrec_eval, which breaks ties by id, and scikit-learn."""

from itertools import permutations
from statistics import fmean

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from sklearn import metrics

import evalframe

TREC_NAMES = {
    "ndcg": "ndcg",
    "ndcg@5": "ndcg_cut_5",
    "map": "map",
    "map@5": "map_cut_5",
    "mrr": "recip_rank",
    "precision@5": "P_5",
    "recall@5": "recall_5",
    "hit_rate@5": "success_5",
}


def by_query(rows, names, **options):
    found = evalframe.evaluate(rows, query="q", by="q", metrics=list(names), **options).metrics
    return {
        (query, name if depth is None else f"{name}@{depth:g}"): value
        for query, name, depth, value in found.filter(segment_by="q")
        .select("segment", "metric", "parameter", "value")
        .rows()
    }


def trec_eval(grades, run):
    return pytrec_eval.RelevanceEvaluator(grades, set(TREC_NAMES.values())).evaluate(run)


def table(nested, column):
    rows = [(query, doc, value) for query, own in nested.items() for doc, value in own.items()]
    return pl.DataFrame(rows, ["q", "doc", column], orient="row").sample(
        fraction=1, shuffle=True, seed=0
    )


@pytest.mark.parametrize("seed", range(3))
def test_without_ties_each_query_has_trec_evals_values(seed):
    random, grades, run = np.random.default_rng(seed), {}, {}
    for query in (f"q{number}" for number in range(150)):
        judged, retrieved = (random.permutation(40)[: random.integers(1, 40)] for _ in range(2))
        grades[query] = {f"d{doc}": int(random.choice([-1, 0, 0, 1, 2, 4])) for doc in judged}
        grades[query][f"d{judged[0]}"] = 1
        scores = random.permutation(len(retrieved)) - 9.0
        run[query] = {f"d{doc}": score for doc, score in zip(retrieved, scores, strict=True)}
    found = by_query(table(run, "y_score"), TREC_NAMES, labels=table(grades, "y_true"), id="doc")
    expected = trec_eval(grades, run)
    assert len(found) == 150 * len(TREC_NAMES)
    assert found == pytest.approx({(q, name): expected[q][TREC_NAMES[name]] for q, name in found})


def test_with_ties_each_query_has_the_mean_of_trec_evals_values_over_every_order():
    random, grades, run, expected = np.random.default_rng(0), {}, {}, {}
    for query in (f"q{number}" for number in range(12)):
        grades[query] = dict(zip("abcdefg", [*random.integers(3, size=6).tolist(), 1], strict=True))
        run[query] = dict(zip("abcdef", random.integers(3, size=6) * 10.0, strict=True))
        untied = {
            str(nudges): {doc: run[query][doc] + n for doc, n in zip("abcdef", nudges, strict=True)}
            for nudges in permutations(range(6))
        }
        each = trec_eval(dict.fromkeys(untied, grades[query]), untied).values()
        expected |= {(query, n): fmean(one[key] for one in each) for n, key in TREC_NAMES.items()}
    found = by_query(table(run, "y_score"), TREC_NAMES, labels=table(grades, "y_true"), id="doc")
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("steps", [2, 10**9])
def test_scikit_learn_agrees_on_long_lists(steps):
    random = np.random.default_rng(0)
    grades = random.choice([0, 0, 0, 0.5, 1, 3], (10, 300))
    scores = np.round(random.normal(grades / 3) * steps)
    rows = pl.DataFrame(
        {"q": np.arange(10).repeat(300), "y_true": grades.ravel(), "y_score": scores.ravel()}
    )
    peers = {
        "ndcg": lambda y, s: metrics.ndcg_score([y], [s]),
        "ndcg@10": lambda y, s: metrics.ndcg_score([y], [s], k=10),
        "ndcg_exp@10": lambda y, s: metrics.ndcg_score([2**y - 1], [s], k=10),
        "query_auc": lambda y, s: metrics.roc_auc_score(y > 0, s),
    }
    if steps > 2:  # Its average precision takes a tie as one step.
        peers["map"] = lambda y, s: metrics.average_precision_score(y > 0, s)
    found = by_query(rows, peers)
    expected = {(q, name): peers[name](grades[int(q)], scores[int(q)]) for q, name in found}
    assert found == pytest.approx(expected)


def test_one_relevant_item_in_a_huge_tie():
    size = 50_000
    rows = pl.DataFrame({"q": 1, "y_true": np.arange(size) == 7, "y_score": 0.5})
    expected = {"mrr": np.mean(1 / np.arange(1, size + 1)), "hit_rate@100": 100 / size}
    assert by_query(rows, expected) == {
        ("1", name): pytest.approx(value, rel=1e-9) for name, value in expected.items()
    }
