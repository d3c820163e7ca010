"""`psi`: the population stability index against a reference or the past."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import evalframe
from evalframe import InputError
from inference.samples import ends, row, table


def by_definition(own, other):
    """Each side is its values and their weights."""
    deciles = np.quantile(other[0], np.arange(1, 10) / 10, method="inverted_cdf", weights=other[1])
    counts = np.array(
        [
            np.bincount(np.searchsorted(deciles, values), weights, 10)
            * weights.sum()
            / (weights**2).sum()
            for values, weights in (own, other)
        ]
    )
    counts = counts[:, counts.any(axis=0)] + 0.5
    first, second = counts / counts.sum(axis=1, keepdims=True)
    return ((first - second) * np.log(first / second)).sum()


def side(rows, column, weight=None):
    return rows[column].to_numpy(), rows[weight].to_numpy() if weight else np.ones(len(rows))


def scores(*shifts, rows=400, seed=0):
    """A `part` and a day `t` for each shift. There is no truth."""
    part = np.repeat(np.arange(len(shifts)), rows)
    values = np.random.default_rng(seed).normal(size=part.size) + np.array(shifts)[part]
    day = date(2025, 1, 1) + pl.duration(days="part")
    return pl.DataFrame({"y_score": values, "part": part}).with_columns(t=day)


def against_first(data, **options):
    asked = {"metrics": "psi", "by": "part", "reference": "part=0"} | options
    return evalframe.evaluate(data, **asked)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(
    ("task", "columns", "options"),
    [
        ("binary", {None: "y_score"}, {}),
        ("regression", {None: "y_pred"}, {}),
        (
            "regression",
            {"y_true": "y_pred", "id": "w"},
            {"truth": ["y_true", "id"], "prediction": ["y_pred", "w"]},
        ),
        ("multiclass", {name: name for name in "123"}, {"class_score": ["3", "1", "2"]}),
    ],
)
def test_the_index_is_as_defined(task, columns, options, ties, weight):
    data = table(task, (203, 77, 40), ties=ties)
    gaps = against_first(data, task=task, weight=weight, **options).gaps
    assert gaps.height == 2 * len(columns)
    for found in gaps.iter_rows(named=True):
        column = columns[found["target"]]
        sides = (
            side(data.filter(part=part), column, weight) for part in (int(found["segment"]), 0)
        )
        assert found["value"] == found["difference"] == pytest.approx(by_definition(*sides))
        assert found["ci_low"] <= found["value"] <= found["ci_high"]
        assert (found["n_reference"], found["ratio"], found["status"]) == (203, None, "ok")


def test_it_covers_unlabelled_rows_and_is_in_no_other_table():
    data = table("binary", (200, 100)).with_columns(b=1 - pl.col("y_score"), k=pl.col("id") % 2)
    options = {"score": ["y_score", "b"], "baseline": "b", "fold": "k", "bootstrap": 20}
    partly = data.with_columns(y_true=pl.when(pl.col("id") % 3 > 0).then("y_true"))
    with pytest.warns(evalframe.EvalframeWarning):
        result = against_first(partly, metrics="recall,psi", keep_replicates=True, **options)
    for name in ("metrics", "comparisons", "fold_summary", "replicates"):
        assert set(getattr(result, name)["metric"]) == {"recall"}, name
    psi = result.gaps.filter(metric="psi").drop("run_id")
    assert psi.equals(against_first(data, **options).gaps.drop("run_id"))
    assert result.gaps["metric"].to_list() == ["psi", "recall"] * 6


def test_noise_alone_gives_small_segments_a_large_index_and_no_verdict():
    data = scores(*[0] * 200, rows=20).with_columns((pl.col("part") - 99).clip(0))
    gaps = against_first(data).gaps
    assert gaps["value"].median() > 0.2
    assert set(gaps["verdict"]) == {"unclear"}
    assert (gaps["ci_low"] > 0).mean() < 0.05


def test_a_shift_is_found_and_its_interval_holds_the_true_index():
    data = scores(*[0, 0.4] * 200, rows=1000).with_columns(
        pl.col("part") % 2, model=pl.col("part") // 2
    )
    gaps = against_first(data).gaps
    shares = np.diff(stats.norm.cdf(stats.norm.ppf(np.arange(11) / 10), 0.4))
    true = ((shares - 0.1) * np.log(shares / 0.1)).sum()
    assert 0.92 < ((gaps["ci_low"] < true) & (gaps["ci_high"] > true)).mean() < 0.98
    assert set(gaps["verdict", "method"].rows()) == {("higher", "chi_square")}
    assert gaps["p_value"].log().to_numpy() == pytest.approx(
        stats.chi2.logsf(gaps["value"] * 500, 9)
    )


def test_copies_of_a_clusters_row_add_no_evidence():
    data = scores(0, 0.1, rows=200).with_row_index("customer")
    once, copied = (
        row(against_first(pl.concat([data] * copies), cluster="customer").gaps) for copies in (1, 8)
    )
    assert copied["verdict"] == "unclear"
    assert ends(copied) == pytest.approx(ends(once), rel=0.3, abs=0.01)


@pytest.mark.parametrize(("last", "verdict"), [(0.6, "unclear"), (3, "higher")])
def test_a_day_is_held_against_the_past_days_own_indices(last, verdict):
    data = scores(*[0.5, -0.5, 0.2, -0.2, 0] * 2, last)
    gaps = evalframe.evaluate(data, metrics="psi", time="t", period="day", past=10).gaps
    assert gaps["status"].to_list() == ["too_few_periods"] * 3 + ["ok"] * 8
    found = row(gaps, period=date(2025, 1, 1) + timedelta(10))
    past = side(data.filter(pl.col("part") < 10), "y_score")
    *ordinary, index = (
        by_definition(side(one, "y_score"), past) for one in data.partition_by("part")
    )
    statistic = np.sqrt(index / (sum(ordinary) / 9 * 1.1))
    assert found["value"] == pytest.approx(index)
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(statistic, 9))
    assert (found["verdict"], found["method"]) == (verdict, "past_spread")


def test_constant_scores_and_absent_references():
    data = pl.DataFrame(
        {"y_score": [0.2] * 150 + [0.9] * 50, "part": [0] * 100 + [1] * 50 + [2] * 50}
    )
    same, other = against_first(data).gaps.iter_rows(named=True)
    assert (same["value"], same["verdict"], other["verdict"]) == (0, "unclear", "higher")
    gaps = against_first(scores(0, 0), time="t", period="day").gaps
    assert gaps.select("status", pl.col("value").is_null()).rows() == [
        ("ok", False),
        ("no_reference", True),
    ]


def test_the_index_alone_prints_and_is_stored(cli, tmp_path):
    scores(0, 1).write_parquet(path := tmp_path / "scores.parquet")
    cli(
        "evaluate",
        path,
        "-m",
        "psi",
        "--by",
        "part",
        "--reference",
        "part",
        "--out",
        tmp_path / "out",
    )
    assert pl.read_parquet(tmp_path / "out" / "gaps.parquet")["verdict"].to_list() == ["higher"]


@pytest.mark.parametrize("command", [evalframe.evaluate, evalframe.slices])
def test_it_needs_something_to_compare_with(command):
    with pytest.raises(InputError, match="psi compares two groups"):
        command(table("binary"), metrics="psi")


@pytest.mark.parametrize("moved_to", [0.1, 0.9])
def test_a_move_from_a_constant_reference_shows_in_either_direction(moved_to):
    data = scores(0, 0).with_columns(y_score=pl.when(part=0).then(0.5).otherwise(moved_to))
    gap = against_first(data, threshold=0.7).gaps.row(0, named=True)
    assert gap["value"] == pytest.approx(2 * 400 / 401 * np.log(400.5 / 0.5))
    assert gap["verdict"] == "higher"
