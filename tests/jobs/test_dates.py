"""--date, in the job's zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import evalframe
from evalframe._jobs.periods import parse_date
from jobs.world import ROWS, day


@pytest.mark.parametrize(
    ("given", "number"),
    [
        ("2024-03-01", 1),
        ("2024-03-01T23:00:00", 1),
        ("2024-03-01T23:00:00Z", 2),
        ("2024-03-02 01:00:00+12:00", 1),
        (datetime(2024, 3, 1, 23, tzinfo=UTC), 1),
        (datetime(2024, 3, 2, 1, tzinfo=ZoneInfo("Etc/GMT-12")), 2),
    ],
)
def test_text_is_read_in_the_jobs_zone_and_a_datetime_keeps_its_date(world, given, number):
    world.add(1)
    world.job(timezone="Asia/Tokyo")
    assert evalframe.run(world.path, date=given).runs["period"].to_list() == [day(number)]


@pytest.mark.parametrize("zone", ["Etc/GMT-14", "Etc/GMT+12"])
@pytest.mark.parametrize(("word", "days"), [("today", 0), ("yesterday", 1)])
def test_today_and_yesterday_are_the_zones(zone, word, days):
    before = datetime.now(ZoneInfo(zone)).date()
    found = parse_date(word, "date", zone) + timedelta(days)
    assert found in (before, datetime.now(ZoneInfo(zone)).date())


@pytest.mark.parametrize(("zone", "hours"), [("utc", 24), ("+02:00", 22), ("-0300", 21)])
def test_a_zone_may_be_an_offset_or_utc_in_lower_case(world, zone, hours):
    table = world.add(1)
    world.job(timezone=zone)
    assert world.run(1).runs["n_read"].to_list() == [table.height * hours // 24]
    metrics = evalframe.evaluate(table, time="at", period="day", timezone=zone).metrics
    assert set(metrics.filter(period=day(1))["n"]) == {ROWS * hours // 24}


@pytest.mark.parametrize("zone", ["+05:30", "UTC+2", "*", "../UTC"])
def test_other_zones_are_refused_with_what_to_write(world, zone):
    world.job(timezone=zone)
    with pytest.raises(evalframe.InputError, match=r"timezone.* is not known.*whole hours"):
        world.run(1)
