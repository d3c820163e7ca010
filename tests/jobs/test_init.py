import re
import tomllib
from pathlib import Path

import polars as pl
import pytest
import typer.main
from polars.testing import assert_frame_equal

import evalframe
from evalframe._cli.main import app
from jobs.world import day, examples, labels_of, lasting

pytestmark = pytest.mark.filterwarnings("ignore::evalframe.EvalframeWarning")
ONE = examples(1, {"new": 2.0}).drop("model")
WORD = pl.when(pl.col("y_score") > 0.6).then(pl.lit("a")).otherwise(pl.lit("b"))


@pytest.fixture
def init(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*args):
        text = cli("init", *args).stdout
        Path("job.toml").write_text(text, encoding="utf-8")
        return text

    return write


def with_offers_taken(text):
    return re.sub(r"^# (\[\[gate\]\]$|\w+ = )", r"\1", text, flags=re.MULTILINE)


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        (examples(1), []),
        (examples(1), ["--id", "id", "--baseline", "old", "--by", "region", "--no-intervals"]),
        (ONE.with_columns(y_pred=pl.col("y_score") > 0.7), ["--confidence", "0.9"]),
        (ONE.select(y_true=pl.col("y_true") + 0.5, y_pred="y_score"), []),
        (
            ONE.select(
                y_true=(pl.col("id") % 3).replace_strict({0: "a", 1: "b", 2: "c"}), y_pred=WORD
            ),
            [],
        ),
        (ONE, ["--threshold", "max_f1", "--tune-where", "id % 4 < 2", "-m", "f1"]),
    ],
)
def test_the_job_gives_what_evaluate_gives(init, cli, table, flags):
    table.write_parquet("in.parquet")
    text = init("in.parquet", *flags)
    cli("evaluate", "in.parquet", *flags, "--out", "expected")
    expected = pl.read_parquet("expected/metrics.parquet")
    assert_frame_equal(lasting(evalframe.run("job.toml").metrics), lasting(expected))
    Path("job.toml").write_text(with_offers_taken(text))
    assert set(evalframe.run("job.toml").checks["status"]) == {"ok"}


def test_a_nightly_job_with_labels_runs_as_its_first_line_says(init, cli):
    table = pl.concat(map(examples, (1, 2, 3, 4)))
    table.drop("y_true").write_csv("in.csv")
    labels_of(table).write_csv("labels.csv")
    text = init("in.csv", "--time", "at", "--id", "id", "--labels", "labels.csv")
    assert '# Assumed. It may also be week or month.\nperiod = "day"' in text
    assert "segment by, of 'region'." in text
    words = text.splitlines()[0].partition(": evalframe ")[2].split()
    assert f"{day(4)}: 240 rows evaluated, 0 left out" in cli(*words).stdout
    Path("job.toml").write_text(with_offers_taken(text))
    assert set(evalframe.run("job.toml", date=day(4)).checks["period"]) == {day(1)}


def test_users_text_stays_text(init):
    odd = "a\"\\ \n[[gate]]\x7f\x1b😀' #"
    path = "${HOME} $${x} ü.parquet"
    table = examples(1, {odd: 2.0, "b": 1.0}).rename({"y_score": odd, "region": odd + "\nout = 1"})
    table.write_parquet(path)
    keys = tomllib.loads(init(path, "--score", odd, "--out", "${OUT}"))
    assert keys["score"] == [odd]
    assert "gate" not in keys
    assert set(evalframe.run("job.toml").metrics["model"]) == {odd, "b"}
    assert Path("${OUT}/metrics.parquet").exists()


def test_a_password_becomes_a_variable(init, postgres, monkeypatch):
    postgres.sql(
        "CREATE TABLE t AS SELECT i % 2 y_true, i / 9.0 y_score FROM generate_series(0, 9) i"
    )
    password = re.search(r":([^:]*)@", postgres.to)[1]
    assert password not in init(postgres.to, "--table", "t")
    monkeypatch.setenv("INPUT_PASSWORD", password)
    assert evalframe.run("job.toml").runs["n_used"].item() == 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "regoin"], "--by: there is no column 'regoin'"),
        (["--time", "at", "--by", "y_score", "--bin", "y_score=q4"], "quantile bands"),
        (["job.toml"], "a job file already"),
    ],
)
def test_no_file_is_printed_that_would_not_run(cli, tmp_path, flags, message):
    ONE.write_parquet(path := tmp_path / "in.parquet")
    done = cli("init", path, *flags, code=2)
    assert message in done.stderr
    assert not done.stdout


def test_it_has_evaluates_flags():
    commands = typer.main.get_command(app).commands
    ours, theirs = ({one.name for one in commands[name].params} for name in ("init", "evaluate"))
    assert ours == theirs - {"format"}
