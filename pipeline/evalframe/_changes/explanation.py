"""One explanation, from a source to the `changes` table."""

from dataclasses import replace

import numpy as np
import polars as pl

from evalframe._changes.metric import chosen_metric, is_a_count
from evalframe._changes.options import ExplainOptions
from evalframe._changes.path import PARTS, SegmentWeights, split_change
from evalframe._changes.sides import Sides, load_sides
from evalframe._changes.significance import judge
from evalframe._changes.source import SidedSource
from evalframe._changes.unit_sums import UnitSums, unit_sums
from evalframe._errors import InputError
from evalframe._evaluation.estimates import (
    MetricValues,
    estimate,
    expressions_of,
    overrule_undefined,
    totals_for,
)
from evalframe._evaluation.long_form import with_numbers
from evalframe._evaluation.slope_errors import Errors, slope_errors
from evalframe._interface import option
from evalframe._joining import JoinedSource
from evalframe._metrics.formula import STATUSES
from evalframe._notices import progress
from evalframe._options import TaskName
from evalframe._records import record
from evalframe._source import Engine
from evalframe._tables import TABLES, RowCounts
from evalframe._totals.accumulate import accumulate
from evalframe._totals.influences import numbered
from evalframe._totals.slopes import slopes_of, totals_for_slopes
from evalframe._totals.views import ViewMetrics
from evalframe._wording.changes import ChangeScope

# The influences on a rate add up to 0, and those on a count to its value.
_COUNT_LIKE = 1e-4


class ExplainSettings(ExplainOptions, frozen=True, kw_only=True):
    explained: ChangeScope


@record
class Explanation:
    changes: pl.DataFrame
    """The table, but for `run_id`."""
    task: TaskName
    scope: ChangeScope
    counts: RowCounts


def explain_source(source: JoinedSource, options: ExplainOptions, engine: Engine) -> Explanation:
    sides = load_sides(SidedSource.of(source, options), options, engine)
    dataset = sides.dataset
    view_metrics = chosen_metric(dataset, options)
    strata = SegmentWeights.of(sides, view_metrics)
    measured, errors, sums = _measure(sides, view_metrics)
    metric, targets = measured.metric, len(view_metrics.targets)
    values = measured.columns["value"].reshape(-1, 2, targets)

    parts = split_change(sides, strata, view_metrics, values[: sides.n_models])
    dataset.release()
    contribution = np.nansum(parts, axis=0)
    contribution[: sides.n_models] = np.diff(values[: sides.n_models], axis=1)[:, 0]
    contribution[np.isnan(contribution[sides.models])] = np.nan
    tests = judge(sides, measured, errors, sums, contribution, options.confidence)

    statuses = measured.columns["status"].reshape(-1, 2, targets).max(axis=1)[sides.models]
    counts = sides.counts["n"].to_numpy().reshape(-1, 2)
    of_sides = {"share": sides.shares, "n": counts}
    keys = sides.segments.join(
        pl.DataFrame({"target": view_metrics.targets}, {"target": pl.String}),
        how="cross",
        maintain_order="left_right",
    )
    rows = with_numbers(
        keys,
        before=values[:, 0].ravel(),
        after=values[:, 1].ravel(),
        contribution=contribution.ravel(),
        **{name: part.ravel() for name, part in zip(PARTS, parts, strict=True)},
        **{
            f"{name}_{side}": np.repeat(both[:, place], targets)
            for name, both in of_sides.items()
            for place, side in enumerate(("before", "after"))
        },
        **tests,
    ).with_columns(
        metric=pl.lit(metric.name),
        parameter=pl.lit(metric.parameter),
        status=pl.Series(STATUSES).gather(statuses.ravel()),
        rank=_rank(options.confidence),
    )
    table = TABLES["changes"]
    periods = dataset.roles.period if rows["periods"].count() else None
    scope = ChangeScope(
        metric.label,
        metric.better,
        metric.needs_truth,
        [grouping.name for grouping in dataset.roles.groupings if grouping.keys],
        periods,
        _prevalences(sides, strata),
        dataset.task.unit_nouns,
    )
    return Explanation(
        table.sort(table.conform(rows)), dataset.task.name, scope, dataset.profile.row_counts
    )


def _measure(
    sides: Sides, view_metrics: ViewMetrics
) -> tuple[MetricValues, Errors, list[UnitSums]]:
    """Each group's value, and what the errors of the overall values are made of."""
    progress("Measuring both sides")
    (metric,), view, rows = view_metrics.metrics, view_metrics.view, sides.rows
    wanted = [expressions_of(metric, with_variance=False)]
    totals = [*totals_for(wanted), *totals_for_slopes(metric.formula)]
    if metric.across and metric.is_ordered:
        rows = numbered(rows)
    with accumulate(rows, view, totals, resampled=True) as accumulated:
        (measured,) = estimate(accumulated, view_metrics, wanted)
        model_codes = np.repeat(sides.models, 2)[:, None]
        overrule_undefined([measured], sides.dataset, model_codes, sides.counts, 0)
        _check_defined(sides, measured)
        groups = 2 * sides.n_models
        first_level = replace(rows, group_index=rows.group_index.only(0, groups))
        overall = replace(accumulated, rows=first_level)
        pairs = np.arange(groups).reshape(-1, 2)
        (errors,) = slope_errors(overall, [measured], clustered=sides.is_clustered, pairs=pairs)
        slopes = slopes_of(metric.formula, accumulated.totals, view.targets)
        sums = unit_sums(sides, overall, slopes, len(view_metrics.targets))
    influences = sums[0].of(0, sides.n_models)[1]
    sizes = np.abs(influences).sum(axis=2) + np.abs(measured.columns["value"][pairs])
    if (np.abs(influences.sum(axis=2)) > _COUNT_LIKE * sizes).any():
        raise is_a_count(metric)
    return measured, errors, sums


def _check_defined(sides: Sides, measured: MetricValues) -> None:
    statuses = measured.columns["status"][: 2 * sides.n_models].reshape(sides.n_models, 2, -1)
    if statuses.any(axis=1).all():
        side = int(statuses[0, :, 0].argmax())
        reason = STATUSES[statuses[0, side, 0]]
        remedy = {
            "no_threshold": f"Set {option('threshold')}.",
            "too_few_rows": "No model has rows on both sides.",
        }.get(reason, f"Select more rows, or choose another metric with {option('metrics')}.")
        raise InputError(
            f"{measured.metric.label} is undefined ({reason}) on the rows of "
            f"{option(('before', 'after')[side])}, so it has no change to explain. {remedy}"
        )


def _rank(confidence: float) -> pl.Expr:
    excess = pl.when(pl.col("p_adjusted") < 1 - confidence).then("excess")
    return excess.rank("ordinal", descending=True).over("model", "target")


def _prevalences(sides: Sides, strata: SegmentWeights) -> dict[str, tuple[float, float]]:
    if not (strata.class_column and sides.dataset.task.has_cutoff):
        return {}
    return {
        model: (float(own[0, 1] / own[0].sum()), float(own[1, 1] / own[1].sum()))
        for model, own in zip(sides.dataset.models, strata.weights, strict=False)
        if own.sum(axis=1).all()
    }
