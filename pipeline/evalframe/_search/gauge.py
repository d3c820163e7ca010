"""Takes the search's metric on any groups of one model's rows."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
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
from evalframe._inference.moments import Moments
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import WEIGHT, total
from evalframe._options import DEFAULT_REPLICATES
from evalframe._search.candidates import Candidates
from evalframe._source import Batches
from evalframe._totals.accumulate import accumulate
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex, Level
from evalframe._totals.kernels.arrays import Array, changes
from evalframe._totals.views import ViewMetrics

# Each level adds a column to the rows, which a sweep holds twice.
_LEVELS_A_PASS = 20
_BYTES_A_TOTAL = 400
_TOTALS_OF_ANY_SERIES = 4

Partition = tuple[Callable[[pl.DataFrame], Array], Array]
"""What gives each row's cell, and each cell's group."""


@dataclass(frozen=True)
class Reading:
    """Each array has a row for every group and a column for every target. NaN is undefined."""

    value: Array
    status: Array
    floor: Array
    ceiling: Array
    """The least and the most that the value could be."""
    size: Array
    """How many equally weighted rows the value rests on."""
    units: Array
    """The same in independent units: clusters, where there are any."""
    mass: Array
    """The weight of those rows."""
    row_variance: Array
    """The closed form, which takes rows to be independent."""
    variance: Array
    difference_variance: Array
    """Of groups 2g and 2g + 1, at both; so is the next."""
    sum_variance: Array

    def __getitem__(self, some: Array | slice | int | tuple[Array | slice | int, int]) -> Self:
        return replace(self, **{one.name: getattr(self, one.name)[some] for one in fields(self)})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, one.name) for p in parts]) for one in fields(cls)))


@dataclass(frozen=True)
class Gauge:
    subject: ViewMetrics
    """With the one metric."""
    rows: GroupedRows
    copies: int
    is_clustered: bool
    seed: int

    @property
    def metric(self) -> Metric:
        return self.subject.metrics[0]

    @property
    def needs_bootstrap(self) -> bool:
        return self.is_clustered or self.copies > 1 or not self.metric.has_closed_form

    def on(self, batches: Batches) -> Self:
        return replace(self, rows=replace(self.rows, batches=batches))

    def laid_out(self, partitions: Sequence[Partition], sizes: Array) -> GroupedRows:
        """With a baseline, group g becomes 2g for the model and 2g + 1 for the baseline."""
        cells = {f"level{place}": cells_of for place, (cells_of, _) in enumerate(partitions)}
        levels = (Level(name, own) for name, (_, own) in zip(cells, partitions, strict=True))
        return replace(
            self.rows,
            batches=self.rows.batches.spread(partial(_with_cells, cells, self.copies)),
            group_index=GroupIndex(tuple(levels), sizes).stacked(self.copies),
        )

    def of_candidates(self, candidates: Candidates, *, resampled: bool = False) -> Reading:
        """In as many passes as memory needs."""
        totals = len(totals_for([self._wanted(False)])) + _TOTALS_OF_ANY_SERIES
        series = self.subject.view.targets * self.copies
        most = max(self.rows.result_bytes // (_BYTES_A_TOTAL * totals * series), 1)
        starts = {
            *changes(candidates.crossing)[:-1:_LEVELS_A_PASS],
            *range(0, len(candidates), most),
        }
        parts = []
        for start, end in zip(sorted(starts), [*sorted(starts)[1:], None], strict=True):
            some = candidates[start:end]
            parts.append(self.read(self.laid_out(_partitions(some), some.n), resampled=resampled))
        return Reading.joined(parts)

    def read(self, rows: GroupedRows, *, resampled: bool = False) -> Reading:
        wanted = [self._wanted(with_variance=self.copies == 1)]
        with accumulate(
            rows, self.subject.view, totals_for(wanted), resampled=resampled
        ) as accumulated:
            (found,) = estimate(accumulated, self.subject, wanted)
            columns, n_groups = found.columns, rows.group_index.n_groups
            unknown = np.full(columns["value"].shape, np.nan)
            closed_form = columns.get("variance", unknown)
            reading = Reading(
                **{name: columns[name] for name in ("value", "status", "size", "mass")},
                floor=found.limits[0],
                ceiling=found.limits[1],
                units=columns["size"],
                row_variance=closed_form,
                variance=closed_form,
                difference_variance=unknown,
                sum_variance=unknown,
            )
            if not resampled:
                return reading
            draws = Resampling(DEFAULT_REPLICATES, self.seed, is_exact=False)
            blocks = replicate(accumulated, [found], draws, n_groups, self.is_clustered)
            reading = _with_variances(reading, ((groups, own) for groups, _, (own,) in blocks))
        return replace(reading, units=found.cluster_size) if self.is_clustered else reading

    def _wanted(self, with_variance: bool) -> dict[str, pl.Expr]:
        basis = self.metric.formula.basis
        mass = WEIGHT.sum() if self.metric.across else pl.min_horizontal(map(total, basis))
        return expressions_of(self.metric, with_variance) | {"mass": mass}


def _with_variances(reading: Reading, blocks: Iterator[tuple[slice, Array]]) -> Reading:
    def paired(values: Array) -> list[Array]:
        partners = values[(np.arange(len(values)) ^ 1).clip(max=len(values) - 1)]
        return [values.copy(), values - partners, values + partners]

    moments = [Moments(centre) for centre in paired(reading.value)]
    for groups, block in blocks:
        for own, replicates in zip(moments, paired(block), strict=True):
            own.add(groups, replicates)
    alone, differences, sums = (own.variance for own in moments)
    return replace(reading, variance=alone, difference_variance=differences, sum_variance=sums)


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
