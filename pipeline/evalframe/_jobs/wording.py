"""Sentences about checks that did not pass: which model and segment, and by how much."""

from collections.abc import Iterator

import polars as pl
from msgspec.structs import asdict

from evalframe._jobs.commands import commands
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.gates import (
    FAIL,
    INCONCLUSIVE,
    LOW_COVERAGE,
    NO_MATCH,
    NO_PREDICTIONS,
    ONE_CLASS,
    excess,
)
from evalframe._tables import OVERALL
from evalframe._tasks import TASKS
from evalframe._wording.gates import other_side
from evalframe._wording.names import period_name
from evalframe._wording.numbers import Row, apart, counted, interval, number
from evalframe._wording.segments import equation


def failures(checks: pl.DataFrame, job: Job, most: int, path: str) -> Iterator[str]:
    """A message for each gate and period that failed. `path` is that of the job file."""
    for gate, failed in _by_gate(checks.filter(result=FAIL), job):
        message = heading(failed, gate, job, "failed") + _describe(failed, gate, job, most)
        if failed["n"].sum():
            message += "".join(f"\n  {line}" for line in commands(gate, job, failed, path))
        yield message


def doubts(checks: pl.DataFrame, job: Job) -> Iterator[str]:
    """A message for each gate and period that was inconclusive."""
    for gate, unsure in _by_gate(checks.filter(result=INCONCLUSIVE), job):
        yield heading(unsure, gate, job, "is inconclusive") + _describe(unsure, gate, job, most=3)


def _by_gate(checks: pl.DataFrame, job: Job) -> Iterator[tuple[Gate, pl.DataFrame]]:
    gates = {gate.name: gate for gate in job.gate}
    for own in checks.sort("period", "gate").partition_by("period", "gate"):
        yield gates[own["gate"][0]], own


def _describe(checks: pl.DataFrame, gate: Gate, job: Job, most: int) -> str:
    """Some of one gate's checks in one period, the furthest from the bound first."""
    worst = checks.sort(excess(gate), descending=True, nulls_last=True, maintain_order=True)
    worst = worst.head(most)
    lines = [_sentence(check, gate, job) for check in worst.iter_rows(named=True)]
    if checks.height > most:
        lines.append(f"and {checks.height - most:,} more, in the checks table.")
    return "".join(f"\n  {line}" for line in lines)


def heading(checks: pl.DataFrame, gate: Gate, job: Job, outcome: str) -> str:
    when = f" for {period_name(job.grain_of(gate), checks['period'][0])}" if job.period else ""
    return f"Gate {gate.name!r} {outcome}{when}:"


def _sentence(check: Row, gate: Gate, job: Job) -> str:
    if check["status"] == NO_PREDICTIONS and check["model"]:
        who = check["model"] if check["segment"] is None else _subject(check)
        return f"{who} has no predictions in that {job.period}. Has it stopped logging?"
    if check["status"] == NO_PREDICTIONS:
        return f"That {job.period} has no predictions. Check the input, and {gate.lag_key}."
    if check["status"] == NO_MATCH:
        named = {"model": gate.model, "target": gate.target, gate.against: check["baseline"]}
        sought = " and ".join(f"{key} = {name!r}" for key, name in named.items() if name)
        place = f"that {job.period}" if job.period else "the input"
        if gate.against == "reference":
            names = f" Check {sought.rpartition(' and ')[0]}." if gate.model or gate.target else ""
            return f"Nothing in {place} is there to compare with {check['baseline']!r}.{names}"
        return f"Nothing in {place} matches {sought or 'the gate'}. Check the spelling."
    subject = _subject(check)
    if check["status"] == ONE_CLASS:
        wait = f"raise {gate.lag_key}" if job.period else "set `absent`"
        return (
            f"{subject}: the {check['n']:,} labelled rows are all of one class and others have no "
            f"label, so they are no fair sample. Supply the other labels, or {wait}."
        )
    if check["status"] == LOW_COVERAGE:
        return (
            f"{subject}: the share of rows that could be evaluated is under min_coverage = "
            f"{gate.min_coverage:.12g}."
        )
    if check["status"] == "too_few_periods":
        return f"{subject}: there are too few earlier {job.period}s to judge {gate.metric} by."
    if check["value"] is None:
        return f"{subject}: {gate.metric} has no value ({check['status']})."
    if check["status"] != "ok":
        return f"{subject}: {check['n']:,} rows are fewer than min_rows = {gate.min_rows:,}."
    return f"{subject}: {_finding(check, gate)} ({_evidence(check, gate, job)})."


def _subject(check: Row) -> str:
    parts = [check["model"], "overall" if check["segment_by"] == OVERALL else equation(check)]
    return ", ".join(parts + ([] if check["target"] is None else [f"target {check['target']}"]))


def _finding(check: Row, gate: Gate) -> str:
    size = check["value"] if gate.max_change is None else abs(check["value"])
    value, gap = apart(size, gate.bound)[0], number(abs(size - gate.bound))
    other = check["baseline"] and other_side(check["baseline"], asdict(gate))
    if not gate.bounds_a_difference:
        side = "above max" if gate.min is None else "below min"
        against = f" against {other}" if other else ""
        return f"{gate.metric} is {value}{against}, {gap} {side} = {gate.bound:.12g}"
    key, way = "max_drop", "worse"
    if gate.max_change is not None:
        key, way = "max_change", "higher" if check["value"] > 0 else "lower"
    theirs = f"in {other}" if gate.against == "past" else f"{other}'s"
    return f"{gate.metric} is {value} {way} than {theirs}, {gap} beyond {key} = {gate.bound:.12g}"


def _evidence(check: Row, gate: Gate, job: Job) -> str:
    low, high = check["ci_low"], check["ci_high"]
    rows = counted(check["n"], *TASKS[job.task].unit_nouns)
    if low is None or high is None:
        what = "change" if gate.max_drop is None else "drop"
        why = f"too few examples for a {what} to be sure, so " * gate.bounds_a_difference
        return f"{why}no interval; {rows}"
    bound = -gate.bound if gate.max_change is not None and check["value"] < 0 else gate.bound
    doubt = ", which includes the bound" if low <= bound <= high else ""
    return f"interval {interval(check)}{doubt}; {rows}"
