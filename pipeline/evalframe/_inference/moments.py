"""The variance of replicates that arrive a block at a time."""

import numpy as np

from evalframe._inference.estimate import Floats

_ROUNDING = 1e-13


class Moments:
    def __init__(self, centre: Floats) -> None:
        """`centre` has the sample's own values, by group and target."""
        self.centre = centre
        self._count, self._first, self._second = np.zeros((3, *centre.shape))

    def add(self, groups: slice, replicates: Floats) -> None:
        """`replicates` is by group, replicate and target. Undefined ones (NaN) are skipped."""
        offsets = replicates - self.centre[groups, None]
        is_defined = np.isfinite(offsets)
        offsets[~is_defined] = 0
        self._count[groups] += is_defined.sum(axis=1)
        self._first[groups] += offsets.sum(axis=1)
        self._second[groups] += np.einsum("grt,grt->gt", offsets, offsets)

    @property
    def bias(self) -> Floats:
        return np.asarray(self._first / np.maximum(self._count, 1))

    @property
    def variance(self) -> Floats:
        """NaN with fewer than two replicates, and exactly 0 where only rounding moved them."""
        count = np.where(self._count > 1, self._count, np.nan)
        variance = (self._second - self._first**2 / count) / (count - 1)
        is_noise = variance <= (_ROUNDING * self.centre) ** 2 + _ROUNDING * self._second / count
        return np.where(is_noise, 0.0, variance)
