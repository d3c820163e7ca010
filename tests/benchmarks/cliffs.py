"""Ordinary requests that could cost far more than their plain twins."""

import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from tables import REGIONS, named
from timing import timed


def predictions(examples, models, days=365):
    """A long binary table with 10% positives."""
    random = np.random.default_rng(0)
    truth = random.random(examples) < 0.1
    shared = pl.DataFrame(
        {
            "id": np.arange(examples),
            "region": named("region", REGIONS, random.integers(REGIONS, size=examples)),
            "day": np.datetime64(date(2025, 1, 1)) + random.integers(days, size=examples),
            "y_true": truth,
        }
    )
    return pl.concat(
        shared.with_columns(
            model=pl.lit(f"model{model}"), y_score=1 / (1 + np.exp(-random.normal(1.3 * truth - 2)))
        )
        for model in range(models)
    )


def evaluated(path, *options):
    out = path.parent / "out"
    return timed("-m", "evalframe", "evaluate", path, "--by", "region", "--out", out, *options)


def baselines(folder):
    daily = ("--time", "day", "--period", "day", "--curves", "0")
    for label, examples, models, options in (
        ("250,000 examples, 2 models, by day over a year", 250_000, 2, daily),
        ("10,000 examples, 50 models", 10_000, 50, ()),
    ):
        path = folder / "rows.parquet"
        predictions(examples, models).write_parquet(path)
        plain = evaluated(path, *options)
        own = evaluated(path, *options, "--id", "id", "--baseline", "model0")
        yield f"--baseline, {label}", own.seconds, "no baseline", plain.seconds, 4


CLIFFS = (baselines,)
"""Each yields a request and its time, its twin and that one's time, and the largest ratio."""


def main():
    misses = []
    for cliff in CLIFFS:
        with tempfile.TemporaryDirectory() as folder:
            for label, seconds, twin, plain, most in cliff(Path(folder)):
                print(f"{label}: {seconds:.2f} s, {seconds / plain:.1f} x {twin}", flush=True)
                if seconds > most * plain:
                    misses.append(f"{label}: at most {most} x {twin}")
    if misses:
        raise SystemExit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main()
