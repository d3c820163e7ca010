"""The variance and the correlations of replicates that arrive a block at a time."""

import numpy as np

from evalframe._inference.estimate import Array, Floats

_ROUNDING = 1e-13
_VALUES_AT_ONCE = 2**19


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


class Correlations:
    """Correlates pairs of groups. It keeps the replicates, as a pair's may arrive apart."""

    BYTES = 4
    """What each kept replicate of each series takes."""

    def __init__(self, centre: Floats, replicates: int) -> None:
        """Only the first so many `replicates` are used."""
        self._centre = centre
        self._offsets = np.full((len(centre), replicates, centre.shape[1]), np.nan, np.float32)

    def add(self, groups: slice, numbers: range, replicates: Floats) -> None:
        kept = self._offsets[groups, numbers.start : numbers.stop]
        kept[:] = replicates[:, : kept.shape[1]] - self._centre[groups, None]

    @np.errstate(all="ignore")
    def between(self, first: Array, second: Array) -> Floats:
        """By pair and target. It is 0 where either side does not vary."""
        found = np.zeros((len(first), self._centre.shape[1]))
        step = max(_VALUES_AT_ONCE // self._offsets[0].size, 1)
        for start in range(0, len(first), step):
            both = np.array(
                [self._offsets[one[start : start + step]] for one in (first, second)], float
            )
            is_defined = np.isfinite(both).all(axis=0)
            both -= both.sum(axis=2, where=is_defined, keepdims=True) / is_defined.sum(
                axis=1, keepdims=True
            )
            squares = (both**2).sum(axis=2, where=is_defined)
            products = both.prod(axis=0).sum(axis=1, where=is_defined)
            found[start : start + step] = products / np.sqrt(squares.prod(axis=0))
        return np.nan_to_num(found)
