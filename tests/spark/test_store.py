"""Spark's own reader takes each table of a nightly store as a plain folder."""

import shutil
from datetime import date
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from evalframe._tables import TABLES


def test_spark_reads_a_nightly_store(spark, cli, tmp_path):
    home = tmp_path / "nightly"
    example = Path(__file__).parents[2] / "data/nightly"
    shutil.copytree(example, home, ignore=shutil.ignore_patterns("store"))
    cli("run", home / "job.toml", "--date", "2025-03-10", "--through", "2025-03-11")
    found = {}
    for name in ("metrics", "confusion", "curves", "calibration", "comparisons", "checks", "runs"):
        folder, table = home / "store" / name, TABLES[name]
        found[name] = pl.DataFrame(spark.read.parquet(str(folder)).toArrow())
        assert found[name].schema == table.schema
        assert_frame_equal(found[name], pl.read_parquet(folder), check_row_order=False)
    assert set(found["checks"]["period"]) == {date(2025, 3, 7), date(2025, 3, 8)}
