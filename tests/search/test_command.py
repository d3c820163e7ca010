"""The command as a user meets it: what it searches, prints, writes and refuses."""

import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalframe
from search.tables import WEAK_PAIR, table

FRAUD = Path(__file__).parents[2] / "data" / "fraud.parquet"
REGION = pl.col("region") == "r1"


@pytest.fixture
def rows():
    return table(0, 3000, "regression", REGION).select("y_true", "y_pred", "region")


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="rows.parquet"):
        (rows.write_csv if name.endswith("csv") else rows.write_parquet)(tmp_path / name)
        return tmp_path / name

    return save


def test_the_sample_is_searched_with_no_options_and_shares_a_folder(cli, tmp_path):
    cli("evaluate", FRAUD, "-m", "brier", "--out", tmp_path)
    done = cli("slices", FRAUD, "--out", tmp_path)
    assert "1. challenger does worse where region is LATAM and device is android." in done.stdout
    assert "--where \"region = 'LATAM' AND device = 'android'\"" in done.stdout
    assert "'id' (identifiers)" in done.stderr
    assert pl.read_parquet(tmp_path / "runs.parquet")["command"].to_list() == ["evaluate", "slices"]
    assert pl.read_parquet(tmp_path / "slices.parquet")["segment"][0] == "LATAM / android"
    assert (tmp_path / "metrics.parquet").exists()


@pytest.mark.parametrize("value", ["it's", '$HOME `x` "y" \\ !', "[bold]" + "long " * 30 + "end"])
def test_the_printed_where_survives_a_shell(cli, saved, rows, value):
    path = saved(rows.with_columns(pl.col("region").replace("r1", value)))
    (line,) = (line for line in cli("slices", path).stdout.splitlines() if line.startswith("--"))
    assert "$" not in line or line.startswith("--where '")
    done = cli("evaluate", path, *shlex.split(line), "-m", "mae", "--format", "json")
    assert json.loads(done.stdout)[0]["n"] == len(rows.filter(REGION))


def test_finding_nothing_is_success_and_an_empty_table(cli, saved, tmp_path):
    path = saved(table(0, 2000))
    done = cli("slices", path, "--out", tmp_path / "out")
    assert "No segment is clearly worse than the rest on log_loss." in done.stdout
    assert "There may still be a weak segment" in done.stdout
    assert pl.read_parquet(tmp_path / "out" / "slices.parquet").is_empty()
    assert json.loads(cli("slices", path, "--format", "json").stdout) == []


@pytest.mark.parametrize("rarer", ["positives", "negatives"])
def test_a_rare_class_warns_that_log_loss_misses_what_auc_finds(cli, saved, rarer):
    rows = table(0, 100_000, weak=WEAK_PAIR, rate=-5.5, rivals=True)
    percent = 100 * rows["y_true"].mean()
    if rarer == "negatives":
        rows = rows.with_columns(-pl.col("y_true", "y_score", "rival") + 1)
    search = ("slices", saved(rows), "--column", "region,device")
    done = cli(*search)
    assert "No segment is clearly worse" in done.stdout
    assert f"Only {percent:.2g}% of the rows are {rarer}" in done.stderr
    assert "-m roc_auc" in done.stderr
    done = cli(*search, "-m", "roc_auc")
    assert "1. y_score does worse where region is r1 and device is d2." in done.stdout
    assert "Only" not in done.stderr
    paired = cli(*search, "--score", "y_score", "--score", "rival", "--baseline", "rival")
    assert "Only" not in paired.stderr


@pytest.mark.parametrize("ids", [[], ["--id", "id", "--id", "repeat"]])
def test_repeated_examples_point_to_cluster(cli, saved, rows, ids):
    once = rows.with_row_index("id").with_columns(repeat=0)
    hint = "Rows share values of 'id'"
    assert hint not in cli("slices", saved(once), *ids).stderr
    long = pl.concat(once.with_columns(model=pl.lit(name)) for name in "abc")
    assert hint not in cli("slices", saved(long), *ids).stderr
    path = saved(pl.concat(once.with_columns(repeat=repeat) for repeat in range(3)))
    assert hint in cli("slices", path, *ids).stderr
    assert hint not in cli("slices", path, *ids, "--cluster", "id").stderr


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("age", 10, "age is under 18"),
        ("age", 20, "age is 18 to under 30.5"),
        ("age", 40, "age is 30.5 or more"),
        ("age", None, "age is missing"),
        ("age, years", 10, "age, years is under 18"),
    ],
)
def test_a_band_is_told_in_words(cli, saved, rows, name, value, words):
    others = [age for age in (10, 20, 40, None) if age != value]
    age = pl.when(REGION).then(value).otherwise(pl.Series(others * 1000)).alias(name)
    path = saved(rows.select("y_true", "y_pred", age))
    assert f"worse where {words}." in cli("slices", path, "--bin", f"{name}=18,30.5").stdout


def test_too_few_rows_to_try_anything_is_said(cli, saved, rows):
    done = cli("slices", saved(rows.head(25)), "--column", "region")
    assert "There is no segment to try" in done.stderr
    assert "clearly worse" not in done.stdout


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_identifiers_and_free_text_are_passed_over_with_a_note(cli, saved, rows, name):
    number = pl.int_range(pl.len())
    rows = rows.with_columns(
        serial=number * 7,
        store_id=number % 50,
        comment=pl.format("Order {} came late", number),
        seen=pl.datetime(2025, 1, 1) + pl.duration(minutes=number),
        constant=pl.lit("same"),
        empty=pl.lit(None, pl.String),
        age=number % 60,
        income=np.random.default_rng(0).lognormal(10, 0.5, len(rows)).round(-1).astype(int),
    )
    done = cli("slices", saved(rows, name))
    assert "segments of region, age, income in 3,000 rows" in done.stdout
    for note in ("'serial', 'store_id' (identifiers)", "'comment' (identifiers or free", "'seen'"):
        assert note in done.stderr


def test_a_splits_index_is_passed_over_but_a_lone_repeat_is_not(cli, saved, rows):
    rows = rows.with_columns(repeat=pl.int_range(pl.len()) % 2)
    assert "segments of region, repeat in" in cli("slices", saved(rows)).stdout
    done = cli("slices", saved(evalframe.split(rows.drop("repeat"), method="kfold")))
    assert "segments of region in" in done.stdout
    assert "'fold' (a split's index)" in done.stderr


def test_a_long_tables_repeated_identifier_is_still_one(rows):
    rows = rows.with_columns(serial=pl.int_range(pl.len()))
    long = pl.concat(rows.with_columns(model=pl.lit(name)) for name in "abc")
    with pytest.warns(evalframe.EvalframeWarning, match=r"'serial' \(identifiers\)"):
        assert evalframe.slices(long).slices["segment"].to_list() == ["r1"] * 3


def test_columns_that_cannot_be_read_stop_only_a_search_that_names_them(cli, saved, rows, tmp_path):
    rows = rows.with_columns(tags=pl.concat_list("region"))
    saved(rows[:1500], "a.parquet")
    saved(rows[1500:].with_columns(added=pl.col("region")), "b.parquet")
    done = cli("slices", tmp_path)
    assert "region is r1" in done.stdout
    assert "'tags', 'added'" in done.stderr
    assert "a.parquet" in cli("slices", tmp_path, "--column", "added", code=2).stderr


@pytest.mark.parametrize(
    ("change", "metric"),
    [
        (lambda rows: rows, "log_loss"),
        (lambda rows: rows.with_columns(pl.col("y_score") * 10), "roc_auc"),
        (
            lambda rows: rows.with_columns(y_pred=pl.col("y_score") > 0.5).drop("y_score"),
            "accuracy",
        ),
    ],
)
def test_the_default_metric_follows_the_columns(cli, saved, change, metric):
    path = saved(change(table(0, 500, rate=0)))
    assert f"by {metric}." in cli("slices", path, "--column", "region").stdout


def test_a_model_without_the_metric_is_passed_over_with_a_warning():
    rows = table(0, 6000, weak=REGION, rate=0).with_columns(margin=pl.col("y_score") * 9)
    options = {"score": ["margin", "y_score"], "metrics": "brier", "column": "region"}
    with pytest.warns(evalframe.EvalframeWarning, match="'margin' cannot be searched"):
        assert evalframe.slices(rows, **options).slices["model"].to_list() == ["y_score"]


def test_a_model_without_rows_is_passed_over_with_a_warning(cli, saved, rows):
    silent = rows.with_columns(model=pl.lit("silent"), y_pred=pl.lit(None, pl.Float64))
    done = cli("slices", saved(pl.concat([rows.with_columns(model=pl.lit("a")), silent])))
    assert "None of its rows can be evaluated" in done.stderr
    assert "a does worse where region is r1" in done.stdout


def test_the_largest_error_is_said_to_be_weak_evidence(rows):
    with pytest.warns(evalframe.EvalframeWarning, match="rests on a single row"):
        assert evalframe.slices(rows, metrics="max_error").slices.is_empty()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m brier,roc_auc", "one metric"),
        ("-m prevalence", "with a direction"),
        ("-m brer", "Did you mean 'brier'"),
        ("--score amount -m log_loss", "try -m roc_auc"),
        ("--score amount -m recall", "Set --threshold"),
        ("--column regoin", "Did you mean 'region'"),
        ("--column region --bin amount=q3", "Add --column amount"),
        ("--bin region=q3", "'region'"),
        ("--depth 5", "--depth cannot be 5"),
        ("--baseline y_score", "is the only model"),
        ("--baseline other", "there is no model 'other'"),
        ("--id region", "must be unique"),
        ("--where amount<0", "No row is left"),
    ],
)
def test_refusals(cli, saved, flags, message):
    assert message in cli("slices", saved(table(0, 300)), *flags.split(), code=2).stderr


def test_a_table_with_nothing_to_search_is_refused(cli, saved, rows):
    assert "no column to search" in cli("slices", saved(rows.drop("region")), code=2).stderr


def test_searches_past_the_limits_are_refused(rows):
    number = pl.int_range(pl.len())
    wide = rows.with_columns((number % 3).alias(f"c{i}") for i in range(70))
    with pytest.raises(evalframe.InputError, match=r"2,556 groupings.*limit is 2,000"):
        evalframe.slices(wide)
    fine = rows.with_columns(a=number.cast(pl.String), b=(-number).cast(pl.String))
    with pytest.raises(evalframe.InputError, match="limit is 5,000,000"):
        evalframe.slices(fine, column="a,b")
