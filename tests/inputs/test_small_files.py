"""Small Parquet files that are alike are read in one scan, with the same result as one by one."""

import polars as pl
import pytest

import evalframe
from evalframe._inputs import open_source, parts
from evalframe._options import TextOptions
from evalframe._source import Kind, Want

WANTS = {
    "x": Want("x", Kind.NUMBER),
    "shop": Want("shop", Kind.KEY),
    "day": Want("day", Kind.TIME),
    "place": Want("", Kind.POSITION),
}


@pytest.fixture
def folder(save, tmp_path):
    for number in range(6):
        columns = {"x": [number + row / 8 for row in range(number + 1)], "other": -1.0}
        # One file has its columns in another order, with the same types.
        columns = dict(reversed(columns.items())) if number == 3 else columns
        save(columns, f"t/day=2026-03-0{number // 2 + 1}/shop=s{number}/part.parquet")
    return tmp_path / "t"


def planned(folder):
    return open_source(folder, TextOptions()).parts(WANTS, 1000, run=None)


def rows_of(some):
    return pl.concat(batch for part in some for batch in part())


def test_each_row_keeps_its_own_files_partitions_and_position(folder, monkeypatch):
    scans, scan = [], pl.scan_parquet
    some = planned(folder)
    monkeypatch.setattr(pl, "scan_parquet", lambda *a, **k: scans.append(a) or scan(*a, **k))
    rows = rows_of(some)
    assert len(scans) == 3
    assert rows.with_columns(pl.col("day").dt.day()).rows() == [
        (number + row / 8, f"s{number}", number // 2 + 1, number * 2**40 + row)
        for number in range(6)
        for row in range(number + 1)
    ]
    monkeypatch.setattr(parts, "_scan_of", id)
    assert rows.equals(rows_of(planned(folder)))


def test_a_file_that_changes_among_them_is_named(folder):
    some = planned(folder)
    pl.DataFrame({"x": [9.0], "other": -1.0}).write_parquet(next(folder.glob("*/shop=s1/*")))
    with pytest.raises(evalframe.EvalframeError, match=r"shop=s1.*was changed"):
        rows_of(some)


def test_a_damaged_file_among_them_is_named(folder):
    path = next(folder.glob("*/shop=s2/*"))
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"?" * 40 + content[44:])
    with pytest.raises(evalframe.InputError, match=r"shop=s2.*Write or copy it again"):
        rows_of(planned(folder))


def test_dates_as_text_are_surveyed_together_and_each_file_keeps_its_order(save, read, monkeypatch):
    days = ["13/01/2026", "14/01/2026", "01/15/2026"]
    paths = [save({"day": [day]}, f"{number}.parquet") for number, day in enumerate(days)]
    scans, scan = [], pl.scan_parquet
    monkeypatch.setattr(pl, "scan_parquet", lambda *a, **k: scans.append(a[0]) or scan(*a, **k))
    assert [time.day for time in read(paths, {"day": "time"})["day"]] == [13, 14, 15]
    assert list(map(str, paths)) in scans
