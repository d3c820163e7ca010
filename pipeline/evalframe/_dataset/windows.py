"""Which spans of time get groups: single periods, rolling windows, and their pasts.

Periods are numbered along the calendar, so a period with no rows still takes its place in a window.
"""

from collections.abc import Collection, Iterable, Iterator
from datetime import date

import numpy as np
import polars as pl

from evalframe._dataset.exclusions import NoRows
from evalframe._dataset.roles import Roles
from evalframe._options import Grain
from evalframe._records import record
from evalframe._tables import PERIOD_UNITS
from evalframe._totals.kernels.arrays import Array, changes

OUTSIDE = -1
# Day 0, the first of January 1970, is a Thursday.
_FIRST_MONDAY = -3


@record
class Periods:
    """What a job knows about the periods that the loaded rows cannot show."""

    wanted: Collection[date] | None = None
    """Those to write rows for; by default, all. The others count only in windows and pasts."""
    first: date | None = None
    """The input's first period, if the source starts later than the input does."""
    last_ready: date | None = None
    """Later periods are younger than `wait`, so their labels are not yet a fair sample."""


@record
class Spans:
    """Spans that do not overlap, so that one level can hold them all.

    A span is a run of neighbouring periods. It is numbered by the code of its first period
    that has rows.
    """

    grain: str
    span_of_period: Array
    """By the period's code; `OUTSIDE` for one that is in none of these."""
    facts: pl.DataFrame
    """The `SPAN_COLUMNS` and `period`, in the row of each span's number."""
    is_shown: bool


SPAN_COLUMNS: dict[str, pl.Expr] = {
    "first_period": pl.lit(None, pl.Int64),
    "last_period": pl.lit(None, pl.Int64),
    "is_hidden": pl.lit(False),
    "is_past": pl.lit(False),
    "is_incomplete": pl.lit(False),
    "is_waiting": pl.lit(False),
}
"""What `Groups.table` says of each group's span, with the values for a group of all time."""


def window_grain(length: int, grain: Grain) -> str:
    """Such as `7d`, `4w` or `3mo`."""
    return f"{length}{PERIOD_UNITS[grain]}"


def find_spans(dates: pl.Series, roles: Roles, periods: Periods) -> Iterator[Spans]:
    """`dates` are the periods that have rows, in order, and then perhaps a null."""
    assert roles.period
    timeline = _Timeline(dates, roles.period, periods)
    shown = timeline.numbers
    if periods.wanted is not None:
        shown = np.intersect1d(shown, timeline.numbers_of(periods.wanted))
        if not shown.size:
            raise NoRows(f"There are no rows in the {roles.period}s that were asked for.")
    yield timeline.spans(roles.period, 1, shown)
    for length in roles.rolling:
        for ends in _without_overlap(shown, length):
            yield timeline.spans(window_grain(length, roles.period), length, ends)
    if roles.past and shown.size:
        # A window shares its past with the single period that it starts on.
        past_ends = np.unique([shown - length for length in (1, *roles.rolling)])
        is_in_a_past = np.zeros(len(dates), bool)
        for ends in _without_overlap(past_ends, roles.past):
            grain = window_grain(roles.past, roles.period)
            yield (pasts := timeline.spans(grain, roles.past, ends, is_shown=False, is_past=True))
            is_in_a_past |= pasts.span_of_period != OUTSIDE
        # The spread of a past's own periods is part of its error, so each needs a value.
        others = np.setdiff1d(timeline.numbers[is_in_a_past[: timeline.numbers.size]], shown)
        if others.size:
            yield timeline.spans(roles.period, 1, others, is_shown=False)


def _without_overlap(ends: Array, length: int) -> Iterator[Array]:
    """Deals the spans that end at these periods into sets, in each of which none overlap."""
    for remainder in np.unique(ends % length):
        yield ends[ends % length == remainder]


class _Timeline:
    def __init__(self, dates: pl.Series, grain: Grain, periods: Periods) -> None:
        self._grain, self._codes = grain, len(dates)
        self.numbers = self.numbers_of(dates.drop_nulls().to_numpy())
        known = self.numbers_of(filter(None, [periods.first]))
        self._first = min([*self.numbers[:1], *known], default=0)
        self._last_ready = self.numbers_of([periods.last_ready or date.max])[0]

    def numbers_of(self, dates: Iterable[date]) -> Array:
        days = np.array(list(dates), "datetime64[D]")
        if self._grain == "month":
            return days.astype("datetime64[M]").astype(np.int64)
        numbers = days.astype(np.int64)
        return (numbers - _FIRST_MONDAY) // 7 if self._grain == "week" else numbers

    def _dates_of(self, numbers: Array) -> Array:
        if self._grain == "month":
            return numbers.astype("datetime64[M]").astype("datetime64[D]")
        days = numbers * 7 + _FIRST_MONDAY if self._grain == "week" else numbers
        return days.astype("datetime64[D]")

    def spans(
        self, grain: str, length: int, ends: Array, is_shown: bool = True, is_past: bool = False
    ) -> Spans:
        """The spans of `length` periods that have these `ends`, which are sorted."""
        last = ends.take(np.searchsorted(ends, self.numbers), mode="clip")
        first = last - length + 1
        inside = np.flatnonzero((first <= self.numbers) & (self.numbers <= last))
        span_of_period = np.full(self._codes, OUTSIDE, np.int32)
        if inside.size:
            edges = changes(last[inside])
            span_of_period[inside] = np.repeat(inside[edges[:-1]], np.diff(edges))
        facts = {
            "period": self._dates_of(last),
            "first_period": first,
            "last_period": last,
            "is_hidden": np.full(last.size, not is_shown),
            "is_past": np.full(last.size, is_past),
            # A window needs all its periods, whereas a past may be shorter than was asked.
            "is_incomplete": (first < self._first) & (not is_past),
            "is_waiting": last > self._last_ready,
        }
        return Spans(grain, span_of_period, pl.DataFrame(facts), is_shown)
