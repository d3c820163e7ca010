"""The tests of one model on one target, at a level that allows for every segment tried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._inference.paired import least_p
from evalframe._search.candidates import Segment
from evalframe._search.evidence import (
    gaps,
    own_statistic,
    p_value,
    paired_statistic,
    standardised,
)
from evalframe._search.gauge import Gauge, Partition, Reading
from evalframe._search.yardstick import Yardstick
from evalframe._totals.group_index import NO_GROUP
from evalframe._totals.kernels.arrays import Array

_OUTSIDE, _INSIDE, _TAKEN = 0, 1, 2


@dataclass(frozen=True)
class Trial:
    """For each segment: its reading, that of the rest or the baseline, and the evidence."""

    own: Reading
    other: Reading
    statistic: Array
    units: Array
    p: Array


@dataclass(frozen=True)
class Judge:
    gauge: Gauge
    target: int
    whole: Reading
    n: int
    yardstick: Yardstick
    level: float
    """The p-value that a single segment must beat."""

    @property
    def is_paired(self) -> bool:
        return self.gauge.copies > 1

    def pooled_statistic(self, gap: Array, size: Array, units: Array, share: Array) -> Array:
        """`share` is the segment's part of the whole, which it is compared with if unpaired."""
        variance = self.yardstick.variance(size, units)
        if not self.is_paired:
            variance = variance * np.where(share < 1, 1 - share, np.nan)
        return standardised(gap - self.yardstick.bias(size), variance)

    def screen(self, reading: Reading) -> Array:
        own = reading[:: self.gauge.copies]
        gap = gaps(self.gauge, reading, self.whole)
        return self.pooled_statistic(gap, own.size, own.units, own.mass / self.whole.mass[0])

    def could_pass(self, reading: Reading) -> Array:
        """From the segments' own readings, which cost far less than those of their rests."""
        own, statistic = reading[:: self.gauge.copies], self.screen(reading)
        if not self.is_paired:
            # As if the whole were known exactly and far away: an upper bound, near enough.
            whole = replace(self.whole[:1], variance=np.zeros(1))
            alone = replace(own, difference_variance=own.variance, sum_variance=own.variance)
            bound = own_statistic(self.gauge.metric, alone, whole, np.zeros(1))
            bound = bound / (1 - own.mass / whole.mass)
            statistic = np.where(np.isnan(own.variance), statistic, np.minimum(statistic, bound))
        return p_value(statistic, own.units) < self.level

    def try_segments(self, segments: Sequence[Segment]) -> tuple[Trial, Trial]:
        """Each segment as it is, and without the rows of those before it."""
        plain = [((), segment) for segment in segments]
        peeled = [(segments[:place], segments[place]) for place in range(1, len(segments))]
        rows = self.gauge.laid_out(*self.partitions([*plain, *peeled]))
        reading = self.gauge.read(rows, resampled=self.gauge.needs_bootstrap)[:, self.target]
        own, other = reading[::2], reading[1::2]
        if not self.gauge.needs_bootstrap:
            both = own.variance + other.variance
            own = replace(own, difference_variance=both, sum_variance=both)
        places = np.arange(len(segments))
        firsts = self._trial(own[places], other[places], self.screen_of(own, other)[places])
        later = np.where(places > 0, places + len(segments) - 1, 0)
        return firsts, self._trial(own[later], other[later], np.full(places.size, np.inf))

    def screen_of(self, own: Reading, other: Reading) -> Array:
        if not self.is_paired:
            return self.screen(own)
        in_turn = np.arange(2 * own.value.size).reshape(2, -1).T.ravel()
        return self.screen(Reading.joined([own, other])[in_turn])

    def partitions(
        self, tried: Sequence[tuple[Sequence[Segment], Segment]]
    ) -> tuple[list[Partition], Array]:
        """Groups 2k and 2k + 1 are the kth segment and what it is compared with."""
        partitions: list[Partition] = []
        for place, (taken, segment) in enumerate(tried):
            groups = np.full(3, NO_GROUP, np.int32)
            if self.is_paired:
                groups[_INSIDE] = place
            else:
                groups[[_INSIDE, _OUTSIDE]] = 2 * place, 2 * place + 1
            partitions.append((partial(_sides, taken, segment), groups))
        return partitions, np.full(2 * len(tried) // self.gauge.copies, self.n)

    def _trial(self, own: Reading, other: Reading, pooled: Array) -> Trial:
        test = paired_statistic if self.is_paired else own_statistic
        statistic = test(self.gauge.metric, own, other, self.yardstick.bias(own.size))
        statistic, units = np.minimum(statistic, pooled), np.minimum(own.units, other.units)
        p = p_value(statistic, units)
        return Trial(own, other, statistic, units, np.fmax(p, least_p(units) * self.is_paired))


def _sides(taken: Sequence[Segment], segment: Segment, batch: pl.DataFrame) -> Array:
    sides = segment.holds(batch).astype(np.int32)
    for earlier in taken:
        sides[earlier.holds(batch)] = _TAKEN
    return sides
