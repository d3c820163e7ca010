"""All that a run computes for some periods that are read together. Nothing is written here."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date
from functools import cached_property, partial

import polars as pl
from msgspec.structs import replace

from evalframe._dataset.conditions import Condition
from evalframe._evaluation import Evaluation, NoRows, Periods, evaluate_source
from evalframe._evaluation.by_period import alike_periods, depends_on_neighbours
from evalframe._jobs.definition import Gate, NightlyJob
from evalframe._jobs.job_file import within_gate
from evalframe._jobs.kept import KeptSource
from evalframe._jobs.periods import Calendar
from evalframe._jobs.stretch import Stretch
from evalframe._joining.time_range import ALL_TIME
from evalframe._notices import holding_warnings, warn
from evalframe._records import record
from evalframe._source import Source
from evalframe._tables import TABLES, RowCounts

# Whether the input starts earlier is first asked of this many periods, which spares the history.
_NEARBY_PERIODS = 8


@record
class PeriodResult:
    tables: dict[str, pl.DataFrame]
    counts: RowCounts
    matched: float | None
    """The share of the predictions that a label matched, where the counts do not show it."""


class Lot:
    def __init__(
        self, stretch: Stretch, due: Mapping[date, Sequence[Gate]], required: date
    ) -> None:
        """`due` has each period, with the gates that judge it. `required` must not be empty."""
        self._stretch, self._engine, self._required = stretch, stretch.engine, required
        self._job = job = stretch.feed.job
        self._calendar = Calendar(job.period)
        self.results: dict[date, PeriodResult] = {}
        """Of the periods that have rows to evaluate."""
        self.evaluations: dict[tuple[NightlyJob, date], Evaluation] = {}
        """By a gate's options, which gates that need the same evaluation share."""
        self.warnings: dict[str, set[date]] = defaultdict(set)
        if not (periods := [period for period in due if stretch.counts[period]]):
            return
        self._periods = periods
        gates = list(dict.fromkeys(gate for period in periods for gate in due[period]))
        with self._telling(periods):
            self._source = KeptSource.of(stretch.source(list(due)), job, gates)
        with closing(self._source):
            with self._telling(periods):
                self._source.load(self._engine, {})
            self._evaluate_periods()
            if self.results and (job.rolling or job.past):
                self._add_windows()
            for gate in gates:
                with within_gate(gate):
                    self._evaluate_gate(gate, [one for one in self.results if gate in due[one]])

    def _evaluate_periods(self) -> None:
        options = replace(self._job, rolling=(), past=None)
        for counts, evaluation in self._each_alone(options, self._periods):
            parts = _by_period(evaluation.tables, counts)
            for period, own in counts.items():
                self.results[period] = PeriodResult(parts[period], own, self._matched(period))

    def _matched(self, period: date) -> float | None:
        share = self._source.joined.matched_shares.get(period)
        if share == 0 and self._last_ready and period <= self._last_ready:
            with self._telling([period]):
                warn(
                    "No label at all matches the period, so `absent` is not applied there. Has "
                    "the label feed stopped?"
                )
        return share

    def _add_windows(self) -> None:
        job = self._job
        # With no window, only the gaps are taken, and they compare no model with the baseline.
        pooled = self._pooled(job if job.rolling else replace(job, baseline=None), self.results)
        added = {}
        for name, rows in pooled.tables.items():
            is_added = pl.col("grain") != job.period
            added[name] = rows.filter(
                is_added | (pl.col("against") == "past") if name == "gaps" else is_added
            )
        for period, parts in _by_period(added, self.results).items():
            tables = self.results[period].tables
            for name, rows in parts.items():
                tables[name] = TABLES[name].sort(pl.concat([tables.get(name, rows.clear()), rows]))

    def _evaluate_gate(self, gate: Gate, periods: Sequence[date]) -> None:
        options = self._job.for_gate(gate)
        if not (periods := [one for one in periods if (options, one) not in self.evaluations]):
            return
        if options.rolling or options.past:
            pooled = self._pooled(options, periods)
            self.evaluations |= {(options, period): pooled for period in periods}
            return
        for counts, evaluation in self._each_alone(options, periods):
            self.evaluations |= {(options, period): evaluation for period in counts}

    def _each_alone(
        self, options: NightlyJob, periods: Sequence[date]
    ) -> Iterator[tuple[Mapping[date, RowCounts], Evaluation]]:
        """Evaluations in which no period's rows depend on another period."""
        sets: list[Mapping[date, RowCounts | None]] = [{period: None} for period in periods]
        if len(periods) > 1 and not depends_on_neighbours(options):
            source = self._source.only(periods)
            with self._telling(periods):
                sets = list(alike_periods(source, options, self._engine, self._calendar.periods_of))
        for some in sets:
            try:
                with self._telling(some):
                    found = evaluate_source(
                        self._source.only(some), options, self._engine, periods_only=True
                    )
            except NoRows:
                if self._required in some:
                    raise
                continue
            yield {period: own or found.counts for period, own in some.items()}, found

    def _pooled(self, options: NightlyJob, periods: Collection[date]) -> Evaluation:
        """An evaluation with these periods' windows and pasts."""
        start = self._calendar.shift(min(periods), -options.reach)
        source = self._source.only(list(self._calendar.span(start, max(periods))))
        # Its warnings would repeat what was said of each period on its own.
        with holding_warnings():
            first = self._earlier_start(options, min(periods))
            known = Periods(list(periods), first, self._last_ready)
            return evaluate_source(source, options, self._engine, True, known)

    @cached_property
    def _last_ready(self) -> date | None:
        waiting = self._source.joined.waiting
        return waiting.last_ready(self._engine) if waiting else None

    def _earlier_start(self, options: NightlyJob, period: date) -> date | None:
        """The first period of `period`'s longest window, if the input has begun by then.

        The rows that were read cannot tell a new input from one that pauses, as at a weekend.
        """
        if not options.rolling:
            return None
        start = self._calendar.shift(period, 1 - max(options.rolling))
        read = self._calendar.span(self._calendar.shift(self._periods[0], -self._job.reach), start)
        filled = [one for one in read if self._stretch.counts[one]]
        if filled and (not options.where or self._has_rows(self._source.only(filled))):
            return start
        nearby = self._calendar.shift(start, -_NEARBY_PERIODS)
        for span in ((nearby, start), (ALL_TIME[0], nearby)):
            earlier = self._stretch.feed.source.during(span)
            has_rows = self._has_rows(earlier)
            earlier.release()
            if has_rows:
                return start
        return None

    def _has_rows(self, source: Source) -> bool:
        assert self._source.time
        where = Condition.parse(self._job.where or "TRUE", "where")
        wants = {"time": self._source.time, **where.wants(list(source.columns))}
        return source.load(self._engine, wants).reduce(partial(_any_meets, where), any)

    @contextmanager
    def _telling(self, periods: Collection[date]) -> Iterator[None]:
        with holding_warnings() as held:
            yield
        for message in held:
            self.warnings[message].update(periods)


def _by_period(
    tables: Mapping[str, pl.DataFrame], periods: Collection[date]
) -> dict[date, dict[str, pl.DataFrame]]:
    parts = {name: rows.partition_by("period", as_dict=True) for name, rows in tables.items()}
    return {
        period: {name: parts[name].get((period,), rows.clear()) for name, rows in tables.items()}
        for period in periods
    }


def _any_meets(where: Condition, batch: pl.DataFrame) -> bool:
    return where.holds(batch).any()
