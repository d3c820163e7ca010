"""Tests of the difference between two models: p-values, Holm's adjustment and the verdict."""

import numpy as np
import polars as pl

from evalframe._inference.distributions import (
    normal_p,
    normal_quantile,
    size_for_t,
    t_p,
    t_quantile,
    wilson,
)
from evalframe._inference.intervals import ErrorMethod, with_numbers, within_limits
from evalframe._inference.moments import Floats

_FAMILY = ("model", "grain", "period", "metric", "parameter")
_ROUNDING = 1e-12
_SKEWNESS = 1.8


def least_p(size: Floats) -> Floats:
    """No test can say more than that every one of so few examples favoured the same model."""
    return np.minimum(2.0 ** (1 - size), 1.0)


def far_tail_p(
    difference: Floats,
    error: Floats,
    size: Floats,
    is_resampled: Floats,
    inverse_df: Floats | None = None,
) -> Floats:
    """A p-value that still holds after it is multiplied by hundreds."""
    for_t = size if inverse_df is None else size_for_t(size, inverse_df)
    with np.errstate(all="ignore"):
        p = np.maximum(t_p(difference / error, for_t), least_p(size))
        # As in McNemar's test, with the variance that the difference would have if it were 0.
        under_null = normal_p(difference / np.sqrt(error**2 + difference**2 / size))
    return np.where(difference == 0, 1.0, np.where(is_resampled, np.maximum(p, under_null), p))


def _if_skewed(statistic: Floats, size: Floats) -> Floats:
    """The p-value if one model's losses have a long tail that the sample happens to lack."""
    with np.errstate(all="ignore"):
        return normal_p(1 / (1 / np.abs(statistic) + _SKEWNESS / (3 * np.sqrt(size))))


def difference_ends(rows: pl.DataFrame, alpha: float, quantile: Floats) -> tuple[Floats, Floats]:
    """That many errors each way. Rows that all agree have no error, yet the next one might not."""
    difference, error, size, source = (
        rows[name].to_numpy() for name in ("difference", "std_error", "_size", "_source")
    )
    span = (rows["_high"] - rows["_low"]).to_numpy()
    with np.errstate(all="ignore"):
        unseen = wilson(np.zeros_like(size), size, normal_quantile(alpha))[1]
    if_agreed = np.where(
        np.isnan(span),
        np.abs(difference) * np.where(size < 1.5, quantile, unseen),
        (span + np.abs(difference)) * unseen,
    )
    # Models that rank alike are equal, but two perfect ones have only had no chance to differ.
    is_inside = rows.select(pl.col("value").is_between("_low", "_high", "none").fill_null(False))
    is_delong_tie = (
        (source == ErrorMethod.CLOSED_FORM) & (difference == 0) & is_inside["value"].to_numpy()
    )
    reach = np.where((error == 0) & ~is_delong_tie, if_agreed, quantile * error)
    floor, ceiling = rows["_floor"].to_numpy(), rows["_ceiling"].to_numpy()
    return within_limits(difference, difference - reach, difference + reach, floor, ceiling)


def with_tests(rows: pl.DataFrame, confidence: float) -> pl.DataFrame:
    value, other, error, size, inverse_df, sum_error = (
        rows[name].to_numpy()
        for name in ("value", "baseline_value", "std_error", "_size", "_inverse_df", "_sum_error")
    )
    rounding = _ROUNDING * np.maximum(np.abs(value), np.abs(other))
    difference = np.where(np.abs(value - other) <= rounding, 0.0, value - other)
    error = np.where(error <= rounding, 0.0, error)
    rows = with_numbers(rows, difference=difference, std_error=error)

    is_resampled = (rows["_source"] != ErrorMethod.CLOSED_FORM).to_numpy()
    alpha, for_t = 1 - confidence, size_for_t(size, inverse_df)
    with np.errstate(all="ignore"):
        statistic = np.where(difference == 0, 0.0, difference / error)
    p_value = np.where(is_resampled, t_p(statistic, for_t), normal_p(statistic))
    p_value = np.where(error == 0, np.maximum(p_value, least_p(size)), p_value)
    quantile = np.where(is_resampled, t_quantile(alpha, for_t), normal_quantile(alpha))
    low, high = difference_ends(rows, alpha, quantile)

    far_p = far_tail_p(difference, error, size, is_resampled, inverse_df)
    is_unbounded = rows["_scale"].is_in(["log", "root"]).to_numpy()
    far_p = np.where(is_unbounded, np.maximum(far_p, _if_skewed(statistic, size)), far_p)
    # |a| < |b| needs a - b and a + b to have opposite signs, so both must be clear.
    nearer_zero = (rows["better"] == "zero").fill_null(False).to_numpy()
    of_sum = far_tail_p(value + other, sum_error, size, is_resampled, inverse_df)
    far_p = np.where(nearer_zero, np.maximum(far_p, of_sum), far_p)
    rows = with_numbers(rows, ci_low=low, ci_high=high, p_value=p_value, p_adjusted=far_p)
    rows = rows.with_columns(p_adjusted=_holm(pl.col("p_adjusted")))
    return rows.with_columns(method=_method(), verdict=_verdict(alpha))


def _holm(p: pl.Expr) -> pl.Expr:
    scaled = (p.count().cast(pl.Int64) - p.cum_count() + 1) * p
    return scaled.cum_max().clip(upper_bound=1).over(_FAMILY, order_by=p)


def _method() -> pl.Expr:
    names = {
        ErrorMethod.CLOSED_FORM: "delong",
        ErrorMethod.BOOTSTRAP: "paired_bootstrap",
        ErrorMethod.CLUSTERS: "paired_cluster_bootstrap",
    }
    named = pl.col("_source").replace_strict({int(key): name for key, name in names.items()})
    return pl.when(pl.col("status") == "ok").then(named)


def _verdict(alpha: float) -> pl.Expr:
    better, difference = pl.col("better"), pl.col("difference")
    gain = (
        pl.when(better == "higher")
        .then(difference)
        .when(better == "lower")
        .then(-difference)
        .otherwise(pl.col("baseline_value").abs() - pl.col("value").abs())
    )
    is_clear = (pl.col("p_adjusted") < alpha).fill_null(False)
    verdict = (
        pl.when(~is_clear)
        .then(pl.lit("unclear"))
        .when(gain > 0)
        .then(pl.lit("better"))
        .otherwise(pl.lit("worse"))
    )
    return pl.when(better.is_not_null() & (pl.col("status") == "ok")).then(verdict)
