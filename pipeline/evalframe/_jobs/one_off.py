"""A job with no `time`: one evaluation of all its input, judged by its gates."""

from contextlib import closing
from functools import cache

import polars as pl

from evalframe._engines import open_engine
from evalframe._evaluation import OWNED_TABLES, evaluate_source
from evalframe._jobs.definition import Job
from evalframe._jobs.feed import open_job
from evalframe._jobs.gates import judge
from evalframe._jobs.in_memory import InMemory
from evalframe._jobs.job_file import within_gate
from evalframe._jobs.kept import KeptSource
from evalframe._jobs.settings import without_secrets
from evalframe._jobs.wording import doubts
from evalframe._notices import holding_warnings, warn
from evalframe._storage.folder import check_writable, publish
from evalframe._storage.runs import Run
from evalframe._tables import TABLES

JOB_TABLES = (*OWNED_TABLES, "checks")


def run_once(given: Job, *, dry_run: bool, in_memory: InMemory) -> dict[str, pl.DataFrame]:
    run = Run.start("run")
    if given.out:
        check_writable(given.out, JOB_TABLES)
    joined, job = open_job(given, given, in_memory)
    with (
        open_engine(job.engine, job.memory_limit) as engine,
        holding_warnings() as held,
        closing(KeptSource.of(joined, job, job.gate)) as source,
    ):
        # Gates that need the same evaluation share it.
        evaluated = cache(lambda options: evaluate_source(source, options, engine))
        evaluation, found = evaluated(job), []
        for gate in job.gate:
            with within_gate(gate):
                found.append(judge(gate, job, None, evaluated(job.for_gate(gate))))
    tables = dict(evaluation.tables)
    if found:
        tables["checks"] = TABLES["checks"].sort(pl.concat(found))
        held += doubts(tables["checks"], job)
    for message in dict.fromkeys(held):  # Each gate's evaluation repeats the first one's warnings.
        warn(message)
    tables = run.stamp(
        tables,
        settings=without_secrets(given),
        inputs=source.description,
        counts=evaluation.counts,
    )
    if given.out and not dry_run:
        publish(given.out, tables, JOB_TABLES)
    return tables
