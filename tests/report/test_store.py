"""What a nightly job's page says about its gates and windows."""

import polars as pl
import pytest

import evalframe
from evalframe._report.conclusions import conclusions
from evalframe._report.content import Content
from evalframe._tables import TABLES
from jobs.world import World, examples
from report.samples import figures_of, numbers_of


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """`new` is a little better, but for day 2. Day 3 has no labels."""
    world = World(tmp_path_factory.mktemp("store"))
    floor = {"name": "floor", "metric": "roc_auc", "segment_by": "region", "min": 0.7}
    world.job(metrics="roc_auc", baseline="old", lookback=0, gate=[floor])
    for number in range(1, 5):
        skills = {"old": 2, "new": -2 if number == 2 else 2.5}
        world.add(number, examples(number, skills), labelled=number != 3)
    world.run(1, through=4)
    return world


def content_of(world):
    return Content({name: world.table(name) for name in TABLES if (world.store / name).exists()})


def sentences(world):
    return [f"{one.claim.text} {one.evidence.text}" for one in conclusions(content_of(world))]


def test_an_earlier_failure_names_its_model_segment_and_value(world):
    worst = world.table("checks").filter(result="fail").sort("value").row(0, named=True)
    passed, earlier, *_ = sentences(world)
    assert passed.startswith("The gate passed for 2024-03-04.")
    assert earlier.startswith(
        "The gate floor failed for 1 earlier day, 2024-03-02. "
        f"For new where region is {worst['segment']}, the roc_auc was {worst['value']:.3g}"
    )
    assert "the bound is at least 0.7" in earlier


def test_a_gates_chart_tells_its_failures_and_its_holes(world):
    chart = figures_of(content_of(world))["gate/floor"]
    assert "A check had no value for 2024-03-03: no labels." in chart.caption
    marks, points = (chart.chart.layer[place].encoding for place in (-1, 3))
    assert marks.shape["shorthand"] == "mark:N"
    assert marks.tooltip == points.tooltip
    failed = [line for line in numbers_of(chart) if line["Result"] == "fail"]
    assert [(line["Day"], line["Model"]) for line in failed] == [("2024-03-02", "new")]


@pytest.mark.parametrize(
    ("rolling", "claim"),
    [
        ([], "old is ahead on roc_auc on 2024-03-08, but not clearly."),  # By one day's luck.
        ([2, 7], "new is clearly ahead on roc_auc in the 7 days to 2024-03-08."),
        ([7, 28], "new is clearly ahead on roc_auc in the 7 days to 2024-03-08."),
    ],
)
def test_models_are_compared_on_the_longest_complete_window(rolling, claim):
    rows = pl.concat(examples(number, {"old": 1.5, "new": 2}) for number in range(1, 9))
    options = {"id": "id", "baseline": "old", "metrics": "roc_auc", "curves": 0}
    result = evalframe.evaluate(rows, time="at", period="day", rolling=rolling, **options)
    # A store has no rows for all time, and its runs are of periods.
    tables = {
        name: getattr(result, name).drop_nulls("period") for name in ("metrics", "comparisons")
    }
    runs = result.runs.with_columns(grain=pl.lit("day"), period=result.metrics["period"].max())
    assert conclusions(Content(tables | {"runs": runs}))[0].claim.text == claim
