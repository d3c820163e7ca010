import re
from datetime import UTC, date, datetime
from typing import get_args

import polars as pl
import pytest

import evalframe
from evalframe._api.export import export
from evalframe._export.views import VIEWS, definition, sql_folder
from evalframe._metrics.selection import metrics_of
from evalframe._options import TaskName


def day(number, **columns):
    return {"grain": "day", "period": date(2024, 3, number), "run_id": f"run{number}"} | columns


def region(value):
    return {"segment_by": "region", "segment": value or "(null)", "segment_1": value}


LOSS = {"metric": "log_loss", "better": "lower"}
BIAS = {"metric": "bias", "better": "zero"}
UNLABELLED = {"value": None, "n": 0, "n_excluded": 10, "status": "no_labels"}
METRICS = [
    day(1, value=0.5),
    day(3, value=0.625),
    day(3, value=0.25, **region(None)),
    day(3, value=0.5, model="retired"),
    day(4, value=0.75, ci_low=0.5, ci_high=0.875, n=8, n_excluded=2),
    day(4, value=0.125, fold="0", n=4),
    day(4, value=0.875, **region("EU")),
    day(4, value=0.5, **region(None)),
    day(4, value=None, status="no_positives", **region("US")),
    day(4, value=0.5, n=8, n_excluded=2, **LOSS),
    day(4, value=1.0, **LOSS, **region("EU")),
    day(4, value=0.25, **LOSS, **region(None)),
    day(4, value=3.0, metric="tp", **region("EU")),
    day(4, value=-0.5, n=8, n_excluded=2, **BIAS),
    day(4, value=0.875, model="b"),
    day(4, value=0.75, model="b", **LOSS),
    day(4, value=0.25, model="b", **BIAS),
    day(4, value=0.125, model="b", metric="prevalence", better=None),
    day(5, **UNLABELLED),
]
CHECKS = [
    day(3, gate="removed", result="fail", bound=0.5),
    day(4, gate="floor", result="pass", bound=0.5),
    day(4, gate="floor", result="fail", bound=0.5, model="b"),
    day(4, gate="floor", result="inconclusive", bound=0.5, model="c"),
    day(4, gate="drop", result="pass", bound=0.25, baseline="a"),
    day(4, gate="unsure", result="pass", bound=0.5),
    day(4, gate="unsure", result="inconclusive", bound=0.5, model="b"),
]
RUNS = [
    day(number, command="run", finished_at=datetime(2024, 3, number + 1, 2, tzinfo=UTC))
    for number in (1, 3, 4, 5)
]


@pytest.fixture
def sql(target, folder_of):
    export(folder_of(metrics=METRICS, checks=CHECKS, runs=RUNS), to=target.to)
    return target.sql


def test_latest_values_come_from_the_newest_period_with_labels(sql):
    assert sql(
        "SELECT model, period, value, label_coverage FROM latest_metrics "
        "WHERE metric = 'roc_auc' AND segment_by = '(all)' ORDER BY model"
    ) == [("a", date(2024, 3, 4), 0.75, 0.8), ("b", date(2024, 3, 4), 0.875, 1.0)]


def test_trend_compares_with_the_period_just_before(sql):
    trend = (
        "SELECT value, previous_value, change FROM metric_trend "
        "WHERE model = 'a' AND metric = 'roc_auc' AND segment = '{}' ORDER BY period"
    )
    assert sql(trend.format("(all)")) == [
        (0.5, None, None),
        (0.625, None, None),
        (0.75, 0.625, 0.125),
        (None, 0.75, None),
    ]
    assert sql(trend.format("(null)")) == [(0.25, None, None), (0.5, 0.25, 0.25)]


def test_trend_knows_weeks_and_months(target, folder_of):
    periods = {
        "week": [date(2024, 1, 1), date(2024, 1, 8), date(2024, 1, 22)],
        "month": [date(2024, 2, 1), date(2024, 3, 1), date(2024, 5, 1)],
    }
    rows = [
        {"grain": grain, "period": period, "value": float(place**2)}
        for grain, some in periods.items()
        for place, period in enumerate(some)
    ]
    export(folder_of(metrics=rows), to=target.to)
    changes = target.sql("SELECT change FROM metric_trend ORDER BY grain, period")
    assert changes == [(None,), (1.0,), (None,)] * 2


def test_leaderboard_follows_each_metrics_direction(sql):
    assert sql(
        "SELECT metric, rank, model FROM model_leaderboard WHERE segment_by = '(all)' ORDER BY 1, 2"
    ) == [
        ("bias", 1, "b"),
        ("bias", 2, "a"),
        ("log_loss", 1, "a"),
        ("log_loss", 2, "b"),
        ("roc_auc", 1, "b"),
        ("roc_auc", 2, "a"),
    ]


def test_weakest_segments_are_set_beside_the_overall_value(sql):
    assert sql(
        "SELECT metric, rank, segment, overall_value, shortfall FROM weakest_segments ORDER BY 1, 2"
    ) == [
        ("log_loss", 1, "EU", 0.5, 0.5),
        ("log_loss", 2, "(null)", 0.5, -0.25),
        ("roc_auc", 1, "(null)", 0.75, 0.25),
        ("roc_auc", 2, "EU", 0.75, -0.125),
    ]


def test_wide_metrics_have_a_row_per_group(sql):
    assert sql(
        "SELECT segment, n, roc_auc, log_loss, precision FROM metrics_wide "
        "WHERE model = 'a' AND period = DATE '2024-03-04' ORDER BY segment"
    ) == [
        ("(all)", 8, 0.75, 0.5, None),
        ("(null)", 10, 0.5, 0.25, None),
        ("EU", 10, 0.875, 1.0, None),
        ("US", 10, None, None, None),
    ]


def test_gate_status_is_the_worst_check_of_the_newest_period(sql):
    assert sql(
        "SELECT gate, result, n_passed, n_failed, n_inconclusive FROM gate_status ORDER BY gate"
    ) == [
        ("drop", "pass", 1, 0, 0),
        ("floor", "fail", 1, 1, 1),
        ("unsure", "inconclusive", 1, 0, 1),
    ]


@pytest.mark.parametrize(
    ("through", "shown"), [("null", (3, "fail")), ('"2024-03-04"', (4, "pass"))]
)
def test_gate_status_keeps_a_caught_up_failure_and_each_gates_own_period(
    target, folder_of, through, shown
):
    results = {1: "fail", 2: "pass", 3: "fail", 4: "pass"}
    checks = [
        day(n, gate="a", result=result, run_id="last" if n > 1 else "first")
        for n, result in results.items()
    ]
    checks.append(day(2, gate="b", result="pass", run_id="last"))
    runs = [day(4, command="run", run_id="last", settings=f'{{"through":{through}}}')]
    export(folder_of(metrics=METRICS, checks=checks, runs=runs), to=target.to)
    rows = target.sql("SELECT period, result FROM gate_status ORDER BY gate")
    assert [(period.day, result) for period, result in rows] == [shown, (2, "pass")]


def test_freshness_shows_label_coverage_and_the_time_of_the_run(sql):
    assert sql(
        "SELECT is_newest, age_days - (current_date - DATE '2024-03-05'), label_coverage, "
        "extract(epoch FROM updated_at) - extract(epoch FROM period) "
        "FROM freshness WHERE model = 'a' ORDER BY period"
    ) == [
        (False, 4, 1.0, 26 * 3600),
        (False, 2, 1.0, 26 * 3600),
        (False, 1, 0.8, 26 * 3600),
        (True, 0, 0.0, 26 * 3600),
    ]


def test_views_serve_a_folder_without_periods(target, folder_of):
    rows = [{"value": 0.75}, {"value": 0.5, "model": "b"}]
    export(folder_of(metrics=rows), to=target.to)
    leaders = target.sql("SELECT model, period FROM model_leaderboard ORDER BY rank")
    assert leaders == [("a", None), ("b", None)]
    counts = {view: target.sql(f"SELECT count(*) FROM {view}")[0][0] for view in VIEWS}
    empty = ("metric_trend", "weakest_segments", "gate_status")
    assert counts == {view: 0 if view in empty else 2 for view in VIEWS}


def test_dashboard_queries(sql):
    def answer(name):
        query = (sql_folder() / "queries" / f"{name}.sql").read_text()
        return sql(f"SELECT model FROM ({query}) AS answer")

    assert answer("auc_over_time") == [("a",), ("a",), ("retired",), ("a",), ("b",)]
    assert answer("failed_checks") == [("b",)]
    assert answer("stale_models") == [("a",), ("b",), ("retired",)]


def test_every_view_in_sql_is_exported():
    assert {path.stem for path in (sql_folder() / "views").iterdir()} == set(VIEWS)


def test_wide_metrics_have_a_column_for_each_metric_without_a_parameter():
    columns = re.findall(r"metric = '(\w+)'[ \w]*\) AS \"?(\w+)", definition("metrics_wide"))
    built_in = [m for task in get_args(TaskName) for m in metrics_of(task) if m.built_in]
    bare = [m for m in built_in if not m.parameter or m.parameter.optional]
    assert set(columns) == {(m.name, m.name) for m in bare}


@pytest.mark.filterwarnings("ignore:.*no grade above 0")
def test_a_ranking_has_no_label_coverage_and_no_depth_in_wide_metrics(target, tmp_path):
    rows = {
        "q": [1, 1, 2],
        "y_true": [0, 1, 0],
        "y_score": [2, 1, 1],
        "day": [date(2024, 3, 1)] * 3,
    }
    asked = {"metrics": "map,map@1,mrr@2,precision@2,recall@2", "time": "day", "period": "day"}
    evalframe.evaluate(pl.DataFrame(rows), query="q", out=tmp_path / "out", **asked)
    export(tmp_path / "out", to=target.to)
    for view in ("latest_metrics", "metric_trend", "freshness"):
        assert target.sql(f"SELECT DISTINCT n_excluded, label_coverage FROM {view}") == [(1, None)]
    wide = target.sql('SELECT DISTINCT "map", mrr, "precision", recall FROM metrics_wide')
    assert wide == [(0.5, None, None, None)]
