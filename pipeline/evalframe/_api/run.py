"""`evalframe.run`."""

import datetime
import os
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from evalframe._api.paths import local_path
from evalframe._api.result import Result
from evalframe._errors import InputError
from evalframe._interface import job_keys, option
from evalframe._jobs.definition import Job, NightlyJob
from evalframe._jobs.gate_rules import warn_of_false_alarms
from evalframe._jobs.gates import FAIL
from evalframe._jobs.in_memory import InMemory, open_tables, take_tables
from evalframe._jobs.job_file import load_job, parse_job
from evalframe._jobs.night import run_job
from evalframe._jobs.one_off import JOB_TABLES, run_once
from evalframe._jobs.periods import Calendar, parse_date
from evalframe._joining import Labels
from evalframe._metrics.registry import plugin_scope
from evalframe._options import Options, parse


class RunResult(Result):
    """The rows that a run wrote, or with `dry_run` would have written."""

    def __init__(self, job: Job, written: Mapping[str, pl.DataFrame], checks: pl.DataFrame) -> None:
        super().__init__({}, owned=(*JOB_TABLES, "runs"))
        self._job, self._written = job, written
        own = {"checks": checks} if checks.height or "checks" in written else {}
        self._tables = ChainMap(own, written)  # type: ignore[assignment, arg-type]

    @property
    def passed(self) -> bool:
        """False when a gate failed, which is when the command exits with 3."""
        return FAIL not in self.checks["result"]


@plugin_scope()
def run(
    job: str | os.PathLike[str] | Mapping[str, Any],
    *,
    date: datetime.date | str | None = None,
    through: datetime.date | str | None = None,
    engine: str | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> RunResult:
    """Evaluate a job's period that holds `date`, and its lookback, into the job's store.

    A job with no `time` takes no `date`, and evaluates all its input. The result has the rows that
    were written. A failed gate raises nothing: see the result's `passed` and `checks`.

    Args:
        job: A job file, or a dict of its keys, in which any `inputs` may be a table in memory.
        date: Also an ISO timestamp, "today" or "yesterday": text is read in the job's zone.
            A `datetime` names its own date, whatever its zone.
        through: Backfill every period up to the one that holds this date.
        engine: Overrides the job's.
        force: Restate a period even if its label coverage falls by more than half.
        dry_run: Do everything but write.
    """
    chosen = parse(Options, {"engine": engine}).engine
    with job_keys(*NightlyJob.__struct_fields__, *Labels.__struct_fields__):
        loaded, in_memory = _load(job)
        warn_of_false_alarms(loaded)
        loaded = replace(loaded, engine=chosen or loaded.engine)
        if not isinstance(loaded, NightlyJob):
            if date is not None or through is not None:
                raise InputError(
                    f"{option('through' if date is None else 'date')} picks a period, but the job "
                    "has no `time`, so it checks all its input. Leave it out, or set `time` and "
                    "`period`."
                )
            tables = run_once(loaded, dry_run=dry_run, in_memory=in_memory)
            return RunResult(loaded, tables, tables.get("checks", pl.DataFrame()))
        first, last = _periods(loaded, date, through)
        written, checks = run_job(
            loaded, first, last, force=force, dry_run=dry_run, in_memory=in_memory
        )
    return RunResult(loaded, written, checks)


def _load(job: Any) -> tuple[Job, InMemory]:
    if not isinstance(job, Mapping):
        return load_job(local_path(job, "the path of a TOML job file, or a dict")), {}
    keys, tables = take_tables(job)
    loaded = parse_job(keys, Path())
    return loaded, open_tables(tables, loaded)


def _periods(
    job: NightlyJob, date: datetime.date | str | None, through: datetime.date | str | None
) -> tuple[datetime.date, datetime.date]:
    if date is None:
        raise InputError(
            f"The job has a `time`, so it needs a date, such as {option('date', 'yesterday')}."
        )
    first = parse_date(date, "date", job.timezone)
    last = first if through is None else parse_date(through, "through", job.timezone)
    if last < first:
        raise InputError(f"{option('through', last)} is before {option('date', first)}. Swap them.")
    period_of = Calendar(job.period).period_of
    return period_of(first), period_of(last)
