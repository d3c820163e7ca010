"""False and true verdicts over 84 segments: python tests/studies/comparisons.py [RUNS]."""

import sys

import numpy as np
import polars as pl
from scipy.special import ndtr
from simulated import Classifiers, Design, Regressors, alarms, print_table

SEED, SEGMENTS, REPLICATES = 2017, 84, 200
METRICS = {
    "score": ("roc_auc", "average_precision", "recall", "f1", "log_loss"),
    "prediction": ("mae", "rmse", "max_error"),
}
COLUMNS = [metric for some in METRICS.values() for metric in some]


class UnlikeRegressors(Regressors):
    """Equal in MAE alone: `a` has normal errors and `b` skewed ones."""

    def __str__(self):
        return "normal against skewed errors"

    def columns(self, random, size, design):
        a, b = design.noises(random, size, 2, 0)
        scale = np.sqrt(2 / np.pi) / (np.exp(0.18) * (2 * ndtr(0.6) - 1))
        truth = design.normal(random, size)
        return {"y_true": truth, "a": truth + a, "b": truth + scale * np.expm1(0.6 * b)}


EQUAL = [
    (Classifiers((0.8, 0.8)), Design(100), 1),
    (Classifiers((0.95, 0.95)), Design(100), 0.5),
    (Classifiers((0.8, 0.8)), Design(100, "weighted"), 0.25),
    (Classifiers((0.8, 0.8)), Design(100, "clustered"), 0.25),
    (Regressors((0.5, 0.5), skewed=True), Design(100), 2),
    (UnlikeRegressors(()), Design(100), 2),
]
ALONE = [
    (population, Design(600, kind), 10)
    for population in (Classifiers((0.8, 0.8)), Regressors((0.5, 0.5), skewed=True))
    for kind in ("plain", "clustered", "uneven clusters")
]
UNEQUAL = [
    (Classifiers((0.8, 0.82)), "AUC 0.80 to 0.82"),
    (Classifiers((0.8, 0.9)), "AUC 0.80 to 0.90"),
    (Regressors((0.5, 0.475)), "errors 5% smaller"),
    (Regressors((0.5, 0.4)), "errors 20% smaller"),
]


def compared(population, design, runs, segments=SEGMENTS):
    metrics = ["mae"] if isinstance(population, UnlikeRegressors) else METRICS[population.role]
    return alarms(population, design, metrics, runs, segments, SEED, bootstrap=REPLICATES)


def by_metric(rows, share):
    found = dict(rows.group_by("metric").agg(share).iter_rows())
    return [f"{found[metric]:.1%}" if metric in found else "" for metric in COLUMNS]


def false_verdicts(cases, runs, segments):
    for population, design, effort in cases:
        count = max(int(runs * effort), 1)
        rows = compared(population, design, count, segments)
        raised = rows.group_by("metric", "run").agg((pl.col("verdict") != "unclear").any())
        yield [population, design, count, *by_metric(raised, pl.col("verdict").mean())]


def power(runs):
    is_found = (pl.col("verdict") == "better").fill_null(False).mean()
    for population, gain in UNEQUAL:
        rows = compared(population, Design(100 * SEGMENTS), runs, 1)
        yield [gain, "8,400, no `--by`", *by_metric(rows, is_found)]
        rows = compared(population, Design(100), runs).filter(segment_by="(all)")
        yield [gain, "8,400, beside 84 segments", *by_metric(rows, is_found)]
        rows = compared(population, Design(600), max(runs // 20, 1))
        yield [
            gain,
            "600, one of 84 segments",
            *by_metric(rows.filter(segment_by="part"), is_found),
        ]


def main(runs=200):
    header = [f"`{metric}`" for metric in COLUMNS]
    for cases, rows, segments in ((EQUAL, "Rows a segment", SEGMENTS), (ALONE, "Rows", 1)):
        print_table(["Equal models", rows, "Runs", *header], false_verdicts(cases, runs, segments))
    print_table(["Gain", "Rows", *header], power(max(runs // 2, 1)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
