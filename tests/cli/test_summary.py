"""The summary that a person reads."""

import re
import shlex
from datetime import date

import polars as pl
import pytest

import evalframe
from evalframe._report.conclusions import conclusions
from evalframe._report.content import Content
from evalframe._report.summary.cells import cut_apart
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


def section(text, title):
    """The rows under a heading, with the header first."""
    return cells(text.split(f"\n{title}\n")[1].split("\n\n")[0])


def words(text):
    return " ".join(text.split())


def test_it_leads_with_the_reports_conclusions_and_stays_short(summary):
    path, options = DATA / "fraud.parquet", {"by": "region", "baseline": "champion", "id": "id"}
    text = summary(path, "--by region --baseline champion --id id")
    result = evalframe.evaluate(path, **options)
    claims = [f"- {each.claim.text}" for each in conclusions(Content(result._tables))]
    assert words(text).startswith(claims[0])
    assert all(claim in words(text) for claim in claims)
    assert len(text.splitlines()) < 55
    assert text.count("Confusion matrix") == 1

    lines = cells(text)
    assert ["challenger", "champion", "rules"] in lines
    assert ["rows", "12,000", "12,000", "12,000"] in lines
    assert "challenger is better on 9 and worse on fpr" in text
    header, *regions = section(text, "By region")
    assert header == ["roc_auc", "challenger", "champion", "rules", "rows"]
    assert [row[0] for row in regions] == ["APAC", "EU", "LATAM", "US"]
    for region, *estimates, _ in regions:
        for model, estimate in zip(header[1:], estimates, strict=False):
            value = result.value("roc_auc", model=model, region=region)
            assert re.fullmatch(rf"{value:.3f} \[0\.\d+,0\.\d+\]", estimate)
    assert cells(str(result))[-20:] == lines[-20:]


@pytest.mark.parametrize(
    ("values", "flags", "expected"),
    [
        ([10, 2, -3, -20, 2.5, None], "", ["-20", "-3", "2", "2.5", "10", "(null)"]),
        (["v10", "V9", "v2", "v10b", "a", "a"], "", ["a", "v2", "V9", "v10", "v10b"]),
        ([1, 1, 7, 7, 50, 50], "--bin g=5,20", ["[-inf, 5)", "[5, 20)", "[20, inf)"]),
    ],
)
def test_segments_are_in_natural_order(summary, values, flags, expected):
    rows = scored().with_columns(g=pl.Series(values, strict=False))
    shown = section(summary(rows, f"--by g -m accuracy {flags}"), "By g")
    assert [row[0] for row in shown[1:]] == expected


def test_long_labels_are_cut_but_stay_apart(summary):
    labels = ["x" * 100 + "-eu"] * 3 + ["x" * 100 + "-us"] * 3
    shown = section(summary(scored(g=labels), "--by g -m accuracy"), "By g")
    assert [row[0][-4:] for row in shown[1:]] == ["x-eu", "x-us"]
    assert all("..." in row[0] for row in shown[1:])
    assert cut_apart([f"{'x' * 40}{n}{'x' * 40}" for n in "ab"])[0].count("a") == 1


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
def test_of_too_many_segments_the_weakest_are_shown(summary, metric):
    rows = pl.DataFrame({"y_true": [1.5, 2.5, 4.5] * 60, "g": [n // 3 for n in range(180)]})
    rows = rows.with_columns(y_pred=pl.col("y_true") - pl.col("g") / 10)
    text = summary(rows, f"--by g -m {metric} --no-intervals")
    assert [row[0] for row in section(text, "By g")[1:11]] == [str(g) for g in range(59, 49, -1)]
    assert f"Of 60 segments, these are the 10 most surely weak on {metric}." in text
    assert "add --out DIR" in text


def test_periods_and_windows_are_listed_with_their_clear_changes(summary):
    days = [date(2025, 3, 1 + n // 100) for n in range(800)]
    rows = pl.DataFrame(
        {"at": days, "y_true": 1, "y_pred": [n % 10 > 0 for n in range(700)] + [False] * 100}
    )
    text = summary(rows, "--time at --period day --rolling 3 --past 4 -m recall")
    header, *periods = section(text, "By day")[:9]
    assert header == ["recall", "rows"]
    assert [(row[0], row[2]) for row in periods] == [(str(day), "100") for day in days[::100]]
    assert [row[1].endswith("worse") for row in periods] == [False] * 7 + [True]
    windows = section(text, "By the 3 days to each day")[1:7]
    assert [windows[0][0], windows[-1][1][:5], windows[-1][2]] == ["2025-03-03", "0.600", "300"]
    newest = section(text, "2025-03-08, against the 4 days before")[1]
    assert [newest[0], newest[2][:6], newest[3]] == ["recall", "-0.900", "worse"]


def test_of_too_many_periods_the_weakest_and_the_newest_are_shown(summary):
    days = pl.date_range(date(2025, 1, 1), date(2025, 2, 9), eager=True)
    rows = pl.DataFrame({"at": days, "y_true": 0.5, "y_pred": [40.0 - n for n in range(40)]})
    text = summary(rows, "--time at --period day -m mae --no-intervals")
    assert [row[0] for row in section(text, "By day")[1:11]] == list(
        map(str, [*days[:5], *days[-5:]])
    )
    assert "Of 40 days" in text


def test_gaps_show_the_difference_and_the_ratio(summary):
    flagged = [n < 20 for n in range(100)] + [n < 60 for n in range(100)]
    rows = pl.DataFrame({"g": ["a"] * 100 + ["b"] * 100, "y_true": False, "y_pred": flagged})
    text = summary(rows, "--by g --reference g=a -m fpr")
    segment, value, difference, ratio, verdict = section(text, "fpr by g, against a")[1]
    assert [segment, value, difference[:8], ratio[:7], verdict] == [
        "b",
        "0.600",
        "+0.400 [",
        "3.000 [",
        "worse",
    ]


def test_it_explains_an_unclear_verdict_whose_interval_excludes_zero(summary):
    flags = "--by city --reference city=Berlin -m mae --where"
    text = summary(DATA / "delivery.parquet", f"{flags} \"model = 'boosted'\"")
    assert re.search(r"\+0.293 \[0.0\d+,0.5\d+\].* unclear", text)
    assert "An interval can exclude 0" in text
    assert "exclude 0" not in summary(DATA / "delivery.parquet", f"{flags} \"model = 'linear'\"")


def test_a_rankings_sizes_count_queries(summary):
    flags = f"--labels {DATA / 'search_labels.parquet'} --query query --id doc --by locale"
    header, *locales = section(summary(DATA / "search.parquet", flags), "By locale")
    assert header == ["ndcg@10", "neural", "keyword", "queries"]
    assert sum(int(row[-1]) for row in locales) == 387


def test_the_worst_rows_are_listed(summary):
    rows = pl.DataFrame({"id": ["a", "b"], "y_true": [1.5, 2.0], "y_pred": [1.0, 9.0]})
    shown = section(summary(rows, "--id id --worst 1"), "Worst rows of y_pred")
    assert (shown[1][0], shown[1][-1]) == ("b", "7.000")


@pytest.mark.parametrize("task", TASKS)
def test_every_metric_fits_with_its_name_whole(summary, task):
    names = every_metric(task)
    rows, flags = table(task), f"--task {task} --by g --weight w -m {','.join(names)}"
    if lists := [column.name for column in rows if column.dtype == pl.List]:
        rows, flags = rows.with_row_index("query").explode(lists), f"{flags} --query query"
    shown = summary(rows, flags + " --value y_pred" * (task == "value")).split()
    assert set(names) - set(shown) == set()


def test_many_models_with_long_names_fit(summary):
    rows = pl.concat(scored(model=f"{'gradient-boosting-' * 5}{n}", g="x" * 200) for n in range(14))
    assert "2 more models" in summary(rows, "--by g")


def test_users_text_is_never_markup_or_a_control_code(summary):
    rows = scored(model="[red]m[/]", y_true=["[/b]", "[/b]", ":cat:", ":cat:", "[/b]", ":cat:"])
    rows = rows.with_columns(g=pl.Series(["ok"] * 3 + ["\x1b[2J\n"] * 3))
    text = summary(rows, "--positive [/b] --by g")
    assert all(literal in text for literal in ("[red]m[/]", "[/b]", ":cat:", r"\x1b[2J\n"))
    assert "\x1b" not in text


def test_the_worst_rows_numbers_are_rounded(summary):
    rows = pl.DataFrame({"y_true": [1 / 3, 2.0], "y_pred": [9 / 7, 2.0]})
    shown = section(summary(rows, "--worst 1"), "Worst rows of y_pred")
    assert shown[1] == ["0", "0.333", "1.286", "0.952"]


def test_the_worst_of_scored_examples_show_their_value_and_no_loss(summary):
    rows = pl.DataFrame({"stars": [4, 2, 5]})
    shown = section(summary(rows, "--value stars --worst 1"), "Worst examples of stars")
    assert shown[:2] == [["id", "value"], ["1", "2.000"]]
