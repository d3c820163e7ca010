"""Calendar arithmetic. A period is named by its first date."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._options import Grain
from evalframe._records import record
from evalframe._wording.names import period_name


@record
class Calendar:
    grain: Grain

    def period_of(self, day: date) -> date:
        if self.grain == "month":
            return day.replace(day=1)
        return day - timedelta(day.weekday()) if self.grain == "week" else day

    def periods_of(self, times: pl.Expr) -> pl.Expr:
        return times.dt.date().dt.truncate({"day": "1d", "week": "1w", "month": "1mo"}[self.grain])

    def shift(self, period: date, steps: int) -> date:
        try:
            if self.grain == "month":
                year, month = divmod(period.year * 12 + period.month - 1 + steps, 12)
                return date(year, month + 1, 1)
            return period + timedelta(steps * (7 if self.grain == "week" else 1))
        except (OverflowError, ValueError):
            raise InputError(
                f"{steps} {self.grain}s from {period} is off the calendar. Check {option('date')}, "
                f"{option('through')} and `lookback`."
            ) from None

    def span(self, first: date, last: date) -> Iterator[date]:
        while first <= last:
            yield first
            first = self.shift(first, 1)

    def name(self, period: date) -> str:
        return period_name(self.grain, period)


def parse_date(given: date | str, option_name: str, timezone: str) -> date:
    """Text with an offset is the date that it is then in `timezone`; a datetime keeps its own."""
    if isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    if given in ("today", "yesterday"):
        return datetime.now(ZoneInfo(timezone)).date() - timedelta(given == "yesterday")
    try:
        moment = datetime.fromisoformat(str(given))
        return (moment.astimezone(ZoneInfo(timezone)) if moment.tzinfo else moment).date()
    except (OverflowError, ValueError):
        raise InputError(
            f"{option(option_name)} cannot be {given!r}. Write a date such as 2024-03-31, an ISO "
            "timestamp, today or yesterday."
        ) from None
