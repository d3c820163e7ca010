"""How each kind of total starts, merges and is resampled.

An accumulator keeps one total, in one or more columns. It owns the total's rule for merging, its
value where there are no rows, and its value in a bootstrap replicate.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

import numpy as np

from evalframe._metrics.totals import (
    TOLERANCE,
    CurveBest,
    CurveSum,
    CurveTotal,
    Largest,
    Spread,
    Sum,
    Total,
)
from evalframe._records import record
from evalframe._totals.curves.sweep import Runs
from evalframe._totals.kernels.arrays import Array, Bins
from evalframe._totals.sums import COUNT, SQUARED_WEIGHT, WEIGHT, Columns

ByBucket = Callable[[str, float], Array]
"""A column as a matrix of series by buckets, given its name and the value for an empty bucket."""

# Only this many of the largest buckets are tried. One replicate in 10**10 draws none of them.
_LARGEST_BUCKETS = 24


@record
class RowAccumulator:
    """For a total that is taken row by row, in any order."""

    total: Total
    empty: ClassVar[float] = 0.0

    def of_rows(self, terms: Array, weights: Columns) -> Columns:
        """Each row as a total of its own. `weights` is empty for unweighted rows."""
        return {self.total.name: terms}

    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        raise NotImplementedError

    def replicate(self, by_bucket: ByBucket, draws: Array) -> Array:
        """The total by series and replicate. `draws` counts each bucket in each replicate."""
        raise NotImplementedError


class SumAccumulator(RowAccumulator):
    total: Sum

    def of_rows(self, terms: Array, weights: Columns) -> Columns:
        weight = weights.get(WEIGHT if self.total.power == 1 else SQUARED_WEIGHT)
        return {self.total.name: terms if weight is None else terms * weight}

    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        return {self.total.name: bins.sum(columns[self.total.name])}

    def replicate(self, by_bucket: ByBucket, draws: Array) -> Array:
        return by_bucket(self.total.name, 0.0) @ draws


class SpreadAccumulator(RowAccumulator):
    """Keeps the squares about the mean, the least term, and the weighted distances from that.

    Raw sums of terms and of their squares would lose the spread when the mean is far larger.
    """

    total: Spread

    @property
    def _names(self) -> tuple[str, str, str]:
        return self.total.name, f"{self.total.name}_least", f"{self.total.name}_distances"

    def of_rows(self, terms: Array, weights: Columns) -> Columns:
        squares, least, _ = self._names
        return {squares: np.zeros(1), least: terms}

    # An infinite term gives NaN, and its metric is reported as undefined.
    @np.errstate(invalid="ignore", over="ignore")
    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        squares, least, distances = self._names
        weights = columns.get(WEIGHT, columns.get(COUNT))
        if self.total.power == 2 and SQUARED_WEIGHT in columns:
            # The square of a tiny weight can round to 0, and is divided by below.
            weights = np.maximum(columns[SQUARED_WEIGHT], np.finfo(float).tiny)
        lowest = -bins.max(-columns[least])
        means = columns[least] - bins.back(lowest)
        if distances in columns:
            means += columns[distances] / weights
        summed = bins.sum(means if weights is None else weights * means)
        means -= bins.back(summed / (bins.counts if weights is None else bins.sum(weights)))
        between = means**2 if weights is None else weights * means**2
        return {squares: bins.sum(columns[squares] + between), least: lowest, distances: summed}

    @np.errstate(invalid="ignore", divide="ignore")
    def replicate(self, by_bucket: ByBucket, draws: Array) -> Array:
        squares, least, distances = map(by_bucket, self._names, (0.0, np.inf, 0.0))
        weights = by_bucket(WEIGHT, 0.0)
        means = np.nan_to_num(least - least.min(axis=1, keepdims=True) + distances / weights)
        means -= (weights * means).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        about_sample_mean = (squares + weights * means**2) @ draws
        spread = about_sample_mean - ((weights * means) @ draws) ** 2 / (weights @ draws)
        return np.where(spread > TOLERANCE * about_sample_mean, spread, 0.0)


class LargestAccumulator(RowAccumulator):
    empty = np.nan

    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        return {self.total.name: bins.max(columns[self.total.name])}

    def replicate(self, by_bucket: ByBucket, draws: Array) -> Array:
        values = by_bucket(self.total.name, -np.inf)
        largest = np.full((len(values), draws.shape[1]), -np.inf)
        for buckets in np.argsort(values, axis=1)[:, -_LARGEST_BUCKETS:].T:
            candidates = values[np.arange(len(values)), buckets]
            largest = np.where(draws[buckets] > 0, candidates[:, None], largest)
        return largest


@record
class CurveAccumulator:
    """For a total that is taken over the steps of a curve."""

    total: CurveTotal
    empty: ClassVar[float] = 0.0

    @property
    def rank(self) -> str:
        """The column with the rank, among the positives, of the step that decides the total."""
        return f"{self.total.name}_rank"

    def of_steps(self, terms: Array, steps: Runs, with_rank: bool) -> Columns:
        """Each step as a total of its own. Only the bootstrap needs the rank."""
        raise NotImplementedError

    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        raise NotImplementedError

    def replicate(self, terms: Array, is_step: Array, firsts: Array) -> Array:
        """The total by series and replicate, from terms by band. Series start at `firsts`."""
        raise NotImplementedError


class CurveSumAccumulator(CurveAccumulator):
    """The deciding step is the last one that adds anything."""

    def of_steps(self, terms: Array, steps: Runs, with_rank: bool) -> Columns:
        ranks = {self.rank: np.where(terms != 0, steps.ranks, 1.0)} if with_rank else {}
        return {self.total.name: terms} | ranks

    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        ranks = {self.rank: bins.max(columns[self.rank])} if self.rank in columns else {}
        return {self.total.name: bins.sum(columns[self.total.name])} | ranks

    def replicate(self, terms: Array, is_step: Array, firsts: Array) -> Array:
        return np.add.reduceat(np.where(is_step, terms, 0.0), firsts)


class CurveBestAccumulator(CurveAccumulator):
    """Of the steps that are best but for rounding, the one with the highest threshold decides."""

    total: CurveBest
    empty = np.nan

    def of_steps(self, terms: Array, steps: Runs, with_rank: bool) -> Columns:
        terms = np.where(np.isnan(terms), -np.inf, terms)
        return {
            self.total.name: terms,
            self.total.threshold: steps.thresholds,
            self.rank: steps.ranks,
        }

    def merge(self, bins: Bins, columns: Mapping[str, Array]) -> Columns:
        name, threshold = self.total.name, self.total.threshold
        best = bins.max(columns[name])
        is_best = columns[name] >= bins.back(best - TOLERANCE * (np.abs(best) + 1e-3))
        return {
            name: best,
            threshold: bins.max(np.where(is_best, columns[threshold], -np.inf)),
            self.rank: -bins.max(np.where(is_best, -columns[self.rank], -np.inf)),
        }

    def replicate(self, terms: Array, is_step: Array, firsts: Array) -> Array:
        return np.fmax.reduceat(np.where(is_step, terms, np.nan), firsts)


# A `Count` has no accumulator, because it is worked out from the counts of the four outcomes.
_BY_ROW = {Sum: SumAccumulator, Spread: SpreadAccumulator, Largest: LargestAccumulator}
_BY_STEP = {CurveSum: CurveSumAccumulator, CurveBest: CurveBestAccumulator}


def row_accumulators(totals: Iterable[Total]) -> list[RowAccumulator]:
    return [_BY_ROW[type(total)](total) for total in totals if type(total) in _BY_ROW]


def curve_accumulators(totals: Iterable[Total]) -> list[CurveAccumulator]:
    return [_BY_STEP[type(total)](total) for total in totals if isinstance(total, CurveTotal)]
