"""What a night costs after a year of history, against after a week of it.

The predictions are a folder of Parquet files, and then a Delta table with a commit for each day.

python tests/benchmarks/history.py [ROWS_A_DAY]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from timing import MOST_REPEATS, scaled

TONIGHT, LOOKBACK, YEAR = date(2025, 12, 31), 7, 365
ROWS_A_DAY, REPEATS = scaled(100_000), min(MOST_REPEATS, 3)
JOB = f"""
inputs = ["predictions/"]
out = "store"
task = "binary"
id = ["id"]
time = "scored_at"
period = "day"
lookback = {LOOKBACK}
by = ["region", "region,device"]
labels = {{ inputs = ["labels/"], on = ["id"] }}
gate = [{{ name = "floor", metric = "roc_auc", segment_by = "region", min = 0.5 }}]
"""


def write_day(home, age, rows, is_delta):
    day, examples = TONIGHT - timedelta(age), rows // 2
    random = np.random.default_rng(age)
    truth = random.uniform(size=examples) < 0.1
    shared = pl.DataFrame(
        {
            "id": (YEAR - age) * examples + np.arange(examples),
            "scored_at": np.sort(random.integers(86_400, size=examples)),
            "region": random.integers(20, size=examples),
            "device": random.integers(3, size=examples),
        }
    ).with_columns(
        scored_at=datetime(day.year, day.month, day.day) + pl.duration(seconds="scored_at")
    )
    predictions = pl.concat(
        shared.with_columns(model=pl.lit(model), y_score=random.beta(1 + 2 * truth, 4 - 2 * truth))
        for model in ("champion", "challenger")
    )
    if is_delta:
        predictions.write_delta(home / "predictions", mode="append")
    else:
        predictions.write_parquet(home / "predictions" / f"{day}.parquet", mkdir=True)
    labels = shared.select("id", y_true=truth)
    labels.write_parquet(home / "labels" / f"{day}.parquet", mkdir=True)


def night(home):
    command = [sys.executable, "-m", "evalframe", "run", home / "job.toml", "--date", str(TONIGHT)]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def history(home, days, rows, is_delta):
    for age in reversed(range(days)):
        write_day(home, age, rows, is_delta)
    (home / "job.toml").write_text(JOB)
    night(home)
    # A night reads only the footers of older results, so copies stand in for a backfill.
    for path in list(home.glob(f"store/*/day-{TONIGHT}.parquet")):
        for age in range(LOOKBACK + 1, days):
            shutil.copy(path, path.with_name(f"day-{TONIGHT - timedelta(age)}.parquet"))
    return home


def ratio(rows, is_delta):
    with tempfile.TemporaryDirectory(prefix="evalframe-history-") as folder:
        homes = [
            history(Path(folder, str(days)), days, rows, is_delta) for days in (LOOKBACK + 1, YEAR)
        ]
        rounds = [[night(home) for home in homes] for _ in range(REPEATS)]
    week, year = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"A night of {rows:,} rows a day in {'Delta' if is_delta else 'Parquet'}, "
        f"lookback {LOOKBACK}: {week:.1f} s after a week, {year:.1f} s after a year; "
        f"ratio {year / week:.2f}"
    )
    return year / week


def main(rows=ROWS_A_DAY):
    ratio(rows, is_delta=False)
    if ratio(rows, is_delta=True) > 2:
        sys.exit("A night on a Delta table costs more than twice as much after a year.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
