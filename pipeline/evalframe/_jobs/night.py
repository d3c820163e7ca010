"""One run of a job: restate its periods, judge its gates, and publish it all at once."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import copy_context
from datetime import date
from pathlib import Path

import polars as pl

from evalframe._engines import open_engine
from evalframe._errors import EvalframeWarning, InputError
from evalframe._evaluation import OWNED_TABLES, Evaluation, NoRows, evaluate_source
from evalframe._jobs.definition import Job
from evalframe._jobs.feed import Feed
from evalframe._jobs.gates import INCONCLUSIVE, judge
from evalframe._jobs.job_file import within, within_gate
from evalframe._jobs.periods import Calendar
from evalframe._jobs.window import Window
from evalframe._jobs.wording import describe, heading
from evalframe._notices import listening, progress, warn
from evalframe._source import Engine, Source
from evalframe._storage.runs import Run
from evalframe._storage.store import Store, StoreWriter, Written
from evalframe._tables import TABLES

# A longer window searches the labels less often, and holds more rows meanwhile.
WINDOW_PERIODS = 16
# Checks record what the gates said on the night, so a later restatement leaves them.
RESTATED = (*OWNED_TABLES, "runs")


def run_job(job: Job, first: date, last: date) -> Written:
    """Do the work of each night from the period `first` to the period `last`."""
    store = Store(Path(job.out), job.task, job.period)
    store.check()
    with open_engine(job.engine, job.memory_limit) as engine:
        night = _Night(job, engine, first, last)
        if not store.folder.exists():
            night.require_predictions(Feed(job))  # Taking the lock would create the store.
        with store.writing() as writer:
            # Listed under the lock: a run that had to wait must not publish an older view.
            night.restate(Feed(job), writer)
    night.tell()
    return writer.written


class _Night:
    def __init__(self, job: Job, engine: Engine, first: date, last: date) -> None:
        self._job, self._engine, self._first = job, engine, first
        self._calendar = calendar = Calendar(job.period)
        self._run = Run.start("run")
        self._periods = list(calendar.span(calendar.shift(first, -job.lookback), last))
        self._judged = {
            calendar.shift(night, -job.gate_lag) for night in calendar.span(first, last)
        }
        self._restated: set[date] = set()
        self._warnings: dict[str, dict[date, None]] = defaultdict(dict)
        self._doubts: list[str] = []

    def require_predictions(self, feed: Feed) -> None:
        with closing(Window(feed, self._engine, self._calendar, [self._first])) as window:
            if not window.counts:
                raise self._no_predictions(feed, window.counts)

    def restate(self, feed: Feed, writer: StoreWriter) -> None:
        for start in range(0, len(self._periods), WINDOW_PERIODS):
            periods = self._periods[start : start + WINDOW_PERIODS]
            with closing(Window(feed, self._engine, self._calendar, periods)) as window:
                if self._first in periods and not window.counts[self._first]:
                    raise self._no_predictions(feed, window.counts)
                for number, period in enumerate(periods, start + 1):
                    with self._naming(period), self._counting(period, number):
                        self._restate_period(window, period, writer)
        self._withdraw_early_checks(writer)

    def tell(self) -> None:
        for message, periods in self._warnings.items():
            names = list(map(self._calendar.name, periods))
            more = f" and {len(names) - 1:,} later {self._job.period}s" * (len(names) > 2)
            warn(f"{names[0] + more if more else ' and '.join(names)}: {message}")
        for doubt in self._doubts:
            warn(doubt)

    def _restate_period(self, window: Window, period: date, writer: StoreWriter) -> None:
        with window.source(period) as source:
            job = window.feed.job
            evaluation = self._evaluate(source, job, period) if window.counts[period] else None
            if not evaluation:
                if period > self._first:
                    warn("Skipped, for lack of predictions.")
                return
            tables = self._stamped(evaluation, source, period)
            for table in RESTATED:
                writer.replace(table, period, tables.get(table))
            self._restated.add(period)
            if period in self._judged:
                writer.replace("checks", period, self._check(source, job, period))
        # An empty period is judged only if its night has predictions, or no run would get so far.
        lagged = self._calendar.shift(period, -self._job.gate_lag)
        if lagged in self._judged and lagged not in self._restated:
            writer.replace("checks", lagged, self._check(None, job, lagged))

    def _withdraw_early_checks(self, writer: StoreWriter) -> None:
        """Those that a shorter gate_lag left would pass for the newest verdict."""
        if all(period <= self._periods[-1] for period in writer.store.periods("runs")):
            newest = max(self._judged)
            for period in writer.store.periods("checks"):
                if period > newest:
                    writer.replace("checks", period, None)

    def _evaluate(self, source: Source, job: Job, period: date) -> Evaluation | None:
        try:
            return evaluate_source(source, job, self._engine, periods_only=True)
        except NoRows:
            if period == self._first:
                raise
            return None

    def _stamped(
        self, evaluation: Evaluation, source: Source, period: date
    ) -> dict[str, pl.DataFrame]:
        return self._run.stamp(
            evaluation.tables,
            settings=self._job,
            inputs=source.description,
            n_read=evaluation.n_read,
            n_used=evaluation.n_used,
            exclusions=evaluation.exclusions,
            grain=self._job.period,
            period=period,
        )

    def _check(self, source: Source | None, job: Job, period: date) -> pl.DataFrame | None:
        found = []
        evaluations: dict[Job, Evaluation] = {}
        for gate in job.gate:
            options = job.for_gate(gate)
            if source and options not in evaluations:
                with within_gate(gate):
                    evaluations[options] = evaluate_source(
                        source, options, self._engine, periods_only=True
                    )
            evaluation = evaluations.get(options)
            found.append(checks := judge(gate, job, period, evaluation))
            doubts = checks.filter(result=INCONCLUSIVE)
            if evaluation and not evaluation.n_used:
                self._doubts.append(
                    f"{heading(checks, gate, job, 'has no labels to judge')} they may come later "
                    f"than gate_lag = {job.gate_lag} allows. Raise it, or check the labels."
                )
            elif doubts.height:
                about = describe(doubts, gate, job, most=3)
                self._doubts.append(heading(checks, gate, job, "is inconclusive") + about)
        return self._run.mark(TABLES["checks"].sort(pl.concat(found))) if found else None

    def _counting(self, period: date, number: int) -> AbstractContextManager[None]:
        """Whatever step the evaluation announces, progress says how far the run has come."""
        outside = copy_context()
        message = f"Evaluating {self._calendar.name(period)} ({number} of {len(self._periods)})"
        progress(message)
        return listening(lambda _: outside.copy().run(progress, message))

    @contextmanager
    def _naming(self, period: date) -> Iterator[None]:
        """Errors name their period. Warnings wait, so that periods can share one."""
        with within(self._calendar.name(period)), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", EvalframeWarning)
            yield
        for warning in caught:
            self._warnings[str(warning.message)][period] = None

    def _no_predictions(self, feed: Feed, counts: Mapping[date | None, int]) -> InputError:
        others = [period for period in counts if period]
        nearest = min(others, key=lambda period: abs(period - self._first), default=None)
        hint = f" The nearest are for {self._calendar.name(nearest)}." if nearest else ""
        return InputError(
            f"There are no predictions for {self._calendar.name(self._first)} in "
            f"{', '.join(feed.predictions.description)}, by {feed.time.column!r} in "
            f"{self._job.timezone}.{hint} Check --date, or run again once they have arrived."
        )
