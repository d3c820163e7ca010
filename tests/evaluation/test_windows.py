"""--rolling, and the pasts that --past compares with."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import evalframe
from engines.test_cutting import TINY, WHOLE, assert_same, tables
from evalframe._dataset.pasts import Pasts
from evalframe._engines import open_engine
from evalframe._evaluation import NoRows, Periods, evaluate_source
from evalframe._evaluation.metrics_table import MetricsTable
from evalframe._inputs import open_source
from evalframe._options import Options, parse
from evaluation.tables import refuses

DAILY = {"time": "at", "period": "day"}
REFERENCES = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "f1": lambda truth, score, **weight: sk.f1_score(truth, score >= 0.5, **weight),
}


def day(number):
    return date(2024, 2, 25) + timedelta(number)


def predictions(days=(0, 1, 2, 4, 5, 6, 7, 11), each=120):
    random, size = np.random.default_rng(3), len(days) * each
    truth = random.integers(2, size=size)
    columns = {
        "id": np.arange(size),
        "at": [day(days[place % len(days)]) for place in range(size)],
        "y_true": truth,
        "g": random.choice(["a", "b"], size),
        "fold": random.integers(2, size=size),
        "user": random.integers(150, size=size),
        "w": random.uniform(0.5, 2, size),
    }
    for name in ("y_score", "other"):
        columns[name] = (0.3 * truth + random.uniform(0.01, 0.69, size)).round(2)
    return pl.DataFrame(columns)


def pooled(rows, last, length):
    return rows.filter(pl.col("at").is_between(last - timedelta(length - 1), last))


def of_group(rows, group):
    if group["segment_by"] == "g":
        rows = rows.filter(g=group["segment"])
    return rows if group["fold"] is None else rows.filter(fold=int(group["fold"]))


def evaluated(rows, periods, **given):
    options = parse(Options, DAILY | given)
    with open_engine(None, None) as engine:
        return evaluate_source(open_source(rows, options), options, engine, True, periods).tables


def test_a_window_is_scikit_learns_value_on_its_pooled_rows():
    rows = predictions()
    found = evalframe.evaluate(
        rows, **DAILY, rolling=[3, 2], by="g", fold="fold", weight="w", metrics=list(REFERENCES)
    ).metrics.filter(pl.col("grain").is_in(["2d", "3d"]))
    assert set(found["period"]) == set(rows["at"])
    assert found.height == 2 * 8 * 3 * 3 * len(REFERENCES)
    for row in found.iter_rows(named=True):
        length = int(row["grain"][0])
        own = of_group(pooled(rows, row["period"], length), row)
        assert row["n"] == own.height
        if row["period"] < day(length - 1):
            assert (row["status"], row["value"]) == ("too_few_periods", None)
        else:
            truth, score, weight = (own[name].to_numpy() for name in ("y_true", "y_score", "w"))
            wanted = REFERENCES[row["metric"]](truth, score, sample_weight=weight)
            assert row["value"] == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"weight": "w", "metrics": "roc_auc,recall_at_precision@0.8,brier"},
        {"cluster": "user", "bootstrap": 50, "keep_replicates": True, "metrics": "roc_auc,f1"},
        {"cluster": "user", "bootstrap": 5, "exact_bootstrap": True, "metrics": "ks"},
        {"score": ["y_score", "other"], "baseline": "other", "metrics": "roc_auc"},
        {"score": ["y_score", "other"], "baseline": "other", "metrics": "f1", "cluster": "user"},
        {"truth": "w", "prediction": "y_score", "metrics": "r2,median_ae,max_error"},
    ],
    ids=str,
)
def test_every_table_of_a_window_is_that_of_its_rows_alone(options):
    rows = predictions()
    whole = evalframe.evaluate(rows, **DAILY, rolling=4, past=3, by="g", **options)
    alone = evalframe.evaluate(pooled(rows, day(5), 4), by="g", **options)
    for name in ("metrics", "confusion", "curves", "calibration", "comparisons", "replicates"):
        if (table := getattr(alone, name)) is not None:
            window = getattr(whole, name).filter(grain="4d", period=day(5))
            if name == "metrics":
                # For its gaps, `past` resamples the metrics that have no interval by default.
                is_extra = table["ci_method"].is_null()
                assert window["ci_method"].filter(is_extra).str.starts_with("bootstrap").all()
                of_intervals = pl.col("std_error", "^ci_.*$", "confidence")
                window = window.with_columns(pl.when(~is_extra).then(of_intervals))
            assert_frame_equal(*(one.drop("grain", "period", "run_id") for one in (window, table)))


def test_windows_and_pasts_change_no_other_row():
    options = {**DAILY, "by": "g", "bootstrap": 20, "metrics": "roc_auc,mcc"}
    plain = evalframe.evaluate(predictions(), **options)
    more = evalframe.evaluate(predictions(), **options, rolling=3, past=4)
    assert more.runs.height == 1
    for name in ("metrics", "confusion", "curves", "calibration"):
        others = getattr(more, name).filter(pl.col("grain") != "3d")
        assert_frame_equal(others.drop("run_id"), getattr(plain, name).drop("run_id"))
    assert more.curves.filter(grain="3d")["period"].min() == day(2)


@pytest.mark.parametrize(
    ("period", "grain", "sizes"),
    [
        ("week", "2w", {date(1969, 12, 22): None, date(1969, 12, 29): 3, date(1970, 3, 2): 1}),
        ("month", "2mo", {date(1969, 12, 1): None, date(1970, 1, 1): 3, date(1970, 3, 1): 1}),
    ],
)
def test_windows_follow_the_calendar(period, grain, sizes):
    days = [date(1969, 12, 28), date(1969, 12, 29), date(1970, 1, 4), date(1970, 3, 3)]
    rows = pl.DataFrame({"at": days, "y_true": 1, "y_score": 0.9})
    found = evalframe.evaluate(rows, time="at", period=period, rolling=2, metrics="tp").metrics
    assert dict(found.filter(grain=grain).select("period", "value").rows()) == sizes


def test_a_segment_keeps_its_window_on_a_day_without_it():
    rows = predictions().filter((pl.col("g") == "a") | (pl.col("at") != day(5)))
    found = evalframe.evaluate(rows, **DAILY, rolling=2, by="g", metrics="f1").metrics
    found = found.filter(period=day(5), segment="b")
    assert found.select("grain", "n").rows() == [("2d", rows.filter(at=day(4), g="b").height)]


def test_rows_with_no_time_are_in_no_window():
    rows = predictions().with_columns(at=pl.lit(None, pl.Date))
    with pytest.warns(evalframe.EvalframeWarning, match="no period"):
        found = evalframe.evaluate(rows, **DAILY, rolling=2, past=3, metrics="f1").metrics
    assert found["grain"].to_list() == ["all"]


@pytest.mark.parametrize("name", ["rolling", "past"])
def test_a_window_needs_a_period_and_a_length(name):
    with refuses(f"{name}.* counts periods, so it needs .*period"):
        evalframe.evaluate(predictions(), **{name: 7})
    with refuses(f"{name}.* cannot be"):
        evalframe.evaluate(predictions(), **DAILY, **{name: 0})


def test_a_caller_can_want_only_some_periods():
    options = {"rolling": 3, "past": 5, "by": "g", "score": ["y_score", "other"]}
    options |= {"baseline": "other", "metrics": "roc_auc,f1", "bootstrap": 10, "id": "id"}
    wanted = [day(6), day(7), day(8)]
    everything = evaluated(predictions(), Periods(), **options)
    for name, table in evaluated(predictions(), Periods(wanted), **options).items():
        assert_frame_equal(table, everything[name].filter(pl.col("period").is_in(wanted)))
    with pytest.raises(NoRows):
        evaluated(predictions(), Periods([day(8)]), **options)


def test_a_caller_can_say_when_the_input_began_and_which_periods_are_young():
    periods = Periods(first=day(-1), last_ready=day(5))
    found = evaluated(predictions(), periods, rolling=3, metrics="f1")
    statuses = found["metrics"].filter(grain="3d")["status"].to_list()
    assert statuses == ["too_few_periods", *["ok"] * 4, *["no_labels"] * 3]
    assert found["confusion"]["period"].max() == day(5)


def test_a_past_pools_the_periods_before_a_group_starts(monkeypatch):
    rows, seen = predictions(), []
    estimates = MetricsTable.estimates
    monkeypatch.setattr(MetricsTable, "estimates", lambda one: seen.append(one) or estimates(one))
    options = {"rolling": 3, "past": 4, "by": "g", "fold": "fold", "metrics": "roc_auc"}
    evaluated(rows, Periods([day(0), day(7), day(11)]), **options)
    groups, values = seen[0].dataset.groups, estimates(seen[0]).rows
    pasts = Pasts.of(groups, "day")
    for number, group in enumerate(groups.table.head(groups.n_shown).iter_rows(named=True)):
        last = group["period"] - timedelta(3 if group["grain"] == "3d" else 1)
        own, past = of_group(pooled(rows, last, 4), group), pasts.past_of_group[number]
        assert (past < 0) == own.is_empty()
        if past >= 0:
            wanted = sk.roc_auc_score(own["y_true"], own["y_score"])
            assert values["value"][int(past)] == pytest.approx(wanted)
            periods = values[pasts.periods.filter(past=past)["period"]]
            assert (
                periods.select("period", "n").rows() == own["at"].value_counts().sort("at").rows()
            )


@pytest.mark.filterwarnings("ignore:.*left out")
def test_little_memory_changes_nothing():
    rows = predictions().with_columns(y_true=pl.when(pl.col("user") > 30).then("y_true"))
    options = {**DAILY, "rolling": 3, "past": 4, "by": "g", "weight": "w", "bootstrap": 20}
    options |= {"score": ["y_score", "other"], "baseline": "other", "id": "id"}
    options["metrics"] = "roc_auc,average_precision,f1,flag_rate"
    assert_same(tables(WHOLE, rows, **options), tables(TINY, rows, **options))
