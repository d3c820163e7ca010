"""One run of a job: restate its periods, judge its gates, and publish it all at once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import copy_context
from datetime import date

import polars as pl

from evalframe._engines import open_engine
from evalframe._errors import InputError
from evalframe._evaluation import OWNED_TABLES, Evaluation, NoRows, evaluate_source
from evalframe._interface import option
from evalframe._jobs.definition import Gate, NightlyJob
from evalframe._jobs.feed import Feed
from evalframe._jobs.gates import NO_PREDICTIONS, evaluate_gates, judge
from evalframe._jobs.in_memory import InMemory
from evalframe._jobs.job_file import within
from evalframe._jobs.periods import Calendar
from evalframe._jobs.restatement import check_restatement, label_coverage
from evalframe._jobs.schedule import Schedule
from evalframe._jobs.settings import Settings
from evalframe._jobs.window import KeptSource, Window
from evalframe._jobs.wording import doubts, heading
from evalframe._notices import holding_warnings, listening, progress, warn
from evalframe._source import Engine, Source
from evalframe._storage.runs import Run
from evalframe._storage.store import Store, StoreWriter, Written
from evalframe._tables import TABLES

# How many periods share one pass over the labels. More would save passes, but hold more rows.
WINDOW_PERIODS = 16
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
        self._warnings: dict[str, dict[date, None]] = defaultdict(dict)
        self._doubts: list[str] = []
        self._unlabelled: list[str] = []
        """The headings of the gates that had no labels to judge."""

    def require_predictions(self, feed: Feed) -> None:
        with closing(Window(feed, self._engine, self._calendar, [self._first])) as window:
            if not window.counts:
                raise self._no_predictions(feed, window.counts)

    def restate(self, feed: Feed, writer: StoreWriter) -> None:
        schedule = Schedule(self._job, writer.store, self._first, self._last)
        feed.as_of(max([self._last, *writer.store.periods("runs")]))
        for start in range(0, len(self._periods), WINDOW_PERIODS):
            periods = self._periods[start : start + WINDOW_PERIODS]
            with closing(Window(feed, self._engine, self._calendar, periods)) as window:
                if self._first in periods and not window.counts[self._first]:
                    raise self._no_predictions(feed, window.counts)
                for number, period in enumerate(periods, start + 1):
                    with self._naming(period), self._counting(period, number):
                        self._restate_period(window, period, writer, schedule)
        for period, checks in schedule.changes(self.checks):
            writer.replace("checks", period, checks)
        self._explain_missing_labels(feed)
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
        names = list(map(self._calendar.name, periods))
        if len(names) > 2:
            return f"{names[0]} and {len(names) - 1:,} later {self._job.period}s"
        return " and ".join(names)

    def _restate_period(
        self, window: Window, period: date, writer: StoreWriter, schedule: Schedule
    ) -> None:
        with window.source(period) as source:
            job = window.feed.job
            evaluation = self._evaluate(source, job, period) if window.counts[period] else None
            if not evaluation:
                if period > self._first:
                    warn("Skipped, for lack of predictions.")
                return
            tables = self._stamped(evaluation, source, period)
            run = tables["runs"].row(0, named=True)
            if (stored := writer.store.read("runs", period)).height:
                check_restatement(stored.row(-1, named=True), run, self._job, self._force)
            for table in RESTATED:
                writer.replace(table, period, tables.get(table))
            self._has_labels |= label_coverage(run) > 0
            self._models[period] = set(tables["metrics"]["model"].unique())
            if gates := schedule.due(period):
                stopped = self._models_before(period, writer.store) - self._models[period]
                self._check(gates, source, job, period, stopped)
        # Gates also report an empty period, on the night that would have judged it. That night
        # must have predictions, since a run for one without any stops with an error.
        lagged = self._calendar.shift(period, -self._job.gate_lag)
        if lagged not in self._models and (gates := schedule.due(lagged)):
            self._check(gates, None, job, lagged)

    def _models_before(self, period: date, store: Store) -> set[str]:
        """The models of the last period that had predictions, in this run or in the store."""
        before = max((one for one in self._models if one < period), default=None)
        if before != self._calendar.shift(period, -1):
            known = (*self._models, *store.periods("metrics"))
            before = max((one for one in known if one < period), default=None)
        if before is None:
            return set()
        return self._models.get(before) or set(store.read("metrics", before)["model"].unique())

    def _explain_missing_labels(self, feed: Feed) -> None:
        """Says why gates had no labels: they are late, or they exist and their keys differ."""
        cause = (
            f"they may come later than gate_lag = {self._job.gate_lag} allows. "
            "Raise it, or check the labels."
        )
        span = self._periods[0], self._calendar.shift(self._last, 1)
        if not self._has_labels and (keys := feed.source.during(span).unmatched_keys(self._engine)):
            cause = "no label's key matches a prediction."
            self._doubts.append(
                f"No label matches a prediction of {self._names(self._models)}. {keys} Check `on` "
                "under [labels]. If the keys are of one kind, these labels have not come yet."
            )
        self._doubts += [f"{start} {cause}" for start in self._unlabelled]

    def _evaluate(self, source: Source, job: NightlyJob, period: date) -> Evaluation | None:
        try:
            return evaluate_source(source, job, self._engine, periods_only=True)
        except NoRows:
            if period == self._first:
                raise
            return None

    def _stamped(
        self, evaluation: Evaluation, source: KeptSource, period: date
    ) -> dict[str, pl.DataFrame]:
        matched = source.joined.matched_share if source.joined.has_absent else None
        return self._run.stamp(
            evaluation.tables,
            settings=Settings.of(self._job, self._first, self._last, matched),
            inputs=source.description,
            n_read=evaluation.n_read,
            n_used=evaluation.n_used,
            exclusions=evaluation.exclusions,
            grain=self._job.period,
            period=period,
        )

    def _check(
        self,
        gates: list[Gate],
        source: Source | None,
        job: NightlyJob,
        period: date,
        stopped: Collection[str] = (),
    ) -> None:
        found = []
        for gate, evaluation in evaluate_gates(gates, job, source, self._engine):
            found.append(checks := judge(gate, job, period, evaluation, stopped))
            if evaluation and not evaluation.n_used:
                self._unlabelled.append(heading(checks, gate, job, "has no labels to judge"))
                checks = checks.filter(status=NO_PREDICTIONS)
            self._doubts += doubts(checks, job)
        self.checks[period] = self._run.mark(pl.concat(found))

    def _counting(self, period: date, number: int) -> AbstractContextManager[None]:
        """Reports the period and its number as progress, in place of the evaluation's steps."""
        outside = copy_context()
        message = f"Evaluating {self._calendar.name(period)} ({number} of {len(self._periods)})"
        progress(message)
        return listening(lambda _: outside.copy().run(progress, message))

    @contextmanager
    def _naming(self, period: date) -> Iterator[None]:
        """Adds the period to errors. Warnings are held, so that each is told once a run."""
        with within(self._calendar.name(period)), holding_warnings() as held:
            yield
        for message in held:
            self._warnings[message][period] = None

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
