"""Intervals that hold in the far tail, where a gate over many segments puts them.

The constants were chosen by simulation: after a change, run tests/studies/gates.py.
"""

import numpy as np
import polars as pl

from evalframe._inference.distributions import size_for_t, t_quantile
from evalframe._inference.intervals import interval_ends, sample_of, with_numbers
from evalframe._inference.moments import Floats
from evalframe._inference.paired import difference_ends, least_p
from evalframe._inference.scales import Sample

# In an F score or an average over classes, a row can count for more than its share.
_LEVERAGE = 2
# That of log-normal errors.
_SKEWNESS = 6


def far_tail_interval(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Rows of an evaluation's estimates, with two-sided 1 - alpha intervals."""
    rows = interval_ends(rows, alpha, far_tail=True)
    sample = sample_of(rows, alpha, far_tail=True)
    down, up = map(np.nan_to_num, _least_reach(sample, rows["_scale"]))
    return with_numbers(
        rows,
        ci_low=np.minimum(rows["ci_low"].to_numpy(), np.fmax(sample.value - down, sample.floor)),
        ci_high=np.maximum(rows["ci_high"].to_numpy(), np.fmin(sample.value + up, sample.ceiling)),
    )


def _least_reach(sample: Sample, scales: pl.Series) -> tuple[Floats, Floats]:
    """How far down and up an interval must go where its own scale falls short, and else 0."""
    size, quantile, is_mean = sample.size, sample.quantile, sample.is_mean
    reach = quantile * np.nan_to_num(sample.error)
    is_resampled = sample.is_resampled & ~scales.is_in(["proportion", "f1"]).to_numpy()

    # No replicate shows a kind of row that the sample lacks, such as a hit among ten misses, and
    # such rows could take the value that share of the way to its bound.
    unseen = _LEVERAGE * sample.unseen_share * ~is_mean
    down, up = (
        np.hypot(reach, unseen * np.nan_to_num(bound - sample.value))
        + np.fmax(side * sample.bias, 0)
        for bound, side in ((sample.floor, 1), (sample.ceiling, -1))
    )
    # A signed mean may have its long tail on either side.
    is_signed = is_mean & (scales == "plain").to_numpy()
    if_skewed = is_signed * reach * _skew_factor(quantile, size)
    return np.fmax(is_resampled * down, if_skewed), np.fmax(is_resampled * up, if_skewed)


def _skew_factor(quantile: Floats, size: Floats) -> Floats:
    """For a long tail that the sample happens to lack: Cornish and Fisher's leading term."""
    return np.asarray(1 + _SKEWNESS * quantile / (3 * np.sqrt(size)))


def far_tail_difference(rows: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """The same for its differences. Too few examples to reach that level give no interval."""
    if rows.is_empty():
        return rows
    size, inverse_df = rows["_size"].to_numpy(), rows["_inverse_df"].to_numpy()
    quantile = t_quantile(alpha, size_for_t(size, inverse_df))
    is_unbounded = rows["_scale"].is_in(["log", "root"]).to_numpy()
    quantile = np.where(is_unbounded, quantile * _skew_factor(quantile, size), quantile)
    ends = difference_ends(rows, alpha, quantile)
    low, high = np.where(least_p(size) < alpha, ends, np.nan)
    return with_numbers(rows, ci_low=low, ci_high=high)
