import errno
import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evalframe import EnvironmentFailure, InputError
from evalframe._engines.budget import Budget, budget_for
from evalframe._engines.local import LocalEngine

NO_ROOM = Budget(batch_rows=100, workers=2, kept_bytes=0, result_bytes=10**6)
ROWS = pl.DataFrame({"piece": [0, 1, 0, 300], "value": [1.0, 2.0, 3.0, 4.0]})


@pytest.fixture
def spill(tmp_path, monkeypatch):
    folder = tmp_path / "spill"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_regrouped_rows_come_back_from_disk_and_leave_nothing(spill):
    with LocalEngine(NO_ROOM) as engine:
        pieces = engine.load([lambda: [ROWS, ROWS]]).regroup("piece")
        assert list(spill.glob("*/*/*.arrows"))
        sums = pieces.reduce(lambda rows: rows.select(pl.sum("value")), pl.concat)
        assert sums["value"].to_list() == [8, 4, 8]
        pieces.release()
        assert not list(spill.glob("*/*/*.arrows"))
    assert not list(spill.iterdir())


def test_spilled_categories_outlive_the_rows_that_made_them(spill):
    def rows():
        names = pl.Series(["only here", None, "and here"], dtype=pl.Categorical)
        yield pl.DataFrame({"name": names, "big": [2**40, None, -1], "small": [0, 1, None]})

    with LocalEngine(NO_ROOM) as engine:
        kept = engine.load([rows]).keep()
        gc.collect()
        others = pl.Series(["x", "y", "z"], dtype=pl.Categorical)
        assert_frame_equal(kept.reduce(pl.DataFrame.clone, pl.concat), next(rows()))
        assert others.to_list() == ["x", "y", "z"]


def test_a_failure_leaves_nothing(spill):
    def failing():
        yield ROWS
        raise InputError("bad")

    with pytest.raises(InputError), LocalEngine(NO_ROOM) as engine:
        engine.load([failing]).keep()
    assert not list(spill.iterdir())


def test_a_full_disk_is_named(spill, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with (
        pytest.raises(EnvironmentFailure, match=r"No space left.*TMPDIR"),
        LocalEngine(NO_ROOM) as engine,
    ):
        engine.load([lambda: [ROWS]]).keep()
    assert not list(spill.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_command_leaves_nothing(tmp_path, spill, stop):
    scores = np.random.default_rng(0).random(1_500_000)
    pl.DataFrame({"y_true": scores > 0.9, "y_score": scores}).write_parquet(
        tmp_path / "rows.parquet"
    )
    options = ["--memory-limit", "64MB", "--exact-bootstrap", "--out", tmp_path / "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "evalframe", "evaluate", tmp_path / "rows.parquet", *options],
        env=os.environ | {"TMPDIR": str(spill)},
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as child:
        while not list(spill.glob("*/*/*.arrows")):
            assert child.poll() is None
            time.sleep(0.02)
        child.send_signal(stop)
        assert "Traceback" not in child.communicate()[1]
    assert child.returncode == 128 + stop
    assert not list(spill.iterdir())
    assert not list(tmp_path.glob("out/*.parquet"))


def test_a_killed_runs_folder_is_swept_and_a_live_ones_is_kept(spill):
    holding = (
        "import polars as pl; from evalframe._engines.spill import Shelf\n"
        "shelf = Shelf(0); shelf.hold(pl.DataFrame({'a': [1]})); print(flush=True); input()"
    )
    unrelated = [spill / "evalframe-notes", spill / "evalframe-spill-starting"]
    for folder in unrelated:
        folder.mkdir()
    with LocalEngine(NO_ROOM) as engine:
        kept = engine.load([lambda: [ROWS]]).keep()
        with subprocess.Popen(
            [sys.executable, "-c", holding],
            env=os.environ | {"TMPDIR": str(spill)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as child:
            child.stdout.readline()
            with LocalEngine(NO_ROOM):
                assert len(list(spill.glob("*/*/*.arrows"))) == 2
            child.kill()
        with LocalEngine(NO_ROOM):
            assert len(list(spill.glob("*/*/*.arrows"))) == 1
        assert_frame_equal(kept.reduce(pl.DataFrame.clone, pl.concat), ROWS)
    assert sorted(spill.iterdir()) == unrelated


def test_another_runs_sweep_does_not_fail_a_run_that_is_ending(spill, monkeypatch):
    remove = os.rmdir

    def remove_after_a_sweep_has_locked(path, **options):
        if os.path.dirname(path) == str(spill):
            (spill / path / "lock").touch()
        remove(path, **options)

    with monkeypatch.context() as patch, LocalEngine(NO_ROOM) as engine:
        patch.setattr(os, "rmdir", remove_after_a_sweep_has_locked)
        engine.load([lambda: [ROWS]]).keep()
        assert list(spill.glob("*/*/*.arrows"))
    assert [path.name for path in spill.glob("*/*")] == ["lock"]


@pytest.mark.parametrize(("limit", "named"), [("1MB", "too small"), ("lots", "such as 2GB")])
def test_an_unusable_limit_is_refused(limit, named):
    with pytest.raises(InputError, match=named):
        budget_for(limit)


def test_sizes_are_read_as_written():
    assert budget_for("2GB") == budget_for("2000 mb") == budget_for(2 * 10**9)
    assert budget_for("2GiB") == budget_for(2**31)
