"""Holdout, subsampling, k-fold and the bootstrap: a number for each repeat and unit."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import numpy.typing as npt
import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._resampling.hashing import mix, uniform
from evalframe._resampling.options import SplitOptions
from evalframe._resampling.strata import find_strata
from evalframe._resampling.units import Integers, Units

# Each method has its own random stream. Otherwise k-fold on a holdout's training rows, or a
# bootstrap of its test rows, would reuse the numbers that selected those rows.
_HOLDOUT, _KFOLD, _BOOTSTRAP = 0x686F6C64, 0x666F6C64, 0x626F6F74


def held_out(units: Units, column: pl.Series | None, options: SplitOptions) -> Iterator[Integers]:
    """For each repeat, 1 for the units on the test side and 0 for the others."""
    if options.stable:
        for position in _stable_positions(units, column, options, _HOLDOUT):
            yield _noting_gaps((position < options.test_size).astype(np.int64), 2, "side", units)
        return

    # As a fraction, a tenth of 30 is exactly 3.
    share = Fraction(options.test_size).limit_denominator(10**9)
    tested = _rounded_share(np.array(len(units)), share)
    if tested in (0, len(units)):
        raise InputError(
            f"{option('test_size', options.test_size)} of {units.counted} leaves the "
            f"{'training' if tested else 'test'} side empty. Move it nearer to 0.5."
        )
    enough = math.ceil(1 / min(share, 1 - share))
    strata = find_strata(column, units, enough, "one side may have none")
    for repeat in range(options.repeats):
        order, sizes = strata.shuffle(units, _HOLDOUT, options.seed, repeat)
        # Rounding the running total makes the overall size exact, and each stratum's within one.
        ends = np.cumsum(sizes)
        quotas = np.diff(_rounded_share(ends, share), prepend=0)
        in_test = np.arange(len(units)) < np.repeat(ends - sizes + quotas, sizes)
        yield _placed(in_test.astype(np.int64), order)


def folds(units: Units, column: pl.Series | None, options: SplitOptions) -> Iterator[Integers]:
    if options.stable:
        for position in _stable_positions(units, column, options, _KFOLD):
            fold = (position * options.folds).astype(np.int64)
            yield _noting_gaps(fold, options.folds, "fold", units)
        return

    if options.folds > len(units):
        raise InputError(
            f"{option('folds', options.folds)} is more than the {units.counted} can fill. Give "
            f"{option('folds', len(units))} or fewer."
        )
    strata = find_strata(column, units, options.folds, "some folds may have none")
    for repeat in range(options.repeats):
        order, _ = strata.shuffle(units, _KFOLD, options.seed, repeat)
        yield _placed(np.arange(len(units)) % options.folds, order)


def draws(units: Units, column: pl.Series | None, options: SplitOptions) -> Iterator[Integers]:
    strata = find_strata(column, units, 2, "they are always drawn and never tested")
    by_stratum = np.argsort(strata.of_unit, kind="stable")
    sizes = np.bincount(strata.of_unit)
    start, size = (np.cumsum(sizes) - sizes)[strata.of_unit], sizes[strata.of_unit]
    untested = 0
    for repeat in range(options.repeats):
        # Every unit makes one draw, from its own stratum.
        position = uniform(mix(units.hashes, _BOOTSTRAP, options.seed, repeat))
        drawn = by_stratum[start + (position * size).astype(np.int64)]
        counts = np.bincount(drawn, minlength=len(units))
        untested += bool(counts.all())
        yield counts
    if untested:
        warn(
            f"{untested:,} of the {options.repeats:,} repeats drew all {units.counted}, and so "
            f"have no test rows. With so little data, {option('method', 'kfold')} is safer."
        )


def _rounded_share(counts: Integers, share: Fraction) -> Integers:
    return (counts * share.numerator + share.denominator // 2) // share.denominator


def _placed(values: Integers, order: Integers) -> Integers:
    by_unit = np.empty_like(values)
    by_unit[order] = values
    return by_unit


def _stable_positions(
    units: Units, column: pl.Series | None, options: SplitOptions, stream: int
) -> Iterator[npt.NDArray[np.float64]]:
    if column is not None:
        warn(
            f"{option('stable', True)} places each row without looking at the others, so "
            f"{option('stratify')} has no effect: strata are balanced only on average."
        )
    for repeat in range(options.repeats):
        positions = uniform(mix(units.hashes, stream, options.seed, repeat))
        if _is_lopsided(positions):
            warn(
                f"The {units.counted} seem to be one part of an earlier split with "
                f"{option('seed', options.seed)}, so {option('stable', True)} gives them the wrong "
                f"sizes. Give another {option('seed')}."
            )
        yield positions


def _is_lopsided(positions: npt.NDArray[np.float64]) -> bool:
    """Kolmogorov's test of uniformity, at a level of 3 in 100 million."""
    below = np.cumsum(np.histogram(positions, bins=100, range=(0, 1))[0])
    expected = np.linspace(0, positions.size, 101)[1:]
    return bool(np.abs(below - expected).max() > 3 * math.sqrt(positions.size))


def _noting_gaps(places: Integers, count: int, place: str, units: Units) -> Integers:
    if np.unique(places).size < count:
        warn(
            f"With {option('stable', True)}, the {units.counted} left a {place} empty. Leave "
            f"{option('stable')} out for exact sizes."
        )
    return places
