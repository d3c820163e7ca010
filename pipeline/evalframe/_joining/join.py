"""A left join that never multiplies rows, in bounded memory and on any engine.

Rows that cannot match are sieved out of the right side. If few remain, every left batch is joined
with all of them. Otherwise both sides are regrouped by the hash of their key.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import polars as pl
import polars.selectors as cs

from evalframe._errors import InputError
from evalframe._joining.sieve import HASH, Sieve
from evalframe._records import record
from evalframe._source import Batches, Engine, as_text

MATCHED, LATEST = "join matched", "join latest"
_PART, _IS_RIGHT, _WIDTHS = "join part", "join is right", "join widths"
_NARROW_FLOATS = {"h": pl.Float16(), "f": pl.Float32()}


@record
class JoinKeys:
    names: Mapping[str, str]
    """The key columns of both sides' batches, each with its name in the right table."""
    table: str
    """The right table, as a message names it."""
    remedy: str
    """What to do about rows that share a key and disagree."""

    def distinct(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Without exact duplicates, and without rows that a LATEST one of their key replaces."""
        if rows[HASH].n_unique() == rows.height:
            return rows
        if LATEST in rows.columns:
            latest = pl.col(LATEST)
            rows = rows.filter(latest.eq_missing(latest.max().over(list(self.names))))
        return rows.unique()

    def refuse_repeated(self, rows: pl.DataFrame) -> None:
        keys = rows.select(list(self.names))
        if (repeated := keys.filter(keys.is_duplicated()).sort(cs.all())).height:
            key = ", ".join(
                f"{name} = {as_text(repeated[column].head(1)).item()!r}"
                for column, name in self.names.items()
            )
            raise InputError(
                f"Rows of {self.table} disagree for a duplicate key: {key}. {self.remedy}"
            )


def left_join(engine: Engine, left: Batches, right: Batches, keys: JoinKeys) -> Batches:
    """The left rows with the right's columns and MATCHED, kept. Both sides must have HASH."""
    held = [left := left.keep()]
    try:
        left_schema, left_count = left.reduce(_shape, _total_shape)
        sieve = Sieve.of(engine, left, left_count)
        held.append(right := right.map(sieve).map(keys.distinct).keep())
        right_schema, right_count = right.reduce(_shape, _total_shape)
        join = _Join(keys, left_schema, right_schema)
        if right_count <= engine.batch_rows // 4:
            rows = keys.distinct(right.reduce(join.comparable, _concatenated))
            return left.map(partial(join.matched, rows)).keep()
        parts = _Parts.of(left, left_count + right_count, engine.batch_rows)
        lefts = left.map(parts.deal).map(partial(join.padded, False))
        rights = right.map(parts.copy).map(partial(join.padded, True))
        held.append(together := lefts.union(rights).regroup(_PART))
        return together.spread(join.separated).keep()
    finally:
        for batches in held:
            batches.release()


def _shape(batch: pl.DataFrame) -> tuple[pl.Schema, int]:
    return batch.schema, batch.height


def _total_shape(shapes: list[tuple[pl.Schema, int]]) -> tuple[pl.Schema, int]:
    return shapes[0][0], sum(height for _, height in shapes)


def _concatenated(batches: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(batches, how="vertical_relaxed")


@record(eq=False)
class _Parts:
    """Hashes fall into buckets, and a bucket has one part unless a common key overfills it.

    The left rows of such a bucket are dealt out over its parts, and its right rows copied to each.
    """

    counts: pl.Series
    """How many parts each bucket has."""

    @classmethod
    def of(cls, left: Batches, rows: int, batch_rows: int) -> "_Parts":
        buckets = 5 * rows // (4 * batch_rows) + 1
        sizes = left.reduce(partial(_bucket_sizes, buckets), _added)
        return cls(pl.Series(4 * sizes // (3 * batch_rows) + 1))

    def deal(self, batch: pl.DataFrame) -> pl.DataFrame:
        first, count = self._of(batch)
        # Batches start at different parts, or many small ones would all fill the first.
        turn = pl.int_range(pl.len()).over(first) + (pl.col(HASH) % 2**20).sum()
        return batch.with_columns((turn % count + first).alias(_PART))

    def copy(self, batch: pl.DataFrame) -> pl.DataFrame:
        first, count = self._of(batch)
        return batch.with_columns(pl.int_ranges(first, first + count).alias(_PART)).explode(_PART)

    def _of(self, batch: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        buckets = batch[HASH] % len(self.counts)
        return (self.counts.cum_sum() - self.counts).gather(buckets), self.counts.gather(buckets)


def _bucket_sizes(buckets: int, batch: pl.DataFrame) -> np.ndarray:
    return np.bincount((batch[HASH] % buckets).to_numpy(), minlength=buckets)


def _added(sizes: list[np.ndarray]) -> np.ndarray:
    return np.asarray(np.sum(sizes, axis=0))


@record
class _Join:
    keys: JoinKeys
    left: pl.Schema
    right: pl.Schema

    def comparable(self, batch: pl.DataFrame) -> pl.DataFrame:
        """A key whose type differs between the sides becomes text."""
        unlike = (key for key in self.keys.names if self.left[key] != self.right[key])
        return batch.with_columns(_key_text(batch[key]) for key in unlike)

    def matched(self, right: pl.DataFrame, left: pl.DataFrame) -> pl.DataFrame:
        keys, left = list(self.keys.names), self.comparable(left).drop(HASH)
        if right[HASH].n_unique() < right.height:
            # A disagreement matters only if its key is among the rows that are evaluated.
            right = right.join(left, on=keys, how="semi")
            self.keys.refuse_repeated(right)
        right = right.drop(HASH, LATEST, strict=False).with_columns(pl.lit(True).alias(MATCHED))
        joined = left.join(right, on=keys, how="left", maintain_order="left")
        return joined.with_columns(pl.col(MATCHED).fill_null(False))

    def padded(self, is_right: bool, batch: pl.DataFrame) -> pl.DataFrame:
        """Either side in one schema, since a batch is about to hold rows of both."""
        schema = {**self.left, **self.right}
        codes: dict[object, str] = {dtype: code for code, dtype in _NARROW_FLOATS.items()}
        widths = "".join(codes.get(batch.schema.get(name), " ") for name in schema)
        padded = self.comparable(batch).with_columns(
            *(pl.lit(None, schema[name]).alias(name) for name in schema if name not in batch),
            pl.lit(is_right).alias(_IS_RIGHT),
            pl.lit(widths).alias(_WIDTHS),
        )
        return padded[[*schema, _PART, _IS_RIGHT, _WIDTHS]].cast({cs.float(): pl.Float64})

    def separated(self, both: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Joins one part's two sides."""
        sides = both.filter(~pl.col(_IS_RIGHT)), both.filter(_IS_RIGHT)
        lefts, rights = ([*map(_narrowed, side.partition_by(_WIDTHS) or [side])] for side in sides)
        right = self.keys.distinct(_concatenated(rights)[list(self.right)])
        for left in lefts:
            yield self.matched(right, left[list(self.left)])


def _narrowed(rows: pl.DataFrame) -> pl.DataFrame:
    """Restores the floats' widths, because a score meets its threshold in its file's width."""
    codes = zip(rows.columns, rows[_WIDTHS][0] if rows.height else "", strict=False)
    return rows.cast({name: _NARROW_FLOATS[code] for name, code in codes if code != " "})


def _key_text(keys: pl.Series) -> pl.Series:
    """Keys in a form in which 7, 7.0 and "7" match, as do one moment's times in two zones."""
    is_zoned = isinstance(keys.dtype, pl.Datetime) and keys.dtype.time_zone
    return as_text(keys.dt.convert_time_zone("UTC") if is_zoned else keys)
