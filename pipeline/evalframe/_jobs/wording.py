"""Sentences about checks that did not pass: which model and segment, and by how much."""

import shlex
from collections.abc import Iterator
from datetime import date

import polars as pl

from evalframe._interface import option
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.gates import FAIL, INCONCLUSIVE, NO_MATCH, NO_PREDICTIONS, ONE_CLASS
from evalframe._joining.opening import PERIOD_COLUMN
from evalframe._tables import OVERALL
from evalframe._wording.names import period_name
from evalframe._wording.numbers import Row, apart, counted, interval, number
from evalframe._wording.segments import equation


def failures(checks: pl.DataFrame, job: Job, most: int, path: str) -> Iterator[str]:
    """A message for each gate and period that failed. `path` is that of the job file."""
    for gate, failed in _by_gate(checks.filter(result=FAIL), job):
        message = heading(failed, gate, job, "failed") + _describe(failed, gate, job, most)
        if failed["n"].sum():
            message += f"\n  To look into it: {_command(gate, job, failed['period'][0], path)}"
        yield message


def doubts(checks: pl.DataFrame, job: Job) -> Iterator[str]:
    """A message for each gate and period that was inconclusive."""
    for gate, unsure in _by_gate(checks.filter(result=INCONCLUSIVE), job):
        yield heading(unsure, gate, job, "is inconclusive") + _describe(unsure, gate, job, most=3)


def _by_gate(checks: pl.DataFrame, job: Job) -> Iterator[tuple[Gate, pl.DataFrame]]:
    gates = {gate.name: gate for gate in job.gate}
    for own in checks.sort("period", "gate").partition_by("period", "gate"):
        yield gates[own["gate"][0]], own


def _command(gate: Gate, job: Job, period: date | None, path: str) -> str:
    """The shell command that evaluates the gate's metric and segments on the rows it judged."""
    words = ["evalframe evaluate", shlex.quote(path)]
    if period:
        where = f"{PERIOD_COLUMN} = '{period}'"
        if job.where:
            # A comment at the end of the job's condition would swallow the bracket.
            end = "\n)" if "--" in job.where else ")"
            where = f"({job.where}{end} AND {where}"
        words.append(option("where", where))
    words.append(option("metrics", gate.metric))
    if gate.segment_by != OVERALL:
        words.append(option("by", gate.segment_by))
    return " ".join(words)


def _describe(checks: pl.DataFrame, gate: Gate, job: Job, most: int) -> str:
    """Some of one gate's checks in one period, the furthest from the bound first."""
    excess = (pl.col("value") - pl.col("bound")) * (1 if gate.min is None else -1)
    worst = checks.sort(excess, descending=True, nulls_last=True, maintain_order=True).head(most)
    lines = [_sentence(check, gate, job) for check in worst.iter_rows(named=True)]
    if checks.height > most:
        lines.append(f"and {checks.height - most:,} more, in the checks table.")
    return "".join(f"\n  {line}" for line in lines)


def heading(checks: pl.DataFrame, gate: Gate, job: Job, outcome: str) -> str:
    when = f" for {period_name(job.period, checks['period'][0])}" if job.period else ""
    return f"Gate {gate.name!r} {outcome}{when}:"


def _sentence(check: Row, gate: Gate, job: Job) -> str:
    if check["status"] == NO_PREDICTIONS and check["model"]:
        return f"{check['model']} has no predictions in that {job.period}. Has it stopped logging?"
    if check["status"] == NO_PREDICTIONS:
        return f"That {job.period} has no predictions. Check the input, and gate_lag."
    if check["status"] == NO_MATCH:
        named = {"model": gate.model, "target": gate.target, "baseline": check["baseline"]}
        sought = " and ".join(f"{key} = {name!r}" for key, name in named.items() if name)
        place = f"that {job.period}" if job.period else "the input"
        return f"Nothing in {place} matches {sought or 'the gate'}. Check the spelling."
    subject = _subject(check)
    if check["status"] == ONE_CLASS:
        wait = "raise gate_lag" if job.period else "set `absent`"
        return (
            f"{subject}: the {check['n']:,} labelled rows are all of one class and others have no "
            f"label, so they are no fair sample. Supply the other labels, or {wait}."
        )
    if check["value"] is None:
        return f"{subject}: {gate.metric} has no value ({check['status']})."
    if check["status"] != "ok":
        return f"{subject}: {check['n']:,} rows are fewer than min_rows = {gate.min_rows:,}."
    return f"{subject}: {_finding(check, gate)} ({_evidence(check, gate)})."


def _subject(check: Row) -> str:
    parts = [check["model"], "overall" if check["segment_by"] == OVERALL else equation(check)]
    return ", ".join(parts + ([] if check["target"] is None else [f"target {check['target']}"]))


def _finding(check: Row, gate: Gate) -> str:
    value, gap = apart(check["value"], gate.bound)[0], number(abs(check["value"] - gate.bound))
    if gate.max_drop is not None:
        return (
            f"{gate.metric} is {value} worse than {check['baseline']}'s, "
            f"{gap} beyond max_drop = {gate.bound:.12g}"
        )
    side = "above max" if gate.min is None else "below min"
    return f"{gate.metric} is {value}, {gap} {side} = {gate.bound:.12g}"


def _evidence(check: Row, gate: Gate) -> str:
    low, high, rows = check["ci_low"], check["ci_high"], counted(check["n"], "row")
    if low is None or high is None:
        why = "" if gate.max_drop is None else "too few examples for a drop to be sure, so "
        return f"{why}no interval; {rows}"
    doubt = ", which includes the bound" if low <= gate.bound <= high else ""
    return f"interval {interval(check)}{doubt}; {rows}"
