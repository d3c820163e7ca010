"""The coverage of intervals for rankings and values: python tests/studies/queries.py."""

import numpy as np
import polars as pl
from scipy.special import expit
from simulated import coverage, print_table

import evalframe

SEED, UNITS, SEGMENTS, AT_ONCE = 2025, 200, 1500, 500
ITEMS, TRIES = 15, 5


def rankings(random, count):
    query = np.arange(count).repeat(ITEMS)
    merit = random.normal(size=query.size)
    grades = np.digitize(merit, [1.1, 1.6, 2.1])
    grades[::ITEMS] += grades.reshape(-1, ITEMS).max(axis=1) == 0
    scores = merit + random.lognormal(0, 0.7, count)[query] * random.normal(size=query.size)
    return {"unit": query, "y_true": grades, "y_score": scores.round(1)}


def passes(random, count):
    return {"unit": np.arange(count), "x": random.random(count) < 0.9}


def tries(random, count):
    question = np.arange(count).repeat(TRIES)
    chance = expit(random.normal(0, 2, count))[question]
    return {"unit": question, "x": random.random(question.size) < chance}


def seconds(random, count):
    return {"unit": np.arange(count), "x": random.lognormal(0, 0.6, count)}


VALUE, BY_QUERY = {"value": "x"}, {"query": "unit"}
RANKED = ("ndcg@10", "map", "mrr", "precision@5", "recall@5", "hit_rate@3", "query_auc")
POPULATIONS = (
    ("Rankings", rankings, BY_QUERY, RANKED),
    ("Passes", passes, VALUE, ("mean",)),
    ("Tries", tries, VALUE | BY_QUERY, ("mean", "pass_at@3")),
    ("Tries, without `--query`", tries, VALUE, ("mean",)),
    ("Seconds", seconds, VALUE, ("mean", "quantile@0.9")),
)


def held(population, options, metrics):
    """The truth is the mean of the lots' overall values, whose error is 3% of a segment's."""
    random, lots = np.random.default_rng(SEED), []
    for _ in range(SEGMENTS // AT_ONCE):
        rows = pl.DataFrame(population(random, UNITS * AT_ONCE))
        rows = rows.with_columns(part=pl.col("unit") // UNITS)
        lots.append(evalframe.evaluate(rows, by="part", metrics=metrics, **options).metrics)
    truth = pl.col("value").filter(segment_by="(all)").mean().over("metric")
    found = pl.concat(lots).with_columns(holds=truth.is_between("ci_low", "ci_high"))
    shares = coverage(found.filter(segment_by="part"))
    return ", ".join(f"`{name}` {100 * shares[name.partition('@')[0]]:.1f}" for name in metrics)


if __name__ == "__main__":
    print_table(["Population", "Held, %"], ([name, held(*rest)] for name, *rest in POPULATIONS))
