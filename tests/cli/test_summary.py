"""The summary that a person reads."""

import re
import shlex

import polars as pl
import pytest

from evaluation.tables import DATA, scored
from metrics.cases import TASKS, every_metric, table


@pytest.fixture
def summary(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(data, flags=""):
        if isinstance(data, pl.DataFrame):
            data.write_parquet(data := tmp_path / "in.parquet")
        text = cli("evaluate", data, *shlex.split(flags)).stdout
        assert max(map(len, text.splitlines())) <= 80
        return text

    return run


def cells(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_models_stand_side_by_side_above_the_weakest_segments(summary):
    lines = cells(summary(DATA / "fraud.parquet", "--by region,device"))
    assert lines[1] == ["challenger", "champion", "rules"]
    assert ["rows", "12,000", "12,000", "12,000"] in lines
    first = lines[lines.index(["Weakest segments by roc_auc"]) + 2]
    assert first[:3] == ["challenger", "region,device", "LATAM / android"]


def test_it_shows_the_values_cut_offs_and_matrix(summary):
    lines = cells(summary(scored(y_true=[1, 1, 0, 1, 1, 0]), "-m recall,max_f1 --no-intervals"))
    assert ["recall", "0.500"] in lines
    assert ["max_f1", "0.889 at 0.3"] in lines
    assert lines[-3:] == [["truth \\ predicted", "0", "1"], ["0", "1", "1"], ["1", "2", "2"]]


def test_it_gives_reasons_and_counts_what_was_left_out(summary):
    lines = cells(summary(scored(y_true=[0, 0, 0, 0, 0, None])))
    assert ["recall", "(no_positives)"] in lines
    assert ["rows left out", "1"] in lines


def test_a_near_miss_does_not_look_perfect(summary):
    rows = pl.DataFrame({"y_true": 1, "y_pred": pl.int_range(400_000, eager=True).clip(0, 1)})
    line = next(line for line in cells(summary(rows, "-m recall")) if line[0] == "recall")
    assert float(line[1].split()[0]) < 1


@pytest.mark.parametrize("metric", ["mae", "bias", "r2"])
def test_the_weakest_segment_follows_the_metrics_direction(summary, metric):
    truth = pl.Series([1.5, 2.5, 4.5] * 2)
    rows = pl.DataFrame({"y_true": truth, "y_pred": truth + pl.Series([0.1] * 3 + [-3.0] * 3)})
    text = summary(
        rows.with_columns(g=pl.Series(["near"] * 3 + ["far"] * 3)), f"--by g -m {metric}"
    )
    assert "far" in text
    assert "near" not in text


def test_it_says_where_the_other_segments_and_periods_are(summary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "--by region --time scored_at --period week -m tp"
    assert "4 segments and 6 periods, add --out" in summary(DATA / "fraud.parquet", flags)
    written = summary(DATA / "fraud.parquet", f"{flags} --out out")
    assert "4 segments and 6 periods, see the metrics table" in written


def test_it_explains_an_unclear_verdict_whose_interval_excludes_zero(summary):
    flags = "--truth is_fraud --score champion --score challenger --baseline champion --by region"
    text = " ".join(summary(DATA / "fraud_wide.csv", f"{flags} -m break_even").split())
    assert re.search(
        r"break_even \+0.141 \[0.0\d+,0.2\d+\] unclear An interval can exclude 0", text
    )
    assert "allows for every segment" in text
    assert "exclude 0" not in summary(DATA / "fraud_wide.csv", f"{flags} -m precision,recall")


@pytest.mark.parametrize("task", TASKS)
def test_every_metric_fits_with_its_name_whole(summary, task):
    names = every_metric(task)
    words = summary(table(task), f"--by g --weight w -m {','.join(names)}").split()
    assert set(names) - set(words) == set()


def test_many_models_with_long_names_fit(summary):
    rows = pl.concat(scored(model=f"{'gradient-boosting-' * 5}{n}", g="x" * 200) for n in range(14))
    assert "2 more models" in summary(rows, "--by g")


def test_users_text_is_never_markup_or_a_control_code(summary):
    rows = scored(model="[red]m[/]", y_true=["[/b]", "[/b]", ":cat:", ":cat:", "[/b]", ":cat:"])
    rows = rows.with_columns(g=pl.Series(["ok"] * 3 + ["\x1b[2J\n"] * 3))
    text = summary(rows, "--positive [/b] --by g")
    assert all(literal in text for literal in ("[red]m[/]", "[/b]", ":cat:", r"\x1b[2J\n"))
    assert "\x1b" not in text
