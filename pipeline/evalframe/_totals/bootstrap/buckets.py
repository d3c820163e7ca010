"""The fast bootstrap: each unit is hashed to a bucket, and a replicate resamples the buckets.

Totals are taken once for each series and bucket, so a replicate is one matrix product and rows
times replicates is never built. Models share the buckets, which pairs them.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalframe._metrics.totals import TOLERANCE, CurveTotal, Largest, Spread, Total
from evalframe._notices import progress
from evalframe._resampling.hashing import mix
from evalframe._totals.bootstrap.bands import FEW_POSITIVES, MOST_BANDS, TYPICAL_BANDS, Bands
from evalframe._totals.curves.influence import InfluenceByBucket
from evalframe._totals.curves.observers import Observer, focus_column
from evalframe._totals.kernels.arrays import Array, changes
from evalframe._totals.measure import Measured
from evalframe._totals.sums import ANCHOR, KEY, OFFSET, WEIGHT, Columns, arrays
from evalframe._totals.tally import outcome_columns, streamed, tally

BUCKETS = 512
_MOST_REPLICATES_AT_ONCE = 2000
_BUCKET_SALT, _DRAW_SALT = 1, 2
# A replicate misses this many given buckets once in 10**10 times.
_LARGEST_KEPT = 24


@dataclass(frozen=True)
class Block:
    """Totals for some groups and replicates, in the order (group, replicate, target)."""

    groups: slice
    replicates: range
    totals: Columns


@dataclass(frozen=True)
class _Ledger:
    tallied: Columns
    influences: Columns
    bands: list[tuple[Bands, Columns]]


def bucket_of(units: Array, seed: int) -> Array:
    return (mix(units, seed, _BUCKET_SALT) % BUCKETS).astype(np.uint16)


def multipliers(seed: int, replicates: range) -> Array:
    """How often each bucket (a row) is drawn in each replicate (a column)."""
    numbers = np.arange(replicates.start, replicates.stop)
    draws = mix(np.arange(BUCKETS, dtype=np.uint64)[:, None], seed, _DRAW_SALT, numbers) % BUCKETS
    places = draws.astype(np.intp) * numbers.size + np.arange(numbers.size)
    counts = np.bincount(places.ravel(), minlength=draws.size)
    return counts.reshape(draws.shape).astype(np.float64)


def bucket_replicates(
    measured: Measured, totals: Sequence[Total], count: int, seed: int, n_groups: int
) -> Iterator[Block]:
    """For the first `n_groups` groups. Blocks start at even groups, so pairs stay together."""
    rows, targets = measured.rows, measured.view.targets
    at_once = min(max(rows.batch_rows // (4 * targets), 1), _MOST_REPLICATES_AT_ONCE, count)
    step = 2 * max(1, rows.batch_rows // (8 * targets * max(at_once, BUCKETS)))
    bands = _bands(measured, totals)
    for start, end in _rounds(measured, totals, bands, n_groups):
        ledger = _ledger(measured, totals, bands, start, end)
        for first in range(0, count, at_once):
            replicates = range(first, min(first + at_once, count))
            drawn = multipliers(seed, replicates)
            for low in range(start, end, step):
                progress(f"Bootstrap: group {low + 1:,} of {n_groups:,}")
                high = min(low + step, end)
                by_series = _replicate(
                    measured, totals, ledger, low * targets, high * targets, drawn
                )
                columns = {
                    name: values.reshape(high - low, targets, -1).transpose(0, 2, 1).ravel()
                    for name, values in by_series.items()
                }
                measured.view.complete(columns)
                yield Block(slice(low, high), replicates, columns)


def _bands(measured: Measured, totals: Sequence[Total]) -> list[Bands]:
    positives = measured.counts("tp", "fn").ravel()
    bands = []
    for total in totals:
        if isinstance(total, CurveTotal):
            most = FEW_POSITIVES if total.name in measured.influences else np.inf
            focus = np.nan_to_num(measured.totals[focus_column(total)], nan=1)
            wanted = (positives > 0) & (positives <= most)
            bands.append(Bands(total, wanted, focus, positives, BUCKETS))
    return bands


def _rounds(
    measured: Measured, totals: Sequence[Total], bands: Sequence[Bands], n_groups: int
) -> Iterator[tuple[int, int]]:
    """Stretches of groups whose sums by bucket fit in memory together."""
    view = measured.view
    rows = measured.rows.group_index.sizes[:n_groups] * view.copies
    floats = np.minimum(rows, 4 * BUCKETS * view.targets) * (12 + 3 * len(streamed(totals)))
    for band in bands:
        series = band.wanted.reshape(-1, view.targets)[:n_groups].sum(axis=1)
        floats += 5 * np.minimum(rows, series * TYPICAL_BANDS * BUCKETS)
    # Merging holds several copies at once.
    rounds = np.cumsum(floats)[::2] // (measured.rows.result_bytes // 48)
    edges = np.minimum(2 * changes(rounds), n_groups).tolist()
    return itertools.pairwise(edges)


def _ledger(
    measured: Measured, totals: Sequence[Total], bands: Sequence[Bands], start: int, end: int
) -> _Ledger:
    rows = replace(measured.rows, group_index=measured.rows.group_index.only(start, end))
    tallied = tally(rows, measured.view, totals, BUCKETS)
    if measured.curves is None or not bands:
        return _Ledger(tallied, {}, [])
    needed = [measured.influences[t.name] for t in totals if t.name in measured.influences]
    observers: list[Observer] = [*bands]
    if needed:
        observers.append(InfluenceByBucket(needed, BUCKETS))
    seen = [arrays(frame) for frame in measured.curves.observe(rows.group_index, observers)]
    return _Ledger(tallied, seen[-1] if needed else {}, list(zip(bands, seen, strict=False)))


def _replicate(
    measured: Measured, totals: Sequence[Total], ledger: _Ledger, low: int, high: int, drawn: Array
) -> Columns:
    """Each total for the series [low, high), a row each, with a column for each replicate."""

    def table(sums: Columns, name: str, empty: float = 0.0) -> Array:
        dense = np.full((high - low) * BUCKETS, empty)
        if name in sums:
            some = _between(sums, low * BUCKETS, high * BUCKETS)
            dense[some[KEY] - low * BUCKETS] = some[name]
        return dense.reshape(-1, BUCKETS)

    tallied = ledger.tallied
    result = {name: table(tallied, name) @ drawn for name in outcome_columns(1)}
    for total in totals:
        name = total.name
        if isinstance(total, Spread):
            parts = (table(tallied, column) for column in (WEIGHT, name + OFFSET, name))
            result[name] = _spread(drawn, table(tallied, name + ANCHOR, np.inf), *parts)
        elif isinstance(total, Largest):
            result[name] = _largest(table(tallied, name, -np.inf), drawn)
        elif isinstance(total, CurveTotal):
            shift = table(ledger.influences, name) @ (drawn - 1)
            result[name] = measured.totals[name][low:high, None] + shift
        elif name in tallied:
            result[name] = table(tallied, name) @ drawn
    for bands, sums in ledger.bands:
        some = _between(sums, *(edge * MOST_BANDS * BUCKETS for edge in (low, high)))
        if some[KEY].size:
            exact = measured.totals[bands.total.name]
            series, values = bands.replicate(some, drawn, exact, measured.rows.batch_rows // 4)
            result[bands.total.name][series - low] = values
    return result


def _between(sums: Columns, low: int, high: int) -> Columns:
    entries = slice(*np.searchsorted(sums[KEY], (low, high)))
    return {name: values[entries] for name, values in sums.items()}


def _spread(drawn: Array, anchors: Array, weights: Array, offsets: Array, squares: Array) -> Array:
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.nan_to_num(anchors - anchors.min(axis=1, keepdims=True) + offsets / weights)
        means -= (weights * means).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        about_sample_mean = (squares + weights * means**2) @ drawn
        spread = about_sample_mean - ((weights * means) @ drawn) ** 2 / (weights @ drawn)
    return np.where(spread > TOLERANCE * about_sample_mean, spread, 0.0)


def _largest(values: Array, drawn: Array) -> Array:
    largest = np.full((len(values), drawn.shape[1]), -np.inf)
    for buckets in np.argsort(values, axis=1)[:, -_LARGEST_KEPT:].T:
        candidates = values[np.arange(len(values)), buckets]
        largest = np.where(drawn[buckets] > 0, candidates[:, None], largest)
    return largest
