import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import polars as pl
import pytest
from filelock import FileLock

from evalframe import EnvironmentFailure, InputError
from evalframe._storage import transaction
from evalframe._storage.backend import LOCK
from evalframe._storage.files import open_folder
from evalframe._storage.identity import NAME, read_identity
from evalframe._storage.reading import at_rest
from evalframe._storage.store import Store
from evalframe._tables import TABLES

DAY = date(2024, 3, 1)


def write(folder, run_id, *tables):
    with Store(folder, "binary", "day").writing() as writer:
        for table in tables:
            rows = pl.DataFrame({"period": [DAY], "run_id": [run_id]})
            writer.replace(table, DAY, TABLES[table].conform(rows))
    return writer.written


def test_a_run_is_on_record_for_as_long_as_its_checks_are(tmp_path):
    def recorded():
        return Store(tmp_path, "binary", "day").read("runs", DAY)["run_id"].to_list()

    write(tmp_path, "judge", "metrics", "runs", "checks")
    write(tmp_path, "second", "metrics", "runs")
    written = write(tmp_path, "third", "metrics", "runs")
    assert recorded() == ["judge", "third"]
    assert written["runs"]["run_id"].to_list() == ["third"]
    write(tmp_path, "retry", "metrics", "runs", "checks")
    assert recorded() == ["retry"]


def test_a_store_keeps_its_id_until_it_is_wiped(tmp_path):
    write(tmp_path, "first", "metrics")
    first = read_identity(open_folder(tmp_path)).id
    write(tmp_path, "second", "metrics")
    assert read_identity(open_folder(tmp_path)).id == first
    shutil.rmtree(tmp_path / "metrics")
    write(tmp_path, "third", "metrics")
    assert read_identity(open_folder(tmp_path)).id != first


def test_a_damaged_identity_is_named(tmp_path):
    write(tmp_path, "first", "metrics")
    (tmp_path / NAME).write_text("")
    with pytest.raises(InputError, match=f"{NAME} is damaged"):
        write(tmp_path, "second", "metrics")


def test_a_reader_keeps_writers_out_although_the_lock_file_was_missing(tmp_path):
    write(tmp_path, "first", "metrics")
    (tmp_path / LOCK).unlink()
    with at_rest(open_folder(tmp_path)), ThreadPoolExecutor(1) as pool, pytest.raises(TimeoutError):
        pool.submit(FileLock(tmp_path / LOCK).acquire, timeout=0).result()


def test_a_reader_leaves_nothing_in_a_folder_that_is_not_ours(tmp_path):
    with at_rest(open_folder(tmp_path)), at_rest(open_folder(tmp_path / "missing")):
        assert not list(tmp_path.iterdir())


def test_a_half_published_run_is_finished_or_refused_but_never_read(tmp_path, monkeypatch):
    write(tmp_path, "first", "metrics")
    with monkeypatch.context() as patch:
        patch.setattr(transaction, "_settle", lambda folder, journal: None)
        write(tmp_path, "killed", "metrics")
    (tmp_path / LOCK).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda path, mode: False)
        with pytest.raises(EnvironmentFailure, match="only part"), at_rest(open_folder(tmp_path)):
            pass
    with at_rest(open_folder(tmp_path)):
        assert pl.read_parquet(tmp_path / "metrics")["run_id"].to_list() == ["killed"]
