"""Seeded tables of the three tasks, and short ways to read a result."""

import numpy as np
import polars as pl
from scipy.special import expit, softmax

import evalframe
from evalframe._metrics.selection import example_of, metrics_of

TASKS = ("binary", "multiclass", "regression")
CLASSES = "123"  # Whole numbers, for the weighted kappas.
ROLES = {"multiclass": {"class_score": list(CLASSES)}}
LEVELS = (0.1, 0.5, 0.9)
QUANTILES = {"prediction": "y_pred", "quantile": {level: f"q{level}" for level in LEVELS}}


def catalogue(task):
    return [example_of(metric).label for metric in metrics_of(task) if metric.built_in]


def table(task, sizes=(200,), seed=0, ties=False):
    """A `part` of each size, with an `id`, a weight `w` and a `customer` of four rows."""
    random, rows = np.random.default_rng(seed), sum(sizes)
    noise = random.normal(size=rows) * 0.8 + random.normal(size=rows).repeat(4)[:rows] * 0.6
    noise = noise.round(1) if ties else noise
    if task == "binary":
        truth = random.random(rows) < 0.35
        columns = {"y_true": truth, "y_score": expit(1.5 * truth + noise - 1)}
    elif task == "multiclass":
        truth = random.choice(3, rows, p=[0.5, 0.3, 0.2])
        margins = random.normal(size=(rows, 3)) + np.eye(3)[truth] * (1 + noise[:, None])
        scores = softmax(margins.round() if ties else margins, axis=1)
        columns = {
            "y_true": np.array(list(CLASSES))[truth],
            **dict(zip(CLASSES, scores.T, strict=True)),
        }
    else:
        truth = random.integers(20, 28, rows).astype(float)
        columns = {"y_true": truth, "y_pred": truth + noise}
    return pl.DataFrame(columns).with_columns(
        id=np.arange(rows),
        w=random.uniform(0.5, 3, rows),
        customer=np.arange(rows) // 4,
        part=np.repeat(np.arange(len(sizes)), sizes),
    )


def two_models(rows=300, seed=0, gaps=(1.0, 2.0)):
    random = np.random.default_rng(seed)
    truth, shared = random.random(rows) < 0.35, random.normal(size=rows)
    scores = (expit(gap * (truth - 0.5) + shared + random.normal(size=rows) / 2) for gap in gaps)
    columns = dict(zip("abc", scores, strict=False))
    return pl.DataFrame(columns).with_columns(
        y_true=truth, id=np.arange(rows), w=random.uniform(0.5, 3, rows)
    )


def with_quantiles(data):
    """Quantiles around `y_pred`, which are all the truth where that is."""
    width = (2 + pl.col("id") % 7 / 3) * (pl.col("y_pred") != pl.col("y_true"))
    return data.with_columns(
        (pl.col("y_pred") + (level - 0.5) * width).alias(f"q{level}") for level in LEVELS
    )


def evaluate(task, data, **options):
    if task == "regression" and "metrics" not in options:
        data, options = with_quantiles(data), QUANTILES | options
    options = {"metrics": catalogue(task), "curves": 0} | ROLES.get(task, {}) | options
    return evalframe.evaluate(data, task=task, **options)


def row(rows, **where):
    found = rows.filter(**where) if where else rows
    assert found.height == 1, found
    return found.row(0, named=True)


def ends(found):
    return found["ci_low"], found["ci_high"]


def delong_variance(truth, weight, *scores):
    """Of one score's AUC or of two scores' difference, from every pair of rows."""
    wins = [np.sign(score[truth][:, None] - score[~truth]) / 2 + 0.5 for score in scores]
    wins = wins[0] - sum(wins[1:])
    of_positives, of_negatives = (weight[rows] / weight[rows].sum() for rows in (truth, ~truth))
    variance = 0
    for shares, placements in (
        (of_positives, wins @ of_negatives),
        (of_negatives, of_positives @ wins),
    ):
        squares = (shares**2 * (placements - shares @ placements) ** 2).sum()
        variance += squares / (1 - (shares**2).sum())
    return variance
