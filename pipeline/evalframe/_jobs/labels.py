"""Left-joins labels to predictions, a batch at a time and on any engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import numpy as np
import numpy.typing as npt
import polars as pl
import polars.selectors as cs

from evalframe._errors import InputError
from evalframe._resampling.hashing import fingerprint
from evalframe._source import Batches, Engine, as_text

HASH, PART, IS_LABEL, WIDTHS = "job_hash", "job_part", "job_is_label", "job_widths"
SIEVE_BYTES_PER_KEY = 4
_NARROW_FLOATS = {"Float16": pl.Float16, "Float32": pl.Float32}

Bits = npt.NDArray[np.uint8]


def hashed(keys: Sequence[str], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(pl.Series(HASH, fingerprint(batch.select(keys)).view(np.int64)))


@dataclass(frozen=True, eq=False)
class Sieve:
    """A bit for each prediction's hash, so that years of other labels are dropped as they are read.

    It keeps every label that matches, and a few others.
    """

    bits: Bits

    @classmethod
    def of(cls, engine: Engine, predictions: Batches, count: int) -> Self:
        size = SIEVE_BYTES_PER_KEY * min(max(count, 1), 4 * engine.batch_rows)
        return cls(predictions.reduce(partial(_bits_of, size), partial(reduce, np.bitwise_or)))

    def __call__(self, labels: pl.DataFrame) -> pl.DataFrame:
        places, masks = _places(labels, len(self.bits))
        return labels.filter(self.bits[places] & masks != 0)


def _places(batch: pl.DataFrame, size: int) -> tuple[npt.NDArray[np.intp], Bits]:
    hashes = batch[HASH].to_numpy().view(np.uint64)
    return (hashes % size).astype(np.intp), np.uint8(1) << (hashes >> 61).astype(np.uint8)


def _bits_of(size: int, predictions: pl.DataFrame) -> Bits:
    bits = np.zeros(size, np.uint8)
    np.bitwise_or.at(bits, *_places(predictions, size))
    return bits


def with_labels(
    engine: Engine, predictions: Batches, labels: Batches, count: int, keys: Mapping[str, str]
) -> Batches:
    """Each of `count` predictions with its label's columns. The result is kept.

    Both sides are read more than once, and have HASH and `keys`, which maps to users' names.
    """
    join = _Join(dict(keys), _schema(predictions), _schema(labels))
    parts = 2 * count // engine.batch_rows + 1
    candidates = labels.map(Sieve.of(engine, predictions, count))
    together = (
        predictions.map(partial(join.padded, parts, False))
        .union(candidates.map(partial(join.padded, parts, True)))
        .regroup(PART)
    )
    try:
        return together.spread(join.joined).keep()
    finally:
        together.release()


def _schema(batches: Batches) -> pl.Schema:
    return batches.reduce(pl.DataFrame.collect_schema, _first)


def _first(schemas: list[pl.Schema]) -> pl.Schema:
    return schemas[0]


@dataclass(frozen=True)
class _Join:
    keys: dict[str, str]
    predictions: pl.Schema
    labels: pl.Schema

    def padded(self, parts: int, is_label: bool, batch: pl.DataFrame) -> pl.DataFrame:
        """Either side in one schema, since a batch is about to hold rows of both."""
        schema = {**self.predictions, **self.labels}
        unlike = [key for key in self.keys if self.predictions[key] != self.labels[key]]
        narrow = batch.select(cs.by_dtype(*_NARROW_FLOATS.values())).schema
        widths = ",".join(f"{name}={dtype}" for name, dtype in narrow.items())
        return batch.with_columns(
            *(_key_text(batch[key]) for key in unlike),
            *(pl.lit(None, schema[name]).alias(name) for name in schema if name not in batch),
            (pl.col(HASH) % parts).alias(PART),
            pl.lit(is_label).alias(IS_LABEL),
            pl.lit(widths).alias(WIDTHS),
        )[[*schema, PART, IS_LABEL, WIDTHS]].cast({cs.float(): pl.Float64})

    def joined(self, both: pl.DataFrame) -> Iterator[pl.DataFrame]:
        keys = list(self.keys)
        predictions = both.filter(~pl.col(IS_LABEL)).select(*self.predictions, WIDTHS)
        labels = both.filter(IS_LABEL).select(*self.labels).drop(HASH)
        if labels.n_unique(keys) < labels.height:
            labels = labels.join(predictions, on=keys, how="semi")
            self._refuse_duplicates(labels.select(keys))
        joined = predictions.join(labels, on=keys, how="left", maintain_order="left")
        # A score meets its threshold in the width that its file has, so that comes back.
        for (widths,), rows in joined.partition_by(WIDTHS, as_dict=True).items():
            pairs = (pair.rpartition("=") for pair in widths.split(",") if pair)
            yield rows.cast({name: _NARROW_FLOATS[dtype] for name, _, dtype in pairs})

    def _refuse_duplicates(self, keys: pl.DataFrame) -> None:
        repeated = keys.filter(keys.is_duplicated()).sort(cs.all())
        if repeated.height:
            key = ", ".join(
                f"{name} = {as_text(repeated[column].head(1)).item()!r}"
                for column, name in self.keys.items()
            )
            raise InputError(
                f"The labels have a duplicate key: {key}. Keep one label for each key. "
                "If ids recur from period to period, add the time column to `on` under [labels]."
            )


def _key_text(keys: pl.Series) -> pl.Series:
    """Keys in a form in which 7, 7.0 and "7" match, as do one moment's times in two zones."""
    is_zoned = isinstance(keys.dtype, pl.Datetime) and keys.dtype.time_zone
    return as_text(keys.dt.convert_time_zone("UTC") if is_zoned else keys)
