"""Some neighbouring periods' rows, each period offered to the evaluation as a source of its own.

The periods share the reading that cannot be narrowed to one of them: the search of the labels, and
of predictions that have no partitions or statistics.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import polars as pl

from evalframe._inputs import TableSource
from evalframe._jobs.feed import Feed
from evalframe._jobs.labels import HASH, Sieve, hashed, with_labels
from evalframe._jobs.periods import Calendar
from evalframe._notices import warn
from evalframe._source import Batches, Engine, Kind, Want

TIME = "job_time"


class _Kept:
    """Batches that are made once for each set of wants, and released together."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Batches] = {}

    def get(self, side: str, wants: Mapping[str, Want], make: Callable[[], Batches]) -> Batches:
        key = (side, *wants.items())
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def release(self) -> None:
        while self._made:
            self._made.popitem()[1].release()


class Window:
    def __init__(
        self, feed: Feed, engine: Engine, calendar: Calendar, periods: Sequence[date]
    ) -> None:
        self.feed, self._engine, self._calendar = feed, engine, calendar
        self._span = periods[0], calendar.shift(periods[-1], 1)
        self._predictions = self._within(feed.predictions, feed.time, self._span)
        self._kept = _Kept()
        self.counts: Counter[date | None] = Counter()
        """How many predictions each period has."""
        self._sieve = self._take_census()

    def close(self) -> None:
        self._kept.release()

    @contextmanager
    def source(self, period: date) -> Iterator["PeriodSource"]:
        source = PeriodSource(self, period, self.feed.columns, self.feed.description)
        try:
            yield source
        finally:
            source.kept.release()

    def rows(self, period: date, wants: Mapping[str, Want]) -> Batches:
        """The period's predictions with their labels, kept."""
        ours, theirs = self.feed.divide(wants)
        if not theirs:
            return self._period_rows(period, ours).keep()
        keys = {key: want.column for key, want in self.feed.keys.items()}
        predictions = self._period_rows(period, ours | self.feed.keys)
        predictions = predictions.map(partial(hashed, list(keys))).keep()
        try:
            labels = self._kept.get("labels", theirs, partial(self._find_labels, theirs))
            return with_labels(self._engine, predictions, labels, self.counts[period], keys)
        finally:
            predictions.release()

    def _take_census(self) -> Sieve | None:
        wants = {TIME: self.feed.time} | self.feed.keys
        times = self._predictions.load(self._engine, wants)
        rows = times.map(partial(_for_census, self._span, list(self.feed.keys))).keep()
        try:
            self.counts = rows.reduce(partial(_count_periods, self._calendar), _add_counts)
            if timeless := self.counts.pop(None, 0):
                warn(f"{timeless:,} rows have no {self.feed.time.column!r}, so are in no period.")
            return Sieve.of(self._engine, rows, self.counts.total()) if self.feed.keys else None
        finally:
            rows.release()

    def _period_rows(self, period: date, wants: Mapping[str, Want]) -> Batches:
        wants = {**wants, TIME: self.feed.time}
        span = period, self._calendar.shift(period, 1)
        own = self._within(self._predictions, self.feed.time, span)
        # A column's type follows from the files that are read, so only the same files are shared.
        if own.files == self._predictions.files:
            rows = self._kept.get("predictions", wants, partial(self._window_rows, wants))
        else:
            rows = own.load(self._engine, wants)
        return rows.map(partial(_during, span))

    def _window_rows(self, wants: Mapping[str, Want]) -> Batches:
        return self._predictions.load(self._engine, wants).map(partial(_during, self._span)).keep()

    def _find_labels(self, wants: Mapping[str, Want]) -> Batches:
        labels, keys = self.feed.labels, self.feed.label_keys
        assert labels is not None
        assert self._sieve is not None
        for time in (want for want in keys.values() if want.kind is Kind.TIME):
            labels = self._within(labels, time, self._span)
        found = labels.load(self._engine, {**wants, **keys})
        return found.map(partial(hashed, list(keys))).map(self._sieve).keep()

    @staticmethod
    def _within(source: TableSource, time: Want, span: tuple[date, date]) -> TableSource:
        return source.within(time.column, time.timezone, *span)


@dataclass(frozen=True)
class PeriodSource:
    window: Window
    period: date
    columns: Sequence[str]
    description: Sequence[str]
    kept: _Kept = field(default_factory=_Kept)

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        rows = self.kept.get("rows", wants, partial(self.window.rows, self.period, wants))
        return rows.map(partial(_only, list(wants)))


def _is_during(span: tuple[date, date]) -> pl.Expr:
    return pl.col(TIME).dt.date().is_between(*span, closed="left")


def _during(span: tuple[date, date], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(_is_during(span))


def _for_census(span: tuple[date, date], keys: list[str], batch: pl.DataFrame) -> pl.DataFrame:
    batch = batch.filter(_is_during(span).fill_null(True))
    return hashed(keys, batch).select(TIME, HASH) if keys else batch


def _count_periods(calendar: Calendar, batch: pl.DataFrame) -> Counter[date | None]:
    return Counter(dict(batch.group_by(calendar.periods_of(pl.col(TIME))).len().iter_rows()))


def _add_counts(counts: list[Counter[date | None]]) -> Counter[date | None]:
    return sum(counts, Counter())


def _only(names: list[str], batch: pl.DataFrame) -> pl.DataFrame:
    return batch[names]
