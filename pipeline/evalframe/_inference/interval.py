"""An estimate's interval, and the name of the method that made it.

The constants were chosen by simulation: after a change, run tests/studies/gates.py.
"""

import numpy as np
import polars as pl

from evalframe._inference.distributions import skew_factor
from evalframe._inference.estimate import ErrorMethod, Estimate, Floats, Interval, Scale
from evalframe._inference.scales import SCALES, Tails

# In an F score or an average over classes, a row can count for this many times its share.
_LEVERAGE = 2


def within_limits(
    value: Floats, low: Floats, high: Floats, floor: Floats, ceiling: Floats
) -> Interval:
    """An interval cut to what is possible, but still around its value. A NaN limit is open."""
    return (
        np.minimum(np.where(low < floor, floor, low), value),
        np.maximum(np.where(high > ceiling, ceiling, high), value),
    )


def interval(estimate: Estimate, alpha: float) -> Interval:
    """Two-sided, at 1 - alpha. NaN where there is none."""
    return _on_own_scale(estimate, Tails(alpha, are_far=False))


def far_tail_interval(estimate: Estimate, alpha: float) -> Interval:
    """A wider one, which holds at the tiny alpha that a gate over many segments needs."""
    tails = Tails(alpha, are_far=True)
    low, high = _on_own_scale(estimate, tails)
    down, up = map(np.nan_to_num, _least_margins(estimate, tails))
    return (
        np.minimum(low, np.fmax(estimate.value - down, estimate.floor)),
        np.maximum(high, np.fmin(estimate.value + up, estimate.ceiling)),
    )


@np.errstate(all="ignore")
def _on_own_scale(estimate: Estimate, tails: Tails) -> Interval:
    ends = np.full((2, estimate.value.size), np.nan)
    is_wanted = estimate.method != ErrorMethod.NONE
    for scale, (_, build) in SCALES.items():
        if (places := np.flatnonzero(is_wanted & (estimate.scale == scale))).size:
            own = estimate[places]
            ends[:, places] = within_limits(own.value, *build(own, tails), own.floor, own.ceiling)
    ends[:, ~np.isfinite(ends).all(axis=0)] = np.nan
    return ends[0], ends[1]


def _least_margins(estimate: Estimate, tails: Tails) -> tuple[Floats, Floats]:
    """How far down and up a far-tail interval must reach, whatever its own scale says."""
    quantile = tails.t_quantile(estimate)
    margin = quantile * np.nan_to_num(estimate.error)
    is_empirical = estimate.is_empirical & ~np.isin(estimate.scale, (Scale.PROPORTION, Scale.F1))

    # No error shows a kind of row that the sample lacks, such as a hit among ten misses.
    # Such rows could move the value towards its limit, in proportion to their share.
    unseen = _LEVERAGE * tails.unseen_share(estimate) * ~estimate.is_mean
    down, up = (
        np.hypot(margin, unseen * np.nan_to_num(limit - estimate.value))
        + np.fmax(side * estimate.bias, 0)
        for limit, side in ((estimate.floor, 1), (estimate.ceiling, -1))
    )
    # A signed mean may have its long tail on either side.
    is_signed = estimate.is_mean & (estimate.scale == Scale.PLAIN)
    if_skewed = is_signed * margin * skew_factor(quantile, estimate.size)
    return np.fmax(is_empirical * down, if_skewed), np.fmax(is_empirical * up, if_skewed)


def error_method_names(estimate: Estimate) -> pl.Series:
    return pl.Series([method.name.lower() for method in ErrorMethod]).gather(estimate.method)


def interval_method_names(estimate: Estimate) -> pl.Expr:
    """Such as `delong_logit`: where the error comes from, then the interval's scale."""
    origin = pl.lit(error_method_names(estimate))
    scale = pl.lit(pl.Series([SCALES[one][0] for one in Scale]).gather(estimate.scale))
    at_a_bound = pl.Series((estimate.value == estimate.low) | (estimate.value == estimate.high))
    has_no_error = pl.Series(~(estimate.error > 0))
    is_counted = (scale == "logit") & (at_a_bound | has_no_error)
    is_unvaried = scale.is_in(["log", "t", "order"]) & has_no_error
    names_origin = (~is_counted & ~is_unvaried & (origin != scale)) | pl.Series(
        estimate.is_empirical
    )
    used_scale = (
        pl.when(is_counted)
        .then(pl.lit("wilson"))
        .when(is_unvaried)
        .then(pl.lit("no_spread"))
        .when((scale == "log") & at_a_bound)
        .then(pl.lit("t"))
        .otherwise(scale)
    )
    return pl.concat_str(
        pl.when(names_origin).then(origin), used_scale, separator="_", ignore_nulls=True
    )
