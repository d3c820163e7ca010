"""`explain` of AUC over ten columns, against one `evaluate --by` each of those columns."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import timed

from search import NUMBERS, ROWS, write

SIDES = ("--before", "side = 0", "--after", "side = 1")


def with_sides(rows):
    """The mix and the prevalence both move. If neither did, a shorter integration would do."""
    chance = 0.4 + 0.2 * (pl.col("c0") == "0") - 0.2 * pl.col("y_true")
    draws = pl.Series(np.random.default_rng(1).random(ROWS))
    return rows.with_columns(side=(chance > draws).cast(pl.Int8))


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        by = [f"--by={name}" for name in write(path)] + [f"--bin={name}=q4" for name in NUMBERS]
        with_sides(pl.read_parquet(path)).write_parquet(path)
        plain = timed("-m", "evalframe", "evaluate", path, "-m", "roc_auc", *by)
        explained = timed("-m", "evalframe", "explain", path, "-m", "roc_auc", *SIDES)
    ratio = explained.seconds / plain.seconds
    print(
        f"explain, AUC on 1M rows and 10 columns: {explained.seconds:.2f} s, "
        f"{ratio:.1f} x evaluate by each column"
    )
    if ratio > 5:
        raise SystemExit("Missed: at most 5 x evaluate")


if __name__ == "__main__":
    main()
