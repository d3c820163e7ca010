"""Adds intervals, and the names of their methods, to a table of estimates.

The rows hold `value` and `std_error`; `_size`, the effective number of the scarcest rows; `_scale`;
the metric's bounds `_low` and `_high`; the row's own limits `_floor` and `_ceiling`; the `_source`
of the error and its `_closed_form`. They may hold `_rows`, `_inverse_df`, `_unit`, `_bias` and
`_binomial_error`, which `Sample` explains.
"""

from enum import IntEnum

import numpy as np
import polars as pl

from evalframe._inference.moments import Floats
from evalframe._inference.scales import SCALES, Ends, Sample

_NAMES = {"proportion": "wilson", "f1": "wilson", "root": "log", "count": "poisson", "plain": "t"}


class ErrorMethod(IntEnum):
    NONE = 0
    CLOSED_FORM = 1
    BOOTSTRAP = 2
    CLUSTERS = 3


def with_numbers(rows: pl.DataFrame, **columns: Floats) -> pl.DataFrame:
    return rows.with_columns(
        pl.Series(name, own, nan_to_null=True) for name, own in columns.items()
    )


def within_limits(value: Floats, low: Floats, high: Floats, floor: Floats, ceiling: Floats) -> Ends:
    """An interval cut to what is possible, but still around its value. A NaN limit is open."""
    return (
        np.minimum(np.where(low < floor, floor, low), value),
        np.maximum(np.where(high > ceiling, ceiling, high), value),
    )


def sample_of(rows: pl.DataFrame, alpha: float, far_tail: bool) -> Sample:
    def optional(name: str) -> pl.Expr:
        return pl.col(name) if name in rows.columns else pl.lit(None, pl.Float64)

    columns = {
        "value": pl.col("value"),
        "error": pl.col("std_error"),
        "size": pl.col("_size"),
        "rows": optional("_rows").fill_null(pl.col("_size")),
        "inverse_df": optional("_inverse_df"),
        "low": pl.col("_low"),
        "high": pl.col("_high"),
        "floor": pl.col("_floor"),
        "ceiling": pl.col("_ceiling"),
        "unit": optional("_unit"),
        "bias": optional("_bias"),
        "binomial_error": optional("_binomial_error"),
        "is_mean": pl.col("_closed_form").eq_missing("t"),
        "is_resampled": pl.col("_source") >= ErrorMethod.BOOTSTRAP,
        "is_clustered": pl.col("_source") == ErrorMethod.CLUSTERS,
    }
    arrays = {column.name: column.to_numpy() for column in rows.select(**columns)}
    return Sample(**arrays, alpha=alpha, far_tail=far_tail)


def interval_ends(rows: pl.DataFrame, alpha: float, *, far_tail: bool) -> pl.DataFrame:
    ends = np.full((2, len(rows)), np.nan)
    wanted = rows["_source"] != ErrorMethod.NONE
    needed = rows.select("value", "std_error", pl.col("^_.*$"))
    for scale in rows["_scale"].filter(wanted).unique():
        places = (wanted & (rows["_scale"] == scale)).arg_true()
        sample = sample_of(needed[places], alpha, far_tail)
        with np.errstate(all="ignore"):
            low, high = SCALES[scale](sample)
        low, high = within_limits(sample.value, low, high, sample.floor, sample.ceiling)
        ends[:, places.to_numpy()] = low, high
    ends[:, ~np.isfinite(ends).all(axis=0)] = np.nan
    return with_numbers(rows, ci_low=ends[0], ci_high=ends[1])


def with_intervals(rows: pl.DataFrame, confidence: float) -> pl.DataFrame:
    rows = interval_ends(rows, 1 - confidence, far_tail=False)
    if rows["ci_low"].null_count() == len(rows):
        return rows
    has_interval = pl.when(pl.col("ci_low").is_not_null())
    return rows.with_columns(
        ci_method=has_interval.then(_method()), confidence=has_interval.then(confidence)
    )


def _method() -> pl.Expr:
    source, closed_form = pl.col("_source"), pl.col("_closed_form").cast(pl.String)
    scale = pl.col("_scale").cast(pl.String).replace(_NAMES)
    at_an_end = pl.any_horizontal(pl.col("value").eq_missing(pl.col("_low", "_high")))
    has_no_error = pl.col("std_error").fill_null(0) == 0
    is_counted = (scale == "logit") & (at_an_end | has_no_error)
    is_unvaried = scale.is_in(["log", "t"]) & has_no_error
    origin = (
        pl.when(source == ErrorMethod.CLUSTERS)
        .then(pl.lit("cluster_bootstrap"))
        .when(source == ErrorMethod.BOOTSTRAP)
        .then(pl.lit("bootstrap"))
        .when(~is_counted & ~is_unvaried & (closed_form != scale))
        .then(closed_form)
    )
    ends = (
        pl.when(is_counted)
        .then(pl.lit("wilson"))
        .when(is_unvaried)
        .then(pl.lit("no_spread"))
        .when((scale == "log") & at_an_end)
        .then(pl.lit("t"))
        .otherwise(scale)
    )
    return pl.concat_str(origin, ends, separator="_", ignore_nulls=True)
