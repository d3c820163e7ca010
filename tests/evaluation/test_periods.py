"""--time, --period and --timezone."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

import evalframe
from evaluation.tables import refuses, scored, warns

STARTS = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
}


def periods(times, period="day", **options):
    rows = pl.DataFrame({"t": times, "y_true": 1, "y_score": 0.9})
    metrics = evalframe.evaluate(rows, time="t", period=period, metrics="tp", **options).metrics
    assert metrics.select("grain", "period", "n").row(0) == ("all", None, len(rows))
    return dict(metrics.filter(grain=period).select("period", "value").rows())


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Kathmandu", "America/Santiago"])
@pytest.mark.parametrize("period", STARTS)
def test_periods_follow_the_zones_calendar_across_clock_changes(period, zone):
    times = [datetime(2024, 12, 25, tzinfo=UTC) + timedelta(minutes=45 * n) for n in range(9000)]
    days = (time.astimezone(ZoneInfo(zone or "UTC")).date() for time in times)
    stored = pl.Series(times).dt.convert_time_zone("Asia/Tokyo")
    assert periods(stored, period, timezone=zone) == Counter(map(STARTS[period], days))


def test_dates_and_timestamps_without_a_zone_are_already_local():
    # 02:30 on this day never showed on a clock in New York.
    times = [datetime(2025, 3, 9, 0, 30), datetime(2025, 3, 9, 2, 30), datetime(2025, 3, 9, 23, 30)]
    wanted = {date(2025, 3, 9): 3}
    assert periods([time.date() for time in times], timezone="America/New_York") == wanted
    with warns("have no zone"):
        assert periods(times, timezone="America/New_York") == wanted


def test_a_row_with_no_time_is_only_in_the_overall_rows():
    with warns("1 rows have no time"):
        assert periods([date(2025, 1, 1), None]) == {date(2025, 1, 1): 1}


def test_a_periods_segment_is_the_filtered_table():
    rows = scored(t=[date(2025, 1, 1), date(2025, 2, 9)] * 3, g=list("xxxxyy"))
    whole = evalframe.evaluate(rows, time="t", period="month", by="g")
    alone = evalframe.evaluate(rows.filter(t=date(2025, 2, 9)), by="g")
    for name in ("metrics", "confusion", "curves", "calibration"):
        own = getattr(whole, name).filter(period=date(2025, 2, 1))
        assert own.drop("grain", "period", "run_id").equals(
            getattr(alone, name).drop("grain", "period", "run_id")
        )


def test_an_id_may_recur_in_another_period():
    days = [date(2025, 1, 1), date(2025, 1, 2)]
    assert periods(days, id="y_true") == dict.fromkeys(days, 1)
    with refuses("must be unique"):
        periods(days, "month", id="y_true")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time": "t"}, "needs period="),
        ({"period": "day"}, "needs time="),
        ({"time": "t", "period": "weekly"}, "Did you mean 'week'"),
        ({"time": "t", "period": "day", "timezone": "Berlin"}, "Europe/Berlin"),
        ({"time": "y_score", "period": "day"}, "'y_score'"),
    ],
)
def test_a_bad_request_is_explained(options, cause):
    with refuses(cause):
        evalframe.evaluate(scored(t=date(2025, 1, 1)), **options)
