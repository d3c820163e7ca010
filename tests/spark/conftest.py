import os
import shutil
import sys
import warnings

import pytest

from spark.support import loopback_settings


@pytest.fixture(scope="session")
def java(require):
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java is not installed")


@pytest.fixture(scope="package")
def spark(java, tmp_path_factory):
    """One session for most tests, in a time zone that would show if it leaked into a table."""
    settings = loopback_settings("local[2]", tmp_path_factory.mktemp("spark"))
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*pandas")
        for name, value in (settings | {"PYSPARK_PYTHON": sys.executable}).items():
            patch.setenv(name, value)
        from pyspark.sql import SparkSession

        builder = SparkSession.builder.config("spark.sql.session.timeZone", "Asia/Tokyo")
        session = builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def batch_rows(monkeypatch):
    """Sets the size of Spark's batches, so that a small table is cut as a huge one would be."""
    return lambda rows: monkeypatch.setattr(
        "evalframe._engines.spark.context.MOST_BATCH_ROWS", rows
    )
