"""Some neighbouring periods' rows, each period offered to the evaluation as a source of its own.

The periods share the reading that cannot be narrowed to one of them: that of the labels and
lookups, and of predictions that have no partitions or statistics.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import polars as pl

from evalframe._jobs.feed import Feed
from evalframe._jobs.periods import Calendar
from evalframe._joining import JoinedSource
from evalframe._joining.reader import TIME, Join, Span, during, is_during
from evalframe._joining.sieve import HASH, Sieve, hashed
from evalframe._notices import warn
from evalframe._source import Batches, Engine, LabelSource, Want


class _Kept:
    """Batches that are made once for each set of wants, and released together."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Batches] = {}

    def get(
        self, table: Hashable, wants: Mapping[str, Want], make: Callable[[], Batches]
    ) -> Batches:
        key = (table, *wants.items())
        if key not in self._made:
            self._made[key] = make().keep()
        return self._made[key]

    def release(self) -> None:
        while self._made:
            self._made.popitem()[1].release()


class Window:
    def __init__(
        self, feed: Feed, engine: Engine, calendar: Calendar, periods: Sequence[date]
    ) -> None:
        self.feed, self._calendar = feed, calendar
        self._span = periods[0], calendar.shift(periods[-1], 1)
        self._tables = feed.source.tables.during(self._span)
        self._kept = _Kept()
        self.counts: Counter[date | None] = Counter()
        """How many predictions each period has."""
        self._sieves: dict[Join, Sieve] = {}
        self._take_census(engine)

    def close(self) -> None:
        self._kept.release()

    @contextmanager
    def source(self, period: date) -> Iterator["KeptSource"]:
        reader = _PeriodReader(self, (period, self._calendar.shift(period, 1)))
        source = KeptSource(replace(self.feed.source, shared=reader))
        try:
            yield source
        finally:
            source.kept.release()

    def predictions(self, engine: Engine, span: Span, wants: Mapping[str, Want]) -> Batches:
        own = self._tables.during(span)
        # A column's type depends on which files are read, so rows are shared only between
        # periods that read the same files.
        if own.table.files != self._tables.table.files:
            return own.predictions(engine, wants)
        rows = self._kept.get(None, wants, partial(self._tables.predictions, engine, wants))
        return rows.map(partial(during, span))

    def joined(self, engine: Engine, join: Join, wants: Mapping[str, Want]) -> Batches:
        def read() -> Batches:
            rows = self._tables.joined(engine, join, wants)
            return rows.map(self._sieves[join]) if join in self._sieves else rows

        return self._kept.get(join, wants, read)

    def _take_census(self, engine: Engine) -> None:
        """Counts the predictions, and makes a sieve for each table that joins on their columns."""
        joins = {
            f"hash {place}": join
            for place, join in enumerate(self.feed.source.joins)
            if not any(need.column.table for need in join.ours.values())
        }
        needs = {key: need for join in joins.values() for key, need in join.ours.items()}
        keys = {name: list(join.ours) for name, join in joins.items()}
        times = self._tables.with_times(engine, needs)
        rows = times.map(partial(_for_census, self._span, keys)).keep()
        try:
            self.counts = rows.reduce(partial(_count_periods, self._calendar), _add_counts)
            if timeless := self.counts.pop(None, 0):
                warn(f"{timeless:,} rows have no {self.feed.job.time!r}, so are in no period.")
            for name, join in joins.items():
                hashes = rows.map(partial(_as_hash, name))
                self._sieves[join] = Sieve.of(engine, hashes, self.counts.total())
        finally:
            rows.release()


@dataclass(frozen=True)
class _PeriodReader:
    window: Window
    span: Span

    def predictions(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        return self.window.predictions(engine, self.span, wants)

    def joined(self, engine: Engine, join: Join, wants: Mapping[str, Want]) -> Batches:
        return self.window.joined(engine, join, wants)


@dataclass(frozen=True)
class KeptSource:
    """Keeps what it has loaded, since a job's gates often want the same columns."""

    joined: JoinedSource
    kept: _Kept = field(default_factory=_Kept)

    @property
    def columns(self) -> Sequence[str]:
        return self.joined.columns

    @property
    def description(self) -> Sequence[str]:
        return self.joined.description

    @property
    def labels(self) -> LabelSource | None:
        return self.joined.labels

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        try:
            rows = self.kept.get(None, wants, partial(self.joined.load, engine, wants))
        finally:
            self.joined.release()
        return rows.map(pl.DataFrame.clone)  # The caller must not be able to release what is kept.


def _for_census(span: Span, keys: Mapping[str, list[str]], batch: pl.DataFrame) -> pl.DataFrame:
    batch = batch.filter(is_during(span).fill_null(True))
    return batch.select(TIME, **{name: hashed(own, batch)[HASH] for name, own in keys.items()})


def _as_hash(name: str, batch: pl.DataFrame) -> pl.DataFrame:
    return batch[name].to_frame(HASH)


def _count_periods(calendar: Calendar, batch: pl.DataFrame) -> Counter[date | None]:
    return Counter(dict(batch.group_by(calendar.periods_of(pl.col(TIME))).len().iter_rows()))


def _add_counts(counts: list[Counter[date | None]]) -> Counter[date | None]:
    return sum(counts, Counter())
