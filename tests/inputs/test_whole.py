import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe._errors import EvalframeWarning, InputError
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
        (["7", "-8", ""], [7, -8, None]),
        (["0.5", "NA"], [0.5, None]),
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
                ["7", "NA", "null"],
                ["TRUE", "NA"],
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


@pytest.mark.parametrize("cells", [["1", "NA", "null"], ["1.5", "NA"], ["1", "1.0"], ["1", "TRUE"]])
def test_ids_that_are_spelt_differently_stay_apart(save, cells):
    path = save("id,x\n" + "".join(f"{cell},x\n" for cell in cells))
    assert evalframe.split(path, method="kfold", folds=2, id="id")["id"].to_list() == cells


@pytest.mark.parametrize("labels", [(1, 0), ("cat", "dog")])
def test_a_missing_truth_stays_missing_through_a_split(save, labels):
    path = save("y_true,y_pred\n" + "{},1\n{},0\nNA,1\n".format(*labels) * 2)
    rows = evalframe.split(path, method="kfold", folds=2, stratify="y_true")
    assert rows["y_true"].to_list() == [*labels, None] * 2


def test_na_that_becomes_text_in_parquet_is_warned_of(save, tmp_path):
    with pytest.warns(EvalframeWarning, match="NA in 'label' are written as text"):
        evalframe.split(
            save("label,g\n1,a\nNA,b\n"), method="kfold", folds=2, out=tmp_path / "o.parquet"
        )
    assert pl.read_parquet(tmp_path / "o.parquet")["label"].to_list() == ["1", "NA"]


@pytest.mark.parametrize("index_only", [False, True])
def test_a_split_from_text_to_text_keeps_every_cell(save, tmp_path, index_only):
    lines = ["id,version,flag,size", "1.0,1.10,TRUE,1e3", "2.0,1.20,FALSE,NA", "3.0,1.30,,2.5"]
    path, out = save("\n".join(lines)), tmp_path / "out.csv"
    rows = evalframe.split(path, method="holdout", id="id", out=out, index_only=index_only)
    kept = [line.partition(",")[0] for line in lines] if index_only else lines
    roles = ["role", *rows["role"]]
    assert out.read_text().splitlines() == list(map(",".join, zip(kept, roles, strict=True)))


def test_decimal_commas_become_points_in_a_split_that_commas_divide(save, tmp_path):
    out = tmp_path / "out.csv"
    evalframe.split(save("a;b\n0,5;007\n1.234,5;8\n"), method="kfold", folds=2, out=out)
    assert pl.read_csv(out, infer_schema=False)["a", "b"].rows() == [
        ("0.5", "007"),
        ("1234.5", "8"),
    ]
