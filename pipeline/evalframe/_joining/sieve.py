"""A filter that drops the rows of a joined table that cannot match, as they are read."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Self

import numpy as np
import numpy.typing as npt
import polars as pl

from evalframe._records import record
from evalframe._resampling.hashing import fingerprint
from evalframe._source import Batches, Engine

HASH = "join hash"
_BYTES_PER_KEY = 4

Bits = npt.NDArray[np.uint8]


def hashed(keys: Sequence[str], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(pl.Series(HASH, fingerprint(batch.select(keys)).view(np.int64)))


@record(eq=False)
class Sieve:
    """A Bloom filter of one bit for each HASH. It keeps all rows that match, and a few others."""

    bits: Bits

    @classmethod
    def of(cls, engine: Engine, predictions: Batches, count: int) -> Self:
        size = _BYTES_PER_KEY * min(max(count, 1), 4 * engine.batch_rows)
        return cls(predictions.reduce(partial(_bits_of, size), partial(reduce, np.bitwise_or)))

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        places, masks = _places(rows, len(self.bits))
        return rows.filter(self.bits[places] & masks != 0)


def _places(batch: pl.DataFrame, size: int) -> tuple[npt.NDArray[np.intp], Bits]:
    hashes = batch[HASH].to_numpy().view(np.uint64)
    return (hashes % size).astype(np.intp), np.uint8(1) << (hashes >> 61).astype(np.uint8)


def _bits_of(size: int, predictions: pl.DataFrame) -> Bits:
    bits = np.zeros(size, np.uint8)
    np.bitwise_or.at(bits, *_places(predictions, size))
    return bits
