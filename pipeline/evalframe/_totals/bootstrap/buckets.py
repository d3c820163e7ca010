"""The fast bootstrap: each unit is hashed to a bucket, and a replicate resamples the buckets.

Totals are taken once for each series and bucket, so a replicate is one matrix product, whatever
the number of rows. All models use the same buckets, so their replicates are paired.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalframe._metrics.totals import Total
from evalframe._notices import progress
from evalframe._records import record
from evalframe._resampling.hashing import mix
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.accumulators import curve_accumulators, row_accumulators
from evalframe._totals.bootstrap.bands import FEW_POSITIVES, MOST_BANDS, TYPICAL_BANDS, Bands
from evalframe._totals.curves.aggregate import Aggregator
from evalframe._totals.curves.influence import InfluenceByBucket
from evalframe._totals.kernels.arrays import Array, changes
from evalframe._totals.sums import KEY, Columns, arrays
from evalframe._totals.tally import outcome_columns, tally

BUCKETS = 512
_MOST_REPLICATES_AT_ONCE = 2000
_BUCKET_SALT, _DRAW_SALT = 1, 2


@record
class Block:
    """Totals for some groups and replicates, in the order (group, replicate, target)."""

    groups: slice
    replicates: range
    totals: Columns


@record
class _BucketSums:
    tallied: Columns
    influences: Columns
    bands: list[tuple[Bands, Columns]]


def bucket_of(units: Array, seed: int) -> Array:
    return (mix(units, seed, _BUCKET_SALT) % BUCKETS).astype(np.uint16)


def multipliers(seed: int, replicates: range) -> Array:
    """How often each bucket (a row) is draws in each replicate (a column)."""
    numbers = np.arange(replicates.start, replicates.stop)
    draws = mix(np.arange(BUCKETS, dtype=np.uint64)[:, None], seed, _DRAW_SALT, numbers) % BUCKETS
    places = draws.astype(np.intp) * numbers.size + np.arange(numbers.size)
    counts = np.bincount(places.ravel(), minlength=draws.size)
    return counts.reshape(draws.shape).astype(np.float64)


def bucket_replicates(
    accumulated: Accumulated, totals: Sequence[Total], count: int, seed: int, n_groups: int
) -> Iterator[Block]:
    """For the first `n_groups` groups. Blocks start at even groups, so pairs stay together."""
    rows, targets = accumulated.rows, accumulated.view.targets
    at_once = min(max(rows.batch_rows // (4 * targets), 1), _MOST_REPLICATES_AT_ONCE, count)
    step = 2 * max(1, rows.batch_rows // (8 * targets * max(at_once, BUCKETS)))
    bands = _bands(accumulated, totals)
    for start, end in _rounds(accumulated, totals, bands, n_groups):
        by_bucket = _bucket_sums(accumulated, totals, bands, start, end)
        for first in range(0, count, at_once):
            replicates = range(first, min(first + at_once, count))
            draws = multipliers(seed, replicates)
            for low in range(start, end, step):
                progress(f"Bootstrap: group {low + 1:,} of {n_groups:,}")
                high = min(low + step, end)
                by_series = _replicate(
                    accumulated, totals, by_bucket, low * targets, high * targets, draws
                )
                columns = {
                    name: values.reshape(high - low, targets, -1).transpose(0, 2, 1).ravel()
                    for name, values in by_series.items()
                }
                accumulated.view.complete(columns)
                yield Block(slice(low, high), replicates, columns)


def _bands(accumulated: Accumulated, totals: Sequence[Total]) -> list[Bands]:
    positives = accumulated.counts("tp", "fn").ravel()
    bands = []
    for one in curve_accumulators(totals):
        # Beyond a few positives, the rows' influences give the replicates where they are known.
        most = FEW_POSITIVES if one.total.name in accumulated.influences else np.inf
        wanted = (positives > 0) & (positives <= most)
        ranks = np.nan_to_num(accumulated.totals[one.rank], nan=1)
        bands.append(Bands(one, wanted, ranks, positives, BUCKETS))
    return bands


def _rounds(
    accumulated: Accumulated, totals: Sequence[Total], bands: Sequence[Bands], n_groups: int
) -> Iterator[tuple[int, int]]:
    """Stretches of groups whose sums by bucket fit in memory together."""
    view = accumulated.view
    rows = accumulated.rows.group_index.sizes[:n_groups] * view.copies
    floats = np.minimum(rows, 4 * BUCKETS * view.targets) * (12 + 3 * len(row_accumulators(totals)))
    for band in bands:
        series = band.wanted.reshape(-1, view.targets)[:n_groups].sum(axis=1)
        floats += 5 * np.minimum(rows, series * TYPICAL_BANDS * BUCKETS)
    # A float takes 8 bytes, and merging holds up to six copies of it.
    rounds = np.cumsum(floats)[::2] // (accumulated.rows.result_bytes // 48)
    edges = np.minimum(2 * changes(rounds), n_groups).tolist()
    return itertools.pairwise(edges)


def _bucket_sums(
    accumulated: Accumulated, totals: Sequence[Total], bands: Sequence[Bands], start: int, end: int
) -> _BucketSums:
    rows = replace(accumulated.rows, group_index=accumulated.rows.group_index.only(start, end))
    tallied = tally(rows, accumulated.view, row_accumulators(totals), BUCKETS)
    if accumulated.curves is None or not bands:
        return _BucketSums(tallied, {}, [])
    needed = [accumulated.influences[t.name] for t in totals if t.name in accumulated.influences]
    aggregators: list[Aggregator] = [*bands]
    if needed:
        aggregators.append(InfluenceByBucket(needed, BUCKETS))
    summaries = [
        arrays(frame) for frame in accumulated.curves.aggregate(rows.group_index, aggregators)
    ]
    return _BucketSums(
        tallied, summaries[-1] if needed else {}, list(zip(bands, summaries, strict=False))
    )


def _replicate(
    accumulated: Accumulated,
    totals: Sequence[Total],
    by_bucket: _BucketSums,
    low: int,
    high: int,
    draws: Array,
) -> Columns:
    """Each total for the series [low, high), a row each, with a column for each replicate."""

    def table(sums: Columns, name: str, empty: float = 0.0) -> Array:
        dense = np.full((high - low) * BUCKETS, empty)
        if name in sums:
            some = _between(sums, low * BUCKETS, high * BUCKETS)
            dense[some[KEY] - low * BUCKETS] = some[name]
        return dense.reshape(-1, BUCKETS)

    tallied = partial(table, by_bucket.tallied)
    result = {name: tallied(name) @ draws for name in outcome_columns(1)}
    result |= {one.total.name: one.replicate(tallied, draws) for one in row_accumulators(totals)}
    for name in (one.total.name for one in curve_accumulators(totals)):
        shift = table(by_bucket.influences, name) @ (draws - 1)
        result[name] = accumulated.totals[name][low:high, None] + shift
    for bands, sums in by_bucket.bands:
        some = _between(sums, *(edge * MOST_BANDS * BUCKETS for edge in (low, high)))
        if some[KEY].size:
            name = bands.accumulator.total.name
            exact = accumulated.totals[name]
            series, values = bands.replicate(some, draws, exact, accumulated.rows.batch_rows // 4)
            result[name][series - low] = values
    return result


def _between(sums: Columns, low: int, high: int) -> Columns:
    entries = slice(*np.searchsorted(sums[KEY], (low, high)))
    return {name: values[entries] for name, values in sums.items()}
