"""A split as index columns, beside the position of the input row that each entry describes."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._notices import progress
from evalframe._resampling import at_random
from evalframe._resampling.in_time import time_folds
from evalframe._resampling.options import INDEX_COLUMNS, SplitOptions
from evalframe._resampling.units import SplitColumns, Units, find_units

ROW = "row"
TRAIN, TEST = "train", "test"
INDEX_BYTES_PER_ROW = 48


def index_parts(
    keys: SplitColumns, options: SplitOptions, batch_rows: int
) -> Iterator[pl.DataFrame]:
    """The index, sorted by repeat (or by fold, for a time split) and then in the input's order.

    A part has whole repeats or folds: as many as fit in a batch, but at least one.
    """
    if not keys.rows:
        raise InputError("The input has no rows to split.")
    units = find_units(keys)
    if len(units) == 1 and not options.stable:
        raise InputError(f"There is only {units.counted}, and a split needs at least two.")
    if keys.times is None:
        parts = _at_random(units, keys, options, max(1, batch_rows // keys.rows))
    else:
        parts = _in_time(time_folds(units, keys.times, options))
    return (part.select(ROW, *INDEX_COLUMNS[options.method]) for part in parts)


def check_size(rows: int, bytes_per_row: float, options: SplitOptions, room: int) -> None:
    """Refuse, before any work, a split that could never be held."""
    in_time = options.method == "time"
    copies = min(options.folds, rows) // 2 + 1 if in_time else options.repeats
    needed = rows * copies * (bytes_per_row + INDEX_BYTES_PER_ROW)
    if copies > 1 and needed > room:
        given = option("folds", options.folds) if in_time else option("repeats", options.repeats)
        slimmer = (
            f", or add {option('index_only', True)}" if bytes_per_row > INDEX_BYTES_PER_ROW else ""
        )
        raise InputError(
            f"{given} would turn {rows:,} rows into about {rows * copies:,}, which need "
            f"{needed / 1e9:,.1f}GB where there is room for {room / 1e9:,.1f}GB. Give "
            f"fewer{slimmer}. For an interval on a metric, `evaluate` with "
            f"{option('bootstrap', 1000)} needs no split."
        )


def role(is_test: pl.Expr) -> pl.Expr:
    return pl.when(is_test).then(pl.lit(TEST)).otherwise(pl.lit(TRAIN)).alias("role")


def _at_random(
    units: Units, keys: SplitColumns, options: SplitOptions, repeats_a_part: int
) -> Iterator[pl.DataFrame]:
    value = pl.col("value")
    if options.method == "kfold":
        deal, columns = at_random.folds, [value.alias("fold")]
    elif options.method == "bootstrap":
        deal, columns = at_random.draws, [value.alias("draws"), role(value == 0)]
    else:
        deal, columns = at_random.held_out, [role(value == 1)]

    dealt, first = deal(units, keys.strata, options), 0
    entry = pl.int_range(pl.len())
    while values := [by_unit[units.of_row] for by_unit in islice(dealt, repeats_a_part)]:
        progress(f"Splitting: repeat {first + len(values):,} of {options.repeats:,}")
        yield pl.DataFrame({"value": np.concatenate(values, dtype=np.int64)}).select(
            (entry % keys.rows).alias(ROW), (first + entry // keys.rows).alias("repeat"), *columns
        )
        first += len(values)


def _in_time(folds: Iterable[tuple[pl.Series, pl.Series]]) -> Iterator[pl.DataFrame]:
    return (
        pl.DataFrame({"tested": test})
        .with_row_index(ROW)
        .filter(train | test)
        .select(ROW, role(pl.col("tested")), fold=pl.lit(fold, pl.Int64))
        for fold, (train, test) in enumerate(folds)
    )
