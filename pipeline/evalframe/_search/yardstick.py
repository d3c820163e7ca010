"""How far chance alone moves the metric in a segment of a given size."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from evalframe._resampling.hashing import mix
from evalframe._search.evidence import gaps
from evalframe._search.gauge import Gauge, Partition, Reading
from evalframe._totals.group_index import NO_GROUP
from evalframe._totals.kernels.arrays import Array

_DECOYS = 256
_FEWEST_DECOYS = 16
_GROWTH = 4
_DECOY_SALT = 3


@dataclass(frozen=True)
class Yardstick:
    """For one target. A variance here is that of a segment of size 1; it falls as 1 / size."""

    of_rows: float
    """The variance if rows were independent, where that is known."""
    of_clusters: float
    rows_a_cluster: float
    decoys: Array
    """Rows of log size, bias (which falls as its square root) and variance, in rising size."""

    def bias(self, size: Array) -> Array:
        """How much worse than the whole a segment looks just for being small."""
        return self._of_decoys(1, size).clip(min=0) / np.sqrt(size)  # type: ignore[no-any-return]

    def variance(self, size: Array, units: Array) -> Array:
        """A segment that takes few rows from each cluster feels little of their likeness."""
        likeness = (self.of_clusters - self.of_rows) / max(self.rows_a_cluster - 1, 1e-9)
        own = self.of_rows + max(likeness, 0) * (size / units - 1)
        return np.maximum(own, self._of_decoys(2, size)) / size

    def _of_decoys(self, column: int, size: Array) -> Array:
        if not self.decoys.size:
            return np.zeros(np.shape(size))
        return np.asarray(np.interp(np.log(size), self.decoys[:, 0], self.decoys[:, column]))

    @classmethod
    def of(cls, gauge: Gauge, whole: Reading, decoys: list[Reading]) -> Self:
        size, units = float(whole.size[0]), float(whole.units[0])
        variance = (whole.difference_variance if gauge.copies > 1 else whole.variance)[0]
        of_rows = np.fmin(whole.row_variance[0], variance)
        seen = []
        for some in decoys:
            excess = gaps(gauge, some, whole) - gaps(gauge, whole, whole)
            sizes = some.size[:: gauge.copies]
            is_defined = np.isfinite(excess * sizes)
            if is_defined.sum() > 1:
                scaled = (excess * np.sqrt(sizes))[is_defined]
                seen.append((np.log(sizes[is_defined].mean()), scaled.mean(), scaled.var(ddof=1)))
        return cls(of_rows * size, variance * size, size / units, np.array(sorted(seen)))


def read_decoys(gauge: Gauge, n: int, min_rows: int) -> list[Reading]:
    """Random segments of several sizes.

    A metric such as `ece` or `f1_macro` looks worse in any small segment. The means and shares,
    which have closed forms, need no decoys.
    """
    if gauge.metric.has_closed_form:
        return []
    counts = [max(n // max(min_rows, _FEWEST_DECOYS), 2)]
    while counts[-1] >= _GROWTH * _FEWEST_DECOYS:
        counts.append(counts[-1] // _GROWTH)
    readings = []
    for count in counts:
        used = min(count, _DECOYS)
        groups = np.append(np.arange(used, dtype=np.int32), np.int32(NO_GROUP))
        partition: Partition = (partial(_dealt, count, used, gauge.seed), groups)
        on_some = gauge.on(gauge.rows.batches.map(partial(_in_decoys, count, used, gauge.seed)))
        readings.append(gauge.read(on_some.laid_out([partition], np.full(used, n))))
    return readings


def _dealt(count: int, used: int, seed: int, batch: pl.DataFrame) -> Array:
    hashes = mix(batch["unit"].to_numpy(), seed, _DECOY_SALT, count)
    return np.asarray(np.minimum(hashes % np.uint64(count), used), np.int32)


def _in_decoys(count: int, used: int, seed: int, batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(_dealt(count, used, seed, batch) < used) if used < count else batch
