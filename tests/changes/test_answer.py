"""What `explain` ranks and says, and what it refuses."""

import re
from datetime import date, timedelta
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import evalframe
from evalframe._cli.main import app
from evalframe._report.changes import explained_in
from evalframe._report.conclusions import conclusions
from evalframe._report.content import Content

SIDES = {"before": "day < '2026-03-01'", "after": "day >= '2026-03-01'"}


@cache
def days(*, eu=0.25, prevalence=0.3, in_eu=2.0, elsewhere=2.0, usual_eu=2.0, daily=0.0):
    """Four ordinary weeks, and one with these settings."""
    random, frames = np.random.default_rng(1), []
    for day in range(-28, 7):
        own = (eu, prevalence, in_eu, elsewhere) if day >= 0 else (0.25, 0.3, usual_eu, 2.0)
        is_eu, truth = random.random(400) < own[0], random.random(400) < own[1]
        separation = np.where(is_eu, own[2], own[3]) + random.normal(0, daily)
        columns = {
            "day": date(2026, 3, 1) + timedelta(day),
            "region": np.where(is_eu, "EU", random.choice(["US", "Asia"], 400)),
            "device": random.choice(["phone", "desk"], 400),
            "y_true": truth.astype(int),
            "y_score": 1 / (1 + np.exp(-random.normal(truth * separation - 1))),
        }
        frames.append(pl.DataFrame(columns))
    return pl.concat(frames)


def answer(table, **options):
    result = evalframe.explain(table, **SIDES | options)
    (change,) = explained_in(Content(result._tables)).changes
    return change, f"{change.claim.text} {change.account.text}"


def ranked(change):
    return [(row["segment_by"], row["segment"]) for row in change.ranked]


def test_a_model_that_fails_in_one_region():
    change, words = answer(days(in_eu=0.3))
    assert ranked(change) == [("region", "EU")]
    assert re.match(
        r"roc_auc of y_score fell from 0\.9\d+ to 0\.8\d+, which is beyond chance", words
    )
    assert "of it is the model doing worse where region is EU" in words
    assert change.scope.groupings == ["region", "device"]


def test_a_hard_segment_that_grows():
    change, words = answer(days(eu=0.6, in_eu=0.5, usual_eu=0.5))
    assert ranked(change)[0] == ("region", "EU")
    assert re.search(r"of it is a different mix of rows, with more where region is EU \(2", words)
    assert "worse" not in words


def test_fewer_positives_and_a_worse_model():
    _, words = answer(days(prevalence=0.2, in_eu=-0.5), metrics="average_precision")
    assert re.search(
        r"doing worse where region is EU; .* is fewer positives \(\d+% to \d+%\)", words
    )


def test_an_even_change_ranks_none():
    change, words = answer(days(in_eu=1.2, elsewhere=1.2))
    assert (change.is_clear, change.is_worse, ranked(change)) == (True, True, [])
    assert words.endswith("No segment clearly holds more than its share of it.")


def test_nothing_stands_out():
    _, words = answer(days())
    assert words.endswith("which could be chance. No segment stands out either.")


def test_an_ordinary_day_is_no_change_where_days_differ():
    table = days(daily=0.5).with_columns(number=pl.col("day").cast(pl.Int32))
    worst = table.group_by("number").agg(pl.corr("y_true", "y_score")).sort("y_true")["number"][4]
    sides = {"before": f"number <> {worst}", "after": f"number = {worst}", "by": "region"}
    assert answer(table, **sides)[0].is_clear
    dated, _ = answer(table, time="day", **sides)
    assert not dated.is_clear
    assert "allowing for how much days ordinarily differ" in dated.evidence


def test_copies_of_a_row_in_one_cluster_add_no_evidence():
    table = days(in_eu=1.0).with_row_index("customer").with_columns(late=pl.col("day").dt.month())
    options = {"before": "late < 3", "after": "late = 3", "by": "region", "cluster": "customer"}
    once, thrice = (evalframe.explain(pl.concat([table] * n), **options).changes for n in (1, 3))
    assert thrice["ci_low"].to_list() == pytest.approx(once["ci_low"].to_list(), rel=0.01)


def test_the_same_examples_on_both_sides_are_paired():
    first = days().head(2000).with_row_index("id").with_columns(side=0)
    table = pl.concat([first, first.with_columns(pl.col("y_score") * 0.99, side=1)])
    options = {"before": "side = 0", "after": "side = 1", "metrics": "mean_score", "by": "region"}
    assert not answer(table, **options)[0].is_clear
    assert answer(table, id="id", **options)[0].is_clear


def test_a_metric_that_needs_no_truth_is_explained_before_labels_come():
    table = days(in_eu=0.0).with_columns(pl.when(pl.col("day").dt.month() < 3).then("y_true"))
    change, words = answer(table, metrics="mean_score")
    assert change.leading[0]["class_mix"] is None
    assert "lower values for the same kind of rows where region is EU" in words
    with (
        pytest.warns(evalframe.EvalframeWarning, match="left out"),
        pytest.raises(evalframe.InputError, match=r"None of the 2,800 rows that after=.* selects"),
    ):
        answer(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"before": "day <= '2026-03-01'"}, "overlap: 400 rows meet both"),
        ({"after": "day > '2027-01-01'"}, "^after=.* selects no row"),
        ({"before": "false", "after": "false"}, "before=.* and after=.* select no row"),
        ({"where": "day < '2026-02-10'"}, "selects no row to evaluate among those where"),
        ({"before": None}, "before= is required"),
        ({"before": "dya < 3"}, "before=: there is no column 'dya'"),
        ({"after": "day >"}, "not valid SQL"),
        ({"metrics": "tp"}, "tp is a count"),
        ({"metrics": "ks"}, "ks has no slope.*roc_auc.*average_precision"),
        ({"metrics": "f1,recall"}, "one metric"),
        ({"baseline": "y_score"}, "baseline= has no meaning"),
        ({"after": "day >= '2026-03-01' AND y_true = 0"}, r"\(no_positives\) on the rows of after"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(evalframe.InputError, match=message):
        evalframe.explain(days(), **SIDES | options)


def test_from_a_job_file_to_the_terminal_and_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = days(in_eu=0.3).with_row_index("id")
    table.drop("y_true").write_parquet("scores.parquet")
    table.select("id", "y_true").write_parquet("labels.parquet")
    (tmp_path / "job.toml").write_text(
        'inputs = ["scores.parquet"]\nout = "store"\ntask = "binary"\nby = ["region"]\n'
        'time = "day"\nperiod = "day"\n'
        'metrics = ["f1", "roc_auc"]\n[labels]\ninputs = ["labels.parquet"]\non = ["id"]\n'
    )
    sides = ["--before", SIDES["before"], "--after", SIDES["after"]]
    done = CliRunner().invoke(app, ["explain", "job.toml", *sides, "--out", "why"])
    assert done.stdout.startswith("roc_auc of y_score fell from"), done.output
    assert "Tried region. " in done.stdout
    assert not (tmp_path / "store").exists()
    evalframe.export("why", to="why.duckdb")
    with duckdb.connect("why.duckdb") as database:
        assert database.sql("SELECT segment FROM changes WHERE rank = 1").fetchall() == [("EU",)]


def test_the_report_leads_with_a_clear_change_and_its_waterfalls_arrive():
    table = days(in_eu=0.3).with_columns(pl.col("region").replace("EU", "<b>EU"))
    evaluated = evalframe.evaluate(table, metrics="f1")
    explained = evalframe.explain(table, **SIDES)
    runs = pl.concat([evaluated.runs, explained.runs])
    content = Content({"metrics": evaluated.metrics, "changes": explained.changes, "runs": runs})
    first = conclusions(content)[0]
    assert (first.tone, first.claim.text[:23]) == ("bad", "roc_auc of y_score fell")
    assert "region is &lt;b&gt;EU" in first.evidence

    overall, charts = explained.changes.row(0, named=True), explained.charts()
    for name in ("changes", "contributions"):
        steps = pl.DataFrame(
            max(charts[name].to_dict(validate=False)["datasets"].values(), key=len)
        )
        assert steps["start"][1] == overall["before"]
        assert steps["end"][-2] == pytest.approx(overall["after"])
    assert steps["about"][1] == "region is <b>EU *"
