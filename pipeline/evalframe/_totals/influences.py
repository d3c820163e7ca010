"""The linearised metric: each row's influence, summed within independent units and squared.

A row's influence is its weight times the metric's derivative by that weight. A unit is a row, an
example's rows, or a bucket of clusters. The work grows with the rows, and not with the groups.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._source import Batches
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.bootstrap.buckets import BUCKETS, bucket_of
from evalframe._totals.curves.carry import Carry
from evalframe._totals.curves.influence import Influence
from evalframe._totals.curves.sweep import Piece
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex
from evalframe._totals.kernels.arrays import Array, Bins
from evalframe._totals.slopes import Slopes
from evalframe._totals.sums import KEY, Columns, arrays, combine, densely, flags_of, merge
from evalframe._totals.views import View

PAIRS_A_PART = 2**32
"""A row's `pair` is `part * PAIRS_A_PART + its number there`, and a part fits in a batch."""
UNIT = "unit"
# Slopes have about ten digits, so influences that cancel to this share of their size are 0.
_CANCELLED = 1e-8


@dataclass(frozen=True)
class Squares:
    """Of one metric, with a column for each target. No correction for few units is applied."""

    variance: Array
    """By group."""
    covariance: Array
    """By pair of groups."""


def numbered(rows: GroupedRows) -> GroupedRows:
    """Gives each row a `pair` of its own, by which its places on several curves are found again."""
    return replace(rows, batches=rows.batches.map(_with_numbers))


def squares(
    accumulated: Accumulated,
    slopes: Sequence[Slopes],
    *,
    clustered: bool = False,
    copies: int = 1,
    pairs: Array | None = None,
) -> list[Squares]:
    """The variance of each linearised metric.

    With `copies`, that many adjacent groups hold the same examples, and their influences are added
    up as one group's. `pairs` has two groups in each row, whose covariance is wanted.
    """
    pairs = np.empty((0, 2), np.int64) if pairs is None else pairs
    found = {}
    for across, on_curves in {(one.across, bool(one.curves)) for one in slopes}:
        own = {
            str(place): one
            for place, one in enumerate(slopes)
            if (one.across, bool(one.curves)) == (across, on_curves)
        }
        width = 1 if across else accumulated.view.targets
        keys = (pairs.astype(np.int64)[:, None] * width + np.arange(width)[:, None]).reshape(-1, 2)
        sums = _squares_of_one_kind(accumulated, own, clustered, copies, keys)
        size = accumulated.rows.group_index.n_groups // copies * width
        for name, values in densely(sums, own, size + len(keys)).items():
            # `_squares` puts the pairs' keys first.
            covariance, variance = np.split(values.reshape(-1, width), [len(pairs)])
            found[int(name)] = Squares(variance, covariance)
    return [found[place] for place in range(len(slopes))]


def influences(
    accumulated: Accumulated, slopes: Mapping[str, Slopes], unit: str | None, copies: int = 1
) -> Batches:
    """Frames of `key`, `unit` and a column of influences for each name, for every row and level.

    The key is the series, or for a metric across targets the group. `unit` names an integer column
    of the rows. The metrics must agree in `across`, and in whether they have `curves`.
    """
    group_index, view = accumulated.rows.group_index, accumulated.view
    if not any(one.curves for one in slopes.values()):
        needs_all = any(one.terms or one.outcomes[:, 0].any() for one in slopes.values())
        view = view.with_true_negatives if needs_all else view.without_true_negatives
        return accumulated.rows.batches.spread(_OfRows(group_index, view, slopes, unit, copies))
    assert accumulated.curves is not None, "accumulate with resampled=True"
    of_rows = _OfRows(group_index, view, slopes, unit, copies)
    step = partial(_on_curves, of_rows, accumulated.curves.carry, accumulated.influences)
    return accumulated.curves.pieces.spread(step)


def _squares_of_one_kind(
    accumulated: Accumulated,
    slopes: Mapping[str, Slopes],
    clustered: bool,
    copies: int,
    keys: Array,
) -> Columns:
    rows, first = accumulated.rows, next(iter(slopes.values()))
    if not rows.group_index.sizes.any() or (first.curves and accumulated.curves is None):
        return {KEY: np.empty(0, np.int64)}
    cancelling = [name for name, one in slopes.items() if one.terms and copies > 1]
    by_unit, square = partial(_by_unit, cancelling), partial(_squares, keys)
    if not clustered and copies == 1 and not (first.curves and first.across):
        return arrays(influences(accumulated, slopes, None).reduce(square, merge))
    if not clustered and not first.curves:
        together = rows.batches.map(_with_part).regroup("part")
        paired = replace(accumulated, rows=replace(rows, batches=together))
        entries = influences(paired, slopes, "pair", copies).map(by_unit)
    else:
        # A unit's rows lie in many batches, so they are brought together in parts that each fit.
        copies_of_a_row = copies * accumulated.view.copies * len(rows.group_index.levels)
        units_a_part = max(rows.batch_rows // copies_of_a_row, 1)
        if clustered:
            units_a_part = max(units_a_part * BUCKETS // rows.count, 1)
        entries = influences(accumulated, slopes, "bucket" if clustered else "pair", copies)
        if clustered or first.across:
            entries = entries.map(by_unit)
        together = entries.map(partial(_in_parts, units_a_part)).regroup("part")
        entries = together.map(by_unit)
    sums = arrays(entries.reduce(square, merge))
    together.release()
    return sums


@dataclass(frozen=True)
class _OfRows:
    """A batch's influences through the totals that need no order.

    Each frame holds all that the batch's examples add to its keys, since a view puts one example's
    rows for one target in the same frame.
    """

    group_index: GroupIndex
    view: View
    slopes: Mapping[str, Slopes]
    unit: str | None
    copies: int

    @property
    def across(self) -> bool:
        return next(iter(self.slopes.values())).across

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if not self.across:
            for frame in self.view(batch):
                for groups, columns in self._by_level(frame):
                    yield self.entries(groups, self.view.series_slot(frame), frame, columns)
            return
        levels = self.group_index.levels
        sums = [{name: np.zeros(batch.height) for name in self.slopes} for _ in levels]
        for frame in self.view(batch.with_row_index("place")):
            places = frame["place"].to_numpy()
            for own, (_, columns) in zip(sums, self._by_level(frame), strict=True):
                for name, values in columns.items():
                    np.add.at(own[name], places, values)
        for level, own in zip(levels, sums, strict=True):
            yield self.entries(
                level.group_of_cell.take(batch[level.column].to_numpy()), 0, batch, own
            )

    def entries(
        self, groups: Array, targets: Array | int, rows: pl.DataFrame, columns: Columns
    ) -> pl.DataFrame:
        keys = groups.astype(np.int64) // self.copies
        if not self.across:
            keys = keys * self.view.targets + targets
        frame = pl.DataFrame({KEY: keys} | columns)
        if self.unit == "bucket" and "bucket" not in rows.columns:
            # For the exact bootstrap, rows keep their cluster's hash in place of its bucket.
            frame = frame.with_columns(unit=bucket_of(rows[UNIT].to_numpy(), 0).astype(np.int64))
        elif self.unit:
            frame = frame.with_columns(unit=rows[self.unit].cast(pl.Int64))
        return frame.filter(groups != NO_GROUP)

    def _by_level(self, frame: pl.DataFrame) -> Iterator[tuple[Array, Columns]]:
        """Rows in no group get the last group's slopes, and are dropped by `entries`."""
        outcomes = 2 * flags_of(frame, "positive").view(np.uint8) + flags_of(frame, "flagged")
        wanted = {one.name: one.term for own in self.slopes.values() for one, _, _ in own.terms}
        terms = frame.with_columns(
            term.cast(pl.Float64).alias(name) for name, term in wanted.items()
        )
        for level in self.group_index.levels:
            groups = level.group_of_cell.take(frame[level.column].to_numpy())
            series = groups.astype(np.intp) * self.view.targets + self.view.series_slot(frame)
            places, columns = 4 * series + outcomes, {}
            for name, own in self.slopes.items():
                columns[name] = own.outcomes.take(places)
                with np.errstate(invalid="ignore", over="ignore"):
                    for one, slope, mean in own.terms:
                        term = terms[one.name].to_numpy()
                        term = term if mean is None else (term - mean.take(series)) ** 2
                        columns[name] += slope.take(series) * term
                if "weight" in frame.columns:
                    columns[name] *= frame["weight"].to_numpy()
            yield groups, columns


def _on_curves(
    of_rows: _OfRows, carry: Carry, known: Mapping[str, Influence], rows: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    piece, targets = Piece(rows, carry), of_rows.view.targets
    used = {name for one in of_rows.slopes.values() for name in one.curves}
    units = [name for name in (of_rows.unit, UNIT) if name in rows.columns][:1]
    for sweep in piece.sweeps(of_rows.group_index, targets):
        series = np.repeat(sweep.series, np.diff(sweep.series_edges))
        classes = 2 * series + sweep.positive
        on_sums = {name: known[name].of_rows(sweep) for name in used}
        columns = {}
        for name, own in of_rows.slopes.items():
            first, *rest = (slope.take(classes) * on_sums[one] for one, slope in own.curves.items())
            if own.outcomes.any():
                # Beside a curve, a metric with a slope counts only positives and negatives.
                by_class = np.where(
                    own.outcomes[:, ::2], own.outcomes[:, ::2], own.outcomes[:, 1::2]
                )
                rest.append(by_class.take(classes) * sweep.weight)
            columns[name] = sum(rest, first)
        sorted_units = pl.DataFrame({name: sweep.column(name) for name in units})
        yield of_rows.entries(series // targets, series % targets, sorted_units, columns)


def _with_numbers(batch: pl.DataFrame) -> pl.DataFrame:
    # A step does not know which batch it has, so the batch's contents stand for its number.
    part = zlib.crc32(batch.hash_rows().to_numpy().tobytes()) >> 1 if batch.height else 0
    return batch.with_columns(pair=part * PAIRS_A_PART + np.arange(batch.height))


def _with_part(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(part=pl.col("pair") // PAIRS_A_PART)


def _in_parts(units_a_part: int, entries: pl.DataFrame) -> pl.DataFrame:
    return entries.with_columns(part=pl.col(UNIT) // units_a_part)


def _by_unit(cancelling: Sequence[str], entries: pl.DataFrame) -> pl.DataFrame:
    def summed(name: str) -> pl.Expr:
        own = pl.col(name)
        if name not in cancelling:
            return own.sum()
        return own.sum() * ~(own.sum().abs() < _CANCELLED * own.max())

    names = [name for name in entries.columns if name not in (KEY, UNIT, "part")]
    return entries.group_by(KEY, UNIT).agg(map(summed, names))


def _squares(pairs: Array, entries: pl.DataFrame) -> pl.DataFrame:
    """Sums of products by pair, and of squares by `len(pairs) + key`. A unit has one row a key."""
    names = [name for name in entries.columns if name not in (KEY, UNIT)]
    products = entries.select(pl.col(KEY) + len(pairs), pl.col(names) * pl.col(names))
    if len(pairs) and UNIT in entries.columns:
        wanted = pl.DataFrame({KEY: pairs[:, 0], "other": pairs[:, 1], "pair": range(len(pairs))})
        both = entries.join(wanted, on=KEY).join(
            entries, left_on=["other", UNIT], right_on=[KEY, UNIT]
        )
        of_pairs = (pl.col(name) * pl.col(f"{name}_right") for name in names)
        products = pl.concat([both.select(pl.col("pair").alias(KEY), *of_pairs), products])
    columns = arrays(products)
    return pl.DataFrame(combine(Bins(columns[KEY]), columns))
