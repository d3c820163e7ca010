"""A store and an export that the first release wrote carry on. See tests/release/first."""

import shutil
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

import evalframe
from evalframe._export import loading
from jobs.world import World, day, examples

WRITTEN = Path(__file__).parents[1] / "release" / "first" / "written.zip"
FIRST_VIEWS = (
    *("latest_metrics", "metric_trend", "model_leaderboard", "weakest_segments"),
    *("metrics_wide", "gate_status", "freshness"),
)
AUC = "WHERE model = 'new' AND segment = '(all)' AND metric = 'roc_auc'"


@pytest.fixture
def world(tmp_path):
    """Days 1 to 4 with gate_lag = 1, after the night of day 4, whose labels have not come."""
    world = World(tmp_path)
    shutil.unpack_archive(WRITTEN, tmp_path)
    return world


def auc(number):
    rows = examples(number).filter(model="new")
    return pytest.approx(roc_auc_score(rows["y_true"], rows["y_score"]))


def add_own_views(database):
    for view in FIRST_VIEWS:
        database.sql(f"CREATE VIEW my_{view} AS SELECT * FROM {view}")


def columns(database, view):
    return database.sql(
        "SELECT column_name, data_type FROM information_schema.columns "
        f"WHERE table_name = '{view}' ORDER BY ordinal_position"
    )


def test_a_night_an_export_and_a_report_carry_on(world, duck):
    duck.sql(f"UPDATE evalframe_export SET folder = '{world.store.resolve()}'")
    add_own_views(duck)
    before = {view: columns(duck, view) for view in FIRST_VIEWS}
    world.add(4)
    world.add(5)
    assert world.run(5).checks["period", "result"].unique().rows() == [(day(4), "pass")]

    with pytest.warns(evalframe.EvalframeWarning, match="storage format"):
        evalframe.export(world.store, to=duck.to)
    assert duck.sql(f"SELECT period, value FROM my_metric_trend {AUC} ORDER BY period") == [
        (day(number), auc(number)) for number in range(1, 6)
    ]
    assert duck.sql(f"SELECT value FROM my_latest_metrics {AUC}") == [(auc(4),)]
    assert duck.sql("SELECT period, result FROM my_gate_status") == [(day(4), "pass")]
    for view, old in before.items():
        assert columns(duck, view)[: len(old)] == old
        assert duck.sql(f"SELECT * FROM my_{view}")

    page = evalframe.report(world.store, out=world.home / "report.html").read_text()
    assert f"on {day(4)}" in page
    assert str(day(1)) in page


def test_postgres_takes_todays_views_beneath_users_own(world, postgres, monkeypatch):
    with monkeypatch.context() as first:
        first.setattr(loading, "VIEWS", FIRST_VIEWS)
        first.setattr(loading, "definition", lambda v: (world.home / f"views/{v}.sql").read_text())
        evalframe.export(world.store, to=postgres.to)
    add_own_views(postgres)
    evalframe.export(world.store, to=postgres.to)
    for view in FIRST_VIEWS:
        assert postgres.sql(f"SELECT * FROM my_{view}")
    settled = postgres.sql(f"SELECT is_settled FROM metric_trend {AUC} ORDER BY period")
    assert settled == [(True,), (True,), (True,), (False,)]


def test_duckdb_views_with_a_star_are_made_again_and_lose_nothing(world, duck):
    """DuckDB 1.4 checks a view against the columns that were stored with it."""
    (world.home / "gone.csv").write_text("a\n1\n")
    duck.sql(
        f"""
        UPDATE evalframe_export SET folder = NULL;
        CREATE SCHEMA team;
        CREATE VIEW team.mine (who) AS SELECT * FROM main.metric_trend;
        COMMENT ON VIEW team.mine IS 'Bo''s';
        COMMENT ON COLUMN team.mine.who IS 'The model';
        CREATE VIEW no_file AS SELECT * FROM '{world.home / "gone.csv"}';
        CREATE TABLE gone (a integer);
        CREATE VIEW no_table AS SELECT * FROM gone;
        DROP TABLE gone
        """
    )
    (world.home / "gone.csv").unlink()
    with pytest.warns(evalframe.EvalframeWarning, match="storage format"):
        evalframe.export(world.store, to=duck.to)
    stored = "SELECT column_count, comment FROM duckdb_views() WHERE view_name = '{}'"
    [(count, _)] = duck.sql(stored.format("metric_trend"))
    assert duck.sql(stored.format("mine")) == [(count, "Bo's")]
    comments = "SELECT column_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL"
    assert duck.sql(comments) == [("who", "The model")]
    assert duck.sql(stored.format("no_file")) == duck.sql(stored.format("no_table")) == [(1, None)]
    assert duck.sql("SELECT is_settled FROM latest_metrics LIMIT 1") == [(True,)]
