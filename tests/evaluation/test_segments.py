"""--by, --bin, --where and --min-rows."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored, sizes, value, values, warns

SEGMENT = ("segment_by", "segment", "segment_1", "segment_2", "segment_3", "segment_4", "n")


def test_each_by_is_one_grouping_and_a_null_is_a_segment():
    rows = scored(region=["EU"] * 4 + ["US"] * 2, device=["ios", None] * 2 + ["ios"] * 2)
    metrics = evalframe.evaluate(rows, by=["region,device", "device"], metrics="tp").metrics
    assert metrics.select(SEGMENT).rows() == [
        ("(all)", "(all)", None, None, None, None, 6),
        ("device", "(null)", None, None, None, None, 2),
        ("device", "ios", "ios", None, None, None, 4),
        ("region,device", "EU / (null)", "EU", None, None, None, 2),
        ("region,device", "EU / ios", "EU", "ios", None, None, 2),
        ("region,device", "US / ios", "US", "ios", None, None, 2),
    ]


def test_four_columns_of_any_type_cross_as_text():
    rows = scored(a=7, b=True, c=date(2025, 3, 1), d=1.5)
    metrics = evalframe.evaluate(rows, by="d,c,b,a", metrics="tp").metrics
    wanted = ("d,c,b,a", "1.5 / 2025-03-01 / true / 7", "1.5", "2025-03-01", "true", "7", 6)
    assert metrics.select(SEGMENT).row(1) == wanted


def test_segments_with_the_same_label_stay_apart():
    rows = scored(a=["x / y", "x", None, "(null)", "(all)", ""], b=["z", "y / z", *"zzzz"])
    metrics = evalframe.evaluate(rows, by=["a,b", "a"], metrics="tp").metrics
    assert metrics["n"].to_list() == [6] + [1] * 12


def test_nan_is_null_and_minus_zero_is_zero():
    rows = scored(x=[0.0, -0.0, None, float("nan"), 2.5, 2.5])
    assert sorted(sizes(rows, by="x").values()) == [2, 2, 2]


def test_the_truth_can_be_a_segment():
    assert values(scored(), "tp", by="y_true", key="segment") == {"(all)": 2, "0": 0, "1": 2}


def test_many_crossed_segments_match_a_plain_count():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(0, 60, 3000) for name in "abcd"}
    rows = pl.DataFrame(columns | {"y_true": rng.integers(0, 2, 3000), "y_score": 0.9})
    groupings = ["a,b,c", "d,b", "c", "d,c,b,a"]
    metrics = evalframe.evaluate(rows, by=groupings, metrics="tp", curves=0).metrics
    for grouping in groupings:
        label = pl.concat_str(grouping.split(","), separator=" / ")
        wanted = rows.group_by(label).agg(pl.sum("y_true"))
        found = metrics.filter(segment_by=grouping).select("segment", "value")
        assert dict(found.rows()) == dict(wanted.rows())


@pytest.mark.parametrize("given", ["age=18,30", {"age": [18, 30]}])
def test_bands_include_their_low_edge(given):
    rows = scored(age=[17, 18, 29, 30, 99, None])
    wanted = {"[-inf, 18)": 1, "[18, 30)": 2, "[30, inf)": 2, "(null)": 1}
    assert sizes(rows, by="age", bin=given) == wanted


def test_a_float32_value_on_an_edge_is_in_the_band_above():
    rows = scored().cast({"y_score": pl.Float32})
    assert sizes(rows, by="y_score", bin="y_score=0.7") == {"[-inf, 0.7)": 4, "[0.7, inf)": 2}


def test_a_fractional_edge_cuts_integers():
    rows = scored(x=[1, 2, 2, 3, 3, 3])
    assert sizes(rows, by="x", bin="x=2.5") == {"[-inf, 2.5)": 3, "[2.5, inf)": 3}


def test_quantile_bands_have_equal_weight_and_short_edges():
    rows = scored(x=[1.234, 2.345, 3.456, 3.567, 18.9, 123.4], w=[3, 1, 1, 1, 0, 0])
    assert sizes(rows, by="x", bin="x=q3") == {"[-inf, 3)": 2, "[3, 10)": 2, "[10, inf)": 2}
    with warns("weight of 0"):
        assert sizes(rows, by="x", bin="x=q2", weight="w") == {"[-inf, 2)": 1, "[2, inf)": 3}


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_quantile_bands_of_a_continuous_column_are_even(dtype):
    x = pl.Series(np.random.default_rng(1).normal(size=1000), dtype=dtype)
    rows = pl.DataFrame({"y_true": 1, "y_score": 0.5, "x": x})
    assert list(sizes(rows, by="x", bin="x=q8").values()) == [125] * 8


def test_ties_merge_quantile_bands():
    assert sizes(scored(x=[0, 0, 0, 0, 0, 5]), by="x", bin="x=q4") == {
        "[-inf, 5)": 5,
        "[5, inf)": 1,
    }
    assert sizes(scored(x=1), by="x", bin="x=q4") == {"[-inf, inf)": 6}


@pytest.mark.parametrize(
    ("sql", "kept"),
    [
        ("x > 2", 2),
        ("NOT x > 2", 2),
        ("x IS NULL", 2),
        ("\"the g\" IN ('a', 'it''s') AND y_score < 0.8", 3),
        ("day >= '2025-03-04'", 3),
        ("X BETWEEN 2 AND 3", 2),
        ("true", 6),
    ],
)
def test_where_keeps_the_rows_for_which_it_is_true(sql, kept):
    rows = scored(
        x=[1.0, 2.0, 3.0, 4.0, None, float("nan")],
        day=[date(2025, 3, number) for number in range(1, 7)],
        **{"the g": ["a", "a", "it's", "b", "b", "a"]},
    )
    result = evalframe.evaluate(rows, where=sql, metrics="tp")
    assert result.metrics.select("n", "n_excluded").row(0) == (kept, 0)
    assert result.runs.select("n_read", "n_used", "n_excluded").row(0) == (6, kept, 0)


def test_where_meets_a_float32_column_in_its_own_width():
    rows = scored().cast({"y_score": pl.Float32})
    assert value(rows, "tp", where="y_score >= 0.7", column="n") == 2


def test_where_sees_a_binned_columns_own_values():
    rows = scored(x=[1, 2, 3, 4, 5, 6])
    assert sizes(rows, by="x", bin="x=q2", where="x > 2") == {"[-inf, 5)": 2, "[5, inf)": 2}


def test_a_small_segment_keeps_its_row_but_no_value_and_no_detail():
    result = evalframe.evaluate(scored(g=list("xxxxyy"), w=100), by="g", min_rows=4, weight="w")
    small = result.metrics.filter(segment="y").select("value", "ci_low", "status", "n").unique()
    assert small.rows() == [(None, None, "too_few_rows", 2)]
    assert set(result.metrics.filter(segment="x")["status"]) == {"ok"}
    for table in (result.confusion, result.curves, result.calibration):
        assert set(table["segment"]) == {"(all)", "x"}


def test_min_rows_above_every_segment():
    result = evalframe.evaluate(scored(), min_rows=7)
    assert set(result.metrics["status"]) == {"too_few_rows"}
    assert len(result.confusion) == len(result.curves) == len(result.calibration) == 0
    assert value(scored(), "tp", min_rows=6) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "regoin"}, "by=.*Did you mean 'region'"),
        ({"by": "region,region"}, "each once"),
        ({"by": "region,x,y_true,y_score,z"}, "at most 4"),
        ({"bin": "x=1,2"}, 'Add by="x"'),
        ({"by": "x", "bin": "x=2,1"}, "rising edges"),
        ({"by": "x", "bin": "x=q1"}, "COL=q4"),
        ({"by": "x", "bin": "x"}, "COL=q4"),
        ({"by": "x", "bin": ["x=1", "x=2"]}, "twice"),
        ({"by": "region", "bin": "region=q2"}, "'region'.*'EU'"),
        ({"where": "region = EU"}, "single quotes"),
        ({"where": "x >"}, "not valid SQL"),
        ({"where": "x + 1"}, "not true or false"),
        ({"where": "region > 1"}, "region is String"),
        ({"where": "x > avg(x)"}, "aggregate"),
        ({"where": "x >= max(x) OVER (PARTITION BY region)"}, "other rows"),
        ({"where": "x > 9"}, "No row is left.*where="),
        ({"min_rows": -1}, "min_rows="),
    ],
)
def test_a_bad_request_is_explained(options, cause):
    with refuses(cause):
        evalframe.evaluate(scored(region="EU", x=1, z=1), **options)


def test_options_take_arrays_as_lists():
    edges = {"y_score": np.array([0.35, 0.8])}
    found = sizes(scored(), by=pl.Series(["y_score"]), bin=edges)
    assert found == {"[-inf, 0.35)": 2, "[0.35, 0.8)": 3, "[0.8, inf)": 1}


@pytest.mark.parametrize("count", [2**power + step for power in (13, 14, 15) for step in (-1, 1)])
def test_segments_are_told_apart_where_their_codes_need_a_wider_type(count):
    shops = np.arange(count).repeat(2)
    truth = np.arange(shops.size) % 2
    is_right = shops % 3 == 0
    rows = pl.DataFrame({"shop": shops, "y_true": truth, "y_score": (truth == is_right) / 2 + 0.25})
    options = {"by": "shop", "metrics": "accuracy,roc_auc", "no_intervals": True, "curves": 0}
    metrics = evalframe.evaluate(rows, **options).metrics.filter(segment_by="shop")
    assert len(metrics) == 2 * count
    assert (metrics["value"] == (metrics["segment"].cast(int) % 3 == 0)).all()
