"""How often 95% intervals hold the truth: python tests/studies/coverage.py [SEGMENTS].

A cell is the default interval's coverage, then that with --bootstrap, on the same segments.
"""

import sys

from simulated import Classifiers, Design, ManyClasses, Regressors, coverage, intervals, print_table

SEED, REPLICATES = 2025, 200
BINARY = ("roc_auc", "average_precision", "recall", "precision", "f1", "log_loss")
REGRESSION = ("mae", "rmse", "median_ae", "r2")
OTHERS = (
    *("balanced_accuracy", "mcc", "break_even", "ks", "max_f1"),
    *("precision_at_recall@0.8", "recall_at_precision@0.5", "ece@10"),
)
MULTICLASS = (
    *("accuracy", "log_loss", "balanced_accuracy", "precision_macro", "f1_macro"),
    *("roc_auc_macro", "roc_auc_ovo"),
)
DESIGNS = [
    Design(100),
    Design(100, "weighted"),
    Design(600),
    Design(600, "weighted"),
    Design(600, "clustered"),
    Design(600, "uneven clusters"),
]
CLASSIFIERS = [Classifiers((0.8,)), Classifiers((0.95,))]
REGRESSORS = [Regressors((0.5,)), Regressors((0.5,), skewed=True)]


def cells(population, design, metrics, segments):
    def measured(**options):
        return coverage(intervals(population, design, metrics, segments, SEED, **options))

    default = {} if design.is_clustered or metrics is OTHERS else measured()
    both = default, measured(bootstrap=REPLICATES)
    names = [metric.partition("@")[0] for metric in metrics]
    return [" / ".join(f"{100 * own[name]:.1f}" for own in both if name in own) for name in names]


def main(segments=1500):
    for populations, designs, metrics, count in (
        (CLASSIFIERS, [*DESIGNS, Design(600, "downsampled")], BINARY, segments),
        (REGRESSORS, DESIGNS, REGRESSION, segments),
        (CLASSIFIERS, [Design(100), Design(600)], OTHERS, segments // 3),
        ([ManyClasses((0.6, 0.3, 0.07, 0.03))], [Design(100), Design(600)], MULTICLASS, segments),
    ):
        rows = (
            [population, design, *cells(population, design, metrics, count)]
            for population in populations
            for design in designs
        )
        print_table(["Population", "Rows", *(f"`{metric}`" for metric in metrics)], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
