import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import polars as pl
import pytest

from evalframe import InputError
from evalframe._options import Options
from evalframe._storage.files import open_folder
from evalframe._storage.folder import check_writable, publish
from evalframe._storage.reading import read_folder
from evalframe._storage.runs import Run
from evalframe._storage.store import Store
from evalframe._tables import FORMAT_VERSION_KEY, TABLES, RowCounts

EVALUATE = {"metrics", "curves"}


def output(command, *names):
    tables = {name: TABLES[name].conform(pl.DataFrame({"model": ["a"]})) for name in names}
    return Run.start(command).stamp(
        tables,
        settings=Options(by=("region",)),
        inputs=["in.csv"],
        counts=RowCounts(10, 7, {"null_truth": 2, "null_score": 1}),
    )


def read(folder):
    return {name: rows.collect() for name, rows in read_folder(open_folder(folder)).items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_is_recorded_on_every_table():
    tables = output("evaluate", "metrics")
    record = tables["runs"].row(0, named=True)
    assert tables["metrics"]["run_id"].to_list() == [record["run_id"]]
    assert tables["runs"].schema == TABLES["runs"].schema
    assert (record["grain"], record["period"], record["n_excluded"]) == ("all", None, 3)
    assert json.loads(record["settings"])["by"] == ["region"]
    assert record["started_at"] <= record["finished_at"]


def test_commands_share_a_folder_and_replace_only_their_own(tmp_path):
    folder = tmp_path / "run[1]" / "a=b"
    publish(folder, output("evaluate", "metrics", "curves"), EVALUATE)
    publish(folder, found := output("slices", "slices"), {"slices"})
    (folder / "notes.txt").write_text("mine")
    publish(folder, again := output("evaluate", "metrics"), EVALUATE)

    tables = read(folder)
    assert list(tables) == ["metrics", "slices", "runs"]
    assert tables["metrics"].equals(again["metrics"])
    assert tables["runs"].equals(pl.concat([again["runs"], found["runs"]]))
    assert (folder / "notes.txt").read_text() == "mine"
    footer = pl.read_parquet_metadata((folder / "metrics.parquet").read_bytes())
    assert footer[FORMAT_VERSION_KEY] == "1"


def test_writers_at_once_do_not_mix(tmp_path):
    def write(command):
        publish(tmp_path, output(command, *EVALUATE), EVALUATE)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    tables = read(tmp_path)
    assert tables["runs"]["command"].to_list() == list("abcd")
    assert tables["metrics"]["run_id"].equals(tables["curves"]["run_id"])


def users_file(folder):
    pl.DataFrame({"x": [1]}).write_parquet(folder / "curves.parquet")


def damaged_file(folder):
    (folder / "runs.parquet").write_text("not parquet")


def newer_file(folder):
    TABLES["slices"].empty().write_parquet(
        folder / "slices.parquet", metadata={FORMAT_VERSION_KEY: "2"}
    )


def nightly_store(folder):
    with Store(folder, "binary", "day").writing() as writer:
        writer.replace("metrics", date(2024, 3, 1), TABLES["metrics"].empty())


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (users_file, "curves.parquet is damaged, or was not written by evalframe"),
        (damaged_file, "runs.parquet is damaged"),
        (newer_file, "format 2.*Upgrade"),
        (nightly_store, "nightly job's store"),
    ],
)
def test_refusals_leave_the_folder_untouched(tmp_path, prepare, message):
    prepare(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        check_writable(tmp_path, EVALUATE)
    with pytest.raises(InputError, match=message):
        publish(tmp_path, output("evaluate", "metrics"), EVALUATE)
    assert contents(tmp_path) == before


def test_a_users_file_that_is_not_in_the_way_is_neither_touched_nor_read(tmp_path):
    users_file(tmp_path)
    publish(tmp_path, output("slices", "slices"), {"slices"})
    assert pl.read_parquet(tmp_path / "curves.parquet").columns == ["x"]
    assert list(read(tmp_path)) == ["slices", "runs"]


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda folder: folder.rmdir(), "does not exist"),
        (lambda folder: None, "holds no evalframe tables"),
        (users_file, "holds no evalframe tables"),
        (damaged_file, "runs.parquet is damaged"),
        (newer_file, "format 2.*Upgrade"),
    ],
)
def test_folders_that_cannot_be_read(tmp_path, prepare, message):
    prepare(tmp_path)
    with pytest.raises(InputError, match=message):
        read(tmp_path)
