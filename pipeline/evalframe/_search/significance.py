"""Tests whether segments are worse than the rest of the rows, or than the baseline.

A segment must pass on two statistics, because each fails where the other holds. The pooled one
divides by the spread of all the rows, and overrates a small segment with a few huge losses. The
contrast's own divides by the segment's spread, and overrates one whose rows happen to be alike.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import polars as pl

from evalframe._inference.contrast import Contrast, standardised
from evalframe._inference.estimate import Array
from evalframe._inference.multiplicity import Family
from evalframe._records import record
from evalframe._search.candidates import Segment
from evalframe._search.estimator import Estimator, GroupEstimates, Partition
from evalframe._search.null_distribution import NullDistribution
from evalframe._totals.group_index import NO_GROUP

_OUTSIDE, _INSIDE, _TAKEN = 0, 1, 2


@record
class SegmentTests:
    """Each segment's contrast, and a statistic that is positive where the segment is worse."""

    contrast: Contrast
    statistic: Array

    def __getitem__(self, some: Array) -> "SegmentTests":
        return SegmentTests(self.contrast[some], self.statistic[some])

    @cached_property
    def p(self) -> Array:
        return self.contrast.p_worse(self.statistic)

    @property
    def is_significant(self) -> Array:
        return self.p < self.contrast.family.level


@record
class SegmentTester:
    """For one model and target. The family holds every segment that the search tries."""

    estimator: Estimator
    target: int
    whole: GroupEstimates
    n: int
    null: NullDistribution
    family: Family

    def screen(self, estimates: GroupEstimates, allowance: float = 0.0) -> SegmentTests:
        """By the pooled statistic alone. Only a shortfall beyond the `allowance` counts."""
        contrast = estimates.against(self.whole, self.family)
        variance = self.null.variance(contrast.estimate)
        if not self.estimator.is_paired:
            # The segment is part of the whole that it is compared with.
            share = estimates.weight / self.whole.weight[0]
            variance = variance * np.where(share < 1, 1 - share, np.nan)
        excess = contrast.shortfall - allowance - self.null.bias(contrast.estimate)
        return SegmentTests(contrast, standardised(excess, np.sqrt(variance)))

    def could_pass(self, estimates: GroupEstimates) -> Array:
        """Rules segments out without estimating the rest of the rows for each, which is slow."""
        tests = self.screen(estimates)
        if self.estimator.is_paired:
            return tests.is_significant
        # Taking the whole as exact gives roughly an upper bound on the contrast's own statistic.
        bound = tests.contrast.statistic() / (1 - estimates.weight / self.whole.weight)
        bound = np.where(np.isnan(estimates.error), np.inf, bound)
        return SegmentTests(tests.contrast, np.minimum(tests.statistic, bound)).is_significant

    def test(self, segments: Sequence[Segment]) -> tuple[SegmentTests, SegmentTests]:
        """Tests each segment as it is, and again without the rows of those before it."""
        estimator, places = self.estimator, np.arange(len(segments))
        whole = [((), segment) for segment in segments]
        reduced = [(segments[:place], segments[place]) for place in places[1:]]
        rows = estimator.grouped(*self.partitions([*whole, *reduced]))
        both = estimator.estimate(rows, resampled=estimator.needs_bootstrap)[:, self.target]
        own, other = both[::2], both[1::2]
        if estimator.needs_bootstrap:
            errors = own.difference_error, own.sum_error
            contrast = Contrast(own, other, self.family, *errors, is_paired=estimator.is_paired)
        else:
            contrast = Contrast.independent(own, other, self.family)
        statistic = contrast.statistic(self.null.bias(own))
        pooled = self.screen(both if estimator.is_paired else own).statistic
        later = np.where(places > 0, places + len(segments) - 1, 0)
        return (
            SegmentTests(contrast, np.minimum(statistic, pooled))[places],
            SegmentTests(contrast, statistic)[later],
        )

    def partitions(
        self, tried: Sequence[tuple[Sequence[Segment], Segment]]
    ) -> tuple[list[Partition], Array]:
        """Groups 2k and 2k + 1 are the kth segment and what it is compared with.

        Each segment comes with the earlier ones whose rows are left out of both groups.
        """
        partitions: list[Partition] = []
        for place, (taken, segment) in enumerate(tried):
            groups = np.full(3, NO_GROUP, np.int32)
            if self.estimator.is_paired:
                groups[_INSIDE] = place
            else:
                groups[[_INSIDE, _OUTSIDE]] = 2 * place, 2 * place + 1
            partitions.append((partial(_sides, taken, segment), groups))
        return partitions, np.full(2 * len(tried) // self.estimator.copies, self.n)


def _sides(taken: Sequence[Segment], segment: Segment, batch: pl.DataFrame) -> Array:
    sides = segment.holds(batch).astype(np.int32)
    for earlier in taken:
        sides[earlier.holds(batch)] = _TAKEN
    return sides
