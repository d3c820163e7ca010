"""Time splits: each fold tests one block of time and trains on what came before it."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._resampling.options import SplitOptions
from evalframe._resampling.units import Units, check_present

_DURATION = re.compile(r"(\d{1,5}(mo|w|q|y)|\d{1,7}[dh]|\d{1,10}[ms]|\d{1,17}[mu]s)+")


def time_folds(
    units: Units, times: pl.Series, options: SplitOptions
) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Each fold's training and test rows, as masks.

    A cluster is tested whole, in the block where it first appears, so none is on both sides.
    """
    check_present(times.to_frame(), "time")
    column, times = times.name, times.rename("at")
    rows = pl.DataFrame({"unit": units.of_row, "at": times})
    arrivals = rows.group_by("unit").min().sort("unit")["at"]
    starts = _block_starts(arrivals, units, column, options.folds)
    train_ends = starts if options.gap is None else _earlier(starts, options.gap, column)
    if not (times < train_ends.head(1)).any():
        raise InputError(
            f"{option('gap', options.gap)} leaves the first fold nothing to train on: {column!r} "
            f"begins at {times.min()!s} and testing at {starts[0]}. Give a shorter {option('gap')} "
            f"or fewer {option('folds')}."
        )
    block = (starts.search_sorted(arrivals, side="right").cast(pl.Int64) - 1).gather(units.of_row)
    for fold in range(options.folds):
        yield times < train_ends.slice(fold, 1), block == fold


def _block_starts(arrivals: pl.Series, units: Units, column: str, folds: int) -> pl.Series:
    """Blocks are as equal as ties allow, and none is empty. The first is never tested."""
    moments = arrivals.value_counts().sort("at")
    if moments.height <= folds:
        subject = f"the {units.noun}s {'begin at' if units.noun == 'cluster' else 'have'}"
        fewer = (
            f"Give {option('folds', moments.height - 1)} or fewer, or"
            if moments.height > 1
            else "Try"
        )
        raise InputError(
            f"{option('folds', folds)} needs {folds + 1:,} different times, but {subject} only "
            f"{moments.height:,} in {column!r}. {fewer} a finer {option('time')} column."
        )
    counts = moments["count"].cast(pl.Int64).to_numpy()
    middles = np.cumsum(counts) - counts / 2
    fold = np.arange(folds)
    nearest = np.searchsorted(middles, len(units) * (fold + 1) / (folds + 1), side="right")
    distinct = np.maximum.accumulate(nearest - fold).clip(1, counts.size - folds) + fold
    return moments["at"].gather(distinct)


def _earlier(starts: pl.Series, gap: str | float, column: str) -> pl.Series:
    if starts.dtype.is_numeric():
        steps = pl.Series([str(gap)]).cast(pl.Float64, strict=False).item()
        if steps is None or not 0 <= steps < 2**62:
            raise InputError(
                f"{option('gap')} cannot be {gap!r}. {column!r} holds numbers, so give a number in "
                f"its units. If they stand for dates, say how with {option('date_format')}, such "
                "as %Y%m%d."
            )
        # Where the times are integers, the cast rounds the gap down.
        return starts - pl.Series([steps]).cast(starts.dtype)
    if str(gap) == "0":
        return starts
    if not _DURATION.fullmatch(str(gap)):
        raise InputError(
            f"{option('gap')} cannot be {gap!r}. Write a duration such as 7d, 12h, 2w or 1mo."
        )
    return starts.dt.offset_by(f"-{gap}")
