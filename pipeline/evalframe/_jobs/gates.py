"""Judges one period's metrics against a gate's bound, giving rows of the `checks` table."""

from datetime import date

import polars as pl

from evalframe._evaluation import Evaluation
from evalframe._inference.tails import far_tail_difference, far_tail_interval
from evalframe._jobs.definition import Gate, Job
from evalframe._metrics.selection import parse_metric
from evalframe._tables import OVERALL, TABLES

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
NO_MATCH, NO_PREDICTIONS = "no_match", "no_predictions"
# A drop from 0.9 to 0.88 is a little more than 0.02 in floats.
ROUNDING = 1e-12


def judge(gate: Gate, job: Job, period: date, evaluation: Evaluation | None) -> pl.DataFrame:
    """`evaluation` is of `job.for_gate(gate)`, or None for a period without predictions."""
    rows = _covered(gate, evaluation) if evaluation else pl.DataFrame()
    if rows.is_empty():
        rows = _nothing(gate, job, period, NO_MATCH if evaluation else NO_PREDICTIONS)
    else:
        alpha = (1 - job.confidence) / rows.height
        if gate.max_drop is None:
            rows = far_tail_interval(_with_ceilings(rows), alpha)
        else:
            rows = _as_drops(far_tail_difference(rows, alpha), gate, job)
    checks = TABLES["checks"].conform(rows)
    is_small = (pl.col("status") == "ok") & (pl.col("n") < gate.min_rows)
    return checks.with_columns(
        gate=pl.lit(gate.name),
        bound=pl.lit(gate.bound, pl.Float64),
        status=pl.when(is_small).then(pl.lit("too_few_rows")).otherwise("status"),
    ).with_columns(result=_result(gate, job))


def _covered(gate: Gate, evaluation: Evaluation) -> pl.DataFrame:
    rows = evaluation.estimates if gate.max_drop is None else evaluation.differences
    named = {"model": gate.model, "target": gate.target}
    return rows.filter(
        pl.col("fold").is_null(),
        (pl.col("segment_by") == OVERALL) == (gate.segment_by == OVERALL),
        *(pl.col(column) == name for column, name in named.items() if name is not None),
    )


def _with_ceilings(rows: pl.DataFrame) -> pl.DataFrame:
    """The catalogue's bounds are constants, but that of a lift follows from its share."""
    ceiling = pl.when(metric="lift").then(1 / pl.col("parameter"))
    return rows.with_columns(_high=pl.coalesce("_high", ceiling))


def _nothing(gate: Gate, job: Job, period: date, status: str) -> pl.DataFrame:
    """The one row of a gate that covers none, so that it cannot be taken for a pass."""
    choice = parse_metric(gate.metric, job.task)
    row = {
        "model": gate.model,
        "grain": job.period,
        "period": period,
        "segment_by": gate.segment_by,
        "baseline": job.for_gate(gate).baseline,
        "target": gate.target,
        "metric": choice.name,
        "parameter": choice.parameter,
        "n": 0,
        "status": status,
    }
    return pl.DataFrame([row])


def _as_drops(rows: pl.DataFrame, gate: Gate, job: Job) -> pl.DataFrame:
    """How much worse than the baseline each model is, so that `value` is what `bound` limits."""
    if parse_metric(gate.metric, job.task).better == "lower":
        return rows.with_columns(value="difference")
    return rows.with_columns(
        value=0 - pl.col("difference"), ci_low=0 - pl.col("ci_high"), ci_high=0 - pl.col("ci_low")
    )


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
