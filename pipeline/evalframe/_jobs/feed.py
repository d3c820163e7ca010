"""A job's inputs as one source: for its nights, or for a command that is given the job file."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

import polars as pl

from evalframe._inputs import open_source
from evalframe._jobs.definition import Job
from evalframe._jobs.periods import Calendar
from evalframe._joining import JoinedSource, Waiting, open_joined
from evalframe._joining.columns import Stored
from evalframe._joining.reader import TIME, Span, TableReader
from evalframe._joining.time_range import ALL_TIME, time_range
from evalframe._source import Engine


class Feed:
    def __init__(self, job: Job) -> None:
        predictions = open_source(job.inputs, job)
        self.source, self.job = open_joined(
            predictions, job, job.labels, job.lookup, time=job.time, timezone=job.timezone
        )
        """`job` is the job as it is evaluated."""

    def as_of(self, newest: date) -> None:
        """Counts the periods' ages, for `wait`, from this period."""
        self.source = _waiting(self.source, self.job, lambda _: newest)


def as_input(source: JoinedSource, job: Job, where: str | None) -> JoinedSource:
    """The whole periods that `where` can reach, with ages that count from the newest prediction."""
    calendar, tables, span = Calendar(job.period), source.tables, ALL_TIME
    assert tables.time
    if where and isinstance(tables.time.column, Stored):
        span = time_range(where, tables.time.column.name, job)
    if span != ALL_TIME:
        first, last = map(calendar.period_of, span)
        span = first, last if last == span[1] else calendar.shift(last, 1)
        source = source.during(span)

    def newest(engine: Engine) -> date:
        # A prediction just `wait` after the span settles all of it, with no need to read on.
        spans = [(span[0], ALL_TIME[1])]
        if span[1] < ALL_TIME[1]:
            beyond = calendar.shift(span[1], job.wait)
            spans.insert(0, (beyond, calendar.shift(beyond, 1)))
        found = (_newest_day(tables, engine, one) for one in spans)
        return calendar.period_of(next(filter(None, found), span[0]))

    return _waiting(source, job, newest)


def _waiting(source: JoinedSource, job: Job, newest: Callable[[Engine], date]) -> JoinedSource:
    if not source.has_absent:
        return source
    calendar = Calendar(job.period)
    waiting = Waiting(calendar.periods_of, lambda engine: calendar.shift(newest(engine), -job.wait))
    return replace(source, waiting=waiting)


def _newest_day(tables: TableReader, engine: Engine, span: Span) -> date | None:
    return tables.during(span).predictions(engine, {}).reduce(_last_day, _last_of_all)


def _last_day(batch: pl.DataFrame) -> date | None:
    day: date | None = batch.select(pl.col(TIME).max().dt.date()).item()
    return day


def _last_of_all(days: list[date | None]) -> date | None:
    return max(filter(None, days), default=None)
