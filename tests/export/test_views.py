import json
import re
from ast import literal_eval
from datetime import UTC, date, datetime
from typing import get_args

import polars as pl
import pytest

import evalframe
from evalframe._api.export import export
from evalframe._export.views import VIEWS, definition, sql_folder
from evalframe._metrics.catalogue import CATALOGUE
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
    assert counts == {view: 0 if view in empty else 2 for view in VIEWS} | {"period_status": 1}


def settled(target, folder_of, settings, rows):
    runs = [day(9, command="run", settings=json.dumps(settings), finished_at=datetime.now(UTC))]
    # An earlier night's lag no longer holds.
    runs += [RUNS[0] | {"settings": '{"gate_lag":7}'}]
    export(folder_of(metrics=rows, runs=runs), to=target.to)
    return target.sql


@pytest.mark.parametrize(
    ("settings", "last"),
    [
        ({"gate_lag": 3, "labels": None}, 6),
        ({"gate_lag": 1, "labels": {"wait": 2}}, 7),
        ({"gate_lag": 2, "labels": {"wait": None}}, 7),
        ({"gate_lag": 0}, 9),
    ],
)
def test_a_period_is_settled_once_it_is_both_gate_lag_and_wait_old(
    target, folder_of, settings, last
):
    rows = [
        day(number, value=number / 16, grain=grain, threshold=0.25, **segment)
        for number in range(5, 10)
        for grain in ("day", "7d")
        for segment in ({}, region("EU"))
    ]
    sql = settled(target, folder_of, settings, rows)
    for view in ("latest_metrics", "model_leaderboard", "weakest_segments"):
        assert sql(f"SELECT DISTINCT grain, value, is_settled FROM {view} ORDER BY 1") == [
            ("7d", last / 16, True),
            ("day", last / 16, True),
        ]
    for view in ("period_status", "metric_trend", "metrics_wide", "freshness"):
        found = sql(f"SELECT DISTINCT period, is_settled FROM {view} ORDER BY 1")
        assert found == [(date(2024, 3, number), number <= last) for number in range(5, 10)]
    assert sql("SELECT DISTINCT threshold FROM metric_trend") == [(0.25,)]


def test_a_store_younger_than_its_lag_shows_its_newest_labels_as_unsettled(target, folder_of):
    rows = [day(7, value=0.5), day(8, value=0.75), day(9, **UNLABELLED)]
    sql = settled(target, folder_of, {"gate_lag": 3}, rows)
    assert sql("SELECT value, is_settled FROM latest_metrics") == [(0.75, False)]


@pytest.mark.parametrize(
    ("grains", "periods"),
    [
        (("day", "7d"), [(2, 27), (2, 29), (3, 1), (3, 2)]),
        (("week", "4w"), [(1, 1), (1, 15), (1, 22), (1, 29)]),
        (("month", "3mo"), [(1, 1), (3, 1), (4, 1), (5, 1)]),
    ],
)
def test_periods_and_windows_step_and_age_by_their_own_unit(target, folder_of, grains, periods):
    rows = [
        {"grain": grain, "period": date(2024, *period), "value": float(place**2)}
        for grain in grains
        for place, period in enumerate(periods)
    ]
    sql = settled(target, folder_of, {"gate_lag": 1}, rows)
    trend = sql("SELECT change, is_settled FROM metric_trend ORDER BY grain, period")
    assert trend == [(None, True), (None, True), (3.0, True), (5.0, False)] * 2


VOLUME = {"metric": "volume", "better": None, "value": 10.0}


def test_metrics_that_need_no_truth_say_nothing_of_labels(target, folder_of):
    rows = [day(1, value=0.75, n=8, n_excluded=2), day(2, **UNLABELLED)]
    rows += [day(1, **VOLUME), day(2, **VOLUME), day(1, value=0.5, **region("EU"))]
    sql = settled(target, folder_of, {}, rows)
    volume = "SELECT n, label_coverage FROM {} WHERE metric = 'volume' ORDER BY period"
    assert sql(volume.format("latest_metrics")) == [(10, 0.8)]
    assert sql(volume.format("metric_trend")) == [(10, 0.8), (10, 0.0)]
    for view in ("freshness", "metrics_wide WHERE segment = '(all)'"):
        counts = sql(f"SELECT n, n_excluded, label_coverage FROM {view} ORDER BY period")
        assert counts == [(8, 2, 0.8), (0, 10, 0.0)]


def test_a_job_without_truth_has_latest_values_and_no_label_coverage(target, folder_of):
    sql = settled(target, folder_of, {}, [day(1, **VOLUME), day(2, **VOLUME)])
    assert sql("SELECT period, label_coverage FROM latest_metrics") == [(date(2024, 3, 2), None)]
    assert sql("SELECT DISTINCT n, label_coverage FROM freshness") == [(10, None)]


def test_the_sql_knows_which_metrics_need_no_truth():
    free = {name for (_, name), one in CATALOGUE.items() if not one.needs_truth}
    texts = [path.read_text() for path in sql_folder().glob("*/*.sql")]
    lists = re.findall(r"IN (\([^)]*'volume'[^)]*\))", "".join(texts))
    assert {frozenset(literal_eval(names)) for names in lists} == {frozenset(free)}


def test_gate_status_has_a_row_for_each_gate_whatever_its_window_and_lag(target, folder_of):
    checks = [
        day(n, gate=gate, grain=grain, result=result, run_id=f"run{n + lag}", **more)
        for gate, grain, lag, more in (
            ("weekly", "7d", 2, {"baseline": "28d"}),
            ("now", "day", 0, {}),
        )
        for n, result in ((4 - lag, "fail"), (5 - lag, "pass"))
    ]
    export(folder_of(metrics=METRICS, checks=checks, runs=RUNS), to=target.to)
    assert target.sql(
        "SELECT gate, grain, period, baseline, result FROM gate_status ORDER BY 1"
    ) == [
        ("now", "day", date(2024, 3, 5), None, "pass"),
        ("weekly", "7d", date(2024, 3, 3), "28d", "pass"),
    ]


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
    columns = re.findall(r"metric = '(\w+)'\) AS \"?(\w+)", definition("metrics_wide"))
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
    for view in ("latest_metrics", "metric_trend", "freshness", "metrics_wide"):
        assert target.sql(f"SELECT DISTINCT n_excluded, label_coverage FROM {view}") == [(1, None)]
    wide = target.sql('SELECT DISTINCT "map", mrr, "precision", recall FROM metrics_wide')
    assert wide == [(0.5, None, None, None)]


@pytest.mark.parametrize(
    ("settings", "finished", "is_settled"),
    [
        ({"night": "2024-03-04"}, 5, False),
        ({"night": "2024-03-05"}, 5, True),
        ({"night": "2024-03-03", "through": "2024-03-05"}, 5, True),
        ({"night": "2024-03-03"}, 8, True),
        ({}, 4, True),
    ],
)
def test_a_period_that_was_last_evaluated_young_never_settles(
    target, folder_of, settings, finished, is_settled
):
    def run(number, settings, finished):
        at = datetime(2024, 3, finished, 12, tzinfo=UTC)
        return day(number, command="run", settings=json.dumps(settings), finished_at=at)

    rows = [day(number, value=0.5, grain=grain) for number in (3, 9) for grain in ("day", "7d")]
    runs = [run(3, settings, finished), run(9, {"gate_lag": 2, "night": "2024-03-09"}, 10)]
    export(folder_of(metrics=rows, runs=runs), to=target.to)
    assert target.sql("SELECT DISTINCT period, is_settled FROM latest_metrics") == [
        (date(2024, 3, 3), is_settled)
    ]
