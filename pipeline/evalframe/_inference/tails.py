"""Intervals that hold in the far tail, where a gate over many segments puts them.

The constants were chosen by simulation: after a change, run tests/studies/gates.py.
"""

import numpy as np
import polars as pl

from evalframe._inference.distributions import clopper_pearson, roughened, t_quantile
from evalframe._inference.intervals import Source, interval_ends, with_numbers
from evalframe._inference.moments import Floats
from evalframe._inference.paired import difference_ends, least_p

# In an F score or an average over classes, a row can count for more than its share.
_LEVERAGE = 2
# That of log-normal errors.
_SKEWNESS = 6


def far_tail_interval(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Rows of an evaluation's estimates, with two-sided 1 - alpha intervals."""
    rows = interval_ends(rows, alpha, far_tail=True)
    value, low, high = (_numbers(rows, name) for name in ("value", "ci_low", "ci_high"))
    down, up = _least_reach(rows, alpha)
    return with_numbers(
        rows,
        ci_low=np.minimum(low, np.fmax(value - np.nan_to_num(down), _numbers(rows, "_low"))),
        ci_high=np.maximum(high, np.fmin(value + np.nan_to_num(up), _numbers(rows, "_high"))),
    )


def _least_reach(rows: pl.DataFrame, alpha: float) -> tuple[Floats, Floats]:
    """How far down and up an interval must go where its own scale falls short, and else 0."""
    value, size, bias = (_numbers(rows, name) for name in ("value", "_size", "_bias"))
    quantile = t_quantile(alpha, roughened(size, _numbers(rows, "_roughness")))
    reach = quantile * np.nan_to_num(_numbers(rows, "std_error"))
    is_mean = rows["_closed_form"].eq_missing("t").to_numpy()
    is_share = rows["_scale"].is_in(["proportion", "f1"]).to_numpy()
    is_resampled = (rows["_source"] >= Source.BOOTSTRAP).to_numpy() & ~is_share

    # No replicate shows a kind of row that the sample lacks, such as a hit among ten misses, and
    # such rows could take the value that share of the way to its bound.
    unseen = _LEVERAGE * clopper_pearson(np.zeros_like(size), size, alpha)[1] * ~is_mean
    down, up = (
        np.hypot(reach, unseen * np.nan_to_num(_numbers(rows, bound) - value))
        + np.fmax(side * bias, 0)
        for bound, side in (("_low", 1), ("_high", -1))
    )
    # A signed mean may have its long tail on either side.
    is_signed = is_mean & (rows["_scale"] == "plain").to_numpy()
    if_skewed = is_signed * reach * _skew_factor(quantile, size)
    return np.fmax(is_resampled * down, if_skewed), np.fmax(is_resampled * up, if_skewed)


def _skew_factor(quantile: Floats, size: Floats) -> Floats:
    """For a long tail that the sample happens to lack: Cornish and Fisher's leading term."""
    return np.asarray(1 + _SKEWNESS * quantile / (3 * np.sqrt(size)))


def _numbers(rows: pl.DataFrame, name: str) -> Floats:
    """Without a bootstrap, its columns are absent."""
    return rows[name].to_numpy() if name in rows.columns else np.zeros(rows.height)


def far_tail_difference(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """The same for its differences. Too few examples to reach that level give no interval."""
    if rows.is_empty():
        return rows
    size, roughness = rows["_size"].to_numpy(), rows["_roughness"].to_numpy()
    quantile = t_quantile(alpha, roughened(size, roughness))
    is_unbounded = rows["_scale"].is_in(["log", "root"]).to_numpy()
    quantile = np.where(is_unbounded, quantile * _skew_factor(quantile, size), quantile)
    ends = difference_ends(rows, alpha, quantile)
    low, high = np.where(least_p(size) < alpha, ends, np.nan)
    return with_numbers(rows, ci_low=low, ci_high=high)
