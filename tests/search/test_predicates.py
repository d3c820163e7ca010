"""A finding's predicate selects exactly its rows when `evaluate --where` is given it."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import evalframe

ROWS = 400


def weak_in_first(name, values):
    """The error is large in the rows of the first value."""
    random = np.random.default_rng(0)
    places = np.arange(ROWS) % len(values)
    truth = random.normal(size=ROWS)
    error = random.normal(size=ROWS) + 10 * (places == 0)
    column = pl.Series(values).gather(places)
    return pl.DataFrame({"y_true": truth, "y_pred": truth + error, name: column})


def check(data, n, **options):
    found = evalframe.slices(data, **options).slices.row(0, named=True)
    same = evalframe.evaluate(data, where=found["predicate"], metrics="mae").metrics
    assert (found["n"], same["n"].item()) == (n, n)
    assert found["value"] == pytest.approx(same["value"].item())
    return found


def saved(rows, folder, kind):
    path = folder / f"rows.{kind}"
    getattr(rows, f"write_{kind}")(path)
    return path


VALUES = {
    "quotes": ['O\'Brien "B"', "O", "Brien", "''"],
    "sql": ["x' OR '1'='1", "x", "1", "x --"],
    "backslash": ["a\\", "a", "a\\\\", "%"],
    "line": ["a\nb", "a", "b", "a b"],
    "unicode": ["Zürich", "東京", "é", "🙂"],
    "null": [None, "(null)", "b", "c"],
    "north_america": ["NA", "EU", "APAC", "LATAM"],
    "code": ["007", "7", "07", "8"],
    "integer": [-3, 3, 0, None],
    "long_integer": [2**62 + 1, 2**62, 0, 1],
    "fraction": [0.1 + 0.2, 0.3, 1e-7, 1e22],
    "zero": [0.0, 1.5, 2.5, 3.5],
    "infinite": [-np.inf, 1.5, 2.5, np.inf],
    "nan": [np.nan, 1.5, 2.5, 3.5],
    "float32": pl.Series([0.7, 0.1, 0.2, 0.3], dtype=pl.Float32),
    "decimal": [Decimal("1.10"), Decimal("1.20"), Decimal("2.00"), Decimal("3.00")],
    "flag": [False, True, True, None],
    "date": [date(2025, 3, day) for day in (1, 2, 3, 4)],
    "timestamp": [datetime(2025, 3, 1, hour, 30, tzinfo=UTC) for hour in (1, 2, 3, 4)],
    "category": pl.Series(["b", "a", "c", "d"], dtype=pl.Categorical),
}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("case", VALUES)
def test_values(tmp_path, case, kind):
    check(saved(weak_in_first("x", VALUES[case]), tmp_path, kind), ROWS // 4)


def test_text_that_could_mean_missing_keeps_its_name(tmp_path):
    path = saved(weak_in_first("x", ["NA", "EU", None, "APAC"]), tmp_path, "csv")
    assert check(path, ROWS // 4)["segment"] == "NA"


def test_both_zeros_are_one_value():
    rows = weak_in_first("x", [0.0, 1.5, 2.5, 3.5])
    signs = np.where(np.arange(ROWS) < 200, -1, 1)
    check(rows.with_columns(x=np.where(rows["x"] == 0, signs * 0.0, rows["x"])), ROWS // 4)


@pytest.mark.parametrize(
    "name", ["order", "null", "true", "a b", 'a"b', "a,b", "a=b", "a.b", "^x$", "*", "größe", "1"]
)
def test_column_names(tmp_path, name):
    rows = weak_in_first("x", list("abcd")).rename({"x": name})
    assert check(saved(rows, tmp_path, "csv"), ROWS // 4)["segment_by"] == name


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize(("band", "bins"), [(0, None), (2, None), (3, None), (2, "x=0.7,1.05")])
def test_bands(tmp_path, kind, dtype, band, bins):
    steps = np.arange(ROWS) % 20
    rows = weak_in_first("x", [0]).with_columns(x=pl.Series((steps * 0.07).round(2), dtype=dtype))
    rows = rows.with_columns(pl.col("y_pred") + pl.Series(10 * (steps // 5 == band)))
    check(saved(rows, tmp_path, kind), ROWS // 4, bin=bins)


def test_the_missing_values_of_a_banded_number():
    rows = weak_in_first("x", [None, 1, 1, 1]).with_columns(pl.col("x") * pl.col("y_true"))
    assert check(rows, ROWS // 4)["predicate"] == "x IS NULL"


def test_the_searchs_own_filter_is_part_of_it():
    rows = weak_in_first("x", list("abcd")).with_row_index("k")
    found = check(rows, 75, where="k < 100 OR k >= 200", column="x")
    assert found["predicate"] == "(k < 100 OR k >= 200) AND x = 'a'"


def test_the_rows_that_tuned_a_threshold_are_not_part_of_it():
    rows = weak_in_first("x", list("abcd")).with_row_index("k")
    truth = pl.col("y_true") > 0
    rows = rows.select("k", "x", y_true=truth, y_score=(truth != (pl.col("x") == "a")) * 0.9)
    options = {"threshold": "max_f1", "tune_where": "k < 100", "metrics": "accuracy"}
    found = evalframe.slices(rows, column="x", **options).slices.row(named=True)
    same = evalframe.evaluate(rows, where=found["predicate"], metrics="accuracy").metrics
    assert (found["n"], found["value"]) == same.select("n", "value").row() == (75, 0)


def test_a_partition_of_a_folder(tmp_path):
    for (value,), part in weak_in_first("x", ["1.10", "1.1", "2", "3"]).group_by("x"):
        (tmp_path / f"x={value}").mkdir()
        part.drop("x").write_parquet(tmp_path / f"x={value}" / "part.parquet")
    assert check(tmp_path, ROWS // 4)["segment"] == "1.10"
