"""Intervals that hold in the far tail, where a gate over many segments puts them."""

import numpy as np
import polars as pl

from evalframe._inference.distributions import t_quantile
from evalframe._inference.intervals import interval_ends
from evalframe._inference.paired import least_p


def far_tail_interval(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Rows of an evaluation's estimates, with two-sided 1 - alpha intervals."""
    return interval_ends(rows, alpha, far_tail=True)


def far_tail_difference(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """The same for its differences. Too few examples to reach that level give no interval."""
    if rows.is_empty():
        return rows
    difference, error, size = (
        rows[name].to_numpy() for name in ("difference", "std_error", "_size")
    )
    reach = np.where(least_p(size) < alpha, t_quantile(alpha, size) * error, np.nan)
    return rows.with_columns(
        ci_low=pl.Series(difference - reach, nan_to_null=True),
        ci_high=pl.Series(difference + reach, nan_to_null=True),
    )
