"""Which area tells two classifiers apart more often: python tests/studies/pr_against_roc.py [N].

Each of N test sets is scored by both classifiers, and both areas are tested on the same sets. A
cell is the share of sets in which the better classifier is ahead with a `p_value` under 0.05. The
signal needs no test: it is the mean difference over its standard deviation between the sets.
"""

import sys

import numpy as np
import polars as pl
from simulated import Classifiers, Design, evaluated, print_table, sample

SEED, POSITIVES, REPLICATES, ROWS_AT_ONCE = 2017, 50, 200, 1_000_000
PREVALENCES = (0.5, 0.1, 0.01)
PAIRS = ((0.8, 0.8), (0.65, 0.72), (0.8, 0.86), (0.95, 0.975))
AREAS = ("roc_auc", "average_precision")


def detections(aucs, prevalence, sets):
    population, design = Classifiers(aucs, prevalence, 0.7), Design(round(POSITIVES / prevalence))
    random, at_once = np.random.default_rng(SEED), ROWS_AT_ONCE // design.rows
    is_right = (pl.col("difference") > 0) | (aucs[0] == aucs[1])
    for first in range(0, sets, at_once):
        table = sample(population, design, min(at_once, sets - first), random)
        options = {"by": "part", "baseline": "a", "no_intervals": True, "bootstrap": REPLICATES}
        rows = evaluated(population, table, AREAS, **options).comparisons.filter(segment_by="part")
        rows = rows.with_columns(found=(pl.col("p_value") < 0.05) & is_right)
        yield rows.pivot("metric", index="segment", values=["found", "difference"])


def row(aucs, prevalence, sets):
    found = pl.concat(detections(aucs, prevalence, sets))
    roc, pr = (found[f"found_{area}"].cast(pl.Float64) * 100 for area in AREAS)
    edge = f"{(pr - roc).mean():+.1f} ± {1.96 * (pr - roc).std() / sets**0.5:.1f}"
    gains = (found[f"difference_{area}"] for area in AREAS)
    clarity = " / ".join(f"{gain.mean() / gain.std():.2f}" for gain in gains)
    names = " and ".join(map(str, aucs))
    return [names, f"{prevalence:.0%}", f"{roc.mean():.1f}%", f"{pr.mean():.1f}%", edge, clarity]


def main(sets=1000):
    rows = (row(aucs, prevalence, sets) for aucs in PAIRS for prevalence in PREVALENCES)
    header = ["True AUCs", "Positives", "ROC area", "PR area", "PR - ROC", "Signal, ROC / PR"]
    print_table(header, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
