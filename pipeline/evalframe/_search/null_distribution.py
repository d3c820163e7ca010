"""How far chance alone moves the metric in a segment of a given size."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from evalframe._inference.estimate import Array, Estimate
from evalframe._inference.multiplicity import Family
from evalframe._records import record
from evalframe._resampling.hashing import mix
from evalframe._search.estimator import Estimator, GroupEstimates, Partition
from evalframe._totals.group_index import NO_GROUP

_MOST_RANDOM_SEGMENTS = 256
_FEWEST_RANDOM_SEGMENTS = 16
_GROWTH = 4
_SALT = 3


@record
class NullDistribution:
    """For one target. The variances are those of a segment of size 1, and fall as 1 / size."""

    row_variance: float
    """The variance if rows were independent, where that is known."""
    cluster_variance: float
    rows_per_cluster: float
    simulated: Array
    """From random segments: a row of log size, bias and variance for each size, in rising order."""

    @classmethod
    def fit(cls, whole: GroupEstimates, random: Sequence[GroupEstimates], family: Family) -> Self:
        rows, units = float(whole.rows[0]), float(whole.size[0])
        is_paired = len(whole.value) > 1
        variance = (whole.difference_error if is_paired else whole.error)[0] ** 2
        row_variance = np.fmin(whole.row_error[0] ** 2, variance)
        simulated = []
        for segments in random:
            contrast = segments.against(whole, family)
            excess = contrast.shortfall - whole.against(whole, family).shortfall
            sizes = contrast.estimate.rows
            is_defined = np.isfinite(excess * sizes)
            if is_defined.sum() > 1:
                scaled = (excess * np.sqrt(sizes))[is_defined]
                log_size = np.log(sizes[is_defined].mean())
                simulated.append((log_size, scaled.mean(), scaled.var(ddof=1)))
        return cls(row_variance * rows, variance * rows, rows / units, np.array(sorted(simulated)))

    def bias(self, segments: Estimate) -> Array:
        """How much worse than the whole a segment looks just for being small."""
        return np.asarray(self._interpolate(1, segments.rows).clip(min=0) / np.sqrt(segments.rows))

    def variance(self, segments: Estimate) -> Array:
        """Each segment's variance. It grows with the rows that it has from each cluster."""
        excess = self.cluster_variance - self.row_variance
        covariance = max(excess / max(self.rows_per_cluster - 1, 1e-9), 0)
        own = self.row_variance + covariance * (segments.rows / segments.size - 1)
        return np.maximum(own, self._interpolate(2, segments.rows)) / segments.rows

    def _interpolate(self, column: int, rows: Array) -> Array:
        if not self.simulated.size:
            return np.zeros(np.shape(rows))
        return np.asarray(np.interp(np.log(rows), self.simulated[:, 0], self.simulated[:, column]))


def estimate_random_segments(estimator: Estimator, n: int, min_rows: int) -> list[GroupEstimates]:
    """The estimates of random segments, for each of several sizes.

    A metric such as `ece` or `f1_macro` looks worse in any small segment. Means and shares, which
    have closed forms, do not.
    """
    if estimator.metric.has_closed_form:
        return []
    counts = [max(n // max(min_rows, _FEWEST_RANDOM_SEGMENTS), 2)]
    while counts[-1] >= _GROWTH * _FEWEST_RANDOM_SEGMENTS:
        counts.append(counts[-1] // _GROWTH)
    estimates = []
    for count in counts:
        used, seed = min(count, _MOST_RANDOM_SEGMENTS), estimator.seed
        groups = np.append(np.arange(used, dtype=np.int32), np.int32(NO_GROUP))
        partition: Partition = (partial(_random_cells, count, used, seed), groups)
        some = estimator.on(estimator.rows.batches.map(partial(_used_rows, count, used, seed)))
        estimates.append(some.estimate(some.grouped([partition], np.full(used, n))))
    return estimates


def _random_cells(count: int, used: int, seed: int, batch: pl.DataFrame) -> Array:
    """Deals the units into `count` segments. All but the first `used` share one last cell."""
    hashes = mix(batch["unit_hash"].to_numpy(), seed, _SALT, count)
    return np.asarray(np.minimum(hashes % np.uint64(count), used), np.int32)


def _used_rows(count: int, used: int, seed: int, batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(_random_cells(count, used, seed, batch) < used) if used < count else batch
