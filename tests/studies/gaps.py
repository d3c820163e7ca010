"""The coverage and the false verdicts of gaps: python tests/studies/gaps.py [TABLE...].

The tables are `coverage`, `segments` and `past`.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit, logit
from simulated import (
    Classifiers,
    Design,
    Regressors,
    evaluated,
    print_table,
    sample,
    true_values,
)

SEED, TRUTH_ROWS = 2018, 1_000_000
KINDS = ("plain", "weighted", "clustered")
METRICS = {
    "score": ("flag_rate", "recall", "fpr", "precision", "roc_auc", "average_precision", "mcc"),
    "prediction": ("mae", "rmse", "r2", "median_ae"),
}
GOOD, WEAK = Classifiers((0.85,), prevalence=0.2), Classifiers((0.75,), prevalence=0.2)
CLOSE, FAR = Regressors((0.5,), skewed=True), Regressors((0.6,), skewed=True)


def gaps_of(population, table, design, metrics, **options):
    """Of a table with a `day` for each run, or for each period."""
    asked = {"time": "day", "period": "day", **design.options, **options}
    gaps = evaluated(population, table, metrics, **asked).gaps
    return gaps.filter(pl.col("grain") != "all", status="ok")


def two_sides(sides, design, runs, is_shared):
    """With `is_shared`, every cluster has half of its rows on each side."""
    if is_shared:
        design = replace(design, rows=2 * design.rows)
    parts = []
    for side, population in enumerate(sides):
        table = sample(
            population, design, runs, np.random.default_rng(SEED + side * (not is_shared))
        )
        if is_shared:
            table = table.gather_every(2, side)
        cluster = 2 * pl.col("cluster") + side * (not is_shared)
        parts.append(
            table.with_columns(side=side, cluster=cluster, day=pl.col("part").cast(pl.Date))
        )
    return pl.concat(parts)


def held(sides, design, runs, is_shared=False):
    """For each metric, the shares of differences' and of ratios' intervals that hold the truth."""
    metrics = METRICS[sides[0].role]
    table = two_sides(sides, design, runs, is_shared)
    gaps = gaps_of(sides[0], table, design, metrics, model="side", reference="side=0")
    other, own = (true_values(one, metrics, TRUTH_ROWS).select("metric", "truth") for one in sides)
    gaps = gaps.join(own, "metric").join(other, "metric")
    difference = (pl.col("truth") - pl.col("truth_right")).is_between("ci_low", "ci_high")
    ratio = pl.col("truth") / pl.col("truth_right")
    ratio = ratio.is_between("ratio_low", pl.col("ratio_high").fill_null(np.inf))
    shares = gaps.group_by("metric").agg(a=difference.fill_null(False).mean(), b=ratio.mean())
    return {metric: [one for one in own if one is not None] for metric, *own in shares.iter_rows()}


def coverage(runs=1000):
    cases = [(Design(300, kind), False) for kind in KINDS] + [(Design(300, "clustered"), True)]
    for sides in ((GOOD, WEAK), (CLOSE, FAR)):
        metrics, lines = METRICS[sides[0].role], []
        for design, is_shared in cases:
            shares = held(sides, design, runs, is_shared)
            cells = (" / ".join(f"{100 * one:.1f}" for one in shares[name]) for name in metrics)
            lines.append([f"{design}{', on both sides' * is_shared}", *cells])
        print_table(["Rows a side", *(f"`{name}`" for name in metrics)], lines)


def with_verdicts(gaps, metrics):
    """For each metric, the share of families in which any row has a verdict."""
    family = ["metric", "model", "period"]
    raised = gaps.group_by(family).agg((pl.col("verdict") != "unclear").any())
    shares = dict(raised.group_by("metric").agg(pl.mean("verdict")).iter_rows())
    return [f"{shares[name]:.1%}" for name in metrics]


def equal_segments(population, design, runs, sizes, metrics):
    """Each run has segments of these sizes, which do not differ. The first is the reference."""
    table = sample(population, replace(design, rows=sum(sizes)), runs, np.random.default_rng(SEED))
    segment = np.tile(np.repeat(np.arange(len(sizes)), sizes), runs)
    table = table.with_columns(segment=segment, day=pl.col("part").cast(pl.Date))
    return gaps_of(population, table, design, metrics, by="segment", reference="segment=0")


def segments(runs=400):
    layouts = {"300 and 300": [300] * 2, "500, and 12 of 20 to 100": [500, *[20, 50, 100] * 4]}
    for population in (GOOD, CLOSE):
        metrics, lines = (*METRICS[population.role], "psi"), []
        for wording, sizes in layouts.items():
            for kind in KINDS:
                gaps = equal_segments(population, Design(0, kind), runs, sizes, metrics)
                lines.append([wording, kind, *with_verdicts(gaps, metrics)])
        print_table(["Equal segments", "Rows", *(f"`{name}`" for name in metrics)], lines)


def calm_days(design, days, effect, segments=1, correlation=0):
    """Each day, and each segment in it, has a random shift in the logits, and random traffic."""
    random = np.random.default_rng(SEED)
    table = sample(GOOD, design, days * segments, random)
    day, part = (table["part"] // segments).to_numpy(), table["part"].to_numpy()
    shared, own = random.normal(0, effect / np.sqrt(2), (2, days * segments))
    shared, own = (
        lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], one) for one in (shared, own)
    )
    shift = (shared[day] + own[part]) * np.where(table["y_true"], 1.5, 1)
    kept = 0.8 + effect / 5 * random.normal(size=days)[day]
    return table.with_columns(
        a=expit(logit(table["a"].to_numpy()) + shift),
        day=pl.Series(day).cast(pl.Date),
        segment=part % segments,
    ).filter(random.random(len(table)) < kept)


def past(days=1000):
    metrics, lines = ("volume", "mean_score", "flag_rate", "psi", "recall", "roc_auc"), []
    for effect, correlation, length, window, count in (
        (0, 0, 7, 1, 1),
        (0.4, 0, 3, 1, 1),
        (0.4, 0, 14, 1, 1),
        (0.4, 0, 14, 7, 1),
        (0.4, 0, 7, 1, 10),
        (0.4, 0.6, 28, 1, 1),
        (0.4, 0.6, 28, 7, 1),
    ):
        design = Design(250 if count == 1 else 50)
        table = calm_days(design, days, effect, count, correlation)
        asked = {"rolling": window if window > 1 else None, "by": "segment" if count > 1 else None}
        gaps = gaps_of(GOOD, table, design, metrics, past=length, **asked)
        gaps = gaps.filter(
            grain=f"{window}d" if window > 1 else "day",
            segment_by="segment" if count > 1 else "(all)",
        )
        judged = f"{window} days" if window > 1 else f"{count} segments" if count > 1 else "A day"
        lines.append(
            [
                f"{effect or None}" + ", in runs" * bool(correlation),
                judged,
                length,
                *with_verdicts(gaps, metrics),
            ]
        )
    print_table(["Daily effect", "Judged", "`--past`", *(f"`{one}`" for one in metrics)], lines)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("coverage", "segments", "past"):
        {"coverage": coverage, "segments": segments, "past": past}[name]()
