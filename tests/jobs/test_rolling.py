"""Rolling windows and pasts in a job, and periods that are evaluated together."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import evalframe
from evalframe import InputError
from evalframe._jobs import lot, night
from evalframe._joining import source
from jobs.world import ROWS, World, assert_same_tables, day, examples, labels_of, lasting, tables_in


def windows(world, column, metric="roc_auc"):
    rows = world.table("metrics").filter(pl.col("grain") != "day", model="new", metric=metric)
    return {period.day: value for period, value in rows["period", column].iter_rows()}


def auc(*numbers):
    rows = pl.concat(map(examples, numbers)).filter(model="new")
    return pytest.approx(roc_auc_score(rows["y_true"], rows["y_score"]))


def test_a_night_writes_the_windows_and_gaps_that_evaluate_gives(world):
    options = {"by": "region", "baseline": "old", "curves": 5, "metrics": "roc_auc,volume,psi"}
    options |= {"rolling": [2, 3], "past": 4, "reference": "region=EU", "threshold": 0.5}
    world.job(lookback=1, **options)
    whole = pl.concat(world.add(number) for number in (1, 2, 3, 4, 5, 7, 8, 9, 10, 11))
    result = world.run(10)
    expected = evalframe.evaluate(whole, id="id", time="at", period="day", **options)
    for name in ("metrics", "confusion", "curves", "calibration", "comparisons", "gaps"):
        rows = getattr(expected, name).filter(pl.col("period").is_in([day(9), day(10)]))
        assert set(rows["grain"]) == {"day", "2d", "3d"}
        assert_frame_equal(lasting(getattr(result, name)), lasting(rows))
    assert result.runs["grain", "n_read"].rows() == [("day", 2 * ROWS)] * 2
    assert world.warnings == ""


def test_late_labels_restate_every_window_that_holds_them(world):
    world.job(lookback=2, rolling=3)
    for number in range(1, 9):
        world.add(number, labelled=number not in (2, 6))
    world.run(3, through=7)
    assert windows(world, "value")[7] == auc(5, 7)
    for number in (2, 6):
        world.add(number)
    world.run(8)
    assert [windows(world, "value")[n] for n in (4, 6, 7)] == [
        auc(3, 4),
        auc(4, 5, 6),
        auc(5, 6, 7),
    ]
    # Day 2 is beyond the lookback. Running it again mends the later windows too.
    assert world.run(2).runs["period"].to_list() == [day(number) for number in (1, 2, 3, 4)]
    assert [windows(world, "value")[n] for n in (3, 4)] == [auc(1, 2, 3), auc(2, 3, 4)]


@pytest.mark.parametrize(
    ("earlier", "where", "status"),
    [
        ((), None, "too_few_periods"),
        ((1,), None, "ok"),
        ((-40,), None, "ok"),
        ((1, 2), "id > 4000000", "too_few_periods"),
        ((1, 2), "id < 2000000 OR id > 4000000", "ok"),
    ],
)
def test_a_window_is_whole_if_the_input_had_begun_by_its_start(world, earlier, where, status):
    world.job(rolling=3, where=where)
    for number in (*earlier, 4):
        table = examples(abs(number)).with_columns(pl.col("at") + (day(number) - day(abs(number))))
        world.add(number, table)
    world.run(4)
    assert windows(world, "status") == {4: status}


def test_a_window_waits_for_its_youngest_period(world):
    labels = {"inputs": "labels", "on": "id", "absent": 0, "wait": 1}
    world.job(lookback=1, rolling=2, labels=labels, metrics="roc_auc,volume")
    for number in (1, 2, 3):
        table = world.add(number, labelled=False)
        world.put(f"labels/{number}.parquet", labels_of(table).filter(y_true=1))
    world.run(3)
    assert windows(world, "value") == {2: auc(1, 2), 3: None}
    assert windows(world, "value", "volume") == {2: 2 * ROWS, 3: 2 * ROWS}


def test_a_night_joins_its_rows_once_for_all_windows_and_gates(world, monkeypatch):
    gate = {"name": "g", "metric": "f1", "segment_by": "region", "rolling": 2, "lag": 1}
    world.job(lookback=3, rolling=[2, 3], past=3, gate=[gate | {"against": "past", "max_drop": 1}])
    for number in range(1, 11):
        world.add(number)
    joined, left_join = [], source.left_join

    def counting(engine, left, *rest):
        joined.append(left.reduce(len, sum))
        return left_join(engine, left, *rest)

    monkeypatch.setattr(source, "left_join", counting)
    monkeypatch.setattr(night, "STRETCH_PERIODS", 2)
    assert world.run(10).passed
    assert joined == [9 * 2 * ROWS]


def test_predictions_that_a_window_has_lost_are_named(world):
    world.job(rolling=3)
    for number in (1, 2, 3):
        world.add(number)
    world.run(2)
    (world.home / "predictions" / "2.parquet").unlink()
    world.run(3)
    assert world.warnings.startswith("2024-03-02: The store has results for predictions that")


def test_a_fault_that_only_a_window_reaches_is_placed(world):
    world.job(rolling=2)
    world.add(1, examples(1).with_columns(y_score=float("inf")))
    world.add(2)
    with pytest.raises(InputError, match=r"^2024-03-02, with the 1 day before it: .*y_score"):
        world.run(2)


def classes(number):
    guess = (pl.col("id") % (4 if number == 2 else 3)).cast(pl.String)
    return examples(number).drop("y_score").with_columns(y_true=guess, y_pred=guess.reverse())


def forecasts(number):
    return examples(number).with_columns(y_pred=pl.col("y_score") * number).drop("y_score")


@pytest.mark.parametrize(
    ("table", "settings", "evaluations"),
    [
        (examples, {"metrics": "roc_auc,ks", "bootstrap": 20, "worst": 2, "curves": 3}, 1),
        (lambda n: examples(n).with_columns(pl.col("y_score") * (1 + (n == 2))), {}, 2),
        (classes, {"task": "multiclass"}, 2),
        (forecasts, {"task": "regression", "by": "region"}, 1),
        (examples, {"fold": "region"}, 3),
    ],
)
def test_only_alike_periods_share_an_evaluation_and_each_gets_its_own_result(
    world, tmp_path, monkeypatch, table, settings, evaluations
):
    nightly = World(tmp_path / "nightly")
    for each in (world, nightly):
        each.job(**{"metrics": None, "threshold": None, "baseline": "old", **settings})
        for number in (1, 2, 3):
            each.add(number, table(number)[number:])
    for number in (1, 2, 3):
        nightly.run(number)
    calls, evaluate_source = [], lot.evaluate_source
    monkeypatch.setattr(
        lot, "evaluate_source", lambda *a, **k: calls.append(1) or evaluate_source(*a, **k)
    )
    world.run(1, through=3)
    assert_same_tables(tables_in(world.store), tables_in(nightly.store))
    assert len(calls) == evaluations
