"""Our AUC against Spark's own on one cluster, and the driver's memory against the rows.

python tests/benchmarks/spark.py [ROWS]
"""

import os
import runpy
import statistics
import sys
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import evalframe

# Loaded by path, since this file's own name hides that folder.
loopback_settings = runpy.run_path(Path(__file__).parents[1] / "spark/support.py")[
    "loopback_settings"
]

MASTER, FILES, REPEATS = "local-cluster[2,1,2048]", 16, 3
AUC_ALONE = {"metrics": "roc_auc", "no_intervals": True, "curves": 0}


def write_files(folder, rows):
    """One model, 10% positive, with continuous scores."""
    size = rows // FILES
    for number in range(FILES):
        random = np.random.default_rng(number)
        truth = random.uniform(size=size) < 0.1
        pl.DataFrame(
            {
                "y_true": truth.astype(float),
                "y_score": random.beta(1 + 2 * truth, 4 - 2 * truth),
                "region": random.integers(20, size=size),
            }
        ).write_parquet(folder / f"{number:02}.parquet", mkdir=True)
    return sorted(folder.iterdir())


@contextmanager
def cluster(scratch):
    before = dict(os.environ)
    os.environ.update(loopback_settings(MASTER, scratch), PYSPARK_PYTHON=sys.executable)
    try:
        from pyspark.sql import SparkSession

        with SparkSession.builder.getOrCreate() as session:
            yield session
    finally:
        os.environ.clear()
        os.environ.update(before)


def ours(data):
    return evalframe.evaluate(data, engine="spark", **AUC_ALONE).metrics["value"].item()


def sparks(frame, bins):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator

    columns = {"rawPredictionCol": "y_score", "labelCol": "y_true"}
    return BinaryClassificationEvaluator(**columns, numBins=bins).evaluate(frame)


def contenders(spark, files):
    frame = spark.read.parquet(*map(str, files))
    return {
        "Spark's evaluator, 1,000 bins": partial(sparks, frame, 1000),
        "Spark's evaluator, exact": partial(sparks, frame, 0),
        "evalframe, a Spark DataFrame": partial(ours, frame),
        "evalframe, files": partial(ours, files),
        "evalframe, files, Polars engine": lambda: (
            evalframe.evaluate(files, **AUC_ALONE).metrics["value"].item()
        ),
    }


def race(spark, files, repeats):
    entries = contenders(spark, files)
    seconds, values = {name: [] for name in entries}, {}
    for _ in range(repeats):
        for name, compute in entries.items():
            start = time.perf_counter()
            values[name] = compute()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        ratio = median / medians["Spark's evaluator, 1,000 bins"]
        print(f"  {name:33} {median:7.1f} s  {ratio:5.2f} x  AUC {values[name]:.12f}")


def driver_peaks(spark, work):
    """The most that the driver's Python and its Java held during `work`, in MB."""
    processes = psutil.Process(), psutil.Process(spark.sparkContext._gateway.proc.pid)
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(0.02):
            samples.append([process.memory_info().rss for process in processes])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return np.max(samples, axis=0) / 1e6


def main(rows=16_000_000, repeats=REPEATS):
    warnings.filterwarnings("ignore", ".*pandas")
    with tempfile.TemporaryDirectory() as scratch, cluster(Path(scratch)) as spark:
        files = write_files(Path(scratch, "rows"), rows)
        print(f"The driver's peak memory on {MASTER}: default metrics, --by region")
        # First, while the Polars engine has not yet held any rows in this process.
        for count in (1, FILES // 4, FILES):
            work = partial(evalframe.evaluate, files[:count], engine="spark", by="region")
            python, java = driver_peaks(spark, work)
            print(
                f"  {count * (rows // FILES):>12,} rows: Python {python:.0f} MB, Java {java:.0f} MB"
            )
        for warm_up in contenders(spark, files[:1]).values():
            warm_up()
        # Spark's own evaluator takes minutes on all the rows.
        print(f"AUC of {rows // 8:,} rows of Parquet on {MASTER}, median of {repeats}")
        race(spark, files[: FILES // 8], repeats)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
