"""`--past`: each period's or window's past, and how much the periods in it vary."""

from functools import cached_property

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._dataset.pasts import Pasts
from evalframe._dataset.windows import window_grain
from evalframe._inference.estimate import Array, Flags, Floats
from evalframe._inference.over_time import correlation_with_next
from evalframe._options import Grain
from evalframe._records import record
from evalframe._tables import OVERALL, PERIOD_UNITS
from evalframe._totals.group_index import NO_GROUP

FEWEST_PERIODS = 3
_VALUES_AT_ONCE = 2**20


@record
class Past:
    dataset: Dataset
    grain: Grain
    length: int

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """As `reference_pairs` gives them."""
        groups = self.dataset.groups
        own = np.flatnonzero(groups.table["period"].head(groups.n_shown).is_not_null().to_numpy())
        return pl.select(
            group=pl.Series(own, dtype=pl.UInt32),
            reference_group=pl.Series(self._pasts.past_of_group[own]).replace(NO_GROUP, None),
            against=pl.lit("past"),
            reference=pl.lit(window_grain(self.length, self.grain)),
        ).cast({"reference_group": pl.UInt32})

    def periods_in(self, pasts: Array) -> Array:
        """A row for each of these pasts: its periods' groups in order, padded with `NO_GROUP`."""
        held = self._pasts.periods.with_columns(place=pl.int_range(pl.len()).over("past"))
        known, rows = np.unique(held["past"].to_numpy(), return_inverse=True)
        places = held["place"].to_numpy()
        periods = np.full((known.size + 1, places.max(initial=0) + 1), NO_GROUP, np.int32)
        periods[rows, places] = held["period"].to_numpy()
        return periods[np.where(np.isin(pasts, known), np.searchsorted(known, pasts), -1)]

    def widths(self, groups: Array) -> Floats:
        """How many periods that have rows each of these groups spans."""
        table = self.dataset.groups.table[groups]
        dates = self.dataset.profile.keys["period"].drop_nulls().sort()
        length = pl.col("last_period") - pl.col("first_period")
        start = pl.col("period").dt.offset_by(pl.format("-{}" + PERIOD_UNITS[self.grain], length))
        first = dates.search_sorted(table.select(start).to_series())
        return (dates.search_sorted(table["period"], "right") - first).cast(pl.Float64).to_numpy()

    @np.errstate(all="ignore")
    def variation(self, groups: Array, values: Floats, is_count: Flags) -> Floats:
        """Of these groups' pasts: `OverTime.of`'s arguments, and a factor for the pooled value.

        `values` has a row for every group, and `is_count` is one such row. A count's factor is the
        window's periods over the past's.
        """
        pasts = self._pasts.past_of_group[groups]
        periods, sums, squares, correlation = self._moments(pasts, values)
        if is_count.any():
            # A segment's count is 0 in a period where its model has rows and it has none.
            of_model = self._moments(self._overall(pasts), values)[0]
            zeros = np.where(is_count & (periods > 0), (of_model - periods).clip(min=0), 0)
            squares += np.nan_to_num(sums**2 / periods * zeros / (periods + zeros))
            periods += zeros
        width = np.broadcast_to(self.widths(groups)[:, None], periods.shape)
        squares *= np.where(is_count, width**2, 1)
        return np.stack(
            [periods, width, squares, correlation, np.where(is_count, width / periods, 1)]
        )

    @cached_property
    def _pasts(self) -> Pasts:
        return Pasts.of(self.dataset.groups, self.grain)

    def _overall(self, pasts: Array) -> Array:
        """The pasts of the same models and spans, over all segments."""
        table, keys = self.dataset.groups.table.with_row_index(), ["model", "period", "fold"]
        overall = table.filter("is_past", segment_by=OVERALL).select(*keys, "index")
        found = table.select(keys)[pasts].join(
            overall, keys, "left", nulls_equal=True, maintain_order="left"
        )
        return found["index"].cast(pl.Int64).fill_null(NO_GROUP).to_numpy()

    def _moments(self, pasts: Array, values: Floats) -> Floats:
        """Over each past's periods that have a value: their number, sum, squared deviations, and
        correlation with the next.
        """
        periods = self.periods_in(pasts)
        moments = np.zeros((4, len(pasts), values.shape[1]))
        step = max(_VALUES_AT_ONCE // (periods.shape[1] * values.shape[1]), 1)
        for start in range(0, len(pasts), step):
            some = periods[start : start + step]
            own = np.where((some == NO_GROUP)[:, :, None], np.nan, values[some])
            count, total = np.isfinite(own).sum(axis=1), np.nansum(own, axis=1)
            own -= (total / count)[:, None]
            squares = np.nansum(own**2, axis=1)
            moments[:, start : start + step] = count, total, squares, correlation_with_next(own)
        return moments
