"""A job with no `time`: one evaluation of all its input, judged by its gates."""

import polars as pl

from evalframe._engines import open_engine
from evalframe._evaluation import OWNED_TABLES, evaluate_source
from evalframe._jobs.definition import Job
from evalframe._jobs.feed import open_job
from evalframe._jobs.gates import evaluate_gates, judge
from evalframe._jobs.in_memory import InMemory
from evalframe._jobs.settings import without_secrets
from evalframe._jobs.window import KeptSource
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
    source = KeptSource(joined)
    with open_engine(job.engine, job.memory_limit) as engine, holding_warnings() as held:
        try:
            evaluation = evaluate_source(source, job, engine)
            judged = evaluate_gates(job.gate, job, source, engine)
            found = [judge(gate, job, None, own) for gate, own in judged]
        finally:
            source.kept.release()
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
        n_read=evaluation.n_read,
        n_used=evaluation.n_used,
        exclusions=evaluation.exclusions,
    )
    if given.out and not dry_run:
        publish(given.out, tables, JOB_TABLES)
    return tables
