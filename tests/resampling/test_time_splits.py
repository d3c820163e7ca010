from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from evalframe import split

START = date(2025, 1, 1)
DAYS = pl.DataFrame({"id": range(40), "at": [START + timedelta(day) for day in range(40)]})
steps = st.lists(st.integers(0, 30), min_size=8, max_size=80).filter(lambda at: len(set(at)) > 5)


def sides(result, column="id"):
    return [
        tuple(fold.filter(role=role)[column].to_list() for role in ("train", "test"))
        for fold in result.partition_by("fold")
    ]


def by_time(data, **options):
    return split(data, method="time", time="at", **{"folds": 3} | options)


def test_each_fold_tests_a_block_and_trains_on_all_before_it():
    result = by_time(DAYS)
    assert result.columns == ["id", "at", "fold", "role"]
    assert result["fold"].unique().to_list() == [0, 1, 2]
    assert sides(result) == [(list(range(n)), list(range(n, n + 10))) for n in (10, 20, 30)]


@pytest.mark.parametrize(
    ("gap", "days"), [("7d", 7), ("1w", 7), (timedelta(7), 7), ("1d24h", 2), ("12h", 0), ("0", 0)]
)
def test_a_gap_is_taken_from_the_end_of_training(gap, days):
    expected = [(list(range(n - days)), list(range(n, n + 10))) for n in (10, 20, 30)]
    assert sides(by_time(DAYS, gap=gap)) == expected


@given(steps, st.integers(1, 5), st.integers(0, 4))
def test_training_precedes_testing_and_ties_stay_together(times, folds, gap):
    # Enough history that no gap empties the first fold.
    times = [-10, *times]
    result = by_time(pl.DataFrame({"at": times}).with_row_index("id"), folds=folds, gap=gap)
    by_fold = sides(result, "at")
    assert len(by_fold) == folds
    for train, test in by_fold:
        assert train == [at for at in times if at < min(test) - gap]
        assert test == [at for at in times if min(test) <= at <= max(test)]
    tested = sorted(at for _, test in by_fold for at in test)
    assert tested == sorted(at for at in times if at >= min(by_fold[0][1]))


@given(steps)
def test_row_order_does_not_matter(times):
    data = pl.DataFrame({"at": times}).with_row_index("id")
    assert_frame_equal(by_time(data), by_time(data.reverse()), check_row_order=False)


def test_one_crowded_time_leaves_no_fold_empty():
    for times in ([0] * 100 + [1, 2, 3], [0, 1, 2] + [3] * 100):
        tests = [set(test) for _, test in sides(by_time(pl.DataFrame({"at": times})), "at")]
        assert tests == [{1}, {2}, {3}]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 30)), max_size=40))
def test_a_cluster_is_tested_whole_and_never_on_both_sides(returns):
    visits = [(user, 3 * user + later) for user, later in [*((u, 0) for u in range(10)), *returns]]
    data = pl.DataFrame(visits, schema=["user", "at"], orient="row")
    result = by_time(data, cluster="user")
    for (train, test), (before, after) in zip(
        sides(result, "user"), sides(result, "at"), strict=True
    ):
        assert not set(train) & set(test)
        assert test == [user for user, _ in visits if user in test]
        assert max(before) < min(after)


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        (pl.col("at").cast(pl.String), {}),
        (pl.col("at").dt.to_string("%d/%m/%Y"), {}),
        (pl.col("at").dt.to_string("%Y%m%d").cast(pl.Int32), {"date_format": "%Y%m%d"}),
        (pl.col("at").cast(pl.Datetime("ns")), {}),
        (pl.col("at").cast(pl.Datetime("ms")).dt.replace_time_zone("Asia/Tokyo"), {}),
        (pl.col("at").cast(pl.Int32).cast(pl.UInt16), {"gap": 7}),
        (pl.col("at").cast(pl.Int32) / 4, {"gap": "1.75"}),
    ],
)
@pytest.mark.parametrize("stored", ["frame", "csv"])
def test_times_in_any_form_give_the_same_split(spelling, options, stored, tmp_path):
    data = DAYS.with_columns(spelling)
    if stored == "csv":
        data.write_csv(tmp_path / "days.csv")
        data = tmp_path / "days.csv"
    result = by_time(data, **{"gap": "7d"} | options).cast({"id": pl.Int64})
    assert sides(result) == sides(by_time(DAYS, gap="7d"))


def test_the_hour_that_autumn_repeats_stays_in_order():
    first = datetime(2025, 10, 26, 0, 0, tzinfo=UTC)
    instants = pl.Series("at", [first + timedelta(minutes=30 * step) for step in range(4)])
    data = instants.dt.convert_time_zone("Europe/Berlin").to_frame().with_row_index("id")
    assert [test for _, test in sides(by_time(data))] == [[1], [2], [3]]
