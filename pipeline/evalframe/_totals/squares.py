"""The variance of a linearised metric: influences, summed within independent units and squared.

A unit is a row, an example's rows, or a bucket of clusters. The work grows with the rows, and not
with the groups.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.bootstrap.buckets import BUCKETS
from evalframe._totals.influences import PAIRS_A_PART, UNIT, influences
from evalframe._totals.kernels.arrays import Array, Bins
from evalframe._totals.slopes import Slopes
from evalframe._totals.sums import KEY, Columns, arrays, combine, densely, merge
from evalframe._totals.tally import outcome_columns

# Slopes have about ten digits, so influences that cancel to this share of their size are 0.
_CANCELLED = 1e-8


@record
class Squares:
    """Of one metric, with a column for each target. No correction for few units is applied."""

    variance: Array
    """By group."""
    covariance: Array
    """By pair of groups. Only clusters give any."""
    total: Array
    """The sum of each group's influences. It is known only with clusters."""


def squares(
    accumulated: Accumulated,
    slopes: Sequence[Slopes],
    *,
    clustered: bool = False,
    copies: int = 1,
    pairs: Array | None = None,
) -> list[Squares]:
    """With `copies`, that many adjacent groups hold the same examples, and count as one group.

    `pairs` has two groups in each row, whose covariance is wanted.
    """
    pairs = np.empty((0, 2), np.int64) if pairs is None or not clustered else pairs
    found, kinds = {}, dict[tuple[bool, bool], dict[str, Slopes]]()
    for place, one in enumerate(slopes):
        if clustered or copies > 1 or one.terms or one.curves or one.across:
            kinds.setdefault((one.across, bool(one.curves)), {})[str(place)] = one
        else:
            found[place] = _from_counts(accumulated, one)
    for (across, _), own in kinds.items():
        width = 1 if across else accumulated.view.targets
        keys = (pairs.astype(np.int64)[:, None] * width + np.arange(width)[:, None]).reshape(-1, 2)
        sums = _sums_of_one_kind(accumulated, own, clustered, copies, width, keys)
        size = len(keys) + accumulated.rows.group_index.n_groups // copies * width
        for name in own:
            # `_squares` puts the pairs' keys first.
            covariance, variance = np.split(densely(sums, [name], size)[name], [len(keys)])
            total = np.zeros_like(variance)
            if clustered:
                total = densely(sums, [_total(name)], size)[_total(name)][len(keys) :]
                variance = _about_mean(variance, total, total).clip(min=0)
                covariance = _about_mean(covariance, *total[keys.T])
            shaped = (values.reshape(-1, width) for values in (variance, covariance, total))
            found[int(name)] = Squares(*shaped)
    return [found[place] for place in range(len(slopes))]


def _from_counts(accumulated: Accumulated, slopes: Slopes) -> Squares:
    """A metric of the four outcomes needs no pass over the rows."""
    weights = np.column_stack([accumulated.totals[name] for name in outcome_columns(2)])
    variance = (slopes.outcomes**2 * weights).sum(axis=1).reshape(-1, accumulated.view.targets)
    return Squares(variance, variance[:0], np.zeros_like(variance))


def _about_mean(products: Array, first: Array, second: Array) -> Array:
    """Buckets hold many clusters each, so the part that they all have in common is no variation."""
    return np.asarray((products - first * second / BUCKETS) * BUCKETS / (BUCKETS - 1))


def _total(name: str) -> str:
    return f"{name} total"


def _sums_of_one_kind(
    accumulated: Accumulated,
    slopes: Mapping[str, Slopes],
    clustered: bool,
    copies: int,
    width: int,
    keys: Array,
) -> Columns:
    rows, first = accumulated.rows, next(iter(slopes.values()))
    if not accumulated.counts("tn", "fp", "fn", "tp").any():
        return {KEY: np.empty(0, np.int64)}
    by_unit = partial(_by_unit, clustered or copies > 1, None if clustered else width)
    square = partial(_squares, keys, clustered)
    if not clustered and copies == 1 and not (first.curves and first.across):
        entries = together = influences(accumulated, slopes, None)
    elif clustered:
        # A unit's rows lie in many batches, so they are brought together in parts that each fit.
        most = min(rows.group_index.n_groups * width * BUCKETS, _entries(accumulated))
        buckets_a_part = max(BUCKETS * rows.batch_rows // max(most, 1), 1)
        own = influences(accumulated, slopes, "bucket", copies)
        together = own.map(by_unit).map(partial(_in_parts, buckets_a_part)).regroup("part")
        own.release()
        entries = together.map(by_unit)
    elif first.curves:
        units_a_part = max(rows.batch_rows // (copies * accumulated.view.copies), 1)
        own = influences(accumulated, slopes, "pair", copies, units_a_part)
        together = own.regroup("part")
        own.release()
        entries = together.map(by_unit)
    else:
        together = rows.batches.map(partial(_in_parts, PAIRS_A_PART, unit="pair")).regroup("part")
        paired = replace(accumulated, rows=replace(rows, batches=together))
        entries = influences(paired, slopes, "pair", copies).map(by_unit)
    sums = arrays(entries.reduce(square, merge))
    together.release()
    return sums


def _entries(accumulated: Accumulated) -> int:
    rows = accumulated.rows
    return rows.count * accumulated.view.copies * len(rows.group_index.levels)


def _in_parts(units_a_part: int, entries: pl.DataFrame, unit: str = UNIT) -> pl.DataFrame:
    return entries.with_columns(part=pl.col(unit) // units_a_part)


@np.errstate(invalid="ignore")
def _by_unit(may_cancel: bool, width: int | None, entries: pl.DataFrame) -> pl.DataFrame:
    """One row for each key and unit. A unit is in one group, or with no `width` is a bucket."""
    columns = arrays(entries.drop("part", strict=False))
    keys, units = columns.pop(KEY), columns.pop(UNIT).astype(np.int64)
    if width is None:
        bins = Bins(keys * BUCKETS + units)
        sums = dict(zip((KEY, UNIT), np.divmod(bins.keys, BUCKETS), strict=True))
    else:
        bins = Bins(units if width == 1 else units % PAIRS_A_PART * width + keys % width)
        sums = {KEY: bins.sum(keys).astype(np.int64) // bins.counts}
    for name, values in columns.items():
        sums[name] = bins.sum(values)
        if may_cancel:
            sums[name][np.abs(sums[name]) < _CANCELLED * bins.sum(np.abs(values))] = 0
    return pl.DataFrame(sums)


def _squares(pairs: Array, with_totals: bool, entries: pl.DataFrame) -> pl.DataFrame:
    """Sums of products by pair, and of squares by `len(pairs) + key`. A unit has one row a key."""
    names = [name for name in entries.columns if name not in (KEY, UNIT)]
    totals = (pl.col(name).alias(_total(name)) for name in names if with_totals)
    products = entries.select(pl.col(KEY) + len(pairs), pl.col(names) * pl.col(names), *totals)
    if len(pairs):
        wanted = pl.DataFrame({KEY: pairs[:, 0], "other": pairs[:, 1], "pair": range(len(pairs))})
        both = entries.join(wanted, on=KEY, maintain_order="left").join(
            entries, left_on=["other", UNIT], right_on=[KEY, UNIT], maintain_order="left"
        )
        of_pairs = (pl.col(name) * pl.col(f"{name}_right") for name in names)
        both = both.select(pl.col("pair").alias(KEY), *of_pairs)
        products = pl.concat([both, products], how="diagonal")
    columns = arrays(products)
    return pl.DataFrame(combine(Bins(columns[KEY]), columns))
