"""Populations whose true metrics are known, sampled as many segments of one table."""

from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri, softmax

import evalframe

NAMES = "abcd"
CLUSTER_ROWS = 10
UNEVENNESS = 1.5
CORRELATION = 0.3
TRUTH_ROWS = 3_000_000
ROWS_AT_ONCE = 600_000


@dataclass(frozen=True)
class Design:
    """How rows are drawn: `plain`, `weighted`, `downsampled`, `clustered` or `uneven clusters`."""

    rows: int
    kind: str = "plain"

    def __str__(self):
        return f"{self.rows:,}" + f", {self.kind}" * (self.kind != "plain")

    @property
    def is_clustered(self):
        return self.kind in ("clustered", "uneven clusters")

    @property
    def options(self):
        if self.is_clustered:
            return {"cluster": "cluster"}
        return {} if self.kind == "plain" else {"weight": "weight"}

    def clusters(self, size):
        """Each row's. Uneven ones are as many, and their sizes are a log-normal's quantiles."""
        places, count = np.arange(size), self.rows // CLUSTER_ROWS
        if self.kind != "uneven clusters":
            return places // CLUSTER_ROWS
        shares = softmax(UNEVENNESS * ndtri((np.arange(count) + 0.5) / count))
        ends = np.arange(1, count + 1) + (np.cumsum(shares) * (self.rows - count)).round()
        return places // self.rows * count + np.searchsorted(ends, places % self.rows, "right")

    def normal(self, random, size):
        """Standard normal values, correlated within a cluster."""
        own = random.normal(size=size)
        if not self.is_clustered:
            return own
        shared = random.normal(size=size // CLUSTER_ROWS)[self.clusters(size)]
        return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own

    def noises(self, random, size, count, agreement):
        """For `count` models, whose noises have the correlation `agreement`."""
        shared = np.sqrt(agreement) * self.normal(random, size)
        return [shared + np.sqrt(1 - agreement) * self.normal(random, size) for _ in range(count)]


@dataclass(frozen=True)
class Classifiers:
    """Calibrated scores that are normal, in each class, on the logit."""

    aucs: tuple[float, ...]
    prevalence: float = 0.1
    agreement: float = 0.5
    role = "score"

    def __str__(self):
        return f"AUC {self.aucs[0]:.2f}"

    def columns(self, random, size, design):
        kept = 0.1 if design.kind == "downsampled" else 1.0
        share = self.prevalence / (self.prevalence + kept * (1 - self.prevalence))
        truth = design.normal(random, size) < ndtri(share)
        columns = {"y_true": truth}
        noises = design.noises(random, size, len(self.aucs), self.agreement)
        for name, auc, noise in zip("ab", self.aucs, noises, strict=False):
            gap = np.sqrt(2) * ndtri(auc)
            columns[name] = expit(gap * (gap * truth + noise - gap / 2) + logit(self.prevalence))
        return columns | ({"weight": np.where(truth, 1, 1 / kept)} if kept < 1 else {})


@dataclass(frozen=True)
class Regressors:
    """A standard normal truth, with errors that are normal or, if `skewed`, log-normal."""

    errors: tuple[float, ...]
    skewed: bool = False
    agreement: float = 0.5
    role = "prediction"

    def __str__(self):
        return "skewed errors" if self.skewed else "normal errors"

    def columns(self, random, size, design):
        columns = {"y_true": design.normal(random, size)}
        noises = design.noises(random, size, len(self.errors), self.agreement)
        for name, scale, noise in zip("ab", self.errors, noises, strict=False):
            error = np.expm1(0.6 * noise) / 0.75 if self.skewed else noise
            columns[name] = columns["y_true"] + scale * error
        return columns


@dataclass(frozen=True)
class ManyClasses:
    """One model's calibrated scores, in the columns `a`, `b` and so on."""

    shares: tuple[float, ...]
    gap: float = 1.6
    role = "class_score"

    def __str__(self):
        return f"{len(self.shares)} classes"

    def columns(self, random, size, design):
        count = len(self.shares)
        truth = random.choice(count, size, p=self.shares)
        noises = np.column_stack(design.noises(random, size, count, 0))
        margins = self.gap * (noises + self.gap * np.eye(count)[truth]) + np.log(self.shares)
        scores = dict(zip(NAMES, softmax(margins, axis=1).T, strict=False))
        return {"y_true": np.array(list(NAMES))[truth], **scores}


def sample(population, design, segments, random):
    size = segments * design.rows
    columns = population.columns(random, size, design)
    if design.kind == "weighted":
        columns["weight"] = random.lognormal(sigma=0.75, size=size)
    places = {"part": np.arange(size) // design.rows, "cluster": design.clusters(size)}
    return pl.DataFrame(columns | places)


def evaluated(population, table, metrics, **options):
    models = [name for name in NAMES if name in table.columns]
    if population.role == "score":
        options = {"threshold": 0.2} | options
    return evalframe.evaluate(
        table, metrics=list(metrics), curves=0, **{population.role: models}, **options
    )


@cache
def true_values(population, metrics, rows=TRUTH_ROWS):
    table = sample(population, Design(rows), 1, np.random.default_rng(1))
    found = evaluated(population, table, metrics, no_intervals=True).metrics
    return found.select("model", "metric", "target", truth="value")


def intervals(population, design, metrics, segments, seed=0, truth_rows=TRUTH_ROWS, **options):
    """Each segment's defined rows of `metrics`, with the `truth` and whether it `holds`."""
    random, at_once = np.random.default_rng(seed), max(ROWS_AT_ONCE // design.rows, 1)
    found = []
    for first in range(0, segments, at_once):
        table = sample(population, design, min(at_once, segments - first), random)
        result = evaluated(population, table, metrics, by="part", **design.options, **options)
        found.append(result.metrics.filter(segment_by="part", status="ok"))
    truths = true_values(population, tuple(metrics), truth_rows)
    holds = pl.col("truth").is_between("ci_low", "ci_high")
    rows = pl.concat(found).join(truths, on=["model", "metric", "target"], nulls_equal=True)
    return rows.with_columns(holds=holds)


def coverage(rows):
    """By metric. A missing interval is a miss, and a metric that never has one is left out."""
    shares = rows.group_by("metric").agg(
        share=pl.col("holds").fill_null(False).mean(), count=pl.col("holds").count()
    )
    return dict(shares.filter(pl.col("count") > 0).select("metric", "share").iter_rows())


def alarms(population, design, metrics, runs, segments, seed=0, **options):
    """Of `b` against `a`: the segments' rows of `comparisons`, each with its `run`.

    Each run is a day, since the segments of a period are what Holm's method adjusts together.
    With one segment there is no `--by`, and so nothing to adjust for.
    """
    random = np.random.default_rng(seed)
    at_once = max(ROWS_AT_ONCE // (2 * design.rows * segments), 1)
    found = []
    for first in range(0, runs, at_once):
        count = min(at_once, runs - first)
        table = sample(population, design, count * segments, random).with_columns(
            day=(first + pl.col("part") // segments).cast(pl.Date), part=pl.col("part") % segments
        )
        asked = {"time": "day", "period": "day", "baseline": "a", **design.options}
        asked |= {"by": "part"} if segments > 1 else {}
        result = evaluated(population, table, metrics, no_intervals=True, **asked, **options)
        found.append(result.comparisons.filter(grain="day").with_columns(run="period"))
    return pl.concat(found)


def print_table(header, rows):
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
