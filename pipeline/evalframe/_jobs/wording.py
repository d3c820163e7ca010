"""Sentences about checks that did not pass: which model and segment, and by how much."""

from collections.abc import Iterator

import polars as pl

from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.gates import FAIL, NO_MATCH, NO_PREDICTIONS, ONE_CLASS
from evalframe._tables import OVERALL
from evalframe._wording.names import period_name
from evalframe._wording.numbers import Row, apart, counted, interval, number
from evalframe._wording.segments import equation


def failures(checks: pl.DataFrame, job: Job, most: int) -> Iterator[str]:
    """A message for each gate and period that failed."""
    gates = {gate.name: gate for gate in job.gate}
    for failed in checks.filter(result=FAIL).sort("period", "gate").partition_by("period", "gate"):
        gate = gates[failed["gate"][0]]
        yield heading(failed, gate, job, "failed") + describe(failed, gate, job, most)


def describe(checks: pl.DataFrame, gate: Gate, job: Job, most: int) -> str:
    """Some of one gate's checks in one period, the furthest from the bound first."""
    excess = (pl.col("value") - pl.col("bound")) * (1 if gate.min is None else -1)
    worst = checks.sort(excess, descending=True, nulls_last=True, maintain_order=True).head(most)
    lines = [_sentence(check, gate, job) for check in worst.iter_rows(named=True)]
    if checks.height > most:
        lines.append(f"and {checks.height - most:,} more, in the checks table.")
    return "".join(f"\n  {line}" for line in lines)


def heading(checks: pl.DataFrame, gate: Gate, job: Job, outcome: str) -> str:
    return f"Gate {gate.name!r} {outcome} for {period_name(job.period, checks['period'][0])}:"


def _sentence(check: Row, gate: Gate, job: Job) -> str:
    if check["status"] == NO_PREDICTIONS and check["model"]:
        return f"{check['model']} has no predictions in that {job.period}. Has it stopped logging?"
    if check["status"] == NO_PREDICTIONS:
        return f"That {job.period} has no predictions. Check the input, and gate_lag."
    if check["status"] == NO_MATCH:
        named = {"model": gate.model, "target": gate.target, "baseline": check["baseline"]}
        sought = " and ".join(f"{key} = {name!r}" for key, name in named.items() if name)
        return f"Nothing in that {job.period} matches {sought or 'the gate'}. Check the spelling."
    subject = _subject(check)
    if check["status"] == ONE_CLASS:
        return (
            f"{subject}: the {check['n']:,} labelled rows are all of one class and others have no "
            "label, so they are no fair sample. Supply the other labels, or raise gate_lag."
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
