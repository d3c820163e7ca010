"""`slices` over ten columns and their pairs, against one `evaluate --by` each of those columns."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import scaled, timed

ROWS = scaled(1_000_000)
VALUES = (2, 3, 4, 5, 8, 12, 20)
NUMBERS = ("x0", "x1", "x2")


def write(path):
    random = np.random.default_rng(0)
    columns = {f"c{k}": random.integers(size, size=ROWS) for k, size in enumerate(VALUES)}
    truth = random.random(ROWS) < 0.1
    is_weak = (columns["c3"] == 0) & (columns["c4"] == 0)
    margin = random.normal(truth * np.where(is_weak, 0.3, 1.5) - 2.5)
    rows = (
        pl.DataFrame(columns)
        .cast(pl.String)
        .with_columns(
            **{name: random.normal(size=ROWS) for name in NUMBERS},
            y_true=truth,
            y_score=1 / (1 + np.exp(-margin)),
        )
    )
    rows.write_parquet(path)
    return [*columns, *NUMBERS]


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        by = [f"--by={name}" for name in write(path)] + [f"--bin={name}=q4" for name in NUMBERS]
        plain = timed("-m", "evalframe", "evaluate", path, *by)
        search = timed("-m", "evalframe", "slices", path)
    ratio = search.seconds / plain.seconds
    print(
        f"slices, 1M rows and 10 columns at depth 2: {search.seconds:.2f} s, "
        f"{ratio:.1f} x evaluate by each column"
    )
    if ratio > 5:
        raise SystemExit("Missed: at most 5 x evaluate")


if __name__ == "__main__":
    main()
