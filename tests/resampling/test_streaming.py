"""The command writes a split in parts, and the file is the one that Python returns whole."""

import tempfile
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe._api import split

ROWS = 5_000
METHODS = [
    {"method": "bootstrap", "repeats": 7},
    {"method": "kfold", "repeats": 7, "id": "id", "index_only": True},
    {"method": "time", "time": "id", "folds": 3},
]


@pytest.fixture
def rows(tmp_path):
    ids = pl.int_range(ROWS // 2, eager=True)
    models = (pl.DataFrame({"id": ids, "model": name}) for name in "ab")
    typed = {"model": pl.Enum(["a", "b"])}
    pl.concat(models).cast(typed).with_columns(wide=pl.lit(2**70)).write_parquet(
        tmp_path / "in.parquet"
    )
    return tmp_path / "in.parquet"


def flags(options):
    return [
        f"--{key.replace('_', '-')}" + f"={value}" * (value is not True)
        for key, value in options.items()
    ]


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_the_parts_make_the_whole(cli, rows, options, ending, monkeypatch):
    whole, out = evalframe.split(rows, **options), rows.with_name(f"out.{ending}")
    heights, write = [], split.write_rows
    monkeypatch.setattr(
        split,
        "write_rows",
        lambda parts, *rest: write((heights.append(len(p)) or p for p in parts), *rest),
    )
    done = cli("split", rows, *flags(options), "--out", out, "--memory-limit", "365MB")
    assert f"Wrote {len(whole):,} rows" in done.stdout
    assert len(heights) > 2
    assert_frame_equal(
        pl.read_csv(out, schema=whole.schema) if ending == "csv" else pl.read_parquet(out), whole
    )


def test_python_refuses_a_result_beyond_the_limit_and_the_command_writes_it(cli, rows):
    with pytest.raises(evalframe.InputError, match="Give fewer"):
        evalframe.split(rows, method="bootstrap", repeats=200, memory_limit="365MB")
    options = ("--method=bootstrap", "--repeats=200", "--memory-limit=365MB")
    assert (
        "Wrote 1,000,000 rows" in cli("split", rows, *options, "--out", rows.with_stem("o")).stdout
    )


def test_an_input_beyond_the_limit_draws_a_warning(cli, tmp_path):
    pl.DataFrame({"text": ["x" * 10_000] * 3_000}).write_parquet(path := tmp_path / "in.parquet")
    done = cli(
        "split", path, "--method=holdout", "--memory-limit=365MB", "--out", path.with_stem("o")
    )
    assert "holds its input" in done.stderr


def test_a_warning_about_the_last_repeat_is_shown(cli, tmp_path):
    pl.DataFrame({"id": [1, 2]}).write_parquet(path := tmp_path / "in.parquet")
    done = cli("split", path, "--method=bootstrap", "--out", path.with_stem("o"))
    assert "have no test rows" in done.stderr


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_full_temporary_folder_is_named_and_the_old_file_stays(
    cli, require, rows, ending, monkeypatch
):
    require(Path("/dev/full").exists(), "needs /dev/full")
    (out := rows.with_name(f"out.{ending}")).write_text("old")
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "wb", buffering=0))
    assert "TMPDIR" in cli("split", rows, "--method=kfold", "--out", out, code=1).stderr
    assert out.read_text() == "old"
