"""One number, the pivot and the printed summary."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from evalframe import InputError, evaluate, slices

NUMBER = np.arange(48)
ROWS = pl.DataFrame(
    {
        "y_true": 0.5,
        "a": NUMBER + 0.5,
        "b": 2 * NUMBER + 0.5,
        "size": NUMBER % 3,
        "is_new": NUMBER % 2 == 0,
        "target": np.where(NUMBER < 5, "x", "y"),
        "part": NUMBER % 4,
        "at": [date(2025, 1 + n // 16, 9) for n in NUMBER],
    }
)


@pytest.fixture(scope="module")
def result():
    return evaluate(
        ROWS,
        prediction=["a", "b"],
        by=["size", "size,is_new", "target"],
        time="at",
        period="month",
        rolling=2,
        fold="part",
        metrics="mae,pinball@0.5,pinball@0.25",
    )


@pytest.mark.parametrize(
    ("picked", "rows"),
    [
        ({}, NUMBER),
        ({"size": 1}, NUMBER[1::3]),
        ({"size": np.float64(1)}, NUMBER[1::3]),
        ({"is_new": True, "size": "0"}, NUMBER[::6]),
        ({"target": "x"}, NUMBER[:5]),
        ({"fold": 1}, NUMBER[1::4]),
        ({"period": "2025-02"}, NUMBER[16:32]),
        ({"period": date(2025, 3, 1), "grain": "2mo"}, NUMBER[16:]),
    ],
)
def test_a_value_is_that_of_the_rows_picked(result, picked, rows):
    assert result.value("mae", model="a", **picked) == pytest.approx(rows.mean())
    assert result.value("pinball@.50", model="b", **picked) == pytest.approx(rows.mean())


@pytest.mark.parametrize(
    ("metric", "picked", "message"),
    [
        ("mae", {}, "for each model: 'a', 'b'"),
        ("rmse", {}, "was not computed"),
        ("pinball", {"model": "a"}, "could be 'pinball@0.25', 'pinball@0.5'"),
        ("mae", {"model": "c"}, "no value for model='c'"),
        ("mae", {"model": "a", "size": 7}, "no value for size='7'"),
        ("mae", {"model": "a", "size": [1, 2]}, "takes one value"),
        ("mae", {"model": "a", "is_new": True}, "no segments by 'is_new'"),
        ("mae", {"model": "a", "grain": "2mo"}, "for each period"),
    ],
)
def test_no_value_or_several_is_an_error(result, metric, picked, message):
    with pytest.raises(InputError, match=message):
        result.value(metric, **picked)


def test_an_undefined_value_is_none_and_a_lone_parameter_may_be_left_out():
    result = evaluate(truth=[0, 0], score=[0.1, 0.9], metrics="recall,cost")
    assert (result.value("recall"), result.value("cost")) == (None, 0.5)


def test_the_pivot_holds_every_value_once(result):
    wide = result.wide()
    assert wide.columns[-3:] == ["mae", "pinball@0.25", "pinball@0.5"]
    assert wide.height * 3 == result.metrics.height
    assert wide["mae"].equals(result.metrics.filter(metric="mae")["value"])


def test_printing_gives_plain_text_that_speaks_python(result, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = str(result)
    assert "By size,is_new" in text
    assert "--" not in text
    assert "\x1b" not in text


def test_a_search_prints_what_it_tried_and_each_findings_filter():
    rows = {"y_true": [0.5] * 200, "y_pred": [1.0, 9.0, 2.0, 8.0] * 50, "shop": ["a", "b"] * 100}
    lines = str(slices(rows)).splitlines()
    assert lines[0] == "Tried 2 segments of shop in 200 rows, by mae."
    assert lines[2] == "1. y_pred does worse where shop is b."
    assert lines[-1] == "where=\"shop = 'b'\""
