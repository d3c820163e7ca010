"""Splits a change by moving the rows' weights along a straight path from before to after.

A stratum is one true class in one segment on one side. Three things move at once: the segments'
shares, the classes' shares within each segment, and the blend of each class's rows from the two
sides. Each is credited with the integral of the metric's slope in its own direction.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl

from evalframe._changes.sides import Sides
from evalframe._dataset.limits import check_output
from evalframe._interface import option
from evalframe._metrics.selection import Metric
from evalframe._notices import progress, warn
from evalframe._records import record
from evalframe._totals.accumulate import accumulate
from evalframe._totals.group_index import NO_GROUP, GroupIndex, Level
from evalframe._totals.influences import UNIT, influences
from evalframe._totals.kernels.arrays import Array, Bins
from evalframe._totals.slopes import slopes_of, totals_for_slopes
from evalframe._totals.sums import (
    KEY,
    WEIGHT,
    Columns,
    arrays,
    combine,
    densely,
    merge,
    sum_by_group,
    weights_of,
)
from evalframe._totals.views import ViewMetrics

PARTS = ("mix", "class_mix", "within")
_RULES = {1: 0.02, 2: 0.25, 4: np.inf, 16: np.inf}
"""Gauss-Legendre rules by their nodes, tried in turn until the parts add up to the change.

Each node is a pass over the rows. A short rule is tried only if at most that share of the weight
moves between strata, since the metric then moves almost in a straight line.
"""
# A remainder, as a share of the parts' sizes: small enough to stop at, and large enough to warn of.
_CLOSE, _FAR = 1e-3, 0.02
# Slopes have about ten digits.
_ROUNDING = 1e-9


@record
class SegmentWeights:
    class_column: str | None
    weights: Array
    """By segment, side and class."""

    @classmethod
    def of(cls, sides: Sides, view_metrics: ViewMetrics) -> Self:
        task, rows = sides.dataset.task, sides.rows
        has_classes = (task.has_cutoff or task.has_class_targets) and len(task.truth_columns) == 1
        column = (
            task.truth_columns[0] if has_classes and view_metrics.metrics[0].needs_truth else None
        )
        classes = rows.batches.reduce(partial(_class_count, column), _most) if column else 1
        size = rows.group_index.n_groups * classes
        remedy = f"Ask for fewer segments (is a {option('by')} column an id?)"
        check_output("changes", size * len(view_metrics.targets), rows.result_bytes, remedy)
        sums = sum_by_group(rows.batches, rows.group_index, classes, partial(_by_class, column))
        return cls(column, densely(sums, [WEIGHT], size)[WEIGHT].reshape(-1, 2, classes))


def split_change(
    sides: Sides, strata: SegmentWeights, view_metrics: ViewMetrics, values: Array
) -> Array:
    """Each of `PARTS`, by segment and target. `values` is by model, side and target."""
    parts = np.full((len(PARTS), len(sides.segments), values.shape[2]), np.nan)
    _, *levels = sides.rows.group_index.levels
    for level in levels:
        own = np.unique(level.group_of_cell[level.group_of_cell != NO_GROUP] // 2)
        name = sides.segments["segment_by"][int(own[0])]
        progress(f"Splitting the change by {name}")
        path = _Path(sides, strata, view_metrics, level, own)
        parts[:, own] = path.parts(values, name)
    if strata.class_column is None:
        parts[PARTS.index("class_mix")] = np.nan
    return parts


@record
class _Path:
    """Of one grouping. Arrays have a row for each of its segments."""

    sides: Sides
    strata: SegmentWeights
    view_metrics: ViewMetrics
    level: Level
    segments: Array

    @np.errstate(all="ignore")
    def parts(self, values: Array, name: str) -> Array:
        change, rounding = values[:, 1] - values[:, 0], _ROUNDING * np.abs(values).max(axis=1)
        for nodes in (nodes for nodes, most in _RULES.items() if not self._weight_moved > most):
            places, weights = np.polynomial.legendre.leggauss(nodes)
            rates = [self._rates((place + 1) / 2) for place in places]
            parts: Array = np.tensordot(weights / 2, rates, axes=1)
            parts[np.abs(parts) <= rounding[self._models]] = 0
            size = self._by_model(np.abs(parts).sum(axis=0))
            remainder = change - self._by_model(parts.sum(axis=0))
            if not (np.abs(remainder) > _CLOSE * size + rounding).any():
                break
        else:
            # An average over the classes that occur jumps as soon as a new class has any weight.
            jump = np.nan_to_num(
                self._new_classes / self._by_model(self._new_classes)[self._models]
            )
            parts[PARTS.index("class_mix")] += jump[:, None] * remainder[self._models]
            remainder = change - self._by_model(parts.sum(axis=0))
            if (np.abs(remainder) > _FAR * size + rounding).any():
                warn(
                    f"{self._metric.label} jumps between the two sides, so its split by {name!r} "
                    f"is rough: {np.nanmax(np.abs(remainder)):.2g} of the change could not be "
                    "placed, and is spread over the parts."
                )
        # What is left is shared in proportion to the parts' sizes, so that a part of 0 stays 0.
        sizes = np.abs(parts)
        sizes[-1] += (size[self._models] == 0) * self._shares.mean(axis=1, keepdims=True)
        parts += sizes * (remainder / self._by_model(sizes.sum(axis=0)))[self._models]
        return parts

    def _rates(self, t: float) -> Array:
        """How fast each part grows at this point of the path, by segment and target."""
        along = np.array([1 - t, t])
        share, class_share = self._shares @ along, along @ self._class_shares
        is_held = self._weights > 0
        has_both = is_held[:, :1] & is_held[:, 1:]
        # A class that one side of a segment lacks has only the other side's rows.
        blend = np.where(has_both, along[:, None], is_held)
        slopes = self._mean_slopes(share[:, None, None] * class_share[:, None] * blend)
        of_class = (blend[..., None] * slopes).sum(axis=1)
        of_rows = has_both[:, 0, :, None] * (slopes[:, 1] - slopes[:, 0])
        share_move = np.diff(self._shares, axis=1)
        class_move = np.diff(self._class_shares, axis=1)[:, 0]
        return np.stack(
            [
                share_move * np.einsum("sc,sct->st", class_share, of_class),
                share[:, None] * np.einsum("sc,sct->st", class_move, of_class),
                share[:, None] * np.einsum("sc,sct->st", class_share, of_rows),
            ]
        )

    def _mean_slopes(self, weights: Array) -> Array:
        """The metric's slope by each stratum's weight, where the strata have these weights."""
        sides, view, targets = self.sides, self.view_metrics.view, len(self.view_metrics.targets)
        factors = np.zeros_like(self.strata.weights)
        factors[self.segments] = np.where(weights > 0, weights / self._weights, 0.0)
        step = partial(_reweighted, self.level, self.strata.class_column, factors)
        sizes = sides.counts["n"].to_numpy().reshape(-1, 2).sum(axis=1)[: sides.n_models]
        rows = replace(
            sides.rows, batches=sides.rows.batches.map(step), group_index=GroupIndex.by_model(sizes)
        )
        formula = self._metric.formula
        with accumulate(rows, view, totals_for_slopes(formula), resampled=True) as accumulated:
            slopes = {"influence": slopes_of(formula, accumulated.totals, view.targets)}
            entries = influences(accumulated, slopes, "pair")
            sums = arrays(entries.reduce(partial(_by_stratum, targets), merge))
        summed = densely(sums, slopes, factors.size * targets)["influence"]
        own = summed.reshape(*factors.shape, targets)[self.segments]
        return np.where(weights[..., None] > 0, own / weights[..., None], 0.0)

    @property
    def _metric(self) -> Metric:
        return self.view_metrics.metrics[0]

    @cached_property
    def _models(self) -> Array:
        return self.sides.models[self.segments]

    @cached_property
    def _weights(self) -> Array:
        return self.strata.weights[self.segments]

    @cached_property
    def _shares(self) -> Array:
        """By side."""
        return np.asarray(np.nan_to_num(self.sides.shares[self.segments]))

    @cached_property
    def _class_shares(self) -> Array:
        """By side and class. A side that lacks the segment borrows the other's."""
        own = self._weights / self._weights.sum(axis=2, keepdims=True)
        borrowed: Array = np.where(np.isnan(own), own[:, ::-1], own)
        return np.nan_to_num(borrowed)

    @cached_property
    def _weight_moved(self) -> float:
        joint = self._shares[..., None] * self._class_shares
        return float(self._by_model(np.abs(joint[:, 1] - joint[:, 0]).sum(axis=1)).max() / 2)

    @cached_property
    def _new_classes(self) -> Array:
        """Each segment's weight in the classes that only one side has at all."""
        is_new = (self.strata.weights[self._models] == 0).any(axis=1, keepdims=True)
        return np.asarray((self._shares[..., None] * self._class_shares * is_new).sum(axis=(1, 2)))

    def _by_model(self, values: Array) -> Array:
        sums = np.zeros((self.sides.n_models, *values.shape[1:]))
        np.add.at(sums, self._models, values)
        return sums


def _classes(column: str | None, batch: pl.DataFrame) -> Array:
    return batch[column].to_numpy().astype(np.int64) if column else np.zeros(len(batch), np.int64)


def _class_count(column: str, batch: pl.DataFrame) -> int:
    return int(_classes(column, batch).max(initial=1)) + 1


def _most(counts: list[int]) -> int:
    return max(counts)


def _by_class(column: str | None, batch: pl.DataFrame) -> tuple[Array, Columns]:
    return _classes(column, batch), weights_of(batch)


def _reweighted(
    level: Level, class_column: str | None, factors: Array, batch: pl.DataFrame
) -> pl.DataFrame:
    """The rows with their weights on the path, and their stratum as `pair`."""
    groups = level.group_of_cell.take(batch[level.column].to_numpy()).astype(np.int64)
    strata = groups * factors.shape[2] + _classes(class_column, batch)
    weights = np.where(groups == NO_GROUP, 0.0, factors.take(strata))
    if "weight" in batch.columns:
        weights *= batch["weight"].to_numpy()
    rows = batch.drop("bucket").with_columns(weight=weights, pair=strata)
    return rows if weights.all() else rows.filter(weights > 0)


def _by_stratum(targets: int, entries: pl.DataFrame) -> pl.DataFrame:
    keys = entries[UNIT].to_numpy() * targets + entries[KEY].to_numpy() % targets
    return pl.DataFrame(combine(Bins(keys), arrays(entries.select("influence"))))
