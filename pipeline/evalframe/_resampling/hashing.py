"""Our own 64-bit hash. Users' splits and intervals depend on its values, which must never change.

Polars' `hash()` differs between versions and integer widths. This one is SplitMix64's finaliser
over a key's integer value where it has one, and otherwise over the words of its UTF-8 text.
"""

import numpy as np
import numpy.typing as npt
import polars as pl

from evalframe._errors import InputError
from evalframe._source import as_text

Hashes = npt.NDArray[np.uint64]

_STEP = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
# Arbitrary constants (digits of pi), so that different kinds of value hash differently.
_NULL = np.uint64(0x243F6A8885A308D3)
_TEXT = np.uint64(0x13198A2E03707344)
_FRACTION = np.uint64(0xA4093822299F31D0)
_SALT = np.uint64(0x082EFA98EC4E6C89)

_WORD = 8
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD + 1)], dtype=np.uint64)
# A block's intermediate arrays stay in the processor's cache.
_BLOCK = 1 << 15


def fingerprint(keys: pl.DataFrame) -> Hashes:
    """A hash of each row. 7, 7.0 and "7" are one key and "007" is another; NaN is null."""
    hashes, *others = (_scramble(_codes(column)) for column in keys)
    for other in others:
        hashes *= _STEP
        hashes += other
        _scramble(hashes)
    return hashes


def mix(values: Hashes, *salts: int | npt.NDArray[np.integer]) -> Hashes:
    """Unrelated hashes for each sequence of salts, such as (seed, replicate). Arrays broadcast."""
    for salt in salts:
        values = _scramble(values ^ _scramble(np.array(salt, ndmin=1).astype(np.uint64) ^ _SALT))
    return values


def uniform(hashes: Hashes) -> npt.NDArray[np.float64]:
    """Each hash as a number in [0, 1)."""
    return (hashes >> np.uint64(11)) * 2.0**-53


def _scramble(values: Hashes) -> Hashes:
    """A bijection in which each input bit affects all output bits. May overwrite its argument."""
    flat = values.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        block = flat[start : start + _BLOCK]
        block += _STEP
        for shift, factor in _ROUNDS:
            block ^= block >> np.uint64(shift)
            block *= np.uint64(factor)
        block ^= block >> np.uint64(31)
    return flat.reshape(values.shape)


def _codes(column: pl.Series) -> Hashes:
    """A new array with 64 bits that stand for each value."""
    dtype = column.dtype
    if dtype.is_nested() or dtype == pl.Object:
        raise InputError(
            f"The column {column.name!r} holds {dtype}, which cannot name a row or a group. "
            "Use a column of integers or text."
        )
    column = column.rename("key")  # Polars takes a name such as ^g$ for a pattern.
    if dtype.is_float():
        return _float_codes(column.cast(pl.Float64).fill_nan(None))
    if dtype.is_integer():
        integers = column.cast(pl.Int64, strict=False)
        if integers.null_count() == column.null_count():
            return _integer_codes(integers)
    return _text_codes(_spelt(column))


def _spelt(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return as_text(column.dt.convert_time_zone("UTC"))
    if isinstance(dtype, pl.Decimal) and dtype.scale:
        return as_text(column).str.replace(r"\.?0*$", "")
    if dtype == pl.Duration:
        return column.dt.to_string("iso")
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    return as_text(column)


def _integer_codes(integers: pl.Series) -> Hashes:
    return integers.fill_null(int(_NULL)).to_numpy().astype(np.uint64)


def _float_codes(floats: pl.Series) -> Hashes:
    whole = (floats == floats.floor()) & (floats.abs() < 2.0**127)
    codes = _codes(floats.set(~whole, None).cast(pl.Int128))
    fractions = (~whole).arg_true().to_numpy()
    codes[fractions] = _scramble(floats.gather(fractions).to_numpy().view(np.uint64) ^ _FRACTION)
    return codes


def _text_codes(text: pl.Series) -> Hashes:
    parsed = text.cast(pl.Int64, strict=False)
    is_integer = (parsed.cast(pl.String) == text).fill_null(False)
    codes = _integer_codes(parsed)
    worded = (text.is_not_null() & ~is_integer).arg_true().to_numpy()
    for start in range(0, worded.size, _BLOCK):
        rows = worded[start : start + _BLOCK]
        codes[rows] = _sum_of_words(text.gather(rows))
    return codes


def _sum_of_words(text: pl.Series) -> Hashes:
    """Each 8 bytes are scrambled with the count of bytes from them to the end, and summed."""
    lengths = text.str.len_bytes().to_numpy().astype(np.int64)
    joined = text.str.join("").cast(pl.Binary).item() + bytes(_WORD)
    word_at = np.ndarray(len(joined) - _WORD + 1, dtype="<u8", buffer=joined, strides=1)

    counts = np.maximum((lengths + _WORD - 1) // _WORD, 1)
    firsts = np.cumsum(counts) - counts
    left = np.repeat(lengths + _WORD * firsts, counts) - np.arange(0, _WORD * counts.sum(), _WORD)
    words = word_at[np.repeat(np.cumsum(lengths), counts) - left]
    words &= _LOW_BYTES.take(left, mode="clip")
    words ^= left.view(np.uint64) * _TEXT
    return np.add.reduceat(_scramble(words), firsts) ^ _TEXT
