"""The shell commands that follow up a failed gate."""

import shlex
from collections.abc import Iterator
from datetime import date

import polars as pl

from evalframe._interface import option
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.periods import Calendar
from evalframe._joining.opening import PERIOD_COLUMN
from evalframe._metrics.selection import Metric, example_of, is_psi, metrics_of, parse_metric
from evalframe._tables import OVERALL


def commands(gate: Gate, job: Job, failed: pl.DataFrame, path: str) -> Iterator[str]:
    """`failed` has the gate's failed checks in one period, and `path` is that of the job file."""

    def command(name: str, metric: str, **conditions: str) -> str:
        by = [] if gate.segment_by == OVERALL else [option("by", gate.segment_by)]
        given = (option(key, sql) for key, sql in conditions.items())
        return " ".join(
            ["evalframe", name, shlex.quote(path), *given, option("metrics", metric), *by]
        )

    if not job.period:
        yield f"To look into it: {command('evaluate', gate.metric)}"
        return
    calendar, last = Calendar(job.period), failed["period"][0]
    first = calendar.shift(last, 1 - (gate.rolling or 1))
    earliest = calendar.shift(last, -job.for_gate(gate).reach)
    where = _between(earliest, last)
    if job.where:
        # A comment at the end of the job's condition would swallow the bracket.
        end = "\n)" if "--" in job.where else ")"
        where = f"({job.where}{end} AND {where}"
    yield f"To look into it: {command('evaluate', gate.metric, where=where)}"
    # With no value, the gate failed for want of something to compare.
    if earliest < first and failed["value"].count() and (metric := _to_explain(gate, job)):
        before, after = _between(earliest, calendar.shift(first, -1)), _between(first, last)
        yield f"To see where it changed: {command('explain', metric, before=before, after=after)}"


def _between(first: date, last: date) -> str:
    if first == last:
        return f"{PERIOD_COLUMN} = '{first}'"
    return f"{PERIOD_COLUMN} BETWEEN '{first}' AND '{last}'"


def _to_explain(gate: Gate, job: Job) -> str | None:
    """The gate's metric, or else the first that `explain` can split and that needs the same."""

    def needs(metric: Metric) -> tuple[bool, ...]:
        return metric.needs_truth, metric.needs_scores, metric.needs_threshold

    own = parse_metric(gate.metric, job.task)
    if own.scale == "count":
        return None
    fitting = (
        metric.label
        for metric in (own, *map(example_of, metrics_of(job.task)))
        if metric.has_slope and metric.scale != "count" and not is_psi(metric)
        if needs(metric) == needs(own)
    )
    return next(fitting, None)
