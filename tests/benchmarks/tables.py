"""Makes the benchmarks' seeded tables: four models that score the same examples.

python tests/benchmarks/tables.py binary|tied|dated|regression|multiclass ROWS FILE
"""

import sys
from itertools import islice

import numpy as np
import polars as pl
import pyarrow.parquet as pq

MODELS, REGIONS, DEVICES, SHOPS, CLASSES = 4, 20, 3, 25_000, 5
EXAMPLES_AT_ONCE = 2_500_000


def named(prefix, count, codes):
    return pl.Series([f"{prefix}{number}" for number in range(count)]).gather(codes)


def segments(random, first, count):
    skewed = 1 / np.arange(1, REGIONS + 1)
    return {
        "id": np.arange(first, first + count),
        "region": named("region", REGIONS, random.choice(REGIONS, count, p=skewed / skewed.sum())),
        "device": named("device", DEVICES, random.integers(DEVICES, size=count)),
        "shop": named("shop", SHOPS, random.integers(SHOPS, size=count)),
        "weight": random.lognormal(0, 0.5, count),
    }


def binary(random, count):
    truth = (random.random(count) < 0.1).astype(np.int64)
    for model in range(MODELS):
        margin = random.normal(truth * (1.2 + 0.2 * model) - 2.0)
        yield {"y_true": truth, "y_score": 1 / (1 + np.exp(-margin))}


def tied(random, count):
    """Scores with three decimals, as many logs keep them."""
    for outputs in binary(random, count):
        yield outputs | {"y_score": outputs["y_score"].round(3).clip(0.001, 0.999)}


def dated(random, count):
    """Three years of the first two models, so a table has half the rows that were asked for."""
    days = np.datetime64("2023-01-01") + random.integers(1096, size=count)
    return (outputs | {"day": days} for outputs in islice(binary(random, count), 2))


def regression(random, count):
    truth = random.normal(50, 10, count)
    for model in range(MODELS):
        yield {"y_true": truth, "y_pred": random.normal(truth, 3 + model)}


def multiclass(random, count):
    truth = random.integers(CLASSES, size=count)
    for model in range(MODELS):
        odds = np.exp(random.normal(np.eye(CLASSES)[truth] * (1.2 + 0.2 * model)))
        scores = odds / odds.sum(axis=1, keepdims=True)
        yield {"y_true": truth} | {f"y_score_{k}": scores[:, k] for k in range(CLASSES)}


def frames(task, rows):
    random = np.random.default_rng(0)
    for first in range(0, rows // MODELS, EXAMPLES_AT_ONCE):
        count = min(EXAMPLES_AT_ONCE, rows // MODELS - first)
        shared = segments(random, first, count)
        for model, outputs in enumerate(task(random, count)):
            yield pl.DataFrame(shared | outputs).with_columns(model=pl.lit(f"model{model}"))


def main(task, rows, path):
    tasks = {task.__name__: task for task in (binary, tied, dated, regression, multiclass)}
    tables = (frame.to_arrow() for frame in frames(tasks[task], int(rows)))
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first, row_group_size=250_000)
        for table in tables:
            writer.write_table(table, row_group_size=250_000)


if __name__ == "__main__":
    main(*sys.argv[1:])
