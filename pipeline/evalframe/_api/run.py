"""`evalframe.run`."""

import datetime
import os
from collections import ChainMap

import polars as pl
from msgspec.structs import replace

from evalframe._api.paths import local_path
from evalframe._api.result import Result
from evalframe._errors import InputError
from evalframe._interface import job_keys, option
from evalframe._jobs.definition import Job
from evalframe._jobs.gates import FAIL
from evalframe._jobs.job_file import load_job
from evalframe._jobs.night import RESTATED, run_job
from evalframe._jobs.periods import Calendar, parse_date
from evalframe._joining import Labels
from evalframe._metrics.registry import plugin_scope
from evalframe._options import Options, parse
from evalframe._storage.store import Written


class RunResult(Result):
    """The rows that a run wrote to its store."""

    def __init__(self, job: Job, written: Written, checks: pl.DataFrame) -> None:
        super().__init__({}, owned=(*RESTATED, "checks"))
        self._job, self._written = job, written
        own = {"checks": checks} if checks.height or "checks" in written else {}
        self._tables = ChainMap(own, written)  # type: ignore[assignment, arg-type]

    @property
    def passed(self) -> bool:
        """False when a gate failed, which is when the command exits with 3."""
        return FAIL not in self.checks["result"]


@plugin_scope()
def run(
    job: str | os.PathLike[str],
    *,
    date: datetime.date | str,
    through: datetime.date | str | None = None,
    engine: str | None = None,
    force: bool = False,
) -> RunResult:
    """Evaluate a job file's period that holds `date`, and its lookback, into the job's store.

    `date` may also be an ISO timestamp, "today" or "yesterday": text is read in the job's zone.
    A `datetime` names its own date, whatever its zone.
    `force` restates a period even if its label coverage falls by more than half.
    `through` backfills every period up to the one that holds it, and `engine` overrides the job's.
    The result has the rows that were written. A failed gate raises nothing: see the result's
    `passed` and `checks`.
    """
    chosen = parse(Options, {"engine": engine}).engine
    with job_keys(*Job.__struct_fields__, *Labels.__struct_fields__):
        loaded = load_job(local_path(job, "the path of a TOML job file"))
        loaded = replace(loaded, engine=chosen or loaded.engine)
        first = parse_date(date, "date", loaded.timezone)
        last = first if through is None else parse_date(through, "through", loaded.timezone)
        if last < first:
            raise InputError(
                f"{option('through', last)} is before {option('date', first)}. Swap them."
            )
        period_of = Calendar(loaded.period).period_of
        written, checks = run_job(loaded, period_of(first), period_of(last), force)
    return RunResult(loaded, written, checks)
