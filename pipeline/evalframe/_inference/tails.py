"""Intervals that hold in the far tail, where a gate over many segments puts them."""

import numpy as np
import polars as pl

from evalframe._inference.distributions import roughened, t_quantile
from evalframe._inference.intervals import interval_ends, with_numbers
from evalframe._inference.paired import difference_ends, least_p


def far_tail_interval(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Rows of an evaluation's estimates, with two-sided 1 - alpha intervals."""
    return interval_ends(rows, alpha, far_tail=True)


def far_tail_difference(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """The same for its differences. Too few examples to reach that level give no interval."""
    if rows.is_empty():
        return rows
    size, roughness = rows["_size"].to_numpy(), rows["_roughness"].to_numpy()
    ends = difference_ends(rows, alpha, t_quantile(alpha, roughened(size, roughness)))
    low, high = np.where(least_p(size) < alpha, ends, np.nan)
    return with_numbers(rows, ci_low=low, ci_high=high)
