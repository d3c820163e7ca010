"""Links each period's or window's group to the groups of its past."""

from typing import Self

import numpy as np
import polars as pl

from evalframe._dataset.groups import Groups
from evalframe._options import Grain
from evalframe._records import record
from evalframe._tables import GROUP_COLUMNS
from evalframe._totals.group_index import NO_GROUP
from evalframe._totals.kernels.arrays import Array

_SAME_BUT_FOR_TIME = [name for name in GROUP_COLUMNS if name not in ("grain", "period")]


@record
class Pasts:
    past_of_group: Array
    """The group that pools the periods before each one starts, or else `NO_GROUP`."""
    periods: pl.DataFrame
    """Group numbers: a row for each `past` and each single `period` in it that has rows."""

    @classmethod
    def of(cls, groups: Groups, grain: Grain) -> Self:
        table = groups.table.with_row_index().head(groups.n_tested)
        first, last = pl.col("first_period"), pl.col("last_period")
        pasts = table.filter("is_past").select(*_SAME_BUT_FOR_TIME, first, last, past="index")

        def with_pasts(own: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
            keys = [*_SAME_BUT_FOR_TIME, "last_period"]
            return own.join(theirs, keys, nulls_equal=True, maintain_order="left_right")

        shown = with_pasts(table.head(groups.n_shown).with_columns(last_period=first - 1), pasts)
        past_of_group = np.full(len(groups.table), NO_GROUP)
        past_of_group[shown["index"].to_numpy()] = shown["past"].to_numpy()

        earliest = pl.lit(table["last_period"].min(), pl.Int64)
        numbers = pl.int_ranges(first.clip(earliest), last + 1)
        held = pasts.with_columns(last_period=numbers).explode("last_period")
        periods = with_pasts(held, table.filter(grain=grain))
        return cls(past_of_group, periods.select("past", period="index"))
