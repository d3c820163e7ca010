"""Whatever stops a run, each file is whole and the next run gives what a clean one gives."""

import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from filelock import FileLock

import evalframe
from jobs.world import World, assert_same_tables, day, examples, labels_of, tables_in

GATE = {"name": "floor", "metric": "roc_auc", "min": 0.6}


def copy_of(world, home):
    copy = World(home)
    shutil.copytree(world.home, home, dirs_exist_ok=True)
    return copy


def command(world, number):
    return [sys.executable, "-m", "evalframe", "run", world.path, "--date", str(day(number))]


@pytest.fixture
def states(world, tmp_path):
    """The store before and after a second night, which replaces, adds and removes files."""
    world.add(1, labelled=False)
    world.job(metrics="recall", baseline="old")
    world.run(1)
    world.put("labels/1.parquet", labels_of(examples(1)))
    world.add(2)
    world.job(metrics="recall", lookback=1, gate=[GATE])
    clean = copy_of(world, tmp_path / "clean")
    clean.run(2)
    return tables_in(world.store), tables_in(clean.store)


def assert_mended(world, new):
    world.run(2)
    assert_same_tables(tables_in(world.store), new)
    assert [path.name for path in world.store.glob(".*")] in ([], [".evalframe.lock"])


def sabotage(how, world):
    script = Path(__file__).with_name("sabotage.py")
    args = map(str, (sys.executable, script, how, world.home, day(2)))
    return subprocess.run(list(args), capture_output=True, text=True, timeout=120)


def test_a_run_that_is_killed_at_each_step(world, states):
    done = sabotage("kill", world)
    *endings, last = done.stdout.split()
    assert (set(endings), last, done.returncode) == ({"halted"}, "unspoilt", -signal.SIGKILL)
    assert_whole_and_mendable(world, len(endings), *states)


def test_a_disk_that_fills_at_each_step(world, states):
    done = sabotage("full", world)
    *codes, last = done.stdout.split()
    assert (set(codes), last) == ({"1"}, "unspoilt")
    assert done.stderr.count("No space left on device") == len(codes)
    assert_whole_and_mendable(world, len(codes), *states)


def assert_whole_and_mendable(world, steps, old, new):
    assert steps > 2 * len(new)  # Each file is staged, and then renamed.
    seen = set()
    for step in range(1, steps + 1):
        spoilt = World(Path(f"{world.home}-{step}"))
        shutil.copy(world.path, spoilt.path)
        left = tables_in(spoilt.store)
        assert left.keys() >= old.keys() & new.keys()
        is_old = {name: name in old and rows.equals(old[name]) for name, rows in left.items()}
        for name in (name for name in left if not is_old[name]):
            assert_same_tables({name: left[name]}, {name: new[name]})
        seen.add((any(is_old.values()), all(is_old.values())))
        assert_mended(spoilt, new)
    assert {(True, True), (True, False)} <= seen  # Some left it all old, and some half-way.


def test_an_export_finishes_what_a_dead_run_had_committed(world, states, tmp_path, monkeypatch):
    def rename_once(path, target, rename=Path.replace):
        if path.name == "1.staged":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", rename_once)
        with pytest.raises(KeyboardInterrupt):
            world.run(2)
    assert tables_in(world.store).keys() != states[1].keys()
    evalframe.export(world.store, to=tmp_path / "bi.duckdb")
    assert_same_tables(tables_in(world.store), states[1])


def test_a_write_that_the_system_cuts_short(world, states):
    before = world.files()
    small = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (2000, 2000))"
    script = f"{small}; from evalframe._cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, *command(world, 2)[3:]], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "error: Could not write" in done.stderr
    assert world.files() == before
    assert_mended(world, states[1])


def test_runs_at_once_take_turns_and_read_their_input_after_the_wait(world, states):
    late = world.home / "labels" / "2.parquet"
    content = late.read_bytes()
    late.unlink()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with FileLock(world.store / ".evalframe.lock"):
        runs = [subprocess.Popen(command(world, 2), **pipes) for _ in range(2)]
        notices = [run.stderr.readline() for run in runs]
        waited = tables_in(world.store)
        late.write_bytes(content)
    for run in runs:
        run.communicate()
    assert all("Waiting for another evalframe" in notice for notice in notices)
    assert [run.returncode for run in runs] == [0, 0]
    assert_same_tables(waited, states[0])
    assert_same_tables(tables_in(world.store), states[1])
    files = world.store.glob("*/*.parquet")
    assert pl.concat(pl.read_parquet(path)["run_id"] for path in files).n_unique() == 1
