"""What windows add to a night, and what a backfill costs beside one evaluation.

python tests/benchmarks/nights.py [windows|backfill]
"""

import shutil
import sys
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

import polars as pl
from history import JOB, ROWS_A_DAY, TONIGHT, write_day
from timing import timed

WINDOWS = "rolling = [7]\npast = 28\n"
BACKFILL = """
inputs = ["all.parquet"]
out = "store"
task = "binary"
time = "scored_at"
period = "day"
by = ["region"]
"""


def run(home, name, job, *dates):
    path = home / f"{name}.toml"
    path.write_text(job.replace('"store"', f'"{name}"'))
    empty_the_store = partial(shutil.rmtree, home / name, ignore_errors=True)
    return timed("-m", "evalframe", "run", path, *dates, before=empty_the_store)


def windows(home):
    for age in range(45):
        write_day(home, age, ROWS_A_DAY, is_delta=False)
    plain = run(home, "plain", JOB, "--date", TONIGHT)
    own = run(home, "windows", WINDOWS + JOB, "--date", TONIGHT)
    return "A night of 100,000 rows, rolling 7 and past 28", own, "lookback 7 alone", plain, 10


def backfill(home):
    for age in range(90):
        write_day(home, age, 2000, is_delta=False)
    predictions, labels = (pl.read_parquet(home / name) for name in ("predictions", "labels"))
    predictions.join(labels, "id", maintain_order="left").write_parquet(home / "all.parquet")
    options = ("--time", "scored_at", "--period", "day", "--by", "region", "--out", home / "out")
    plain = timed("-m", "evalframe", "evaluate", home / "all.parquet", *options)
    own = run(home, "backfill", BACKFILL, "--date", TONIGHT - timedelta(89), "--through", TONIGHT)
    return "A backfill of 90 days of 2,000 rows", own, "one evaluate --period day", plain, 4


def main(*names):
    misses = []
    for workload in (windows, backfill):
        if names and workload.__name__ not in names:
            continue
        with tempfile.TemporaryDirectory(prefix="evalframe-nights-") as folder:
            label, own, other, plain, most = workload(Path(folder))
        ratio = own.seconds / plain.seconds
        print(f"{label}: {own.seconds:.1f} s; {other}: {plain.seconds:.1f} s; ratio {ratio:.2f}")
        if ratio > most:
            misses.append(f"{label} costs more than {most} times {other}.")
    if misses:
        sys.exit(" ".join(misses))


if __name__ == "__main__":
    main(*sys.argv[1:])
