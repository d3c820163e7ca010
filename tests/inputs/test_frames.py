import uuid
from datetime import UTC, datetime

import duckdb
import pandas as pd
import polars as pl
import pytest

from evalframe._errors import InputError
from evalframe._inputs import convert_batch
from evalframe._options import TextOptions
from evalframe._source import Kind, Want

TABLE = pl.DataFrame(
    {
        "g": ["007", None, "7"],
        "y": [1, None, 0],
        "s": pl.Series([0.7, None, float("nan")], dtype=pl.Float32),
        "t": [datetime(2026, 3, 29, hour, tzinfo=UTC) for hour in range(3)],
    }
)
KINDS = {"g": "key", "y": "value", "s": "number", "t": "time", "at": "position"}
FORMS = {
    "eager": lambda: TABLE,
    "lazy": TABLE.lazy,
    "Arrow": TABLE.to_arrow,
    "Arrow batch": lambda: TABLE.to_arrow().to_batches()[0],
    "Arrow stream": lambda: duckdb.from_arrow(TABLE.to_arrow()),
    "pandas": TABLE.to_pandas,
    "pandas with Arrow types": lambda: TABLE.to_pandas(use_pyarrow_extension_array=True),
    "pandas with nullable types": lambda: TABLE.to_pandas().astype({"y": "Int8", "g": "category"}),
    "pandas with an index": lambda: TABLE.to_pandas().set_index(["t", "g"]),
    "pandas with an odd column": lambda: TABLE.to_pandas().assign(odd=[1, "a", object()]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_reads_as_its_file_does(read, save, form):
    options = {"timezone": "Europe/Berlin", "batch_rows": 2}
    assert read(FORMS[form](), KINDS, **options) == read(save(TABLE), KINDS, **options)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.cut([1, 5, 99], [0, 3, 9]), ["(0, 3]", "(3, 9]", None]),
        (pd.PeriodIndex(["2026-01", None], freq="M"), ["2026-01", None]),
        ([uuid.UUID(int=255), None], [str(uuid.UUID(int=255)), None]),
        (pd.Categorical([5, 3]), [5, 3]),
        (pd.arrays.SparseArray([1, 0]), [1, 0]),
    ],
)
def test_pandas_own_types(read, values, expected):
    assert read(pd.DataFrame({0: values}), {"0": "key"}) == {"0": expected}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"c": [1, "a"]}), "the column 'c' has no single type"),
        (pd.DataFrame([[1, 2]], columns=["c", "c"]), "several columns named 'c'"),
        (pl.LazyFrame({"c": ["a"]}).cast(pl.Int64), "the Polars query failed"),
        ({1, 2}, "A set cannot be read"),
        ({"c": 1}, "The dict's 'c' is no column"),
        ({"c": [1], "d": [1, 2]}, "'c' has 1 values, but 'd' has 2"),
        ([], "No input is named"),
    ],
)
def test_a_fault_is_named(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data, {"c": "value"})


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_frame_is_converted_with_no_engine(rows):
    table = pl.DataFrame({"day": ["2026-03-27", "2026-03-28", "2026-03-29"]}).head(rows)
    converted = convert_batch(table, {"time": Want("day", Kind.TIME)}, TextOptions(), "days")
    assert converted.schema == {"time": pl.Datetime("us")}
    assert converted["time"].to_list() == [datetime(2026, 3, 27 + row) for row in range(rows)]


def test_one_column_is_not_a_table(read):
    column = pl.Series("n", [1])
    for data in (column, column.to_pandas(), pl.DataFrame(column).to_arrow()["n"]):
        with pytest.raises(InputError, match="cannot be read"):
            read(data, {"n": "number"})
