"""Ordinary requests that could cost far more than their plain twins."""

import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_series_equal
from tables import REGIONS, named
from timing import timed, timed_in_turn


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


def evaluation(path, out):
    return "-m", "evalframe", "evaluate", path, "--by", "region", "--out", out


def evaluated(path, *options):
    return timed(*evaluation(path, path.parent / "out"), *options)


def baselines(folder):
    daily = ("--time", "day", "--period", "day", "--curves", "0")
    for label, size, options in (
        ("250,000 examples, 2 models, by day over a year", (250_000, 2), daily),
        ("750,000 examples, 2 models, by day over three years", (750_000, 2, 1096), daily),
        ("10,000 examples, 50 models", (10_000, 50), ()),
    ):
        path = folder / "rows.parquet"
        predictions(*size).write_parquet(path)
        plain = evaluated(path, *options)
        own = evaluated(path, *options, "--id", "id", "--baseline", "model0")
        yield f"--baseline, {label}", own.seconds, "no baseline", plain.seconds, 4


def class_scores(path, classes, rows=20_000):
    """Writes the table, and returns the flags that name its scores."""
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=rows)
    odds = np.exp(random.normal(size=(rows, classes)) + 3 * (truth[:, None] == np.arange(classes)))
    names = [f"p{index}" for index in range(classes)]
    table = pl.from_numpy(odds / odds.sum(axis=1, keepdims=True), schema=names)
    table.with_columns(y_true=truth).write_parquet(path)
    return [f"--class-score={index}={name}" for index, name in enumerate(names)]


ACCURACY_BY_HAND = """
import sys, polars as pl
rows = pl.read_parquet(sys.argv[1])
print((rows.drop("y_true").to_numpy().argmax(axis=1) == rows["y_true"].to_numpy()).mean())
"""


def many_classes(folder):
    path, seconds = folder / "rows.parquet", {}
    for classes in (100, 1000):
        command = ("-m", "evalframe", "evaluate", path, *class_scores(path, classes))
        seconds[classes] = timed(*command, "--out", folder / "out").seconds
    yield "1,000 class scores", seconds[1000], "100 class scores", seconds[100], 8
    own, by_hand = timed_in_turn(
        (*command, "-m", "accuracy", "--format", "csv"), ("-c", ACCURACY_BY_HAND, path)
    )
    assert pl.read_csv(own.output.encode())["value"].item() == float(by_hand.output)
    yield "Accuracy alone, of 1,000 class scores", own.seconds, "NumPy", by_hand.seconds, 5


def awkward_files(folder):
    for label, size, count, form, most in (
        ("2M rows in 5,000 Parquet files", 2_000_000, 5000, "parquet", 1.5),
        ("2M rows of CSV", 2_000_000, 1, "csv", 1.5),
        ("200,000 rows in 1,000 CSV files", 200_000, 1000, "csv", 3),
    ):
        rows, one, parts = predictions(size, 1), folder / "rows.parquet", folder / str(count)
        rows.write_parquet(one)
        parts.mkdir()
        for number, some in enumerate(rows.iter_slices(size // count)):
            getattr(some, f"write_{form}")(parts / f"{number}.{form}")
        path = parts if count > 1 else parts / f"0.{form}"
        own, plain, by_polars = timed_in_turn(
            evaluation(path, folder / "own"),
            evaluation(one, folder / "plain"),
            ("-c", f"import sys, polars; polars.read_{form}(sys.argv[1])", path),
        )
        assert_series_equal(
            *(
                pl.read_parquet(folder / out / "metrics.parquet")["value"]
                for out in ("own", "plain")
            )
        )
        twin = plain.seconds + by_polars.seconds
        yield label, own.seconds, f"one Parquet file plus read_{form}", twin, most


CLIFFS = (baselines, many_classes, awkward_files)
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
