import socket
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest

import evalframe
from databases import PASSWORD
from evalframe._errors import EnvironmentFailure, InputError
from evalframe._inputs import open_source
from evalframe._options import TextOptions

N = {"n": "value"}
NUMBERS = "CREATE TABLE t AS SELECT n::int8 AS n FROM generate_series(1, 3) AS s(n)"


def opened(database, table="t"):
    return open_source(database.to, TextOptions(table=table))


def test_evaluate_and_split(cli, target, tmp_path):
    target.sql(
        "CREATE VIEW scores AS SELECT * FROM (VALUES (1, 0.9), (0, 0.4), (1, 0.3), (0, 0.1))"
        " AS v(y_true, y_score)"
    )
    result = evalframe.evaluate(target.to, table="scores", metrics=["roc_auc"])
    assert result.metrics["value"].item() == 0.75
    assert PASSWORD not in str(result.runs.rows())
    assert "scores" in str(result.runs.rows())
    out = tmp_path / "split.csv"
    for _ in range(2):
        cli(
            "split", target.to, "--table", "scores", "--method", "kfold", "--folds", 2, "--out", out
        )
    assert pl.read_csv(out)["y_score"].unique().sort().to_list() == [0.1, 0.3, 0.4, 0.9]


def test_a_night_with_labels_in_another_table(target, tmp_path):
    target.sql(
        "CREATE TABLE scores AS SELECT n AS id, n / 10.0::float8 AS y_score,"
        " DATE '2026-03-01' + (n > 4)::int AS day FROM generate_series(1, 8) s(n);"
        "CREATE TABLE truths AS SELECT n AS id, n IN (2, 4, 7, 8) AS y_true"
        " FROM generate_series(1, 8) s(n)"
    )
    job = tmp_path / "job.toml"
    job.write_text(
        f'inputs = ["{target.to}"]\ntable = "scores"\nout = "store"\ntime = "day"\n'
        'task = "binary"\nperiod = "day"\nlookback = 1\nmetrics = ["roc_auc"]\n'
        f'[labels]\ninputs = ["{target.to}"]\ntable = "truths"\non = ["id"]\n'
    )
    evalframe.run(job, date="2026-03-02")
    stored = pl.read_parquet(tmp_path / "store/metrics/*.parquet").sort("period")
    assert stored["value"].to_list() == [0.75, 1.0]
    assert PASSWORD not in str(pl.read_parquet(tmp_path / "store/runs/*.parquet").rows())


def test_types(target):
    uuid = "00000000-0000-0000-0000-000000000007"
    cells = {
        "true": True,
        "9007199254740993::int8": 2**53 + 1,
        "0.1::float8 + 0.2::float8": 0.1 + 0.2,
        "0.5::float4": 0.5,
        "12345678901234567890.25::numeric(30, 2)": Decimal("12345678901234567890.25"),
        "'007'::varchar": "007",
        f"'{uuid}'::uuid": uuid,
        "'1969-12-31'::date": date(1969, 12, 31),
        "'2026-03-01 10:00:00.000001'::timestamp": datetime(2026, 3, 1, 10, 0, 0, 1),
        "'2026-03-01 10:00+02'::timestamptz": datetime(2026, 3, 1, 8, tzinfo=UTC),
        "ARRAY[0.25, 0.75]::float8[]": [0.25, 0.75],
    }
    target.sql(f"CREATE TABLE t AS SELECT {', '.join(f'{c} c{i}' for i, c in enumerate(cells))}")
    target.sql("INSERT INTO t (c0) VALUES (NULL)")
    assert opened(target).whole().rows() == [tuple(cells.values()), (None,) * len(cells)]


def test_names_are_never_sql(read, target):
    target.sql('CREATE SCHEMA "my.ml"; CREATE TABLE "my.ml"."a""; --" AS SELECT 1 AS "5% ""$1"')
    assert read(opened(target, 'my.ml.a"; --'), {'5% "$1': "value"}) == {'5% "$1': [1]}
    target.sql(NUMBERS)
    for name in ("t; DROP TABLE t", "(SELECT 1)", "tt"):
        with pytest.raises(InputError, match="has no table or view"):
            opened(target, name)
    with pytest.raises(InputError, match=r"name the table or view with .*'t'"):
        opened(target, None)
    assert read(opened(target, "T"), N) == {"n": [1, 2, 3]}


def test_only_the_needed_columns_come_in_batches(batches, target):
    target.sql("CREATE VIEW t AS SELECT n, ('x' || n)::int AS bad FROM generate_series(1, 99) s(n)")
    found = batches(opened(target), N, batch_rows=20)
    assert max(map(len, found)) <= 20
    assert pl.concat(found)["n"].to_list() == list(range(1, 100))
    assert len(pl.concat(batches(opened(target), {"row": "position"}))) == 99
    with pytest.raises(InputError, match="x1"):
        batches(opened(target), {"bad": "value"})


@pytest.mark.parametrize(
    ("kind", "times"),
    [
        ("timestamptz", ["2026-03-01 14:59:59+00", "2026-03-01 15:00+00", "2026-03-02 15:00+00"]),
        ("timestamp", ["2026-03-01 23:59:59", "2026-03-02 00:00", "2026-03-03 00:00"]),
        ("date", ["2026-03-01", "2026-03-02", "infinity"]),
    ],
)
def test_a_night_asks_for_its_own_rows_and_those_with_no_time(read, target, kind, times):
    rows = ", ".join(f"({n}, '{time}')" for n, time in enumerate(times))
    target.sql(f"CREATE TABLE t (n int, t {kind}); INSERT INTO t VALUES {rows}, (3, NULL)")
    night = opened(target).within("t", "Asia/Tokyo", date(2026, 3, 2), date(2026, 3, 3))
    assert read(night, N) == {"n": [1, 3]}
    assert read(opened(target), {"t": "time"})["t"][2] > datetime(2026, 3, 2)


def test_every_pass_sees_one_snapshot(read, postgres):
    postgres.sql(NUMBERS)
    source = opened(postgres)
    postgres.sql("UPDATE t SET n = 9")
    assert source.whole()["n"].to_list() == [1, 2, 3]
    assert read(source, N) == {"n": [1, 2, 3]}  # Through a pickle, as on Spark.
    del source
    postgres.sql("SET lock_timeout = '5s'; DROP TABLE t")


def test_the_connection_cannot_write(postgres):
    postgres.sql("CREATE SEQUENCE s; CREATE VIEW t AS SELECT nextval('s') AS n")
    with pytest.raises(InputError, match="read-only"):
        opened(postgres).whole()


def test_numerics_with_no_precision_are_floats_unless_they_would_round(read, postgres):
    postgres.sql("CREATE TABLE t AS SELECT 0.1::numeric n, 9007199254740993::numeric id")
    assert read(opened(postgres), N) == {"n": [0.1]}
    with pytest.raises(InputError, match="would round"):
        read(opened(postgres), {"id": "id"})


def test_no_failure_shows_the_password(cli, postgres, postgres_server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{deaf.getsockname()[1]}"
        for address, code, cause in [
            (postgres.to, 2, "has no table"),
            (f"{postgres_server}/absent", 2, "does not exist"),
            (postgres.to.replace(PASSWORD, f"{PASSWORD}x"), 1, "authentication failed"),
            (f"postgresql://me@{down}/db?password={PASSWORD}", 1, "refused"),
            (f"postgresql://me:a@{PASSWORD}@{down}/db", 2, "not a valid address"),
        ]:
            said = cli("evaluate", address, "--table", "t", code=code).stderr
            assert cause in said
            assert PASSWORD not in said


def test_a_duckdb_file_that_changes_or_is_being_written(read, duck):
    duck.sql(NUMBERS)
    source = opened(duck)
    with duckdb.connect(duck.to) as writer:
        writer.execute("UPDATE t SET n = 9")
        with pytest.raises(EnvironmentFailure, match="open for writing"):
            opened(duck)
    with pytest.raises(EnvironmentFailure, match="was changed"):
        read(source, N)


def test_a_file_that_is_no_database(save):
    with pytest.raises(InputError, match="not a valid DuckDB"):
        open_source(save("n\n1\n", "a.duckdb"), TextOptions(table="t"))
    with pytest.raises(InputError, match="the input is neither"):
        open_source(save("n\n1\n"), TextOptions(table="t"))
