import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import psycopg
import pytest

from evalframe import EnvironmentFailure, EvalframeWarning, InputError
from evalframe._api.export import export
from evalframe._export import loading

AWKWARD = [
    "",
    None,
    "x'); DROP TABLE metrics; --",
    'a "b",\nc',
    "\\.",
    "\\N",
    "%s $1 ?",
    "Zoë 東京",
]


def test_a_second_export_replaces_the_rows_and_keeps_the_users_objects(target, folder_of):
    first = folder_of(metrics=[{"value": 0.5}, {"value": 0.25, "model": "b"}], curves=[{"tp": 1}])
    assert export(first, to=target.to) == {"metrics": 2, "curves": 1}
    target.sql("CREATE TABLE notes AS SELECT 'mine' AS note")
    target.sql("CREATE VIEW on_table AS SELECT value FROM metrics")
    target.sql("CREATE VIEW on_view AS SELECT value FROM latest_metrics")

    export(folder_of(metrics=[{"value": 0.1 + 0.2}]), to=target.to)
    for name in ("metrics", "on_table", "on_view"):
        assert target.sql(f"SELECT value FROM {name}") == [(0.1 + 0.2,)]
    assert target.sql("SELECT * FROM curves") == []
    assert target.sql("SELECT note FROM notes") == [("mine",)]


def test_a_changed_or_dropped_view_is_made_again(target, folder_of, monkeypatch):
    folder = folder_of(metrics=[{"value": 0.5}])
    export(folder, to=target.to)
    target.sql("CREATE VIEW mine AS SELECT value FROM latest_metrics")
    target.sql("DROP VIEW metrics_wide")
    shipped = loading.definition
    monkeypatch.setattr(
        loading, "definition", lambda view: shipped(view).replace("WHERE is_latest", "WHERE false")
    )
    export(folder, to=target.to)
    assert target.sql("SELECT * FROM mine") == []
    assert target.sql("SELECT roc_auc FROM metrics_wide") == [(0.5,)]


def test_users_text_stays_text(target, folder_of):
    rows = [{"segment_1": text, "n": place} for place, text in enumerate(AWKWARD)]
    export(folder_of("it's [1] a=b", metrics=rows), to=target.to)
    assert [text for (text,) in target.sql("SELECT segment_1 FROM metrics ORDER BY n")] == AWKWARD


@pytest.mark.parametrize("schema", ["Churn", "my-job.v2", 'a"; DROP TABLE metrics; -- %s $1', "bi"])
def test_schemas_keep_folders_apart(target, folder_of, schema):
    export(folder_of("one", metrics=[{"value": 1.0}]), to=target.to)
    other = folder_of("two", metrics=[{"value": 2.0}])
    for _ in range(2):
        export(other, to=target.to, schema=schema)
    [(database,)] = target.sql("SELECT current_database()")
    home = '{}."{}"'.format(database, schema.replace('"', '""'))
    assert target.sql(f"SELECT value FROM {home}.model_leaderboard") == [(2.0,)]
    assert target.sql("SELECT value FROM model_leaderboard") == [(1.0,)]


@pytest.mark.parametrize("schema", ["", "x" * 64, "pg_catalog", "information_schema", "a\0b"])
def test_unusable_schema_names_are_refused(duck, folder_of, schema):
    with pytest.raises(InputError, match="schema= cannot be"):
        export(folder_of(metrics=[{}]), to=duck.to, schema=schema)


def test_a_schema_that_another_folder_filled_is_refused_until_released(target, folder_of):
    export(folder_of("one", metrics=[{"value": 1.0}]), to=target.to)
    other = folder_of("two", metrics=[{"value": 2.0}])
    with pytest.raises(InputError, match=r"filled from .*one, not from .*two.*schema=") as refusal:
        export(other, to=target.to)
    assert target.sql("SELECT value FROM metrics") == [(1.0,)]

    target.sql(str(refusal.value).rpartition(": ")[2])
    export(other, to=target.to)
    assert target.sql("SELECT value FROM metrics") == [(2.0,)]


def test_one_folder_may_be_spelt_in_several_ways(duck, folder_of, monkeypatch):
    folder = folder_of(metrics=[{}])
    export(folder, to=duck.to)
    monkeypatch.chdir(folder)
    assert export(".", to=duck.to) == {"metrics": 1}


def test_a_folder_may_start_from_home(duck, folder_of, monkeypatch):
    monkeypatch.setenv("HOME", str(folder_of(metrics=[{"value": 1.0}]).parent))
    assert export("~/results", to=duck.to) == {"metrics": 1}


def test_a_users_own_table_of_the_same_name_is_not_replaced(target, folder_of):
    target.sql("CREATE TABLE runs AS SELECT 42 AS kilometres")
    with pytest.raises(InputError, match="already has 'runs'"):
        export(folder_of(metrics=[{}]), to=target.to)
    assert target.sql("SELECT * FROM runs") == [(42,)]


def test_a_schema_of_a_newer_format_is_refused(target, folder_of):
    folder = folder_of(metrics=[{}])
    export(folder, to=target.to)
    target.sql("UPDATE evalframe_export SET format_version = 2")
    with pytest.raises(InputError, match="Upgrade evalframe"):
        export(folder, to=target.to)


def test_a_failure_half_way_changes_nothing(target, folder_of, monkeypatch):
    export(folder_of(metrics=[{"value": 1.0}]), to=target.to)
    monkeypatch.setattr(loading, "definition", lambda view: "SELECT nothing FROM nowhere")
    with pytest.raises(EnvironmentFailure, match="nowhere"):
        export(folder_of(metrics=[{"value": 2.0}]), to=target.to)
    assert target.sql("SELECT value FROM latest_metrics") == [(1.0,)]


def test_exports_at_once_take_turns(postgres, folder_of):
    folder = folder_of(metrics=[{"value": 1.0}])
    (folder / ".evalframe.lock").unlink()  # As in a copy, so that only the server orders them.
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: export(folder, to=postgres.to, schema="job"), range(3)))
    assert postgres.sql("SELECT value FROM job.metrics") == [(1.0,)]


def test_a_reader_does_not_hold_up_an_export(postgres, folder_of):
    export(folder_of(metrics=[{"value": 1.0}]), to=postgres.to)
    with psycopg.connect(postgres.to) as dashboard:
        assert dashboard.execute("SELECT value FROM latest_metrics").fetchall() == [(1.0,)]
        impatient = f"{postgres.to}?options=-c%20lock_timeout%3D5s"
        export(folder_of(metrics=[{"value": 2.0}]), to=impatient)
        assert dashboard.execute("SELECT value FROM latest_metrics").fetchall() == [(2.0,)]


def test_text_that_postgres_cannot_store_is_named(postgres, folder_of):
    with pytest.raises(InputError, match=r"NUL.*metrics\.model"):
        export(folder_of(metrics=[{"model": "a\0b"}]), to=postgres.to)


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("postgresql://tester:hunter2@{server}/postgres", 1),
        ("postgresql://tester@{server}/postgres?password=hunter2", 1),
        ("postgresql://tester@{server}/postgres?password=a@hunter2", 1),
        ("postgresql://{server}?user=tester&password=a@hunter2", 1),
        ("postgresql://tester:a@hunter2@{server}/postgres", 2),
        ("postgresql://tester:hunter2/a@{server}/postgres", 2),
        ("postgresql://tester:hunter2%zz@{server}/postgres", 2),
        ("postgresql://tester:hunter2@{server}/postgres?nonsense=1", 2),
        ("postgresql+psycopg://tester:hunter2@{server}/postgres", 2),
    ],
)
def test_a_password_is_never_printed(cli, postgres_server, folder_of, address, code):
    to = address.format(server=postgres_server.rpartition("@")[2])
    done = cli("export", folder_of(metrics=[{}]), "--to", to, code=code)
    assert done.stderr.startswith("error: ")
    assert "hunter2" not in done.stdout + done.stderr


def test_nor_is_it_printed_when_the_address_is_in_the_wrong_place(cli, folder_of):
    address, folder = "postgresql://me:s3cret@127.0.0.1:1/db", folder_of(metrics=[{"value": 1.0}])
    for args in ([address, "--to", folder], [folder, address]):
        done = cli("export", *args, code=2)
        assert "--to" in done.stderr
        assert "s3cret" not in done.stdout + done.stderr


def test_the_command_says_what_it_loaded(cli, target, folder_of):
    done = cli("export", folder_of(metrics=[{}]), "--to", target.to)
    assert "metrics 1" in done.stdout
    assert "latest_metrics" in done.stdout
    assert "s3cret" not in done.stdout + done.stderr


def test_a_missing_folder_creates_no_database(cli, duck, tmp_path):
    assert "does not exist" in cli("export", tmp_path / "nope", "--to", duck.to, code=2).stderr
    assert not Path(duck.to).exists()


def test_a_file_that_is_no_database_is_left_alone(duck, folder_of):
    Path(duck.to).write_text("notes")
    with pytest.raises(InputError, match="not a DuckDB database"):
        export(folder_of(metrics=[{}]), to=duck.to)
    assert Path(duck.to).read_text() == "notes"


def test_a_duckdb_file_that_is_open_elsewhere(duck, folder_of):
    hold = f"import duckdb; c = duckdb.connect({duck.to!r}); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as dashboard:
        dashboard.stdout.readline()
        with pytest.raises(EnvironmentFailure, match="open in another program"):
            export(folder_of(metrics=[{}]), to=duck.to)
        dashboard.communicate(b"\n")


def test_views_work_in_a_duckdb_file_that_was_renamed_and_attached(duck, folder_of, tmp_path):
    export(folder_of(metrics=[{"value": 1.0}]), to=duck.to, schema="job")
    copy = shutil.copy(duck.to, tmp_path / "copy.duckdb")
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{copy}' AS other (READ_ONLY)")
        leaders = connection.execute("SELECT value FROM other.job.model_leaderboard").fetchall()
    assert leaders == [(1.0,)]


def test_a_new_duckdb_file_stays_in_the_format_of_duckdb_1(duck, folder_of):
    for _ in range(2):
        export(folder_of(metrics=[{}]), to=duck.to)
    [(tags,)] = duck.sql("SELECT tags FROM duckdb_databases() WHERE NOT internal")
    assert tags["storage_version"] == "v1.0.0+"


@pytest.mark.skipif(duckdb.__version__.startswith("1."), reason="DuckDB 1.x writes no such file")
def test_a_file_that_duckdb_1_cannot_open_is_filled_with_a_warning(duck, folder_of):
    duck.sql("CREATE TABLE notes AS SELECT 1 AS note")
    with pytest.warns(EvalframeWarning, match="DuckDB 1.x"):
        export(folder_of(metrics=[{"value": 1.0}]), to=duck.to)
    assert duck.sql("SELECT value, note FROM metrics, notes") == [(1.0, 1)]


def test_a_duckdb_file_may_be_open_in_this_process(duck, folder_of):
    export(folder_of(metrics=[{"value": 1.0}]), to=duck.to)
    with duckdb.connect(duck.to) as notebook:
        export(folder_of(metrics=[{"value": 2.0}]), to=duck.to)
        assert notebook.sql("SELECT value FROM metrics").fetchall() == [(2.0,)]


@pytest.mark.parametrize("room", [0, 5000, 13000])
def test_a_first_export_to_a_full_disk_can_be_retried(duck, folder_of, room):
    folder = folder_of(metrics=[{"value": 1.0}])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(EnvironmentFailure):
            export(folder, to=duck.to)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert export(folder, to=duck.to) == {"metrics": 1}


def test_an_empty_file_becomes_a_database(duck, folder_of):
    Path(duck.to).touch()
    assert export(folder_of(metrics=[{}]), to=duck.to) == {"metrics": 1}


@pytest.mark.parametrize("identity", ["FULL", "DEFAULT"])
def test_tables_may_be_in_a_publication(postgres, folder_of, identity):
    export(folder_of(metrics=[{"value": 1.0}]), to=postgres.to)
    # The first release left the default.
    postgres.sql(f"ALTER TABLE metrics REPLICA IDENTITY {identity}")
    postgres.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    export(folder_of(metrics=[{"value": 2.0}]), to=postgres.to)
    assert postgres.sql("SELECT value FROM metrics") == [(2.0,)]


@pytest.mark.parametrize("query", ["application_name=me@corp", "application_name=a/b@c@d"])
def test_an_address_may_have_an_at_sign_in_its_query(postgres, folder_of, query):
    assert export(folder_of(metrics=[{}]), to=f"{postgres.to}?{query}") == {"metrics": 1}
