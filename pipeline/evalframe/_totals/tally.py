"""The totals that need no order: counts, sums, spreads and largest values."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._metrics.totals import OUTCOMES, outcome_column
from evalframe._totals.accumulators import RowAccumulator
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array, Bins
from evalframe._totals.sums import (
    COUNT,
    KEY,
    SQUARED_WEIGHT,
    WEIGHT,
    Columns,
    combine,
    flags_of,
    sum_by_group,
    weights_of,
)
from evalframe._totals.views import View


def outcome_columns(*powers: int) -> list[str]:
    return [outcome_column(outcome, power) for power in powers for outcome in OUTCOMES]


def tally(
    rows: GroupedRows, view: View, accumulators: Sequence[RowAccumulator], buckets: int = 1
) -> Columns:
    """The outcomes' counts and the accumulators' totals, by `series * buckets + bucket`."""
    contribution = partial(_contribution, view, accumulators, buckets)
    slots = view.targets * buckets * len(OUTCOMES)
    sums = sum_by_group(
        rows.batches.spread(view), rows.group_index, slots, contribution, accumulators
    )
    keys, outcomes = np.divmod(sums[KEY], len(OUTCOMES))
    bins = Bins(keys)
    result = combine(bins, sums, accumulators)
    places = bins.back(np.arange(bins.keys.size))
    for power, name in enumerate((COUNT, WEIGHT, SQUARED_WEIGHT)):
        wide = np.zeros((len(OUTCOMES), bins.keys.size))
        wide[outcomes, places] = sums.get(name, sums[COUNT])
        result |= dict(zip(outcome_columns(power), wide, strict=True))
    return result


def _contribution(
    view: View, accumulators: Sequence[RowAccumulator], buckets: int, batch: pl.DataFrame
) -> tuple[Array, Columns]:
    positive, flagged = (flags_of(batch, name).view(np.uint8) for name in ("positive", "flagged"))
    place = view.series_slot(batch) * buckets
    if buckets > 1:
        place = place + batch["bucket"].to_numpy().astype(np.int64)
    slot = place * len(OUTCOMES) + (2 * positive + flagged)

    weights = weights_of(batch)
    if weights:
        weights[SQUARED_WEIGHT] = weights[WEIGHT] ** 2
    terms = batch.with_columns_seq(
        one.total.term.cast(pl.Float64).alias(one.total.name) for one in accumulators
    )
    columns = dict(weights)
    for one in accumulators:
        columns |= one.of_rows(terms[one.total.name].to_numpy(), weights)
    return slot, columns
