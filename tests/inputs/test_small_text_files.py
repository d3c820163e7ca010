"""Small text files that are alike are read together, with the same result as one by one."""

import gzip

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalframe
from evalframe._inputs.text import observe, observe_each
from evalframe._options import TextOptions
from evalframe._source import Kind

SPELLINGS = [
    ["1", "0", "-3"],
    ["007", "12"],
    ["0.25", "1.1", "1.10", "1e3", "5%"],
    ["0,25", "1,234"],
    ["1.234", "9"],
    ["true", "FALSE"],
    ["2026-03-01", "2026-03-02T10:00:00Z", "2026-03-02 10:00:00"],
    ["01/02/2026", "13/02/2026"],
    ["02/13/2026"],
    ["N/A", "cat", " 4 "],
    ["NA", None],
]
FILES = st.lists(st.sampled_from(SPELLINGS), min_size=1, max_size=2).flatmap(
    lambda kinds: st.lists(st.sampled_from([cell for own in kinds for cell in own]), max_size=4)
)
KINDS = {"x": "number", "shop": "key", "": "position"}


@given(
    st.lists(FILES, min_size=2, max_size=5), st.sampled_from([Kind.VALUE, Kind.NUMBER, Kind.TIME])
)
def test_each_file_gets_the_facts_that_it_would_alone(files, kind):
    columns, text = [pl.Series(cells, dtype=pl.String) for cells in files], TextOptions()
    found = observe_each(pl.concat(columns), list(map(len, files)), kind, text, is_stripped=False)
    assert found == [observe(column, kind, text) for column in columns]


def test_a_word_below_the_first_cells_belongs_to_its_own_file():
    numbers = [str(number) for number in range(600)]
    cells = pl.Series([*numbers, *numbers, "oops", *numbers])
    found = observe_each(cells, [600, 601, 600], Kind.NUMBER, TextOptions(), is_stripped=True)
    assert [facts.get("unreadable") for facts in found] == [None, "oops", None]


@pytest.fixture
def folder(save, tmp_path):
    def write(*bodies, header="name,x\n", suffix="csv"):
        for number, body in enumerate(bodies):
            content = (header + body).encode()
            packed = gzip.compress(content) if suffix.endswith("gz") else content
            save(packed, f"t/shop=s{number}/part.{suffix}")
        return tmp_path / "t"

    return write


@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
@pytest.mark.parametrize("name", ["a", '"a, b"'])
def test_rows_keep_their_files_partition_and_position(folder, read, monkeypatch, name, suffix):
    scans, scan = [], pl.scan_csv
    monkeypatch.setattr(pl, "scan_csv", lambda *a, **k: scans.append(a) or scan(*a, **k))
    bodies = f"{name},0.5\r\n{name},1.5\r\n", f"{name},2.5", "", f"{name}, 3.5\n\n"
    found = read(folder(*bodies, suffix=suffix), KINDS)
    assert found == {
        "x": [0.5, 1.5, 2.5, 3.5],
        "shop": ["s0", "s0", "s1", "s3"],
        "": [0, 1, 2**40, 3 * 2**40],
    }
    assert len(scans) == 2  # One to learn the spelling, and one for the values.


@pytest.mark.parametrize("odd", ["a,1\n\nb,2\n", '"a\nb",1\nc,2\n', "a,1\nname,x\nb,2\n,\n"])
def test_lines_that_are_not_rows_shift_no_row_to_another_file(folder, read, odd):
    found = read(folder("a,0\n", odd, "a,3\n"), KINDS)
    assert (found["x"], found["shop"]) == ([0, 1, 2, 3], ["s0", "s1", "s1", "s2"])


def test_files_that_are_read_one_by_one_still_share_a_batch(folder, batches):
    found = batches(folder(*["a,1\n\nb,2\n"] * 3), KINDS)
    assert list(map(len, found)) == [6]


def test_each_file_keeps_its_own_decimal_mark(folder, read):
    files = folder("a;0.5\nb;1.234\n", "a;0,5\nb;1,234\n", "a;0,5\nb;1.234\n", header="name;x\n")
    assert read(files, KINDS)["x"] == [0.5, 1.234, 0.5, 1.234, 0.5, 1234]


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        ("a,1\nb,2\nTotal,3\n", "ends with a total"),
        ("a,1\nb,2\nc,3,4\n", "line 4.*has 3 cells"),
        ('a,1\nb,2\n"c,3\n', "a quote is never closed"),
        ("a,1\nb,two\n", "holds 'two'"),
    ],
)
def test_the_file_at_fault_is_named(folder, read, faulty, cause):
    with pytest.raises(evalframe.InputError, match=f"shop=s1.*{cause}"):
        read(folder("a,0\n", faulty, 'd",5\ne,6\n'), KINDS)


@pytest.mark.parametrize("rows", [300, 600, 3000])
def test_packed_files_that_hold_more_than_their_size_suggests_stay_within_batches(
    folder, batches, rows
):
    found = batches(folder(*["a,1\n" * rows] * 4, suffix="csv.gz"), KINDS, batch_rows=1000)
    assert sum(map(len, found)) == 4 * rows
    assert max(map(len, found)) <= 1000


def test_a_loosely_written_time_does_not_depend_on_the_cells_beside_it(folder, read):
    bodies = "a,2026-03-01 10:00:00\nb,2026-03-02 1:2:3\n", "c,2026-03-03\n"
    assert list(map(str, read(folder(*bodies), {"x": "time"})["x"])) == [
        "2026-03-01 10:00:00",
        "2026-03-02 01:02:03",
        "2026-03-03 00:00:00",
    ]
