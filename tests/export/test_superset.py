"""The bundle's content, and each chart's SQL. in_superset.py opens it in Superset itself."""

import warnings
from datetime import date

import polars as pl
import pytest

import evalframe
from databases import PASSWORD
from evalframe._export.superset.panels import SECTIONS
from evalframe._export.views import sql_folder
from export.bundles import Bundle
from jobs.world import World, day, examples

PANELS = {panel.query for rows in SECTIONS.values() for row in rows for panel in row}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """On day 5, the newest settled one, the new model breaks. Day 6 has all its labels."""
    world = World(tmp_path_factory.mktemp("job"))
    for number in range(1, 7):
        world.add(number, examples(number, {"old": 2.0, "new": -2.0 if number == 5 else 2.5}))
    world.job(
        metrics="volume,roc_auc,fbeta@2,mean_score,psi",
        by="region",
        reference="region=US",
        baseline="old",
        rolling=[2],
        past=3,
        lookback=5,
        gate_lag=1,
        gate=[{"name": "floor", "metric": "roc_auc", "min": 0.7}],
    )
    world.run(6)
    return world


@pytest.fixture
def bundle_of(tmp_path):
    def export(folder, target, **options):
        evalframe.export(folder, to=target.to, superset=tmp_path / "dashboard.zip", **options)
        return Bundle(tmp_path / "dashboard.zip")

    return export


def test_each_chart_shows_the_stores_numbers(world, target, bundle_of):
    bundle = bundle_of(world.store, target, schema='My "job"')
    assert bundle.charts.keys() == PANELS
    assert bundle.defaults == {"metric_name": "roc_auc", "segment_by": "region", "grain": "day"}
    shown = {chart: bundle.rows(target, chart) for chart in bundle.charts}

    def stored(table, columns, **which):
        which = {"grain": "day", "period": day(5), "metric": "roc_auc", "model": "new"} | which
        return world.table(table).filter(**{"segment": "(all)"} | which).select(columns).row(0)

    def points(chart, number):
        return {series: value for period, series, value in shown[chart] if period == day(number)}

    interval = ["value", "ci_low", "ci_high"]
    value, low, high = stored("metrics", interval)
    assert shown["gates"] == [("floor", "fail", day(5), "day", 1, 0, 1)]
    failure = ("floor", "fail", "new", "(all)", "roc_auc", None, *stored("checks", interval))
    assert shown["checks"] == [(*failure, 0.7, None)]
    band = {"new": value, "new__yhat": value, "new__yhat_lower": low, "new__yhat_upper": high}
    assert points("trend", 5).items() > band.items()
    assert points("trend", 6).keys() == {"new (unsettled)", "old (unsettled)"}
    assert shown["models"][1:] == [
        ("new", "roc_auc", day(5), "yes", value, low, high, 120, "worse vs old")
    ]
    assert [row[1] for row in shown["segments"]] == ["new", "new", "old", "old"]
    weak = ("EU", "new", *stored("metrics", interval, segment="EU"), value, 60)
    assert weak in shown["segments"]
    gap = ["difference", "ci_low", "ci_high", "ratio", "verdict"]
    assert ("EU", "new", "US", *stored("gaps", gap, segment="EU", reference="US")) in shown["gaps"]
    assert (points("drift", 6)["new"],) == stored("gaps", "value", metric="psi", period=day(6))
    level = stored("metrics", "value", metric="mean_score")
    assert (points("predictions", 5)["new, mean_score"],) == level
    past = stored("gaps", ["value", "reference_value"])
    assert (day(5), "new", "(all)", "roc_auc", *past, "worse") in shown["changes"]
    assert points("volume", 6) == {"new": 120, "old": 120}
    assert points("coverage", 6) == {"new": 1, "old": 1}
    assert [row[:2] for row in shown["freshness"]] == [("new", day(6)), ("old", day(6))]

    chosen = bundle.rows(target, "models", model="new", metric_name="fbeta@2", grain="2d")
    assert [row[4:7] for row in chosen] == [stored("metrics", interval, metric="fbeta", grain="2d")]
    no_truth = bundle.rows(target, "trend", metric_name="volume")
    assert (day(6), "new", 120) in no_truth


def test_a_point_of_several_rows_is_blank_and_never_their_mean(world, duck, bundle_of):
    rows = bundle_of(world.store, duck).rows(duck, "trend", metric_name=None)
    assert {value for _, _, value in rows} == {None}


def test_the_bundle_asks_for_the_password_and_is_the_same_each_time(world, postgres, bundle_of):
    first, second = (bundle_of(world.store, postgres) for _ in range(2))
    assert first.text == second.text
    assert PASSWORD not in "".join(first.text.values())
    address = postgres.to.replace(PASSWORD, "X" * 10).replace("://", "+psycopg2://")
    assert first.database["sqlalchemy_uri"].partition("?")[0] == address

    other = bundle_of(world.store, postgres, schema="other")
    assert other.database == first.database
    assert other.dashboard["uuid"] != first.dashboard["uuid"]
    assert other.charts["trend"]["uuid"] != first.charts["trend"]["uuid"]


@pytest.mark.parametrize(
    ("columns", "options", "metric"),
    [
        ({"y_true": [1.5, 2.5, 4.0], "y_pred": [1.0, 2.0, 3.5]}, {}, "mae"),
        ({"y_true": [1.5, 2.5, 4.0], "y_pred": [1.0, 2.0, 3.5]}, {"metrics": "r2,mae"}, "r2"),
        ({"y_true": [0, 1, 1], "y_score": [3, 2, 1], "q": [1, 1, 2]}, {"query": "q"}, "ndcg@10"),
    ],
)
def test_the_dashboard_fits_the_task(postgres, bundle_of, tmp_path, columns, options, metric):
    rows = pl.DataFrame(columns).with_columns(at=date(2024, 3, 1))
    with warnings.catch_warnings(action="ignore", category=evalframe.EvalframeWarning):
        evalframe.evaluate(rows, time="at", period="month", out=tmp_path / "out", **options)
    bundle = bundle_of(tmp_path / "out", postgres)
    assert bundle.defaults == {"metric_name": metric, "segment_by": "(all)", "grain": "month"}
    coverage = set() if "query" in options else {"coverage"}
    assert bundle.charts.keys() == {"trend", "models", "volume", "freshness"} | coverage
    assert all(bundle.rows(postgres, chart) for chart in bundle.charts)


def test_a_folder_without_periods_has_no_chart_over_time(duck, folder_of, bundle_of):
    model = "<b>Zoë</b>\x85\u2028😀"
    bundle = bundle_of(folder_of(metrics=[{"value": 0.5, "model": model}]), duck)
    assert bundle.charts.keys() == {"models"}
    assert bundle.rows(duck, "models")[0][:2] == (model, "roc_auc")
    assert model in bundle.dashboard["metadata"]["label_colors"]
    assert not {"\x85", "\u2028"} & set("".join(bundle.text.values()))


@pytest.mark.parametrize("name", ["dashboard.json", "file/dashboard.zip"])
def test_a_bundle_that_cannot_be_written_changes_nothing(cli, duck, folder_of, tmp_path, name):
    evalframe.export(folder_of(metrics=[{"value": 1.0}]), to=duck.to)
    (tmp_path / "file").touch()
    folder = folder_of(metrics=[{"value": 2.0}])
    cli("export", folder, "--to", duck.to, "--superset", tmp_path / name, code=2)
    assert duck.sql("SELECT value FROM metrics") == [(1.0,)]


def test_every_query_in_sql_is_a_chart():
    assert {path.stem for path in (sql_folder() / "superset").iterdir()} == PANELS | {"choices"}
