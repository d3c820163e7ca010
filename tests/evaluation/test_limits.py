"""Requests that are far more likely mistakes than needs are refused, with the likely cause."""

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._dataset import limits
from evaluation.tables import refuses, scored


def numbered(count, **columns):
    number = pl.int_range(count, eager=True)
    return pl.DataFrame({"id": number, "y_true": number % 2, "y_score": 0.5}).with_columns(
        **columns
    )


@pytest.mark.parametrize("flag", ["by", "fold", "model"])
def test_an_id_is_no_grouping(flag):
    with refuses(f'{flag}="id": .* Is it an id'):
        evalframe.evaluate(numbered(limits.LOOKS_LIKE_AN_ID + 1), **{flag: "id"})


def test_an_id_is_no_grouping_though_each_model_repeats_it():
    rows = numbered(limits.LOOKS_LIKE_AN_ID + 1).join(pl.DataFrame({"model": [1, 2]}), how="cross")
    with refuses('by="id": .* Is it an id'):
        evalframe.evaluate(rows, by="id")


def test_as_many_real_segments_are_fine():
    count = limits.LOOKS_LIKE_AN_ID + 1
    rows = numbered(2 * count, store=pl.col("id") // 2)
    metrics = evalframe.evaluate(rows, by="store", metrics="roc_auc", curves=0).metrics
    assert (len(metrics), set(metrics["value"])) == (count + 1, {0.5})


def test_too_many_groups():
    rows = numbered(limits.MOST_GROUPS // 2, a=pl.col("id") // 1000, b=pl.col("id") % 1000)
    with refuses("over 2,000,000 groups.*by="):
        evalframe.evaluate(rows, by=["a,b", "b,a"])


@pytest.mark.parametrize(
    ("truth", "held"),
    [(np.linspace(0, 9, 50), "fractions"), (np.arange(limits.MOST_CLASSES + 1), "over 25,000")],
)
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_continuous_truth_is_not_taken_for_classes(truth, held, task):
    with refuses(f"'y_true' holds {held}.*task=\"regression\""):
        evalframe.evaluate(pl.DataFrame({"y_true": truth, "y_pred": truth}), task=task)


def test_thousands_of_classes_are_fine():
    labels = np.arange(5000)
    rows = pl.DataFrame({"y_true": labels, "y_pred": labels - labels % 2})
    result = evalframe.evaluate(rows, task="multiclass", metrics="recall_macro")
    assert (result.metrics["value"].item(), len(result.confusion)) == (0.5, 5000)


def test_too_many_output_rows():
    rows = numbered(20_000, g=pl.col("id") // 2)
    with refuses(
        "replicates table would have .* rows; the limit is 50,000,000. Drop keep_replicates="
    ):
        evalframe.evaluate(rows, by="g", keep_replicates=True)
    with refuses("metrics table would have .*is a by= column an id"):
        evalframe.evaluate(rows, by="g", truth="g", prediction="g", task="multiclass")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bootstrap": 100_001}, "bootstrap=.*100000"),
        ({"curves": 1_000_001}, "curves=.*1000000"),
        ({"by": "y_score", "bin": "y_score=q1001"}, "1,000 bands"),
        ({"metrics": "ece@201"}, r"\[1, 200\]"),
        ({"metrics": "fbeta@1e200"}, r"\(0, 1000\]"),
    ],
)
def test_an_option_past_its_limit_states_the_limit(options, cause):
    with refuses(cause):
        evalframe.evaluate(scored(), **options)


def in_stores(stores):
    number = pl.int_range(stores * 120)
    return pl.select(store=number % stores, y_true=number // stores % 2, y_score=number / 1e6)


@pytest.fixture
def room_for_2000_rows(monkeypatch):
    monkeypatch.setattr(limits, "MOST_OUTPUT_ROWS", 2000)


@pytest.mark.usefixtures("room_for_2000_rows")
@pytest.mark.parametrize(
    ("stores", "points", "said"), [(39, 24, "40 curves have 24 points"), (199, 0, "are left out")]
)
def test_default_curves_give_way_where_they_do_not_fit(stores, points, said):
    rows = in_stores(stores)
    options = {"by": "store", "metrics": "roc_auc", "calibration_bins": 0}
    with pytest.warns(UserWarning, match=said):
        result = evalframe.evaluate(rows, **options)
    asked = evalframe.evaluate(rows, curves=points, **options)
    assert result.curves.drop("run_id").equals(asked.curves.drop("run_id"))
    assert result.metrics.drop("run_id").equals(asked.metrics.drop("run_id"))
    assert f'"curves":{points},' in result.runs["settings"].item()


@pytest.mark.usefixtures("room_for_2000_rows")
def test_curves_that_were_asked_for_are_refused_where_they_do_not_fit():
    with refuses("curves table would have 4,000 rows"):
        evalframe.evaluate(in_stores(39), by="store", metrics="roc_auc", curves=100)


def test_whole_truths_keep_their_values_when_only_some_files_need_many_bits(tmp_path):
    for name, truths in {"a": [-128, 127, 0], "b": [-129, 128, 2**40]}.items():
        rows = pl.DataFrame({"y_true": truths, "y_pred": [127, -128, 1]})
        rows.write_parquet(tmp_path / f"{name}.parquet")
    small = evalframe.evaluate(tmp_path / "a.parquet", task="regression", metrics="mae")
    assert small.value("mae") == pytest.approx(511 / 3)
    both = evalframe.evaluate(tmp_path, task="regression", metrics="mae")
    assert both.value("mae") == pytest.approx((511 + 512 + 2**40 - 1) / 6, rel=1e-15)
