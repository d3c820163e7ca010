"""`psi`: the rows of `gaps` that compare two groups' whole distributions of scores."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.estimates import estimate, expressions_of, totals_for
from evalframe._evaluation.gaps import Pairs
from evalframe._evaluation.long_form import Inferred, families_of, with_numbers
from evalframe._inference.estimate import Array, Estimate, Flags, Floats
from evalframe._inference.over_time import OverTime, correlation_with_next
from evalframe._inference.shift import Shift, stability_index
from evalframe._metrics.selection import is_psi
from evalframe._metrics.totals import Sum, totals_in
from evalframe._notices import progress
from evalframe._records import record
from evalframe._totals.accumulate import accumulate
from evalframe._totals.distribution import quantiles, weights_up_to
from evalframe._totals.group_index import NO_GROUP, GroupedRows
from evalframe._totals.views import View, ViewMetrics

_DECILES = [decile / 10 for decile in range(1, 10)]
# While a design effect rests on few clusters, it is pulled towards the largest that it could be.
_PRIOR_CLUSTERS = 5
# A cut takes 8 bytes in each of several arrays, and in each batch's result until they are merged.
_BYTES_A_CUT = 200


@record(kw_only=True)
class _Distributed(View):
    """Another view's rows, all counted as positive, with `term` as their score."""

    view: View
    term: pl.Expr

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for frame in self.view(batch):
            yield frame.with_columns(score=self.term.cast(pl.Float64), positive=True, flagged=True)


def find_shifts(
    dataset: Dataset, pairs: Pairs, means: Inferred[Estimate], confidence: float
) -> Inferred[Shift] | None:
    """`means` has the rows that the formula of `psi` gave for every group, if it was asked for."""
    if means.rows.is_empty():
        return None
    (view_metrics,) = (
        one for one in dataset.task.views(list(filter(is_psi, dataset.metrics))) if one.metrics
    )
    progress("Comparing the distributions")
    rows, targets = dataset.covering(needs_truth=False).rows, view_metrics.view.targets
    # The table sorts its targets by name, and the view has an order of its own.
    order = pl.Series(view_metrics.targets, dtype=pl.String).arg_sort().to_numpy()
    by_series = (np.arange(0, means.rows.height, targets)[:, None] + np.argsort(order)).ravel()
    mean = means.inference[by_series]
    (term,) = (
        one.term
        for one in totals_in([view_metrics.metrics[0].formula.value])
        if isinstance(one, Sum)
    )
    sizes = np.where(np.isnan(mean.value), np.nan, mean.rows).reshape(-1, targets)
    found = _indices(rows, _Distributed(targets, view=view_metrics.view, term=term), pairs, sizes)
    index, bands, *variation = (one[:, order].ravel() for one in found)
    over_time = OverTime.of(*variation)

    own, other = pairs.places(targets)
    table = pairs.labelled(means.rows[own], means.rows[other], over_time.periods)
    index[(table["status"] != "ok").to_numpy()] = np.nan
    noise = (_design_effect(rows, view_metrics, mean) / mean.rows)[np.argsort(by_series)]
    unknown = np.full(index.size, np.nan)
    shift = Shift(
        Estimate(value=index, floor=np.zeros(())),
        Estimate(value=0 * index),
        families_of(table, confidence),
        difference_error=unknown,
        sum_error=unknown,
        is_paired=False,
        noise=noise[own] + noise[other],
        bands=bands,
        over_time=over_time,
    )
    return Inferred(_with_tests(table, shift), shift)


def _indices(rows: GroupedRows, view: View, pairs: Pairs, sizes: Floats) -> Floats:
    """By pair and target: the index, its bands, and the arguments of `OverTime.of`.

    `sizes` is each series' effective number of rows, or NaN where it has no value.
    """
    own, other = pairs.groups, pairs.reference_groups
    # For each pair: its group, its reference, and then each period of that reference.
    groups = np.column_stack([own, other, *([pairs.past.periods_in(other)] if pairs.past else [])])
    width = pairs.past.widths(own) if pairs.past else np.ones(own.size)
    deciles = quantiles(rows, view, other, _DECILES)
    # Where all nine are one value, lower values need a band apart from it, or no fall could show.
    lowest = deciles[..., 0]
    deciles[..., 0] = np.where(lowest == deciles[..., -1], np.nextafter(lowest, -np.inf), lowest)
    cuts = np.concatenate([deciles, np.full((*deciles.shape[:2], 1), np.inf)], axis=2)
    found = np.full((6, own.size, view.targets), np.nan)
    each = groups.shape[1] * cuts[:1].size
    step = max(rows.result_bytes // (_BYTES_A_CUT * max(each, 1)), 1)
    for start in range(0, own.size, step):
        some = slice(start, start + step)
        counts = _rows_by_band(rows, view, groups[some], cuts[some], sizes)
        found[:, some] = _compared(counts, width[some, None], pairs.is_past[some, None])
    return found


@np.errstate(all="ignore")
def _rows_by_band(
    rows: GroupedRows, view: View, groups: Array, cuts: Floats, sizes: Floats
) -> Floats:
    """By pair, side, target and band. Weights are scaled to the effective number of rows."""
    series = groups[:, :, None] * view.targets + np.arange(view.targets)
    size = np.where((groups == NO_GROUP)[:, :, None], np.nan, sizes[groups])
    cuts = np.broadcast_to(cuts[:, None], (*series.shape, cuts.shape[-1]))
    up_to, is_asked = np.full(cuts.shape, np.nan), ~np.isnan(size)
    up_to[is_asked] = weights_up_to(rows, view, series[is_asked], cuts[is_asked])
    return np.asarray(np.diff(up_to, prepend=0) * (size / up_to[..., -1])[..., None])


@np.errstate(all="ignore")
def _compared(counts: Floats, width: Floats, is_past: Flags) -> tuple[Floats, ...]:
    own, other, by_period = counts[:, 0], counts[:, 1], counts[:, 2:]
    # Tied deciles leave bands that no row can fall in.
    is_band = own + other > 0
    periods = np.where(is_past, np.isfinite(by_period[..., 0]).sum(axis=1), np.nan)
    sizes = by_period.sum(axis=-1, keepdims=True)
    usual = (other / other.sum(axis=-1, keepdims=True))[:, None]
    # An index is not linear in the shares, so each period is judged as it would act in a window:
    # beside periods that are just like the past.
    diluted = by_period + (width - 1)[:, :, None, None] * sizes * usual
    squares = width**2 * stability_index(diluted, other[:, None], is_band[:, None]).sum(axis=1)
    correlation = correlation_with_next((by_period / sizes - usual) / np.sqrt(usual), (1, 3))
    index, widths = stability_index(own, other, is_band), np.broadcast_to(width, periods.shape)
    return index, is_band.sum(axis=-1), periods, widths, squares, correlation


@np.errstate(all="ignore")
def _design_effect(rows: GroupedRows, view_metrics: ViewMetrics, mean: Estimate) -> Floats:
    """How many times more the bands' shares vary than with independent rows, for each series.

    The mean score's is taken for all the bands, since clusters differ most in their level.
    """
    if not mean.is_clustered.any():
        return np.ones(mean.value.shape)
    wanted = [expressions_of(view_metrics.metrics[0], with_variance=True)]
    with accumulate(rows, view_metrics.view, totals_for(wanted)) as accumulated:
        independent = estimate(accumulated, view_metrics, wanted)[0].columns["variance"].ravel()
    largest, trust = mean.rows / mean.size, (mean.size - 1) / (mean.size - 1 + _PRIOR_CLUSTERS)
    seen = np.fmin(mean.error**2 / independent, largest).clip(min=1)
    return np.asarray(trust * seen + (1 - trust) * largest)


def _with_tests(table: pl.DataFrame, shift: Shift) -> pl.DataFrame:
    low, high = shift.interval()
    is_defined = pl.col("status") == "ok"
    method = pl.when(pl.Series(shift.is_set_by_periods)).then(pl.lit("past_spread"))
    return with_numbers(
        table,
        value=shift.estimate.value,
        reference_value=shift.reference.value,
        difference=shift.difference,
        ci_low=low,
        ci_high=high,
        p_value=shift.p_value,
        p_adjusted=shift.p_adjusted,
    ).with_columns(
        method=pl.when(is_defined).then(method.otherwise(pl.lit("chi_square"))),
        verdict=pl.when(is_defined).then(shift.verdict),
    )
