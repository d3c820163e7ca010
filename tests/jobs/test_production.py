"""Two weeks of a job as a platform team runs it, with nothing kept on the machine that runs it."""

import polars as pl
import psycopg
import pytest
from sklearn import metrics

from databases import PASSWORD
from jobs.world import day, examples
from storage.s3_server import BUCKET, SECRET, running

NIGHTS, WAIT, SHOPS = 14, 2, 7
JOB = f"""
inputs = ["${{LAKE}}/predictions"]
out = "${{LAKE}}/store"
task = "binary"
id = ["id"]
time = "at"
period = "day"
lookback = {WAIT + 1}
by = ["size"]
metrics = ["roc_auc", "average_precision", "precision", "recall"]
threshold = 0.5
curves = 0

[labels]
inputs = ["${{PAYMENTS}}"]
table = "chargebacks"
on = ["id=txn"]
latest = "updated_on"
absent = 0
wait = {WAIT}

[[lookup]]
inputs = ["${{LAKE}}/shops.csv"]
on = ["shop"]

[[gate]]
name = "floor"
metric = "roc_auc"
min = 0.75
"""
BAD_DAY = 9
# The last shop is missing from the lookup.
SIZES = {shop: "small" if shop < 3 else "large" for shop in range(SHOPS - 1)}


def predictions(number):
    table = examples(number, {"old": 2.5, "new": -1.0 if number == BAD_DAY else 3.0})
    return table.with_columns(shop=pl.col("id") % SHOPS)


def label_events(number):
    """Rows of (txn, y_true, updated_on) for a day's predictions. The last word is the truth."""
    for key, truth in predictions(number).filter(model="old")["id", "y_true"].iter_rows():
        if truth:
            # Some come after `wait`, so only the last restatement has them.
            yield key, 1, day(number + key % 4)
            if key % 5 == 0:
                yield key, 1, day(number + key % 4)  # An exact duplicate.
        elif key % 10 == 0:
            yield key, 1, day(number)
            yield key, 0, day(number + 3)  # The chargeback is reversed.


def expected(events):
    """scikit-learn's value for each settled period, model, segment and metric."""
    values = {}
    for number in range(1, NIGHTS - WAIT + 1):
        known = sorted((one for one in events if one[2] <= day(NIGHTS)), key=lambda one: one[2])
        truths = {key: truth for key, truth, _ in known}
        table = predictions(number).with_columns(
            y_true=pl.col("id").replace_strict(truths, default=0),
            size=pl.col("shop").replace_strict(SIZES, default="(null)"),
        )
        groups = pl.concat([table, table.with_columns(size=pl.lit("(all)"))])
        for (model, size), rows in groups.group_by("model", "size"):
            truth, score = rows["y_true"], rows["y_score"]
            for metric, value in {
                "roc_auc": metrics.roc_auc_score(truth, score),
                "average_precision": metrics.average_precision_score(truth, score),
                "precision": metrics.precision_score(truth, score >= 0.5),
                "recall": metrics.recall_score(truth, score >= 0.5),
            }.items():
                values[day(number), model, size, metric] = value
    return values


@pytest.fixture
def s3():
    with running() as server:
        yield server


def test_two_weeks_of_nights(s3, postgres, cli, tmp_path, monkeypatch):
    lake = f"s3://{BUCKET}/fraud"
    monkeypatch.setenv("LAKE", lake)
    monkeypatch.setenv("PAYMENTS", postgres.to)
    (job := tmp_path / "job.toml").write_text(JOB)
    s3.put(
        f"{lake}/shops.csv",
        pl.DataFrame({"shop": SIZES.keys(), "size": SIZES.values()}).write_csv(),
    )
    postgres.sql("CREATE TABLE chargebacks (txn bigint, y_true int, updated_on date)")
    events = [event for number in range(1, NIGHTS + 1) for event in label_events(number)]

    for night in range(1, NIGHTS + 1):
        predictions(night).drop("y_true").write_delta(
            f"{lake}/predictions", mode="append", storage_options={"allow_http": "true"}
        )
        with psycopg.connect(postgres.to) as database:
            tonights = [event for event in events if event[2] == day(night)]
            database.cursor().executemany("INSERT INTO chargebacks VALUES (%s, %s, %s)", tonights)
        (folder := tmp_path / f"night-{night}").mkdir()
        monkeypatch.chdir(folder)
        done = cli("run", job, "--date", day(night), code=3 if night == BAD_DAY + WAIT else 0)
        assert PASSWORD not in done.output
        if night in (NIGHTS // 2, NIGHTS):
            cli("export", f"{lake}/store", "--to", postgres.to, "--schema", "fraud")
        assert not list(folder.iterdir())

    tables = s3.tables(f"{lake}/store")
    stored = pl.concat(rows for name, rows in tables.items() if name.startswith("metrics/"))
    stored = stored["period", "model", "segment", "metric", "value", "status"].rows()
    exported = postgres.sql(
        "SELECT period, model, segment, metric, value, status FROM fraud.metrics"
    )
    for rows in (stored, exported):
        settled = {row[:4]: row[4] for row in rows if row[0] <= day(NIGHTS - WAIT)}
        assert settled == pytest.approx(expected(events), abs=1e-12)
        assert len(rows) == len(settled) // (NIGHTS - WAIT) * NIGHTS
        assert {row[4:] for row in rows if row[:4] not in settled} == {(None, "no_labels")}
    failed = postgres.sql("SELECT period, model FROM fraud.checks WHERE result = 'fail'")
    assert failed == [(day(BAD_DAY), "new")]
    status = postgres.sql("SELECT period, result FROM fraud.gate_status")
    assert status == [(day(NIGHTS - WAIT), "pass")]
    recorded = str(postgres.sql("SELECT * FROM fraud.runs"))
    assert PASSWORD not in recorded
    assert SECRET not in recorded
