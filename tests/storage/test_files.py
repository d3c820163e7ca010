import os
import stat
from pathlib import Path

import polars as pl
import pytest

from evalframe import EnvironmentFailure, InputError
from evalframe._storage.files import write_rows, write_text


def test_parents_are_made_and_nothing_else_is_left(tmp_path):
    path = tmp_path / "a" / "b" / "rows[1].parquet"
    for value in (1, 2):
        write_rows(pl.DataFrame({"x": [value, 3]}).iter_slices(1), path, None)
    assert pl.read_parquet(path.read_bytes())["x"].to_list() == [2, 3]
    assert list(path.parent.iterdir()) == [path]


def test_text_is_utf8_and_as_readable_to_others_as_any_new_file(tmp_path):
    write_text("Zoë\n", tmp_path / "page.html")
    (tmp_path / "plain").touch()
    assert (tmp_path / "page.html").read_bytes() == b"Zo\xc3\xab\n"
    assert len({stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("folder", "folder is a folder"),
        ("file/below/page.html", "file is a file"),
        ("ftp://host/page.html", "s3://, gs:// or az:// address"),
        (Path("s3://bucket/page.html"), "address as text"),
        ("s3://bucket", "is a folder"),
        ("s3://me:secret@bucket/page.html", "must not carry credentials"),
    ],
)
def test_paths_that_cannot_be_files(tmp_path, monkeypatch, path, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        write_text("", path)
    assert sorted(os.listdir()) == ["file", "folder"]


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write_text("old", tmp_path / "page.html")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(EnvironmentFailure, match=r"page\.html: No space left"):
        write_text("new", tmp_path / "page.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
