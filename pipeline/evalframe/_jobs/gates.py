"""Judges metrics against a gate's bound, giving rows of the `checks` table."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date

import polars as pl

from evalframe._dataset.windows import window_grain
from evalframe._evaluation import Evaluation
from evalframe._evaluation.long_form import with_numbers
from evalframe._inference.interval import far_tail_interval
from evalframe._inference.multiplicity import Family
from evalframe._jobs.definition import Gate, Job
from evalframe._metrics.selection import parse_metric
from evalframe._tables import GROUP_COLUMNS, OVERALL, SEGMENT_VALUES, TABLES
from evalframe._tasks import TASKS

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
NO_MATCH, NO_PREDICTIONS, ONE_CLASS = "no_match", "no_predictions", "one_class_labelled"
LOW_COVERAGE = "low_coverage"
# A value on the bound must pass, but in floats 0.9 - 0.88 is slightly more than 0.02.
ROUNDING = 1e-12
_NUMBERS = ("value", "ci_low", "ci_high")


def judge(
    gate: Gate,
    job: Job,
    period: date | None,
    evaluation: Evaluation | None,
    stopped: Collection[str] = (),
    before: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """`evaluation` is of `job.for_gate(gate)`, or None for a period without predictions.

    A job with no `time` has no `period`. The `stopped` models had rows in the period
    before, and have none in this one. `before` has the checks of that period, for a gate that
    `watches_segments`.
    """
    found = [
        _nothing(gate, job, period, model, NO_PREDICTIONS)
        for model in stopped
        if gate.model in (None, model) or model == job.for_gate(gate).baseline
    ]
    if evaluation and (rows := _covered(gate, job, period, evaluation)) is not None:
        checks = TABLES["checks"].conform(rows)
        if parse_metric(gate.metric, job.task).needs_truth:
            checks = _without_one_class(checks, job, evaluation)
        checks = _unless(checks, pl.col("n") < gate.min_rows, "too_few_rows")
        if gate.min_coverage is not None:
            is_low = _coverage(checks, evaluation) < gate.min_coverage - ROUNDING
            checks = _unless(checks, pl.lit(is_low), LOW_COVERAGE)
        if before is not None:
            found.append(_vanished(gate, before, checks))
        found.append(checks)
    status = NO_MATCH if evaluation else NO_PREDICTIONS
    return (
        pl.concat(found or [_nothing(gate, job, period, gate.model, status)])
        .with_columns(
            gate=pl.lit(gate.name),
            bound=pl.lit(gate.bound, pl.Float64),
            # The tables may spell a reference otherwise than the job does.
            baseline=pl.col("baseline").last(),
        )
        .with_columns(result=_result(gate, job))
    )


def watches_segments(gate: Gate, job: Job) -> bool:
    """Whether a segment that loses all its rows is the very thing that the gate looks for."""
    is_volume = parse_metric(gate.metric, job.task).name == "volume"
    return is_volume and gate.segment_by != OVERALL and gate.max is None


def _vanished(gate: Gate, before: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    """A check for each segment that a model has lost, unless `max_change` allows so few rows."""
    grouping = ["model", "grain", "segment_by", "metric"]
    return (
        before.filter(pl.col("n") > (gate.max_change or 0))
        .join(checks, grouping, "semi")
        .join(checks, [*grouping, *SEGMENT_VALUES], "anti", nulls_equal=True)
        .with_columns(
            *(pl.lit(None, pl.Float64).alias(name) for name in _NUMBERS),
            period=pl.lit(checks["period"][0]),
            n=pl.lit(0, pl.Int64),
            status=pl.lit(NO_PREDICTIONS),
        )
    )


def _covered(
    gate: Gate, job: Job, period: date | None, evaluation: Evaluation
) -> pl.DataFrame | None:
    """The rows that the gate judges, if any. Their intervals hold for all of them at once."""
    named = {
        "grain": job.grain_of(gate),
        "period": period,
        "model": gate.model,
        "target": gate.target,
        "metric": parse_metric(gate.metric, job.task).name,
    }
    is_covered = pl.all_horizontal(
        pl.col("fold").is_null(),
        (pl.col("segment_by") == OVERALL) == (gate.segment_by == OVERALL),
        *(pl.col(column) == name for column, name in named.items() if name is not None),
    )
    if gate.against == "baseline" and not gate.bounds_a_difference:
        values = evaluation.estimates.filter(is_covered)
        if values.rows.is_empty():
            return None
        family = Family(job.confidence, values.rows.height)
        low, high = far_tail_interval(values.inference, family.level)
        return with_numbers(values.rows, ci_low=low, ci_high=high)
    gaps = evaluation.gaps if gate.bounds_a_difference else evaluation.shifts
    every = evaluation.comparisons if gate.against == "baseline" else gaps
    if not every or (own := every.filter(is_covered)).rows.is_empty():
        return None
    contrast = replace(own.inference, family=Family(job.confidence, own.rows.height))
    if gate.max_drop is None:
        value, (low, high) = contrast.difference, contrast.family_interval()
    else:
        value, (low, high) = contrast.shortfall, contrast.shortfall_interval()
    rows = own.rows.rename({"reference": "baseline"}, strict=False)
    return with_numbers(rows, value=value, ci_low=low, ci_high=high)


def _unless(checks: pl.DataFrame, is_unfit: pl.Expr, status: str) -> pl.DataFrame:
    """Gives this status to the checks that could be judged, were they not unfit."""
    is_changed = (pl.col("status") == "ok") & is_unfit
    return checks.with_columns(status=pl.when(is_changed).then(pl.lit(status)).otherwise("status"))


def _coverage(checks: pl.DataFrame, evaluation: Evaluation) -> pl.Series:
    """For each check, the share of its group's rows that every metric could evaluate."""
    share = pl.col("n") / (pl.col("n") + pl.col("n_excluded"))
    groups = evaluation.estimates.rows.group_by(GROUP_COLUMNS).agg(share=share.min())
    found = checks.join(groups, GROUP_COLUMNS, "left", nulls_equal=True, maintain_order="left")
    return found["share"]


def _without_one_class(checks: pl.DataFrame, job: Job, evaluation: Evaluation) -> pl.DataFrame:
    """Voids the checks of groups where labels are missing and only one class has any.

    Labels often arrive for one class first, and those rows are not a fair sample.
    """
    if "missing_truth" not in evaluation.counts.exclusions:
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
        "grain": job.grain_of(gate),
        "period": period,
        "segment_by": gate.segment_by,
        "baseline": _other_side(job.for_gate(gate)),
        "target": gate.target,
        "metric": metric.name,
        "parameter": metric.parameter,
        "n": 0,
        "status": status,
    }
    return TABLES["checks"].conform(pl.DataFrame([row]))


def _other_side(options: Job) -> str | None:
    """What a gate with these options compares with, as `comparisons` or `gaps` would name it."""
    if options.past and options.period:
        return window_grain(options.past, options.period)
    return " / ".join(text.partition("=")[2] for text in options.reference) or options.baseline


def excess(gate: Gate, low: str = "value", high: str = "value") -> pl.Expr:
    """How far the whole range between these two columns lies on the wrong side of the bound."""
    if gate.min is not None:
        return gate.bound - pl.col(high)
    if gate.max_change is not None:
        return pl.max_horizontal(low, -pl.col(high)) - gate.bound
    return pl.col(low) - gate.bound


def _result(gate: Gate, job: Job) -> pl.Expr:
    is_right = excess(gate) <= ROUNDING * (abs(gate.bound) or gate.bounds_a_difference)
    is_surely_wrong = excess(gate, "ci_low", "ci_high") > 0
    is_judged = pl.col("status") == "ok"
    in_doubt = FAIL if (gate.on_inconclusive or job.on_inconclusive) == "fail" else INCONCLUSIVE
    return (
        pl.when(is_judged & is_right)
        .then(pl.lit(PASS))
        .when(is_judged & is_surely_wrong)
        .then(pl.lit(FAIL))
        .otherwise(pl.lit(in_doubt))
    )
