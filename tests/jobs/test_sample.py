"""The sample job holds what its README promises."""

import runpy
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

SAMPLE = Path(__file__).parents[2] / "data" / "nightly"


@pytest.fixture
def job(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "nightly", ignore=shutil.ignore_patterns("store"))
    return tmp_path / "nightly" / "job.toml"


def test_the_files_match_the_script(job):
    made = runpy.run_path(SAMPLE / "make_sample.py")["sample"]()
    assert {str(path.relative_to(job.parent)) for path in job.parent.glob("*/*.parquet")} == set(
        made
    )
    for name, table in made.items():
        assert_frame_equal(pl.read_parquet(SAMPLE / name), table)


def test_the_last_night_passes_while_labels_are_still_to_come(cli, job):
    cli("run", job, "--date", "2025-03-30")
    assert set(pl.read_parquet(job.with_name("store") / "checks")["result"]) == {"pass"}
    runs = pl.read_parquet(job.with_name("store") / "runs").sort("period")
    assert (runs["n_excluded"] > 0).to_list() == [False] * 3 + [True] * 5
    assert runs["n_used"][-1] == 0


def test_the_outage_fails_a_gate(cli, job):
    assert "challenger, region = EU" in cli("run", job, "--date", "2025-03-07", code=3).stderr
