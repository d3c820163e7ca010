"""What the commands print and write."""

import csv
import io
import json
import subprocess
import sys

import polars as pl
import pytest

import evalframe
from evaluation.tables import DATA, scored


@pytest.fixture
def saved(tmp_path):
    def save(rows):
        rows.write_parquet(tmp_path / "in.parquet")
        return tmp_path / "in.parquet"

    return save


def test_json_and_csv_are_the_metrics_table_and_nothing_else(cli, saved):
    path = saved(scored(y_true=[1, 1, 0, 0, 1, None], g=["é", 'a,"b"\nc', None] * 2))
    with pytest.warns(evalframe.EvalframeWarning):
        wanted = evalframe.evaluate(path, by="g").metrics
    for format, read in (("json", pl.read_json), ("csv", pl.read_csv)):
        done = cli("evaluate", path, "--by", "g", "--format", format)
        printed = read(io.BytesIO(done.stdout_bytes), schema=wanted.schema)
        assert printed.drop("run_id").equals(wanted.drop("run_id"))
        assert "warning: 1 of 6 rows were left out" in done.stderr


def test_flags_are_the_python_options(cli):
    options = {
        "by": ["region,device", "amount"],
        "bin": ["amount=q3"],
        "threshold": ["rules=0.1", "0.2"],
        "metrics": ["recall,lift@0.1", "brier"],
        "where": ["region <> 'US'"],
        "weight": ["amount"],
        "positive": ["1"],
        "time": ["scored_at"],
        "period": ["month"],
        "timezone": ["Asia/Tokyo"],
    }
    flags = [part for name, own in options.items() for one in own for part in (f"--{name}", one)]
    flags += ["--min-rows", 300, "--no-intervals", "--format", "json"]
    done = cli("evaluate", DATA / "fraud.parquet", *flags)
    options = {name: own if own[1:] else own[0] for name, own in options.items()}
    wanted = evalframe.evaluate(DATA / "fraud.parquet", min_rows=300, no_intervals=True, **options)
    printed = pl.read_json(io.BytesIO(done.stdout_bytes), schema=wanted.metrics.schema)
    assert printed.drop("run_id").equals(wanted.metrics.drop("run_id"))
    assert printed["ci_low"].count() == 0


def test_text_stays_text_in_a_spreadsheet_but_is_stored_as_it_came(cli, saved, tmp_path):
    labels = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "-5"]
    arguments = ("evaluate", saved(scored(g=labels, model="=m")), "--by", "g", "-m", "tp")
    done = cli(*arguments, "--format", "csv", "--out", tmp_path / "out")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))[1:]
    assert {row["segment"] for row in rows} == {"-5", *(f"'{label}" for label in labels[:-1])}
    assert {row["model"] for row in rows} == {"'=m"}
    stored = pl.read_parquet(tmp_path / "out" / "metrics.parquet")
    assert set(stored["segment_1"].drop_nulls()) == set(labels)


def test_a_rerun_removes_its_stale_tables_and_nothing_else(cli, saved, tmp_path):
    path, out = saved(scored(k=[0, 1] * 3)), tmp_path / "deep" / "out"
    cli("evaluate", path, "--out", out, "--fold", "k")
    assert (out / "fold_summary.parquet").exists()
    (out / "notes.txt").write_text("mine")
    assert str(out) in cli("evaluate", path, "--out", out, "--curves", 0).stdout
    assert not (out / "fold_summary.parquet").exists()
    assert pl.read_parquet(out / "curves.parquet").is_empty()
    assert len(pl.read_parquet(out / "runs.parquet")) == 1
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("arguments", ["--help", "--version", "evaluate --help", "metrics -h"])
def test_help_answers_without_loading_the_engine(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "evalframe", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"polars", "numpy", "pyarrow", "scipy"}
    wanted = evalframe.__version__ if arguments == "--version" else "\n    evalframe "
    assert wanted in done.stdout


def test_the_listing_has_every_metric(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed, text = evalframe.metrics(), cli("metrics").stdout
    assert set(listed["metric"]) <= {line.split(" ")[0].rstrip("*") for line in text.splitlines()}
    assert max(map(len, text.splitlines())) <= 80
    printed = json.loads(cli("metrics", "--task", "regression", "--format", "json").stdout)
    assert printed == listed.filter(task="regression").to_dicts()
    assert "Did you mean 'binary'" in cli("metrics", "--task", "binry", code=2).stderr
