"""The command starts a Spark of its own."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

from spark.support import assert_same, loopback_settings, predictions

PLUGIN = '''
from evalframe import metric
from evalframe.formula import IS_POSITIVE, SCORE, mean


@metric(task="binary", better="lower", bounds=(0, 1))
def mean_miss():
    """How far a score is from the truth."""
    return mean((SCORE - IS_POSITIVE.cast(float)).abs())
'''


@pytest.fixture
def command(tmp_path):
    """Evaluates two files in another process. Their types differ, so each is a task of its own."""
    table = predictions("binary")
    is_new = pl.col("model") == "new"
    table.filter(is_new).sort("region").write_parquet(tmp_path / "new.parquet")
    narrow = table.filter(~is_new).cast({"y_score": pl.Float32})
    narrow.sort("region", descending=True).write_parquet(tmp_path / "old.parquet")
    settings = os.environ | loopback_settings("local-cluster[2,1,1024]", tmp_path)

    def run(*args, code=0, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "evalframe", "evaluate", "new.parquet", "old.parquet", *args],
            cwd=tmp_path,
            env=settings | environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def test_separate_executors_with_a_plugin(java, command, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    flags = ["--plugin", "mine.py", "-m", "roc_auc,mean_miss", "--by", "region", "--id", "id"]
    flags += ["--baseline", "old", "--format", "json"]
    command(*flags, "--out", "polars")
    # With this option Java writes to its standard output.
    done = command(*flags, "--out", "spark", "--engine", "spark", SPARK_SUBMIT_OPTS="-Xlog:gc")
    assert {row["metric"] for row in json.loads(done.stdout)} == {"roc_auc", "mean_miss"}
    assert "[gc]" in done.stderr
    assert "pandas" not in done.stderr
    for table in ("metrics", "comparisons", "curves", "confusion", "calibration"):
        assert_same(
            *(pl.read_parquet(tmp_path / f"{e}/{table}.parquet") for e in ("spark", "polars"))
        )


@pytest.mark.parametrize("setting", ["JAVA_HOME", "PATH"])
def test_missing_java_says_what_to_install(command, tmp_path, setting):
    done = command("--engine", "spark", code=1, **({"JAVA_HOME": ""} | {setting: str(tmp_path)}))
    assert setting in done.stderr
    assert "Install Java 17" in done.stderr


def test_a_spark_that_cannot_start(java, command):
    done = command("--engine", "spark", code=1, PYSPARK_SUBMIT_ARGS="--no-such-flag pyspark-shell")
    assert "error: Spark could not start" in done.stderr
