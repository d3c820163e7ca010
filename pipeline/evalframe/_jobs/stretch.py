"""Some neighbouring periods' rows, any span of which is offered as a source of its own.

The spans share the reading that cannot be narrowed to one of them: that of the labels and lookups,
and of predictions that have no partitions or statistics.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from evalframe._jobs.feed import Feed
from evalframe._jobs.kept import Kept
from evalframe._jobs.periods import Calendar
from evalframe._joining import JoinedSource
from evalframe._joining.reader import TIME, Join, Span, during, is_during
from evalframe._joining.sieve import HASH, Sieve, hashed
from evalframe._notices import warn
from evalframe._records import record
from evalframe._source import Batches, Engine, Want


class Stretch:
    def __init__(self, feed: Feed, engine: Engine, periods: Sequence[date]) -> None:
        self.feed, self.engine, self._periods = feed, engine, periods
        self._calendar = Calendar(feed.job.period)
        self._span = self._span_of(periods)
        self._tables = feed.source.tables.during(self._span)
        self._kept = Kept()
        self.counts: Counter[date | None] = Counter()
        """How many predictions each period has, including those that only windows reach."""
        self._sieves: dict[Join, Sieve] = {}
        self._take_census()

    def close(self) -> None:
        self._kept.release()

    def lots(self) -> Iterator[list[date]]:
        """The periods in runs that are read together: small ones, or all if windows overlap."""
        lot: list[date] = []
        for period in self._periods:
            rows = sum(self.counts[one] for one in (*lot, period))
            if lot and rows > self.engine.batch_rows and not self.feed.job.reach:
                yield lot
                lot = []
            lot.append(period)
        yield lot

    def source(self, periods: Sequence[date]) -> JoinedSource:
        """The rows of these periods, and of those that their windows and pasts reach."""
        return replace(self.feed.source, shared=_SpanReader(self, self._span_of(periods)))

    def predictions(self, engine: Engine, span: Span, wants: Mapping[str, Want]) -> Batches:
        own = self._tables.during(span)
        # A column's type depends on which files are read, so rows are shared only between
        # spans that read the same files.
        if span == self._span or own.table.files != self._tables.table.files:
            return own.predictions(engine, wants)
        rows = self._kept.get(None, wants, partial(self._tables.predictions, engine, wants))
        return rows.map(partial(during, span))

    def joined(self, engine: Engine, join: Join, wants: Mapping[str, Want]) -> Batches:
        def read() -> Batches:
            rows = self._tables.joined(engine, join, wants)
            return rows.map(self._sieves[join]) if join in self._sieves else rows

        return self._kept.get(join, wants, read)

    def _span_of(self, periods: Sequence[date]) -> Span:
        shift = self._calendar.shift
        return shift(periods[0], -self.feed.job.reach), shift(periods[-1], 1)

    def _take_census(self) -> None:
        """Counts the predictions, and makes a sieve for each table that joins on their columns."""
        joins = {
            f"hash {place}": join
            for place, join in enumerate(self.feed.source.joins)
            if not any(need.column.table for need in join.ours.values())
        }
        needs = {key: need for join in joins.values() for key, need in join.ours.items()}
        keys = {name: list(join.ours) for name, join in joins.items()}
        times = self._tables.with_times(self.engine, needs)
        rows = times.map(partial(_for_census, self._span, keys)).keep()
        try:
            self.counts = rows.reduce(partial(_count_periods, self._calendar), _add_counts)
            if timeless := self.counts.pop(None, 0):
                warn(f"{timeless:,} rows have no {self.feed.job.time!r}, so are in no period.")
            for name, join in joins.items():
                hashes = rows.map(partial(_as_hash, name))
                self._sieves[join] = Sieve.of(self.engine, hashes, self.counts.total())
        finally:
            rows.release()


@record
class _SpanReader:
    stretch: Stretch
    span: Span

    def predictions(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        return self.stretch.predictions(engine, self.span, wants)

    def joined(self, engine: Engine, join: Join, wants: Mapping[str, Want]) -> Batches:
        return self.stretch.joined(engine, join, wants)


def _for_census(span: Span, keys: Mapping[str, list[str]], batch: pl.DataFrame) -> pl.DataFrame:
    batch = batch.filter(is_during(span).fill_null(True))
    return batch.select(TIME, **{name: hashed(own, batch)[HASH] for name, own in keys.items()})


def _as_hash(name: str, batch: pl.DataFrame) -> pl.DataFrame:
    return batch[name].to_frame(HASH)


def _count_periods(calendar: Calendar, batch: pl.DataFrame) -> Counter[date | None]:
    return Counter(dict(batch.group_by(calendar.periods_of(pl.col(TIME))).len().iter_rows()))


def _add_counts(counts: list[Counter[date | None]]) -> Counter[date | None]:
    return sum(counts, Counter())
