"""Inputs as an evaluation sees them."""

from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe

TABLE = pl.DataFrame(
    {
        "g": ["007", "007", "7", "7", None, None],
        "y_true": [1, 0, 1, 0, 1, 0],
        "y_score": [0.75, 0.5, 0.25, 0.125, 0.5, 0.5],
    }
)


def metrics(data, **options):
    return evalframe.evaluate(data, by="g", **options).metrics.drop("run_id")


def test_every_form_gives_one_result(save):
    european = TABLE.write_csv(separator=";", decimal_comma=True)
    halves = [save(TABLE[:3].write_csv(), "a.csv"), save(TABLE[3:].reverse(), "b.parquet")]
    expected = metrics(save(TABLE))
    for data in (TABLE, TABLE.lazy(), TABLE.to_arrow(), TABLE.to_pandas(), save(european), halves):
        assert_frame_equal(metrics(data), expected)


@pytest.mark.parametrize(
    ("truth", "score", "segment"),
    [
        (pl.Boolean, pl.Float16, pl.Categorical),
        (pl.UInt8, pl.Float32, pl.Enum(["7", "007"])),
        (pl.UInt64, pl.Decimal(9, 3), pl.Binary),
        (pl.Decimal(3, 1), pl.String, pl.String),
    ],
    ids=str,
)
def test_every_type_gives_one_result(save, truth, score, segment):
    typed = TABLE.cast({"y_true": truth, "y_score": score, "g": segment})
    assert_frame_equal(metrics(save(typed)), metrics(TABLE))


def test_a_decimal_score_meets_its_own_threshold(save):
    path = save({"g": [1, 1], "y_true": [1, 0], "y_score": [Decimal("0.57"), Decimal("0.56")]})
    assert set(metrics(path, threshold=0.57, metrics="accuracy")["value"]) == {1}


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("y_true,y_score\n1,0.5\n0,timeout\n", ()),
        ("y_true,y_pred\n1.5,0.5\n2.5,timeout\n", ("--task", "regression")),
        ("y_true,y_pred\n1.5,0.5\n2.5,timeout\n", ()),
        ("y_true,y_pred\n1.5,0.5\ntimeout,2.5\n3.5,1.5\n", ()),
    ],
)
def test_a_word_among_numbers_is_named(cli, save, text, flags):
    said = cli("evaluate", save(text), *flags, code=2).stderr
    assert "table.csv" in said
    assert "'timeout'" in said


@pytest.mark.parametrize("cells", [("EU", "NA", "N/A"), ("1.1", "1.10", "2.0")])
def test_a_condition_sees_text_as_typed(save, cells):
    paths = [save(f"g,y_true,y_score\n{g},1,0.9\n", f"{i}.csv") for i, g in enumerate(cells)]
    kept = metrics(paths, where=f"g <> '{cells[0]}'", metrics="accuracy")
    assert set(kept["segment"]) == {"(all)", *cells[1:]}


@pytest.mark.parametrize("cells", [("NA", "EU", "N/A"), ("1.10", "1.1", "2.0")])
def test_a_search_sees_text_as_typed(save, cells):
    weak = cells[0]
    rows = [
        {"g": g, "y_true": i % 2, "y_score": 0.5 if g == weak else 0.1 + 0.8 * (i % 2) + i / 1e4}
        for g in cells
        for i in range(200)
    ]
    found = evalframe.slices(save(pl.DataFrame(rows).write_csv())).slices
    assert found.select("segment", "n", "predicate").rows() == [(weak, 200, f"g = '{weak}'")]


@pytest.mark.parametrize(
    "dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("us"), pl.Datetime("us", "UTC")], ids=str
)
def test_a_databases_infinity_is_the_calendars_end(save, dtype):
    most = 2**31 - 1 if dtype == pl.Date else 2**63 - 1
    path = save(TABLE.with_columns(g=pl.Series([-most, 0, most] * 2).cast(dtype)))
    found = metrics(path, metrics="recall", time="g", period="day")
    days = ["0001-01-01", "1970-01-01", "9999-12-31"]
    assert found.filter(grain="all")["segment_1"].drop_nulls().str.head(10).to_list() == days
    assert found.filter(segment="(all)")["period"].drop_nulls().cast(pl.String).to_list() == days


def test_an_input_with_no_rows_is_named(save):
    with pytest.raises(evalframe.InputError, match=r"no rows: .*nothing\.parquet"):
        metrics(save(TABLE.clear(), "nothing.parquet"))
