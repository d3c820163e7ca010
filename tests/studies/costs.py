"""How often the intervals of costs and of rare events hold: python tests/studies/costs.py [N]."""

import sys

import numpy as np
import polars as pl
from simulated import print_table

import evalframe

SEED, POPULATION, ALARM, TOO_HIGH = 15, 3_000_000, 2, 1.5
DESIGNS = ((200, 0.02), (500, 0.05), (2000, 0.01), (2000, 0.05))
CASES = (("cost", "amount"), ("cost", 30), ("observed_expected", None))


def payments(rows, prevalence, random):
    chance = random.beta(1, 1 / prevalence - 1, rows)
    columns = {"y_true": random.random(rows) < chance, "amount": random.lognormal(3, 1, rows)}
    return pl.DataFrame(columns | {"y_score": np.minimum(TOO_HIGH * chance, 1)})


def row(rows, prevalence, sets):
    random = np.random.default_rng(SEED)
    population = payments(POPULATION, prevalence, random)
    samples = payments(rows * sets, prevalence, random)
    samples = samples.with_columns(part=pl.int_range(pl.len()) // rows)
    cells = []
    for metric, miss in CASES:
        options = {"metrics": metric, "threshold": 3 * prevalence, "curves": 0}
        options |= {"miss_cost": miss, "alarm_cost": miss and ALARM, "calibration_bins": 0}
        true = evalframe.evaluate(population, no_intervals=True, **options).metrics["value"].item()
        found = evalframe.evaluate(samples, by="part", **options).metrics.filter(segment_by="part")
        holds = (found["ci_low"] <= true) & (true <= found["ci_high"])
        cells.append(f"{100 * holds.fill_null(False).mean():.1f}")
    return [f"{rows:,}", f"{rows * prevalence:g}", *cells]


def main(sets=1000):
    header = ["Rows", "Positives", "`cost`, by amount", "`cost`, fixed", "`observed_expected`"]
    print_table(header, (row(*design, sets) for design in DESIGNS))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
