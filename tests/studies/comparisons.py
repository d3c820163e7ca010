"""False and true verdicts of comparisons: python tests/studies/comparisons.py [TABLE...].

The tables are `segments`, `overall` and `power`.
"""

import sys

import numpy as np
import polars as pl
from scipy.special import ndtr
from simulated import Classifiers, Design, Regressors, alarms, print_table

SEED, SEGMENTS, RUNS = 2017, 84, 200
METRICS = {
    "score": ("roc_auc", "average_precision", "break_even", "recall", "f1", "mcc", "log_loss"),
    "prediction": ("mae", "rmse", "median_ae", "r2"),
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
    (Classifiers((0.8, 0.8)), Design(100), 0.5),
    (Classifiers((0.95, 0.95)), Design(100), 0.25),
    (Classifiers((0.8, 0.8)), Design(100, "weighted"), 0.25),
    (Classifiers((0.8, 0.8)), Design(100, "clustered"), 0.25),
    (Regressors((0.5, 0.5), skewed=True), Design(100), 0.5),
    (UnlikeRegressors(()), Design(100), 2),
]
ALONE = [
    (population, Design(600, kind), 10 if kind == "plain" else 5)
    for population in (Classifiers((0.8, 0.8)), Regressors((0.5, 0.5), skewed=True))
    for kind in ("plain", "clustered", "uneven clusters")
]
# A small gain is looked for in the overall row, and a large one in each segment.
UNEQUAL = [
    (Classifiers((0.8, 0.82)), "AUC 0.80 to 0.82", Design(100), 100, "(all)"),
    (Classifiers((0.8, 0.9)), "AUC 0.80 to 0.90", Design(600), 5, "part"),
    (Regressors((0.5, 0.475)), "errors 5% smaller", Design(100), 100, "(all)"),
    (Regressors((0.5, 0.4)), "errors 20% smaller", Design(600), 5, "part"),
]


def compared(population, design, runs, segments=SEGMENTS):
    metrics = ["mae"] if isinstance(population, UnlikeRegressors) else METRICS[population.role]
    return alarms(population, design, metrics, runs, segments, SEED)


def by_metric(rows, share):
    found = dict(rows.group_by("metric").agg(share).iter_rows())
    return [f"{found[metric]:.1%}" if metric in found else "" for metric in COLUMNS]


def false_verdicts(cases, segments):
    for population, design, effort in cases:
        count = int(RUNS * effort)
        rows = compared(population, design, count, segments)
        rows = rows.filter(segment_by="part" if segments > 1 else "(all)")
        raised = rows.group_by("metric", "run").agg((pl.col("verdict") != "unclear").any())
        yield [population, design, count, *by_metric(raised, pl.col("verdict").mean())]


def power():
    is_found = (pl.col("verdict") == "better").fill_null(False).mean()
    for population, gain, design, runs, grouping in UNEQUAL:
        rows = compared(population, design, runs).filter(segment_by=grouping)
        where = "the overall row" if grouping == "(all)" else f"one of {SEGMENTS} segments"
        yield [gain, f"{rows['n'][0]:,}, {where}", *by_metric(rows, is_found)]


if __name__ == "__main__":
    tables = {
        "segments": (["Equal models", "Rows a segment", "Runs"], false_verdicts(EQUAL, SEGMENTS)),
        "overall": (["Equal models", "Rows", "Runs"], false_verdicts(ALONE, 1)),
        "power": (["Gain", "Rows"], power()),
    }
    for name in sys.argv[1:] or tables:
        header, rows = tables[name]
        print_table([*header, *(f"`{metric}`" for metric in COLUMNS)], rows)
