"""How often 95% intervals hold the truth: python tests/studies/coverage.py [TABLE...].

The tables are `binary`, `regression`, `multiclass` and `searched`. A cell has a figure for each
population.
"""

import sys

from simulated import Classifiers, Design, ManyClasses, Regressors, coverage, intervals, print_table

import evalframe
from evalframe.formula import ERROR, FN, FP, TN, TP, TRUTH, WEIGHT, spread, total

SEED, SEGMENTS, REPLICATES, TRUTH_ROWS = 2025, 1500, 200, 2_000_000


@evalframe.metric(task="binary", better="higher", bounds=(0, 1))
def own_g_mean():
    """The geometric mean of recall and specificity."""
    return (TP / (TP + FN) * TN / (TN + FP)).sqrt()


@evalframe.metric(task="regression", better="lower", bounds=(0, None))
def own_relative_mae():
    """The mean absolute error over the truth's standard deviation."""
    return total(ERROR.abs()) / (WEIGHT * spread(TRUTH)).sqrt()


BINARY = (
    *("accuracy", "precision", "recall", "fpr", "f1", "prevalence", "roc_auc"),
    *("average_precision", "break_even", "log_loss", "brier"),
    *("balanced_accuracy", "mcc", "kappa", "own_g_mean"),
)
REGRESSION = ("mae", "rmse", "median_ae", "bias", "r2", "explained_variance", "own_relative_mae")
MULTICLASS = (
    *("accuracy", "log_loss", "balanced_accuracy", "precision_macro", "f1_macro", "roc_auc_macro"),
    *("precision", "recall", "f1", "roc_auc", "mcc", "kappa"),
)
SEARCHED = ("ks", "max_f1", "precision_at_recall@0.8", "recall_at_precision@0.5", "ece@10")
CLASSIFIERS = [Classifiers((0.8,)), Classifiers((0.95,))]
REGRESSORS = [Regressors((0.5,)), Regressors((0.5,), skewed=True)]

RESAMPLED = {"bootstrap": REPLICATES}
SMALL = [(Design(100), {}), (Design(100, "weighted"), {})]
KINDS = ("plain", "weighted", "clustered", "uneven clusters")
CASES = [*SMALL, *((Design(400, kind), {}) for kind in KINDS), (Design(400), RESAMPLED)]
TABLES = {
    "binary": (CLASSIFIERS, BINARY, [*CASES, (Design(400, "downsampled"), {})], SEGMENTS),
    "regression": (REGRESSORS, REGRESSION, CASES, SEGMENTS),
    "multiclass": ([ManyClasses((0.6, 0.3, 0.07, 0.03))], MULTICLASS, CASES, SEGMENTS),
    "searched": (CLASSIFIERS, SEARCHED, [(Design(rows), RESAMPLED) for rows in (100, 400)], 500),
}


def table(populations, metrics, cases, segments):
    columns = [
        [
            coverage(intervals(one, design, metrics, segments, SEED, TRUTH_ROWS, **options))
            for one in populations
        ]
        for design, options in cases
    ]

    def cell(column, metric):
        return " / ".join(f"{100 * shares[metric.partition('@')[0]]:.1f}" for shares in column)

    header = (f"{design}" + ", `--bootstrap`" * bool(options) for design, options in cases)
    rows = ([f"`{metric}`", *(cell(one, metric) for one in columns)] for metric in metrics)
    print_table(["Rows", *header], rows)


if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        table(*TABLES[name])
