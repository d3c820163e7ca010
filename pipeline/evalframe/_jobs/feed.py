"""A job's inputs as one source: for its nights, or for a command that is given the job file."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from evalframe._inputs import open_source
from evalframe._jobs.definition import Job, NightlyJob
from evalframe._jobs.in_memory import InMemory
from evalframe._jobs.periods import Calendar
from evalframe._joining import JoinedSource, Waiting, open_joined
from evalframe._joining.columns import Computed, Stored
from evalframe._joining.opening import PERIOD_COLUMN, OptionsT, conditions_of
from evalframe._joining.reader import TIME, Span, TableReader
from evalframe._joining.time_range import ALL_TIME, time_range
from evalframe._options import ColumnOptions
from evalframe._source import Engine
from evalframe._tasks import TASKS


def open_job(
    job: Job, options: OptionsT, in_memory: InMemory | None = None, label_data: Any = None
) -> tuple[JoinedSource, OptionsT]:
    """The job's tables as one source, and `options` as they are evaluated on it."""
    return open_joined(
        (in_memory or {}).get(job.inputs[0]) or open_source(job.inputs, options),
        options,
        job.labels,
        job.lookup,
        time=job.time,
        timezone=job.timezone,
        label_data=label_data,
        opened=in_memory,
        period_of=Calendar(job.period).periods_of if job.period else None,
    )


class Feed:
    def __init__(self, job: NightlyJob, in_memory: InMemory) -> None:
        self.source, self.job = open_job(job, job, in_memory)
        """`job` is the job as it is evaluated."""
        if not TASKS[job.task].has_label_coverage:
            # Such a task leaves out no row for lack of a label, so only the join sees labels go.
            self.source = replace(self.source, period_of=Calendar(job.period).periods_of)

    def has_predictions(self, engine: Engine, period: date) -> bool:
        span = period, Calendar(self.job.period).shift(period, 1)
        return _newest_day(self.source.tables, engine, span) is not None

    def as_of(self, newest: date) -> None:
        """Counts the periods' ages, for `wait`, from this period."""
        self.source = _waiting(self.source, self.job, lambda _: newest)


def as_input(source: JoinedSource, job: NightlyJob, options: ColumnOptions) -> JoinedSource:
    """The whole periods that the options select from, aged from the newest prediction."""
    calendar, tables, span = Calendar(job.period), source.tables, ALL_TIME
    assert tables.time
    columns = [tables.time.column.name] if isinstance(tables.time.column, Stored) else []
    if isinstance(source.named.get(PERIOD_COLUMN), Computed):
        columns.append(PERIOD_COLUMN)
    sides = conditions_of(options)
    where = sides.pop("where", None)
    for sql in filter(None, [where, " OR ".join(f"({side}\n)" for side in sides.values())]):
        for start, end in (time_range(sql, column, job) for column in columns):
            span = max(span[0], start), min(span[1], end)
    if span != ALL_TIME:
        first, last = map(calendar.period_of, span)
        span = first, last if last == span[1] else calendar.shift(last, 1)
        source = source.during(span)

    def newest(engine: Engine) -> date:
        # If there is a prediction `wait` periods after the span, all of the span is old enough.
        # That period is tried first, to avoid reading everything up to today.
        spans = [(span[0], ALL_TIME[1])]
        if span[1] < ALL_TIME[1]:
            beyond = calendar.shift(span[1], job.wait)
            spans.insert(0, (beyond, calendar.shift(beyond, 1)))
        found = (_newest_day(tables, engine, one) for one in spans)
        return calendar.period_of(next(filter(None, found), span[0]))

    return _waiting(source, job, newest)


def _waiting(
    source: JoinedSource, job: NightlyJob, newest: Callable[[Engine], date]
) -> JoinedSource:
    if not source.has_absent:
        return source
    calendar = Calendar(job.period)
    waiting = Waiting(calendar.periods_of, lambda engine: calendar.shift(newest(engine), -job.wait))
    return replace(source, waiting=waiting, period_of=calendar.periods_of)


def _newest_day(tables: TableReader, engine: Engine, span: Span) -> date | None:
    return tables.during(span).predictions(engine, {}).reduce(_last_day, _last_of_all)


def _last_day(batch: pl.DataFrame) -> date | None:
    day: date | None = batch.select(pl.col(TIME).max().dt.date()).item()
    return day


def _last_of_all(days: list[date | None]) -> date | None:
    return max(filter(None, days), default=None)
