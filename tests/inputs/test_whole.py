import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evalframe._errors import InputError
from evalframe._inputs import open_source
from evalframe._options import TextOptions


def opened(data):
    return open_source(data, TextOptions())


def test_stored_types_are_kept(save):
    table = pl.DataFrame(
        {"^n$": pl.Series([1], dtype=pl.UInt8), "s": [float("nan")], "l": [[1]], "b": [b"\xff"]}
    )
    for data in (table, table.lazy(), table.to_arrow(), save(table)):
        assert_frame_equal(opened(data).whole(), table)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["7", "-8", "NA"], [7, -8, None]),
        (["0.50", "0.25"], [0.5, 0.25]),
        (["0,5", "2"], [0.5, 2.0]),
        (["TRUE", "false"], [True, False]),
        *(
            (cells, cells)
            for cells in (
                ["007", "7"],
                ["1.10", "1.1"],
                ["+4670", "+4671"],
                ["12e3", "45e6"],
                ["9007199254740993", "0.5"],
                ["1,234", "5"],
                ["NA", "EU"],
                ["NA", "NA"],
                ["2026-03-01", "2026-03-02"],
            )
        ),
    ],
)
def test_text_becomes_numbers_only_where_nothing_is_lost(save, cells, expected):
    paths = [save(f"c\tx\n{cell}\tx\n", f"{index}.tsv") for index, cell in enumerate(cells)]
    found = opened(paths).whole()["c"].to_list()
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


def test_files_that_drift_are_stacked(save, tmp_path):
    save({"n": pl.Series([1], dtype=pl.Int8), "id": [2**53 + 1], "new": ["x"]}, "v=01/a.parquet")
    save({"id": [0.5], "N": [300]}, "v=02/a.parquet")
    assert opened(tmp_path).whole().to_dict(as_series=False) == {
        "n": [1, 300],
        "id": [str(2**53 + 1), "0.5"],
        "new": ["x", None],
        "v": ["01", "02"],
    }
    with pytest.raises(InputError, match=r"'new' is missing from .*v=02"):
        opened(tmp_path).whole(needed=["New"])


def test_an_unnamed_column_is_kept(save):
    assert opened(save(",n,m,\nr,5,6,\n")).whole().to_dicts() == [{"column 1": "r", "n": 5, "m": 6}]


def test_types_are_known_without_reading_rows(save):
    paths = [
        save({"n": [1], "l": [None], "f": pl.Series([1], dtype=pl.Float32)}, "v=1/a.parquet"),
        save({"n": [0.5], "l": [[1]]}, "v=2/a.parquet"),
        save('text,x\n1,2\n"cut off', "a.csv"),
    ]
    found = [opened(paths).dtype(name) for name in ("n", "l", "f", "v", "text")]
    assert found == [pl.Float64, pl.List(pl.Int64), pl.Float32, pl.String, pl.String]
