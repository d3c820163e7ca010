"""Sequential covering: each finding must still be weak without the rows of those before it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._inference.estimate import Array
from evalframe._records import record
from evalframe._search.candidates import Candidates, Segment
from evalframe._search.estimator import GroupEstimates
from evalframe._search.significance import SegmentTester, SegmentTests

MOST_FINDINGS = 10
_MOST_ROUNDS = 4
_TIE = 1e-9


@record
class Selection:
    segments: Candidates
    tests: SegmentTests
    has_more: bool


def select(tester: SegmentTester, pool: Candidates, estimates: GroupEstimates) -> Selection | None:
    """`pool` starts with all the rows. A pick that fails the full test makes room for others."""
    is_open = np.arange(len(pool)) > 0
    overlaps: dict[tuple[int, ...], GroupEstimates] = {}
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        picks = np.array(_picks(tester, pool, estimates, is_open, overlaps), np.intp)
        has_more, picks = picks.size > MOST_FINDINGS, picks[:MOST_FINDINGS]
        if not picks.size:
            break
        tests, without_earlier = tester.test([pool.segment(place) for place in picks])
        passed = tests.is_significant & without_earlier.is_significant
        is_open[picks[~passed]] = False
        if passed.all() or (passed.any() and not rounds_left):
            return Selection(pool[picks[passed]], tests[passed], has_more)
    return None


def _picks(
    tester: SegmentTester,
    pool: Candidates,
    estimates: GroupEstimates,
    is_open: Array,
    overlaps: dict[tuple[int, ...], GroupEstimates],
) -> list[int]:
    """Repeatedly picks the clearest candidate, on the rows that no pick has taken yet.

    `overlaps` caches `_overlap` from one round to the next.
    """
    picks: list[int] = []
    left, is_open, copies = estimates, is_open.copy(), tester.estimator.copies
    while True:
        tester = replace(tester, whole=left[:copies])
        tests = tester.screen(left)
        is_open &= tests.is_significant
        if not is_open.any():
            return picks
        statistic = np.where(is_open, tests.statistic, -np.inf)
        if tester.estimator.is_paired:
            # If the model is behind everywhere, prefer the segments where it is further behind.
            beyond = tester.screen(left, allowance=max(tests.contrast.shortfall[0], 0))
            if (stands_out := beyond.is_significant & is_open).any():
                statistic = np.where(stands_out, beyond.statistic, -np.inf)
        # Among equals take the first, which has the fewest columns.
        picks.append(int(np.argmax(statistic >= statistic.max() * (1 - _TIE))))
        is_open[picks[-1]] = False
        if len(picks) > MOST_FINDINGS or not is_open.any():
            return picks
        if tuple(picks) not in overlaps:
            overlaps[tuple(picks)] = _overlap(tester, pool, picks)
        left = _without(left, overlaps[tuple(picks)], picks[-1], copies)


def _overlap(tester: SegmentTester, pool: Candidates, picks: Sequence[int]) -> GroupEstimates:
    """Each candidate's estimate on just the rows that the last pick takes."""
    *earlier, last = map(pool.segment, picks)
    rows = tester.estimator.rows.batches.map(partial(_newly_taken, earlier, last)).keep()
    estimates = tester.estimator.on(rows).of_candidates(pool)[:, tester.target]
    rows.release()
    return estimates


def _newly_taken(earlier: Sequence[Segment], last: Segment, batch: pl.DataFrame) -> pl.DataFrame:
    inside = last.holds(batch)
    for segment in earlier:
        inside &= ~segment.holds(batch)
    return batch.filter(inside)


def _without(
    left: GroupEstimates, overlap: GroupEstimates, pick: int, copies: int
) -> GroupEstimates:
    """Takes the overlap out of each estimate, as if the metric were a mean.

    For other metrics that is approximate, but it only steers which segments get the full test.
    """
    taken = np.nan_to_num(overlap.weight)
    weight = left.weight - taken
    share = np.where(weight > _TIE * left.weight, weight / left.weight, np.nan)
    share[pick * copies : (pick + 1) * copies] = np.nan
    value = (left.weight * left.value - taken * np.nan_to_num(overlap.value)) / weight
    rows = left.rows * share
    return replace(left, value=value, weight=weight, rows=rows, size=np.minimum(left.size, rows))
