"""`run --engine` overrides the job file."""

import json
from datetime import date

import polars as pl
import pytest

from evaluation.tables import scored


@pytest.fixture
def job(tmp_path):
    scored(day=date(2025, 3, 7)).write_parquet(tmp_path / "in.parquet")
    (tmp_path / "job.toml").write_text(
        'inputs = "in.parquet"\nout = "store"\ntask = "binary"\n'
        'time = "day"\nperiod = "day"\nengine = "spark"\n'
    )
    return tmp_path / "job.toml"


def test_the_flag_takes_the_place_of_the_jobs_engine(cli, job):
    cli("run", job, "--date", "2025-03-07", "--engine", "polars")
    settings = pl.read_parquet(job.parent / "store" / "runs")["settings"].item()
    assert json.loads(settings)["engine"] == "polars"


def test_an_unknown_engine_is_refused(cli, job):
    done = cli("run", job, "--date", "2025-03-07", "--engine", "sprak", code=2)
    assert "Did you mean 'spark'" in done.stderr
    assert not (job.parent / "store").exists()
