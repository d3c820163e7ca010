"""Judges metrics against a gate's bound, giving rows of the `checks` table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from evalframe._evaluation import Evaluation, evaluate_source
from evalframe._evaluation.long_form import with_numbers
from evalframe._inference.interval import far_tail_interval
from evalframe._inference.multiplicity import Family
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.job_file import within_gate
from evalframe._metrics.selection import parse_metric
from evalframe._source import Engine, Source
from evalframe._tables import GROUP_COLUMNS, OVERALL, TABLES
from evalframe._tasks import TASKS

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
NO_MATCH, NO_PREDICTIONS, ONE_CLASS = "no_match", "no_predictions", "one_class_labelled"
# A value on the bound must pass, but in floats 0.9 - 0.88 is slightly more than 0.02.
ROUNDING = 1e-12
_NUMBERS = ("value", "ci_low", "ci_high")


def evaluate_gates(
    gates: Sequence[Gate], job: Job, source: Source | None, engine: Engine
) -> Iterator[tuple[Gate, Evaluation | None]]:
    """Each gate with what `judge` needs for it. Gates that need the same evaluation share it."""
    evaluations: dict[Job, Evaluation] = {}
    for gate in gates:
        options = job.for_gate(gate)
        if source and options not in evaluations:
            with within_gate(gate):
                evaluations[options] = evaluate_source(
                    source, options, engine, periods_only=job.period is not None
                )
        yield gate, evaluations.get(options)


def judge(
    gate: Gate,
    job: Job,
    period: date | None,
    evaluation: Evaluation | None,
    stopped: Collection[str] = (),
) -> pl.DataFrame:
    """`evaluation` is of `job.for_gate(gate)`, or None for a period without predictions.

    A job with no `time` has no `period`. The `stopped` models had rows in the period
    before, and have none in this one.
    """
    found = [
        _nothing(gate, job, period, model, NO_PREDICTIONS)
        for model in stopped
        if gate.model in (None, model) or model == job.for_gate(gate).baseline
    ]
    if evaluation and (rows := _covered(gate, job, evaluation)) is not None:
        found.append(_without_one_class(TABLES["checks"].conform(rows), job, evaluation))
    status = NO_MATCH if evaluation else NO_PREDICTIONS
    checks = pl.concat(found or [_nothing(gate, job, period, gate.model, status)])
    is_small = (pl.col("status") == "ok") & (pl.col("n") < gate.min_rows)
    return checks.with_columns(
        gate=pl.lit(gate.name),
        bound=pl.lit(gate.bound, pl.Float64),
        status=pl.when(is_small).then(pl.lit("too_few_rows")).otherwise("status"),
    ).with_columns(result=_result(gate, job))


def _covered(gate: Gate, job: Job, evaluation: Evaluation) -> pl.DataFrame | None:
    """The rows that the gate judges, if any. Their intervals hold for all of them at once."""
    named = {"model": gate.model, "target": gate.target}
    is_covered = pl.all_horizontal(
        pl.col("fold").is_null(),
        (pl.col("segment_by") == OVERALL) == (gate.segment_by == OVERALL),
        *(pl.col(column) == name for column, name in named.items() if name is not None),
    )
    if gate.max_drop is None:
        values = evaluation.estimates.filter(is_covered)
        if values.rows.is_empty():
            return None
        family = Family(job.confidence, values.rows.height)
        low, high = far_tail_interval(values.inference, family.level)
        return with_numbers(values.rows, ci_low=low, ci_high=high)
    drops = evaluation.comparisons and evaluation.comparisons.filter(is_covered)
    if not drops or drops.rows.is_empty():
        return None
    contrast = replace(drops.inference, family=Family(job.confidence, drops.rows.height))
    low, high = contrast.shortfall_interval()
    return with_numbers(drops.rows, value=contrast.shortfall, ci_low=low, ci_high=high)


def _without_one_class(checks: pl.DataFrame, job: Job, evaluation: Evaluation) -> pl.DataFrame:
    """Voids the checks of groups where labels are missing and only one class has any.

    Labels often arrive for one class first, and those rows are not a fair sample.
    """
    if "missing_truth" not in evaluation.exclusions:
        return checks
    groups = evaluation.estimates.rows.filter(pl.col("n") > 0, pl.col("n_excluded") > 0)
    groups = TASKS[job.task].with_one_class(groups, evaluation.tables["confusion"])
    marked = groups.select(*GROUP_COLUMNS, is_one_class=True).unique()
    is_void = pl.col("is_one_class") & (pl.col("status") != "too_few_rows")
    return (
        checks.join(marked, GROUP_COLUMNS, "left", nulls_equal=True, maintain_order="left")
        .with_columns(
            *(pl.when(is_void).then(None).otherwise(name).alias(name) for name in _NUMBERS),
            status=pl.when(is_void).then(pl.lit(ONE_CLASS)).otherwise("status"),
        )
        .drop("is_one_class")
    )


def _nothing(
    gate: Gate, job: Job, period: date | None, model: str | None, status: str
) -> pl.DataFrame:
    """A check for something that is missing. Without a row, it would look like a pass."""
    metric = parse_metric(gate.metric, job.task)
    row = {
        "model": model,
        "grain": job.period or "all",
        "period": period,
        "segment_by": gate.segment_by,
        "baseline": job.for_gate(gate).baseline,
        "target": gate.target,
        "metric": metric.name,
        "parameter": metric.parameter,
        "n": 0,
        "status": status,
    }
    return TABLES["checks"].conform(pl.DataFrame([row]))


def _result(gate: Gate, job: Job) -> pl.Expr:
    slack = ROUNDING * abs(gate.bound) or (0 if gate.max_drop is None else ROUNDING)
    if gate.min is None:
        is_right = pl.col("value") <= gate.bound + slack
        is_surely_wrong = pl.col("ci_low") > gate.bound
    else:
        is_right = pl.col("value") >= gate.bound - slack
        is_surely_wrong = pl.col("ci_high") < gate.bound
    is_judged = pl.col("status") == "ok"
    in_doubt = FAIL if (gate.on_inconclusive or job.on_inconclusive) == "fail" else INCONCLUSIVE
    return (
        pl.when(is_judged & is_right)
        .then(pl.lit(PASS))
        .when(is_judged & is_surely_wrong)
        .then(pl.lit(FAIL))
        .otherwise(pl.lit(in_doubt))
    )
