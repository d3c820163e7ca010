import shlex
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from evalframe._evaluation import OWNED_TABLES


def loopback_settings(master, scratch):
    """The environment for a Spark that listens on this machine alone."""
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch / "warehouse",
    }
    flags = [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    # A local cluster's workers write into Spark's home, so they get one of their own.
    installed, home = Path(find_spec("pyspark").origin).parent, scratch / "home"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(installed / name)
    return {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_SUBMIT_ARGS": shlex.join(["--master", master, *flags, "pyspark-shell"]),
    }


def predictions(task, examples=600):
    """Two models in shuffled rows, with weights, ties, null segments and missing truths."""
    random = np.random.default_rng(5)
    shared = pl.DataFrame(
        {
            "id": [f"e{number}" for number in range(examples)],
            "region": random.choice(["EU", "US", "APAC", ""], examples),
            "w": random.choice([0, 0.5, 1, 2.25], examples),
            "amount": random.lognormal(size=examples),
            "at": random.integers(14 * 86_400, size=examples),
        }
    ).with_columns(
        pl.col("region").replace("", None),
        at=datetime(2025, 3, 3, tzinfo=UTC) + pl.duration(seconds="at"),
    )
    truth = random.integers(3, size=examples)

    def outputs(noise):
        blur = random.normal(scale=noise, size=(examples, 3))
        if task == "regression":
            return {"y_true": 1.0 + truth, "y_pred": (1 + truth + blur[:, 0]).round(1)}
        odds = np.exp(np.eye(3)[truth] + blur)
        scores = odds / odds.sum(axis=1, keepdims=True)
        if task == "multiclass":
            return {"y_true": np.array([*"abc"])[truth]} | dict(zip("abc", scores.T, strict=True))
        # Over half of the scores are one tie.
        return {"y_true": (truth == 0) * 1, "y_score": scores[:, 0].round(2).clip(0.3)}

    table = pl.concat(
        shared.hstack(pl.DataFrame(outputs(noise))).with_columns(model=pl.lit(model))
        for model, noise in (("old", 1.0), ("new", 0.7))
    )
    table = table.with_columns(pl.when(~pl.col("id").str.ends_with("77")).then("y_true"))
    return table[random.permutation(len(table))]


def write_parts(table, folder, count):
    folder.mkdir()
    for number, rows in enumerate(table.iter_slices(-(-len(table) // count))):
        rows.write_parquet(folder / f"{number}.parquet")
    return folder


def assert_same(found, expected):
    assert_frame_equal(found.drop("run_id"), expected.drop("run_id"), rel_tol=1e-9, abs_tol=1e-9)


def assert_same_tables(found, expected):
    for name in OWNED_TABLES:
        assert_same(getattr(found, name), getattr(expected, name))
    counts = ["n_read", "n_used", "n_excluded", "exclusions"]
    assert_frame_equal(found.runs[counts], expected.runs[counts])
