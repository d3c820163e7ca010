"""A run records its task, and the report uses it."""

import json

import polars as pl
import pytest

import evalframe
from evalframe._report.content import Content

LABELS = {
    "binary": ([0, 1, 1, 0], [0, 1, 0, 0]),
    "multiclass": (["a", "b", "c", "a"], ["a", "b", "b", "c"]),
    "regression": ([0.5, 1.0, 2.0, 3.0], [0.2, 0.9, 2.5, 2.0]),
}
PLUGIN = """
import polars as pl
import evalframe
from evalframe.formula import mean

@evalframe.metric(task="multiclass", better="lower")
def mae():
    return mean(~pl.col("correct"))
"""


def rows_of(task):
    truth, prediction = LABELS[task]
    return pl.DataFrame({"y_true": truth, "y_pred": prediction, "half": ["x", "y"] * 2})


def task_in_report(result, *, is_recorded):
    tables = {"metrics": result.metrics, "confusion": result.confusion, "runs": result.runs}
    if not is_recorded:
        tables["runs"] = result.runs.with_columns(settings=pl.lit('{"task": null}'))
    return Content(tables).task.name


@pytest.mark.parametrize("task", LABELS)
def test_a_guessed_task_is_stored_with_the_run(task):
    assert json.loads(evalframe.evaluate(rows_of(task)).runs["settings"][0])["task"] == task


def test_a_search_stores_its_task():
    found = evalframe.slices(pl.concat([rows_of("regression")] * 40), column="half")
    assert json.loads(found.runs["settings"][0])["task"] == "regression"
    assert task_in_report(found, is_recorded=True) == "regression"


@pytest.mark.parametrize("task", LABELS)
def test_the_tables_show_the_task_of_a_run_that_did_not_record_it(task):
    assert task_in_report(evalframe.evaluate(rows_of(task)), is_recorded=False) == task


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_custom_metric_named_mae_does_not_make_a_regression(tmp_path, is_recorded):
    (plugin := tmp_path / "own_mae.py").write_text(PLUGIN)
    result = evalframe.evaluate(rows_of("multiclass"), plugin=plugin, metrics="mae")
    assert task_in_report(result, is_recorded=is_recorded) == "multiclass"
