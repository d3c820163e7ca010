"""Keeps findings from repeating each other: each must be weak without the rows of those before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._search.candidates import Candidates, Segment
from evalframe._search.evidence import gaps, p_value
from evalframe._search.gauge import Reading
from evalframe._search.judge import Judge, Trial
from evalframe._totals.kernels.arrays import Array

MOST_FINDINGS = 10
_MOST_ROUNDS = 4
_TIE = 1e-9


@dataclass(frozen=True)
class Peeled:
    found: Candidates
    trial: Trial
    has_more: bool


def peel(judge: Judge, pool: Candidates, reading: Reading) -> Peeled | None:
    """`pool` starts with the whole. A pick that fails its exact test gives way to others."""
    is_open = np.arange(len(pool)) > 0
    pieces: dict[tuple[int, ...], Reading] = {}
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        picks = np.array(_picks(judge, pool, reading, is_open, pieces), np.intp)
        has_more, picks = picks.size > MOST_FINDINGS, picks[:MOST_FINDINGS]
        if not picks.size:
            break
        trial, without_earlier = judge.try_segments([pool.segment(place) for place in picks])
        passed = np.maximum(trial.p, without_earlier.p) < judge.level
        is_open[picks[~passed]] = False
        if passed.all() or (passed.any() and not rounds_left):
            kept = Trial(*(part[passed] for part in vars(trial).values()))
            return Peeled(pool[picks[passed]], kept, has_more)
    return None


def _picks(
    judge: Judge,
    pool: Candidates,
    reading: Reading,
    is_open: Array,
    pieces: dict[tuple[int, ...], Reading],
) -> list[int]:
    """Time and again the clearest candidate, judged on the rows that no pick has taken yet."""
    picks: list[int] = []
    left, is_open, copies = reading, is_open.copy(), judge.gauge.copies
    while True:
        own = left[::copies]
        judged = replace(judge, whole=left[:copies])
        statistic = judged.screen(left)
        is_open &= p_value(statistic, own.units) < judge.level
        if not is_open.any():
            return picks
        picks.append(_clearest(judged, left, np.where(is_open, statistic, -np.inf)))
        is_open[picks[-1]] = False
        if len(picks) > MOST_FINDINGS or not is_open.any():
            return picks
        if tuple(picks) not in pieces:
            pieces[tuple(picks)] = _piece(judge, pool, picks)
        left = _without(left, pieces[tuple(picks)], picks[-1], copies)


def _clearest(judge: Judge, left: Reading, statistic: Array) -> int:
    if judge.is_paired:
        # Where a model is behind everywhere, what stands out must not vanish in a large segment.
        own, gap = left[::2], gaps(judge.gauge, left, judge.whole)
        beyond = judge.pooled_statistic(gap - max(gap[0], 0), own.size, own.units, own.mass)
        stands_out = (p_value(beyond, own.units) < judge.level) & (statistic > 0)
        statistic = np.where(stands_out, beyond, -np.inf) if stands_out.any() else statistic
    # Of equals the first, which has the fewest columns.
    return int(np.argmax(statistic >= statistic.max() * (1 - _TIE)))


def _piece(judge: Judge, pool: Candidates, picks: Sequence[int]) -> Reading:
    """Each candidate on just the rows that the last pick takes."""
    *earlier, last = map(pool.segment, picks)
    rows = judge.gauge.rows.batches.map(partial(_newly_taken, earlier, last)).keep()
    reading = judge.gauge.on(rows).of_candidates(pool)[:, judge.target]
    rows.release()
    return reading


def _newly_taken(earlier: Sequence[Segment], last: Segment, batch: pl.DataFrame) -> pl.DataFrame:
    inside = last.holds(batch)
    for segment in earlier:
        inside &= ~segment.holds(batch)
    return batch.filter(inside)


def _without(left: Reading, piece: Reading, pick: int, copies: int) -> Reading:
    """Exact for means and shares. For other metrics it only steers which segments are tested."""
    taken = np.nan_to_num(piece.mass)
    mass = left.mass - taken
    share = np.where(mass > _TIE * left.mass, mass / left.mass, np.nan)
    share[pick * copies : (pick + 1) * copies] = np.nan
    value = (left.mass * left.value - taken * np.nan_to_num(piece.value)) / mass
    size = left.size * share
    return replace(left, value=value, mass=mass, size=size, units=np.minimum(left.units, size))
