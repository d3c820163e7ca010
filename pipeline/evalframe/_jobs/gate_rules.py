"""Which gates a job may have, and which of those can raise more false alarms than they should."""

import math

from evalframe._errors import InputError
from evalframe._evaluation import check_options
from evalframe._evaluation.past import FEWEST_PERIODS
from evalframe._inference.over_time import FEWEST_PERIODS_FOR_A_WINDOW
from evalframe._jobs.definition import BOUNDS, Gate, Job, NightlyJob
from evalframe._metrics.selection import Metric, is_psi, need_truth, parse_metric
from evalframe._notices import warn
from evalframe._tables import OVERALL
from evalframe._tasks import TASKS


def check_gate(gate: Gate, job: Job) -> None:
    metric = parse_metric(gate.metric, job.task)
    _check_bound(gate, metric)
    if metric.needs_threshold and not (job.threshold or job.prediction):
        raise InputError(
            f"{gate.metric} depends on a threshold, and a gate must not rest on a default one. "
            "Set `threshold` or `prediction` in the job."
        )
    if isinstance(job, NightlyJob):
        _check_periods(gate, job, metric)
    elif gate.lag is not None or gate.rolling or gate.against == "past":
        raise InputError(
            '`lag`, `rolling` and against = "past" count periods, and the job has none. Set `time` '
            "and `period`, or leave them out."
        )
    _check_other_side(gate, job)
    if gate.min_coverage is not None:
        _check_coverage(job, metric)
    check_options(job.for_gate(gate))


def warn_of_false_alarms(job: Job) -> None:
    allowance = 100 * (1 - job.confidence)
    for gate in job.gate:
        start = (
            f"Gate {gate.name!r} can raise false alarms on far more than {allowance:.3g}% of runs"
        )
        if cause := _risk_in_small_segments(gate, parse_metric(gate.metric, job.task)):
            warn(
                f"{start} where segments are small, since {cause}. Keep it to large segments, with "
                "min_rows."
            )
        is_window = gate.against == "past" and (gate.rolling or 1) > 1
        if is_window and (job.past or 0) < FEWEST_PERIODS_FOR_A_WINDOW:
            warn(
                f"{start} where unusual {job.period}s come several in a row, since past = "
                f"{job.past} is too short to show that. Raise it to {FEWEST_PERIODS_FOR_A_WINDOW} "
                "or more."
            )


def _risk_in_small_segments(gate: Gate, metric: Metric) -> str | None:
    """The intervals are widened for a model that is worse than it seems, and not for these."""
    on_the_better_side = {"lower": gate.min, "higher": gate.max}
    if on_the_better_side.get(str(metric.better)) is not None:
        return "it fails a model for being too good"
    if gate.max_drop is not None and gate.max_drop < 0:
        return "a negative max_drop demands a gain"
    if gate.max is not None and metric.formula.noise is not None:
        return f"noise alone raises {gate.metric}"
    return None


def _check_bound(gate: Gate, metric: Metric) -> None:
    if sum(getattr(gate, bound) is not None for bound in BOUNDS) != 1:
        raise InputError(
            "Give exactly one of min, max, max_drop and max_change. A range takes two gates."
        )
    if not math.isfinite(gate.bound):
        raise InputError(f"The bound cannot be {gate.bound}. Give a finite number.")
    if is_psi(metric):
        if gate.against == "baseline" or gate.max is None or gate.max < 0:
            raise InputError(
                'psi compares two groups\' scores. Give against = "past" or "reference", and a '
                "`max` that is at least 0, such as 0.1."
            )
    elif gate.against != "baseline" and not gate.bounds_a_difference:
        raise InputError(
            f'min and max bound the value itself, so against = "{gate.against}" would do nothing. '
            "Give max_drop or max_change, or leave `against` out."
        )
    if gate.max_change is not None and gate.max_change < 0:
        raise InputError("max_change holds either way, so it cannot be negative. Drop the sign.")
    if gate.max_drop is not None and metric.better not in ("higher", "lower"):
        raise InputError(
            f"Neither a higher nor a lower {gate.metric} is always better, so it has no "
            "drop. Use max_change, min or max."
        )


def _check_periods(gate: Gate, job: NightlyJob, metric: Metric) -> None:
    lag = job.lag_of(gate)
    if lag > job.lookback:
        raise InputError(
            f"lag = {lag} reaches further back than lookback = {job.lookback}. Gates judge a "
            "period that the run restates, so raise lookback."
        )
    if lag < job.wait and (metric.needs_truth or gate.min_coverage is not None):
        raise InputError(
            f"{gate.lag_key} = {lag} is shorter than wait = {job.wait}, so the gate would judge "
            f"{job.period}s that have no truth yet. Raise {gate.lag_key}, or leave it out."
        )
    if gate.rolling and gate.rolling not in job.rolling:
        raise InputError(
            f"rolling = {gate.rolling} is not one of the job's windows. Set rolling = "
            f"{sorted({*job.rolling, gate.rolling})} in the job, above its sections."
        )
    if gate.against == "past" and (job.past or 0) < FEWEST_PERIODS:
        raise InputError(
            f'against = "past" needs a past of at least {FEWEST_PERIODS} {job.period}s, and the '
            f"job keeps {job.past or 'none'}. Set past = 28, say, in the job, above its sections."
        )


def _check_other_side(gate: Gate, job: Job) -> None:
    if gate.against == "reference" and not job.for_gate(gate).reference:
        segments = "" if gate.segment_by == OVERALL else f"each column of {gate.segment_by!r}, or "
        raise InputError(
            f'against = "reference" needs the job\'s `reference` to name a value of {segments}the '
            "model column. To compare segments, name their column in the gate's `segment_by` and "
            'the job\'s `by`, and set reference = ["COL=VALUE"].'
        )
    if gate.against == "baseline" and gate.bounds_a_difference:
        if job.baseline is None:
            key = "max_change" if gate.max_drop is None else "max_drop"
            raise InputError(
                f"{key} compares with a baseline. Set `baseline` in the job, or give the gate "
                'against = "past" or "reference".'
            )
        if gate.model == job.baseline:
            raise InputError(f"{gate.model!r} is the baseline itself. Name another model, or none.")


def _check_coverage(job: Job, metric: Metric) -> None:
    if not TASKS[job.task].has_label_coverage:
        raise InputError(
            f"A {job.task} task leaves out no row for lack of a label, so min_coverage has nothing "
            "to count. Use min_rows."
        )
    if not (metric.needs_truth or need_truth(job.metrics, job.task)):
        raise InputError(
            "min_coverage counts the rows that have a label, but none of the job's metrics needs "
            "the truth. Add one that does to `metrics`, or leave min_coverage out."
        )
