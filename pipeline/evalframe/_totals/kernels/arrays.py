"""Sorting, partitioning and summing arrays by integer keys."""

import math
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

Array = npt.NDArray[Any]
_LIGHT = 2.0**-60
_MOST_COMPARED = 24
_MOST_SCANNED = 4


def is_dense(span: int, count: int) -> bool:
    """Whether a table with a place for every key costs less than searching or sorting."""
    return span < 2 * count + 4096


def search(known: Array, values: Array) -> Array:
    """How many of the sorted `known` are at most each value.

    If few of them lie among the values, each is compared with all the values. Always searching
    costs 1.05 on 10M rows, and nothing on 2M.
    """
    if values.size and (low := values.min()) <= (high := values.max()):  # False with a NaN.
        first, end = np.searchsorted(known, [low, high], side="right")
        if end - first <= _MOST_COMPARED:
            passed = np.zeros(values.size, np.uint8)
            for one in known[first:end]:
                passed += (values >= one).view(np.uint8)
            return np.add(passed, np.uint32(first), dtype=np.uint32)
    return pl.Series(known).search_sorted(pl.Series(values), side="right").to_numpy()


def unpacked(flags: pl.Series) -> Array:
    """Booleans with no nulls, from their bits. `to_numpy` takes ten times as long."""
    if flags.is_empty():
        return np.empty(0, bool)
    bits = flags.to_arrow()
    every = np.unpackbits(np.frombuffer(bits.buffers()[1], np.uint8), bitorder="little")
    return every[bits.offset : bits.offset + len(bits)].view(bool)


def _above(low: int, values: Array, dtype: npt.DTypeLike = np.intp) -> Array:
    """`values - low`, in one pass. Only the differences need to fit the type."""
    return np.subtract(values, values.dtype.type(low), dtype=dtype, casting="unsafe")  # type: ignore[no-any-return]


def index_type(count: int) -> type[np.signedinteger[Any]]:
    """The type for numbers below `count`. A pass over rows takes as long as their bytes do."""
    return np.int16 if count < 2**15 else np.int32 if count < 2**31 else np.int64


def index_in(known: Array, values: Array) -> Array:
    """Each value's index in the distinct integers `known`. `replace_strict` costs 1.2."""
    low, high, dtype = int(known.min()), int(known.max()), index_type(known.size)
    if high - low + 1 == known.size and (known[1:] > known[:-1]).all():  # Consecutive, in order.
        return _above(low, values, dtype) if low else values.astype(dtype, copy=False)
    if low >= 0 and is_dense(high, values.size // 8):
        low = 0  # A somewhat longer table costs less than shifting every value.
    if is_dense(high - low, values.size):
        table = np.zeros(high - low + 1, dtype)
        table[_above(low, known)] = np.arange(known.size)
        return table.take(_above(low, values) if low else values.astype(np.intp, copy=False))
    order = np.argsort(known).astype(dtype)
    return order.take(search(known[order], values) - 1)


def changes(*columns: Array) -> Array:
    """Where each run of equal rows starts, followed by the number of rows.

    Polars is as fast, but the other kernels call this on arrays, between NumPy steps.
    """
    flags = np.ones(columns[0].size + 1, bool)
    np.not_equal(columns[0][1:], columns[0][:-1], out=flags[1:-1])
    for column in columns[1:]:
        flags[1:-1] |= column[1:] != column[:-1]
    return np.flatnonzero(flags)


def exact_parts(values: Array, total: float) -> tuple[Array, Array]:
    """Split values into a coarse part, whose sums up to `total` are exact, and a tiny remainder."""
    shift = math.ldexp(1.5, min(math.frexp(total)[1] + 1, 1022))
    coarse = values + shift
    coarse -= shift
    return coarse, values - coarse


class Running:
    """Sums over stretches of numbers of one sign, as exact as if each had been summed alone.

    Polars' `cum_sum` of 2M weights of 0.1 is off by 4e-11 of the total, and weights are compared
    to 1e-12.
    """

    def __init__(self, values: Array) -> None:
        parts: tuple[Array, ...] = (values,)
        self._light: tuple[float, Array, Running] | None = None
        if values.dtype != bool:
            sizes = np.abs(values)
            total = float(sizes.sum())
            parts, floor = exact_parts(values, total), total * _LIGHT
            # Values under 2^-60 of the total would be lost, so they are summed separately.
            if floor < math.inf and (light := np.flatnonzero((sizes < floor) & (sizes > 0))).size:
                self._light = floor, light, Running(values.take(light))
        self._prefixes: list[Array] = []
        for part in parts:
            prefix = np.zeros(part.size + 1, np.int32 if part.dtype == bool else np.float64)
            np.cumsum(part, out=prefix[1:], dtype=prefix.dtype)
            self._prefixes.append(prefix)

    def between(self, starts: Array, ends: Array) -> Array:
        first, *rest = (prefix.take(ends) - prefix.take(starts) for prefix in self._prefixes)
        sums: Array = sum(rest, first)
        if self._light:
            floor, light, running = self._light
            own = np.flatnonzero(np.abs(sums) < floor / 2)
            sums[own] = running.between(*(np.searchsorted(light, at[own]) for at in (starts, ends)))
        return sums


def _numpy_sort(keys: Array) -> Array:
    keys.sort()
    return keys


def _polars_sort(keys: Array) -> Array:
    return pl.Series(keys).sort(multithreaded=False).to_numpy()


@cache
def _faster_sort() -> Callable[[Array], Array]:
    """Either sort can take three times as long as the other, and a CPU's flags do not say which.

    So they race once, for about a millisecond. They give the same result.
    """
    keys = np.arange(8192) * 0x5851F42D4C957F2D  # Overflow shuffles them.

    def seconds(sort: Callable[[Array], Array]) -> float:
        started = time.thread_time()
        sort(keys.copy())
        return time.thread_time() - started

    return min([_numpy_sort, _polars_sort] * 3, key=seconds)


def sorted_integers(keys: Array) -> Array:
    """May overwrite its argument."""
    return _faster_sort()(keys)


def _sorted_with_places(keys: Array, bits: int) -> Array:
    """Sort keys with each row's index packed into the low `bits`, which beats an argsort."""
    keys <<= bits
    keys |= np.arange(keys.size)
    return sorted_integers(keys)


def partition(keys: Array) -> tuple[Array, Array, Array]:
    """A stable sort of integers: the order, the distinct keys, and the edges of their runs.

    A stable `arg_sort_by` costs 1.4.
    """
    low, high = int(keys.min()), int(keys.max())
    bits = keys.size.bit_length()
    if low == high:
        return np.arange(keys.size), np.array([low]), np.array([0, keys.size])
    if high - low < 256:
        narrow = _above(low, keys, np.uint8)
        if high - low < _MOST_SCANNED:
            order = np.concatenate([np.flatnonzero(narrow == one) for one in range(high - low + 1)])
        else:
            order = np.argsort(narrow, kind="stable")  # A radix sort.
        ends = np.searchsorted(narrow, np.arange(high - low + 1, dtype=np.uint8), "right", order)
        edges = np.concatenate([[0], ends[np.diff(ends, prepend=0) > 0]])
    elif bits + (high - low).bit_length() > 63:
        order = np.argsort(keys, kind="stable")
        edges = changes(keys.take(order))
    else:
        packed = _sorted_with_places(np.subtract(keys, low, dtype=np.int64), bits)
        order, edges = packed & ((1 << bits) - 1), changes(packed >> bits)
    return order, keys.take(order.take(edges[:-1])).astype(np.int64), edges


def descending_order(scores: Array, lists: Array | None = None) -> tuple[Array, Array | None]:
    """The order of falling scores, and whether each differs from the next (None if all do).

    There must be a score, and all must be Float64 and not NaN.
    `lists` numbers each row's list. The order is then list by list, and no tie spans two.
    Scores are sorted as integers that have the same order. `arg_sort` costs 1.2.
    """
    rising = scores.view(np.int64)
    if (low := int(rising.min())) < 0:  # The bits of negative floats fall as the floats rise.
        rising = np.where(rising < 0, np.int64(-(2**63)) - rising, rising)
        low = int(rising.min())
    high, bits = int(rising.max()), scores.size.bit_length()
    keys = (high - rising).view(np.uint64)
    # Low bits are dropped to make room for the rest. A second sort fixes what that misorders.
    room = 63 - bits - (0 if lists is None else int(lists.max()).bit_length())
    keys >>= np.uint64(max((high - low).bit_length() - room, 0))
    if lists is not None:
        keys |= lists.astype(np.uint64) << np.uint64(room)
    packed = _sorted_with_places(keys.view(np.int64), bits)
    order, short = packed & ((1 << bits) - 1), packed >> bits
    if not (is_close := short[1:] == short[:-1]).any():
        return order, None
    ordered = scores.take(order)
    if (is_close & (ordered[1:] > ordered[:-1])).any():
        close = np.flatnonzero(np.append(is_close, False) | np.append(False, is_close))
        again = close[np.lexsort([-ordered[close], short[close]])]
        order[close], ordered[close] = order[again], ordered[again]
    differs = ~is_close | (ordered[1:] != ordered[:-1])
    return order, None if differs.all() else differs


class Bins:
    """Aggregates arrays by an integer key.

    `group_by` costs 1.7 when it rolls cells up to groups, and 2.9 when it sums the rows as well.
    """

    def __init__(self, keys: Array) -> None:
        low, high = (int(keys.min()), int(keys.max())) if keys.size else (0, -1)
        if is_dense(high - low, keys.size):
            if low >= 0 and is_dense(high, keys.size // 8):
                low, self._index = 0, keys.astype(np.intp, copy=False)
            else:
                self._index = np.subtract(keys, low, dtype=np.intp)
            counts = np.bincount(self._index)
            self._used = np.flatnonzero(counts)
            self.keys = self._used + low
        else:
            order, self.keys, edges = partition(keys)
            counts = np.diff(edges)
            self._used = np.arange(counts.size)
            self._index = np.empty(keys.size, np.intp)
            self._index[order] = np.repeat(self._used, counts)
        self._size = counts.size
        self.counts = counts.take(self._used)

    def sum(self, values: Array) -> Array:
        return np.bincount(self._index, values, self._size).take(self._used).astype(np.float64)

    def max(self, values: Array) -> Array:
        largest = np.full(self._size, -np.inf)
        with np.errstate(invalid="ignore"):
            np.maximum.at(largest, self._index, values)
        return largest.take(self._used)

    def back(self, per_key: Array) -> Array:
        """Broadcast one value for each key back to the rows."""
        table = np.empty(self._size, per_key.dtype)
        table[self._used] = per_key
        return table.take(self._index)


class SortedBins(Bins):
    """`Bins` for rows that are already sorted by key. `counts` is the rows of each key.

    `group_by` costs 1.04.
    """

    def __init__(self, keys: Array, counts: Array) -> None:
        self.keys, self.counts = keys[counts > 0], counts[counts > 0]
        self._starts = np.cumsum(self.counts) - self.counts

    def sum(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts)

    def max(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self._starts)

    def back(self, per_key: Array) -> Array:
        return np.repeat(per_key, self.counts)
