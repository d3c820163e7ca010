"""Estimates the search's metric on any groups of one model's rows."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from evalframe._evaluation.estimates import (
    Resampling,
    estimate,
    expressions_of,
    replicate,
    totals_for,
)
from evalframe._inference.contrast import Contrast
from evalframe._inference.estimate import Estimate
from evalframe._inference.moments import Moments
from evalframe._inference.multiplicity import Family
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import WEIGHT, total
from evalframe._options import DEFAULT_REPLICATES
from evalframe._records import record
from evalframe._search.candidates import Candidates
from evalframe._source import Batches
from evalframe._totals.accumulate import accumulate
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex, Level
from evalframe._totals.kernels.arrays import Array, changes
from evalframe._totals.views import ViewMetrics

# A pass takes only so many levels, since each adds a column that a sweep holds twice in memory.
_LEVELS_A_PASS = 20
_BYTES_A_TOTAL = 400
_TOTALS_OF_ANY_SERIES = 4

Partition = tuple[Callable[[pl.DataFrame], Array], Array]
"""A function that gives each row's cell, and an array with each cell's group."""


@record(kw_only=True)
class GroupEstimates(Estimate):
    """By group and target. With a baseline, group 2g is the model's and 2g + 1 the baseline's."""

    status: Array
    weight: Array
    """The weight of the rows that `rows` counts."""
    row_error: Array
    """The closed-form error, which takes rows to be independent."""
    difference_error: Array
    sum_error: Array
    """The errors of the difference and the sum of groups 2g and 2g + 1. Both groups have them."""

    def against(self, whole: Self, family: Family) -> Contrast:
        """For screening one target: each group against its baseline, or else against the whole."""
        if len(whole.value) > 1:
            return Contrast.against_known(self[::2], self.value[1::2], family)
        return Contrast.against_known(self, whole.value, family)


@record
class Estimator:
    view_metrics: ViewMetrics
    """With the one metric."""
    rows: GroupedRows
    copies: int
    """How many rows an example has: 2 with a baseline, else 1."""
    is_clustered: bool
    seed: int

    @property
    def metric(self) -> Metric:
        return self.view_metrics.metrics[0]

    @property
    def is_paired(self) -> bool:
        return self.copies > 1

    @property
    def needs_bootstrap(self) -> bool:
        return self.is_clustered or self.is_paired or not self.metric.has_closed_form

    def on(self, batches: Batches) -> Self:
        return replace(self, rows=replace(self.rows, batches=batches))

    def grouped(self, partitions: Sequence[Partition], sizes: Array) -> GroupedRows:
        """With a baseline, group g becomes 2g for the model and 2g + 1 for the baseline."""
        cells = {f"level{place}": cells_of for place, (cells_of, _) in enumerate(partitions)}
        levels = (Level(name, own) for name, (_, own) in zip(cells, partitions, strict=True))
        return replace(
            self.rows,
            batches=self.rows.batches.spread(partial(_with_cells, cells, self.copies)),
            group_index=GroupIndex(tuple(levels), sizes).stacked(self.copies),
        )

    def of_candidates(self, candidates: Candidates, *, resampled: bool = False) -> GroupEstimates:
        """Estimates the candidates, in as many passes over the rows as memory needs."""
        totals = len(totals_for([self._wanted(False)])) + _TOTALS_OF_ANY_SERIES
        series = self.view_metrics.view.targets * self.copies
        most = max(self.rows.result_bytes // (_BYTES_A_TOTAL * totals * series), 1)
        starts = {
            *changes(candidates.crossing)[:-1:_LEVELS_A_PASS],
            *range(0, len(candidates), most),
        }
        parts = []
        for start, end in zip(sorted(starts), [*sorted(starts)[1:], None], strict=True):
            some = candidates[start:end]
            parts.append(
                self.estimate(self.grouped(_partitions(some), some.n), resampled=resampled)
            )
        return GroupEstimates.combine(parts, np.concatenate)

    def estimate(self, rows: GroupedRows, *, resampled: bool = False) -> GroupEstimates:
        wanted = [self._wanted(with_variance=not self.is_paired)]
        with accumulate(
            rows, self.view_metrics.view, totals_for(wanted), resampled=resampled
        ) as accumulated:
            (found,) = estimate(accumulated, self.view_metrics, wanted)
            columns, n_groups = found.columns, rows.group_index.n_groups
            unknown = np.array(np.nan)
            closed_form = np.sqrt(columns.get("variance", unknown))
            estimates = GroupEstimates(
                **vars(replace(found.as_estimate(), error=closed_form)),
                status=columns["status"],
                weight=columns["weight"],
                row_error=closed_form,
                difference_error=unknown,
                sum_error=unknown,
            )
            if not resampled:
                return estimates
            draws = Resampling(DEFAULT_REPLICATES, self.seed, is_exact=False)
            blocks = replicate(accumulated, [found], draws, n_groups, self.is_clustered)
            estimates = _with_bootstrap_errors(
                estimates, ((groups, own) for groups, _, (own,) in blocks)
            )
        return replace(estimates, size=found.cluster_size) if self.is_clustered else estimates

    def _wanted(self, with_variance: bool) -> dict[str, pl.Expr]:
        basis = self.metric.formula.basis
        weight = WEIGHT.sum() if self.metric.across else pl.min_horizontal(map(total, basis))
        return expressions_of(self.metric, with_variance) | {"weight": weight}


def _with_bootstrap_errors(
    estimates: GroupEstimates, blocks: Iterator[tuple[slice, Array]]
) -> GroupEstimates:
    def paired(values: Array) -> list[Array]:
        partners = values[(np.arange(len(values)) ^ 1).clip(max=len(values) - 1)]
        return [values.copy(), values - partners, values + partners]

    moments = [Moments(centre) for centre in paired(estimates.value)]
    for groups, block in blocks:
        for own, replicates in zip(moments, paired(block), strict=True):
            own.add(groups, replicates)
    alone, differences, sums = (np.sqrt(own.variance) for own in moments)
    return replace(estimates, error=alone, difference_error=differences, sum_error=sums)


def _partitions(candidates: Candidates) -> list[Partition]:
    partitions: list[Partition] = []
    edges = changes(candidates.crossing)
    for start, end in itertools.pairwise(edges):
        crossing = candidates.crossings[candidates.crossing[start]]
        groups = np.full(crossing.size, NO_GROUP, np.int32)
        groups[candidates.cell[start:end]] = np.arange(start, end)
        partitions.append((crossing.cells, groups))
    return partitions


def _with_cells(
    cells: Mapping[str, Callable[[pl.DataFrame], Array]], copies: int, batch: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    copy = batch["model_code"].to_numpy()
    yield batch.with_columns(
        pl.Series(name, cells_of(batch) * copies + copy if copies > 1 else cells_of(batch))
        for name, cells_of in cells.items()
    )
