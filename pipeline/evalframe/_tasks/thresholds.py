"""Each model's cut-off: given, tuned on some rows, or by default."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from evalframe._dataset.dataset import CheckedRows, Thresholds
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.formula import STATUSES
from evalframe._metrics.selection import Metric, parse_metric
from evalframe._metrics.totals import totals_in
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._totals.accumulate import accumulate, apply
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import View

DEFAULT_THRESHOLD = 0.5


@record
class Request:
    by_model: Mapping[str | None, float]
    """The key None holds the threshold for every other model."""
    tuned_by: Metric | None = None


def parse_thresholds(options: ColumnOptions) -> Request:
    by_model: dict[str | None, float] = {}
    names = []
    for given in map(str, options.threshold):
        model, has_model, number = given.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            names.append(given)
            continue
        key = model if has_model else None
        if not math.isfinite(value) or key in by_model:
            raise InputError(f"{option('threshold', given)}: give each model one finite threshold.")
        by_model[key] = value
    if options.tune_where is None:
        if names:
            raise InputError(
                f"{option('threshold', names[0])} is not a number. To tune the threshold with a "
                f"metric, add {option('tune_where')} with the rows to tune on."
            )
        return Request(by_model)
    metric = parse_metric(names[0], "binary") if len(names) == 1 and not by_model else None
    if metric is None or metric.formula.threshold is None:
        raise InputError(
            f"{option('tune_where')} needs one {option('threshold')} that is an operating-point "
            "metric, such as max_f1, min_cost or recall_at_precision@0.9."
        )
    return Request({}, metric)


def threshold_request(rows: CheckedRows, options: ColumnOptions) -> Request:
    request = parse_thresholds(options)
    if options.threshold and not rows.roles.scores:
        raise InputError(
            f"{option('threshold')} needs scores. Name their column with {option('score')}."
        )
    rows.check_models("threshold", request.by_model)
    return request


def reaches(score: pl.Series, thresholds: Thresholds, model_codes: Array) -> Array:
    """Whether each score is at least its model's cut-off, compared in the score's own precision."""
    scores = score.to_numpy()
    with np.errstate(over="ignore"):
        cutoffs = thresholds.cutoffs.astype(scores.dtype)
    is_shared = (cutoffs == cutoffs[0]).all()
    return np.asarray(scores >= (cutoffs[0] if is_shared else cutoffs.take(model_codes)))


def fixed_thresholds(
    request: Request, models: Sequence[str], improbable: Collection[str], has_predictions: bool
) -> Thresholds:
    def cutoff(model: str) -> float:
        default = math.nan if has_predictions or model in improbable else DEFAULT_THRESHOLD
        return request.by_model.get(model, request.by_model.get(None, default))

    cutoffs = np.array([cutoff(model) for model in models])
    if request.by_model and None not in request.by_model:
        unnamed = [model for model in models if model not in request.by_model]
        if defaulted := [model for model in unnamed if cutoff(model) == DEFAULT_THRESHOLD]:
            warn(
                f"{option('threshold')} does not name {listing(defaulted)}, so {DEFAULT_THRESHOLD} "
                f"is used. Add {option('threshold', defaulted[0] + '=T')}, or a plain number for "
                "every model that is not named."
            )
    return Thresholds(cutoffs, np.isnan(cutoffs) & has_predictions)


def tuned_thresholds(metric: Metric, rows: GroupedRows, models: Sequence[str]) -> Thresholds:
    """`rows` are the ones to tune on, grouped by model."""
    assert metric.formula.threshold is not None
    wanted = {"status": metric.formula.status, "threshold": metric.formula.threshold}
    totals = totals_in(wanted.values())
    with accumulate(rows, View(), totals) as accumulated:
        found = apply(wanted, totals, accumulated.totals)
    cutoffs = found["threshold"].fill_null(math.inf).to_numpy().copy()
    for place, status in enumerate(found["status"]):
        if status != STATUSES[0]:
            cutoffs[place] = math.nan
            warn(
                f"No threshold for {models[place]!r}: {metric.label} is undefined on its "
                f"{option('tune_where')} rows ({status}). Its metrics at a threshold are null."
            )
    return Thresholds(cutoffs, np.zeros(len(models), bool))
