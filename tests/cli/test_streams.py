"""The command's exit code when its output cannot be written."""

import os
import resource
import subprocess
import sys

import polars as pl
import pytest

JOB = """inputs = ["rows.parquet"]
out = "store"
time = "at"
period = "day"
task = "binary"
metrics = ["roc_auc"]
[[gate]]
name = "sharp"
metric = "roc_auc"
min = 0.99
"""


@pytest.fixture
def command(tmp_path):
    rows = pl.select(n=pl.int_range(400)).with_columns(
        at=pl.date(2026, 3, 1), y_true=pl.col("n") % 2, y_score=pl.col("n") / 400
    )
    rows.write_parquet(tmp_path / "rows.parquet")
    (tmp_path / "job.toml").write_text(JOB)

    def run(line, unbuffered="", **streams):
        return subprocess.run(
            [sys.executable, "-m", "evalframe", *line.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            text=True,
            **({"stderr": subprocess.PIPE} | streams),
        )

    return run


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("run job.toml --date 2026-03-01", 3),
        ("run job.toml --date 2026-03-01 --format csv", 3),
        ("evaluate missing.parquet", 2),
        ("evaluate rows.parquet", 0),
    ],
)
def test_a_reader_that_leaves_does_not_change_the_exit_code(command, line, code):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert command(line, stdout=pipe, stderr=pipe).returncode == code


@pytest.mark.parametrize(
    ("flags", "unbuffered"), [("--format csv", "1"), ("--format json", ""), ("", "1")]
)
def test_output_that_is_cut_short_is_a_failure(command, tmp_path, flags, unbuffered):
    with (tmp_path / "output").open("w") as output:
        done = command(
            f"evaluate rows.parquet {flags}",
            unbuffered,
            stdout=output,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        )
    assert done.returncode == 1
    assert done.stderr == "error: The output is incomplete: File too large.\n"


@pytest.mark.parametrize("line", ["--version", "--help", "evaluate --help"])
def test_help_and_version_on_a_full_disk_are_a_plain_failure(command, tmp_path, line):
    with (tmp_path / "output").open("w") as output:
        done = command(
            line,
            stdout=output,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)),
        )
    assert done.returncode == 1
    assert done.stderr == "error: The output is incomplete: File too large.\n"
