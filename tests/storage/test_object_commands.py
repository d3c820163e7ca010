"""Every command, with its output in an object store."""

import io
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import duckdb
import polars as pl
import pytest

import evalframe
from evalframe._storage import lease
from evalframe._storage.store import Store
from jobs.world import World, assert_same_tables, day, examples, lasting, tables_in
from storage.s3_server import SECRET, refusal

GATE = {"name": "floor", "metric": "roc_auc", "min": 0.6}
JOB = {"lookback": 2, "gate": [GATE]}


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    for number in (1, 2, 3):
        world.add(number)
    return world


def stored(s3, address):
    return {name: lasting(rows) for name, rows in s3.tables(address).items()}


def test_a_job_stores_what_it_would_on_disk_and_exports_it(s3, address, world, cli, tmp_path):
    for out in ("store", address + "/"):
        world.job(out=out, **JOB)
        world.run(1)
        world.run(3)
    assert_same_tables(stored(s3, address), tables_in(world.store))
    assert [name for name in s3.files(address) if name[0] in "._"] == [
        ".evalframe.lock",
        "_store.json",
    ]
    cli("export", address, "--to", tmp_path / "bi.duckdb")
    cli("export", address + "/", "--to", tmp_path / "bi.duckdb")
    with duckdb.connect(tmp_path / "bi.duckdb") as database:
        assert database.execute("SELECT count(*) FROM metrics").fetchone() == (
            len(world.table("metrics")),
        )
    world.job(out=address, period="week")
    assert "period = 'day'" in cli("run", world.path, "--date", day(3), code=2).stderr


def test_a_killed_run_is_mended_by_the_next(s3, address, world, monkeypatch):
    world.job(**JOB)
    world.run(3)
    world.job(out=address, **JOB)

    def kill(request, _):
        if request.method == "PUT" and "/metrics/" in request.path:
            run.kill()
            return refusal(403, "AccessDenied")
        return None

    with s3.hooked(kill):
        command = [sys.executable, "-m", "evalframe", "run", world.path, "--date", str(day(3))]
        run = subprocess.Popen(command)
        assert run.wait() < 0
    monkeypatch.setattr(lease, "TERM_SECONDS", 0.3)
    assert evalframe.export(address, to=world.home / "bi.duckdb")["runs"] == 3
    assert_same_tables(stored(s3, address), tables_in(world.store))


def test_a_nights_requests_do_not_grow_with_the_history(s3, world):
    """The night catches up on one gate, starts another, and restates a stored period."""
    world.job(lookback=2, gate=[GATE], metrics="roc_auc")
    world.run(1)
    first = {path.relative_to(world.store).as_posix(): data for path, data in world.files().items()}

    def requests_after(days):
        address, counts = s3.new_address(), Counter()
        for name, content in first.items():
            for number in range(1 - days, 2) if str(day(1)) in name else [1]:
                s3.put(f"{address}/{name.replace(str(day(1)), str(day(number)))}", content)
        world.job(out=address, lookback=2, gate=[GATE, GATE | {"name": "new"}], metrics="roc_auc")
        with s3.hooked(lambda request, _: counts.update([request.method])):
            checks = world.run(3).checks
        assert checks.filter(gate="floor")["period"].unique().sort().to_list() == [day(2), day(3)]
        return counts

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lease, "RENEWAL_SECONDS", 3600)
        patch.setattr(lease, "TERM_SECONDS", 3600)
        assert requests_after(7) == requests_after(25)


def test_a_store_of_the_first_release_carries_on(s3, address, tmp_path):
    old = Path(__file__).parents[1] / "jobs" / "store_format_1"
    paths = sorted(old.rglob("*-*.parquet"))
    for path in paths:
        s3.put(f"{address}/{path.parent.name}/{path.name}", path.read_bytes())
    s3.put(f"{address}/.evalframe.lock", b"")
    before = s3.files(address)
    footer = pl.read_parquet_metadata(paths[0])
    store = Store(address, footer["evalframe.task"], footer["evalframe.period"])
    with store.writing() as writer:
        writer.replace(
            "metrics", day(900), store.read("metrics", store.periods("metrics")[0]).clear()
        )
    after = s3.files(address)
    assert all(after[name] == before[name] for name in before if name.endswith(".parquet"))
    rows = sum(len(pl.read_parquet(path)) for path in paths if path.parent.name == "metrics")
    assert evalframe.export(address, to=tmp_path / "bi.duckdb")["metrics"] == rows > 0


def test_a_dry_run_sends_no_write(s3, address):
    methods = set()
    store = Store(address, "binary", "day")
    with (
        s3.hooked(lambda request, _: methods.add(request.method)),
        store.writing(dry_run=True) as writer,
    ):
        writer.replace("metrics", day(1), pl.DataFrame({"value": [1.0]}))
    assert methods == {"GET"}
    assert len(writer.written.during(day(1))["metrics"]) == 1


def test_evaluate_slices_and_report_share_a_folder(s3, address, cli, tmp_path):
    examples(1).write_parquet(rows := tmp_path / "rows.parquet")
    assert address in cli("evaluate", rows, "--curves", 0, "--out", address).stdout
    cli("slices", rows, "--out", address)
    result = evalframe.evaluate(rows, curves=0)
    result.write(address)
    tables = s3.tables(address)
    assert tables["metrics.parquet"].equals(result.metrics)
    assert sorted(tables["runs.parquet"]["command"]) == ["evaluate", "slices"]
    page = f"{address}/page.html"
    assert cli("report", address, "--out", page).stdout.strip() == page
    assert b"roc_auc" in s3.files(address)["page.html"]
    assert f"{address}/x holds no" in cli("report", f"{address}/x", "--out", page, code=2).stderr


def test_split_writes_an_object_but_never_over_its_input(s3, address, cli):
    s3.put(rows := f"{address}/in/rows.csv", b"id\n1\n2\n3\n4\n")
    options = ("--method", "kfold", "--folds", 2, "--out")
    cli("split", rows, *options, f"{address}/folds.csv")
    assert set(pl.read_csv(io.BytesIO(s3.files(address)["folds.csv"]))["id"]) == {1, 2, 3, 4}
    assert "one of the inputs" in cli("split", rows, *options, rows, code=2).stderr
    inside = f"{address}/in/folds.csv"
    assert "inside the input" in cli("split", f"{address}/in/", *options, inside, code=2).stderr


def test_a_store_that_refuses_is_down_or_is_missing(s3, address, world, cli, monkeypatch):
    def error(code):
        return cli("run", world.path, "--date", day(1), code=code).stderr

    world.job(out=address)
    with s3.hooked(lambda r, _: refusal(403, "AccessDenied") if r.method == "PUT" else None):
        said = error(1)
    assert address in said
    assert "AccessDenied" in said
    assert SECRET not in said
    assert s3.files(address) == {}
    world.job(out="s3://absent/store")
    assert "no such bucket" in error(2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "Connection refused" in error(1)
