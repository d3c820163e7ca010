"""One run of a job: restate its periods, judge its gates, and publish it all at once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from contextvars import copy_context
from datetime import date

import polars as pl

from evalframe._engines import open_engine
from evalframe._errors import InputError
from evalframe._evaluation import OWNED_TABLES, Evaluation
from evalframe._interface import option
from evalframe._jobs.definition import Gate, NightlyJob
from evalframe._jobs.feed import Feed
from evalframe._jobs.gates import NO_PREDICTIONS, judge, watches_segments
from evalframe._jobs.in_memory import InMemory
from evalframe._jobs.job_file import within
from evalframe._jobs.lot import Lot, PeriodResult
from evalframe._jobs.periods import Calendar
from evalframe._jobs.restatement import check_restatement, label_coverage
from evalframe._jobs.schedule import Schedule
from evalframe._jobs.settings import Settings
from evalframe._jobs.stretch import Stretch
from evalframe._jobs.wording import doubts, heading
from evalframe._notices import holding_warnings, listening, progress, warn
from evalframe._source import Engine
from evalframe._storage.runs import Run
from evalframe._storage.store import Store, StoreWriter, Written
from evalframe._tables import TABLES
from evalframe._wording.numbers import counted

# How many periods share one pass over the labels. More would save passes, but hold more rows.
STRETCH_PERIODS = 32
# `checks` is not restated: it records what the gates said on the night.
RESTATED = (*OWNED_TABLES, "runs")


def run_job(
    job: NightlyJob, first: date, last: date, *, force: bool, dry_run: bool, in_memory: InMemory
) -> tuple[Written, pl.DataFrame]:
    """Do the work of each night from the period `first` to the period `last`.

    Returns the files' content, and this run's checks, which may share a file with earlier ones.
    """
    store = Store(job.out, job.task, job.period)
    store.check()
    with open_engine(job.engine, job.memory_limit) as engine:
        night = _Night(job, engine, first, last, force)
        if not store.exists():
            # Taking the lock creates the store, which a run with a wrong date should not do.
            night.require_predictions(Feed(job, in_memory))
        with store.writing(dry_run=dry_run) as writer:
            # The inputs are opened under the lock, so a run that had to wait sees the newest data.
            night.restate(Feed(job, in_memory), writer)
    night.tell()
    checks = pl.concat([TABLES["checks"].empty(), *night.checks.values()])
    return writer.written, TABLES["checks"].sort(checks)


class _Night:
    def __init__(
        self, job: NightlyJob, engine: Engine, first: date, last: date, force: bool
    ) -> None:
        self._job, self._engine, self._force = job, engine, force
        self._first, self._last = first, last
        self._calendar = calendar = Calendar(job.period)
        self._run = Run.start("run")
        self._periods = list(calendar.span(calendar.shift(first, -job.lookback), last))
        self.checks: dict[date, pl.DataFrame] = {}
        self._models: dict[date, set[str]] = {}
        """The models of each period that was restated."""
        self._has_labels = False
        self._warnings: dict[str, set[date]] = defaultdict(set)
        self._doubts: list[str] = []
        self._unlabelled: list[tuple[Gate, str]] = []
        """The gates that had no labels to judge, each with its heading."""

    def require_predictions(self, feed: Feed) -> None:
        if not feed.has_predictions(self._engine, self._first):
            raise self._no_predictions(feed, {})

    def restate(self, feed: Feed, writer: StoreWriter) -> None:
        job, stored = self._job, writer.store.periods("runs")
        schedule = Schedule(job, writer.store, self._first, self._last)
        feed.as_of(max([self._last, *stored]))
        # When an old night is run again, later windows and pasts hold the periods that change.
        end = self._calendar.shift(self._last, job.reach)
        self._periods += [period for period in stored if self._last < period <= end]
        # Windows overlap, so a night that is cut in two would read some periods twice.
        length = max(STRETCH_PERIODS, job.reach and job.lookback + 1 + job.reach)
        for start in range(0, len(self._periods), length):
            periods = self._periods[start : start + length]
            with closing(Stretch(feed, self._engine, periods)) as stretch:
                if self._first in periods and not stretch.counts[self._first]:
                    raise self._no_predictions(feed, stretch.counts)
                self._warn_of_lost_periods(stretch, periods, stored)
                for lot in stretch.lots():
                    self._restate_lot(stretch, lot, writer, schedule)
        for period, checks in schedule.changes(self.checks):
            writer.replace("checks", period, checks)
        self._explain_missing_labels(feed)
        self._warn_of_unsettled_periods(stored)
        for gate in self._job.gate:
            if missed := schedule.missed(gate):
                self._doubts.append(
                    f"Gate {gate.name!r} never judged {self._names(missed)}, which lookback = "
                    f"{self._job.lookback} no longer reaches. Raise it, and run again."
                )

    def tell(self) -> None:
        for message, periods in self._warnings.items():
            warn(f"{self._names(periods)}: {message}")
        for doubt in self._doubts:
            warn(doubt)

    def _names(self, periods: Collection[date]) -> str:
        names = list(map(self._calendar.name, sorted(periods)))
        if len(names) > 2:
            return f"{names[0]} and {len(names) - 1:,} later {self._job.period}s"
        return " and ".join(names)

    def _warn_of_lost_periods(
        self, stretch: Stretch, periods: Sequence[date], stored: Sequence[date]
    ) -> None:
        if reach := self._job.reach:
            start = self._calendar.shift(periods[0], -reach)
            message = (
                "The store has results for predictions that the input no longer has, so windows "
                f"and pasts lack them. Keep {reach + self._job.lookback} {self._job.period}s of "
                "earlier predictions."
            )
            for period in stored:
                if start <= period < periods[-1] and not stretch.counts[period]:
                    self._warnings[message].add(period)

    def _warn_of_unsettled_periods(self, stored: Sequence[date]) -> None:
        """After missed nights, the lookback passes over periods that still waited for labels."""
        job = self._job
        if not stored:
            return
        last_settled = self._calendar.shift(max(stored), -max(job.gate_lag, job.wait))
        if left := [period for period in stored if last_settled < period < self._periods[0]]:
            dates = f"{option('date', str(min(left)))} {option('through', str(max(left)))}"
            self._warnings[
                f"Last evaluated before the labels were in, and now beyond lookback = "
                f"{job.lookback}. To settle the values, run with {dates}. If there are regular "
                f"{job.period}s without a run, raise lookback."
            ].update(left)

    def _restate_lot(
        self, stretch: Stretch, periods: Sequence[date], writer: StoreWriter, schedule: Schedule
    ) -> None:
        place = self._calendar.name(periods[0])
        if reach := self._job.reach:
            place += f", with the {counted(reach, self._job.period)} before it"
        try:
            with within(place), self._counting(periods[-1]):
                lot = Lot(stretch, {one: schedule.due(one) for one in periods}, self._first)
        except InputError:
            if len(periods) == 1:
                raise
            # One at a time, they show which period is at fault, or else need less memory.
            for period in periods:
                self._restate_lot(stretch, [period], writer, schedule)
            return
        for message, told in lot.warnings.items():
            self._warnings[message] |= told
        job = stretch.feed.job
        for period in periods:
            if period not in lot.results:
                if period > self._first:
                    self._warnings["Skipped, for lack of predictions."].add(period)
                continue
            self._replace(period, lot.results[period], stretch.feed, writer)
            for gate in schedule.due(period):
                stopped = self._models_before(period, writer.store) - self._models[period]
                evaluation = lot.evaluations.get((job.for_gate(gate), period))
                earlier = self._checks_before(gate, period, writer.store)
                self._check(gate, job, period, evaluation, stopped, earlier)
            # Gates also report an empty period, on the night that would have judged it. That night
            # must have predictions, since a run for one without any stops with an error.
            for gate in job.gate:
                lagged = self._calendar.shift(period, -job.lag_of(gate))
                if lagged not in self._models and gate in schedule.due(lagged):
                    self._check(gate, job, lagged, None)

    def _replace(self, period: date, result: PeriodResult, feed: Feed, writer: StoreWriter) -> None:
        tables = self._run.stamp(
            result.tables,
            settings=Settings.of(self._job, self._first, self._last, result.matched),
            inputs=feed.source.description,
            counts=result.counts,
            grain=self._job.period,
            period=period,
        )
        run = tables["runs"].row(0, named=True)
        if (stored := writer.store.read("runs", period)).height:
            with within(self._calendar.name(period)), holding_warnings() as held:
                check_restatement(stored.row(-1, named=True), run, self._job, self._force)
            for message in held:
                self._warnings[message].add(period)
        for table in RESTATED:
            writer.replace(table, period, tables.get(table))
        self._has_labels |= label_coverage(run) > 0
        self._models[period] = self._models_in(lambda name: tables.get(name, TABLES[name].empty()))

    def _models_in(self, table: Callable[[str], pl.DataFrame]) -> set[str]:
        """A job whose only metric is psi has rows in `gaps` alone."""
        rows = table("metrics")
        rows = rows if rows.height else table("gaps")
        return set(rows.filter(grain=self._job.period)["model"].unique())

    def _models_before(self, period: date, store: Store) -> set[str]:
        """The models of the last period that had predictions, in this run or in the store."""
        if (before := self._period_before(period, store)) is None:
            return set()
        return self._models.get(before) or self._models_in(lambda name: store.read(name, before))

    def _checks_before(self, gate: Gate, period: date, store: Store) -> pl.DataFrame | None:
        """For a gate on segments' volumes, its checks in the last period that had predictions."""
        if not watches_segments(gate, self._job):
            return None
        if (before := self._period_before(period, store)) is None:
            return None
        own = self.checks.get(before, TABLES["checks"].empty()).filter(gate=gate.name)
        return own if own.height else store.read("checks", before).filter(gate=gate.name)

    def _period_before(self, period: date, store: Store) -> date | None:
        if (previous := self._calendar.shift(period, -1)) in self._models:
            return previous
        known = (*self._models, *store.periods("metrics"))
        return max((one for one in known if one < period), default=None)

    def _explain_missing_labels(self, feed: Feed) -> None:
        """Says why gates had no labels: they are late, or they exist and their keys differ."""
        span = self._periods[0], self._calendar.shift(self._last, 1)
        keys = None if self._has_labels else feed.source.during(span).unmatched_keys(self._engine)
        if keys:
            self._doubts.append(
                f"No label matches a prediction of {self._names(self._models)}. {keys} Check `on` "
                "under [labels]. If the keys are of one kind, these labels have not come yet."
            )
        for gate, start in self._unlabelled:
            self._doubts.append(
                f"{start} no label's key matches a prediction."
                if keys
                else f"{start} they may come later than {gate.lag_key} = {self._job.lag_of(gate)} "
                "allows. Raise it, or check the labels."
            )

    def _check(
        self,
        gate: Gate,
        job: NightlyJob,
        period: date,
        evaluation: Evaluation | None,
        stopped: Collection[str] = (),
        before: pl.DataFrame | None = None,
    ) -> None:
        checks = judge(gate, job, period, evaluation, stopped, before)
        earlier = self.checks.get(period, checks.clear())
        self.checks[period] = pl.concat([earlier, self._run.mark(checks)])
        if set(checks["status"]) - {NO_PREDICTIONS} == {"no_labels"}:
            self._unlabelled.append((gate, heading(checks, gate, job, "has no labels to judge")))
            checks = checks.filter(status=NO_PREDICTIONS)
        self._doubts += doubts(checks, job)

    def _counting(self, period: date) -> AbstractContextManager[None]:
        """Reports the period and its number as progress, in place of the evaluation's steps."""
        outside, number = copy_context(), self._periods.index(period) + 1
        message = f"Evaluating {self._calendar.name(period)} ({number} of {len(self._periods)})"
        progress(message)
        return listening(lambda _: outside.copy().run(progress, message))

    def _no_predictions(self, feed: Feed, counts: Mapping[date | None, int]) -> InputError:
        others = [period for period in counts if period]
        nearest = min(others, key=lambda period: abs(period - self._first), default=None)
        hint = f" The nearest are for {self._calendar.name(nearest)}." if nearest else ""
        return InputError(
            f"There are no predictions for {self._calendar.name(self._first)} in "
            f"{', '.join(feed.source.tables.table.description)}, by {self._job.time!r} in "
            f"{self._job.timezone}.{hint} Check {option('date')}, or run again once they have "
            "arrived."
        )
