"""An interval from a value, its standard error and its size, on the scale that suits the metric.

The rows hold `value` and `std_error`; `_size`, the effective number of the scarcest rows; `_scale`;
the metric's bounds `_low` and `_high`; the `_source` of the error and its `_closed_form`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import numpy.typing as npt
import polars as pl

from evalframe._inference.distributions import clopper_pearson, normal_quantile, t_quantile, wilson
from evalframe._inference.moments import Floats

Ends = tuple[Floats, Floats]


class Source(IntEnum):
    NONE = 0
    CLOSED_FORM = 1
    BOOTSTRAP = 2
    CLUSTERS = 3


@dataclass(frozen=True)
class _Sample:
    value: Floats
    error: Floats
    size: Floats
    low: Floats
    high: Floats
    is_clustered: npt.NDArray[np.bool]
    alpha: float
    far_tail: bool

    @property
    def reach(self) -> Floats:
        return t_quantile(self.alpha, self.size) * self.error

    def of_share(self, trials: Floats) -> Ends:
        """As a count of successes. Few clusters say less than their rows seem to."""
        if self.is_clustered.any():
            caution = normal_quantile(self.alpha) / t_quantile(self.alpha, self.size)
            trials = np.where(
                self.is_clustered & (trials != self.size), trials * caution**2, trials
            )
        if self.far_tail:
            return clopper_pearson(self.value, trials, self.alpha)
        return wilson(self.value, trials, normal_quantile(self.alpha))

    @property
    def is_degenerate(self) -> npt.NDArray[np.bool]:
        """A share at an end, or with no spread, whose standard error says nothing."""
        return ~((self.error > 0) & (self.value > 0) & (self.value < 1))


def _proportion(sample: _Sample) -> Ends:
    trials = sample.value * (1 - sample.value) / sample.error**2
    return sample.of_share(np.where(sample.is_degenerate, sample.size, trials))


def _f1(sample: _Sample) -> Ends:
    """F1 rises with TP / (TP + FP + FN), which is a proportion."""
    overlap = sample.value / (2 - sample.value)
    error = sample.error * 2 / (2 - sample.value) ** 2
    low, high = _proportion(replace(sample, value=overlap, error=error))
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _logit(sample: _Sample) -> Ends:
    width = sample.high - sample.low
    unit = replace(sample, value=(sample.value - sample.low) / width, error=sample.error / width)
    odds, factor = (
        unit.value / (1 - unit.value),
        np.exp(unit.reach / (unit.value * (1 - unit.value))),
    )
    ends = (1 / (1 + factor / odds), 1 / (1 + 1 / (factor * odds)))
    low, high = (
        sample.low + width * np.where(unit.is_degenerate, counted, end)
        for counted, end in zip(unit.of_share(unit.size), ends, strict=True)
    )
    return low, high


def _log(sample: _Sample) -> Ends:
    """On the logarithm of the distance from the one bound."""
    bound = np.where(np.isnan(sample.low), sample.high, sample.low)
    distance = sample.value - bound
    factor = np.exp(np.minimum(sample.reach / np.abs(distance), 20))
    ends = bound + distance / factor, bound + distance * factor
    return np.minimum(*ends), np.maximum(*ends)


def _count(sample: _Sample) -> Ends:
    """Poisson's score interval, in units of a typical row's weight."""
    unit = np.where(sample.value > 0, sample.error**2 / sample.value, sample.low)
    quantile = normal_quantile(sample.alpha)
    centre = sample.value + unit * quantile**2 / 2
    reach = quantile * np.sqrt(unit * sample.value + (unit * quantile / 2) ** 2)
    return np.where(sample.value > 0, centre - reach, 0.0), centre + reach


def _plain(sample: _Sample) -> Ends:
    reach = np.where((sample.error == 0) & (sample.value == 0), np.nan, sample.reach)
    return sample.value - reach, sample.value + reach


_SCALES: dict[str, Callable[[_Sample], Ends]] = {
    "proportion": _proportion,
    "f1": _f1,
    "logit": _logit,
    "log": _log,
    "count": _count,
    "plain": _plain,
}
_NAMES = {"proportion": "wilson", "f1": "wilson", "count": "poisson", "plain": "t"}


def interval_ends(rows: pl.DataFrame, alpha: float, *, far_tail: bool) -> pl.DataFrame:
    ends = np.full((2, len(rows)), np.nan)
    wanted = rows["_source"] != Source.NONE
    for scale in rows["_scale"].filter(wanted).unique():
        places = (wanted & (rows["_scale"] == scale)).arg_true()
        # A count of 0 has no error to take its unit from, so a row's mean weight stands in.
        low = pl.col("weight") / pl.col("n") if scale == "count" else pl.col("_low")
        numbers = rows.select("value", "std_error", "_size", low, "_high")[places]
        is_clustered = (rows["_source"].gather(places) == Source.CLUSTERS).to_numpy()
        sample = _Sample(*(column.to_numpy() for column in numbers), is_clustered, alpha, far_tail)  # type: ignore[call-arg]
        with np.errstate(all="ignore"):
            ends[:, places.to_numpy()] = _SCALES[scale](sample)
    ends[:, ~np.isfinite(ends).all(axis=0)] = np.nan
    return rows.with_columns(
        pl.Series(name, own, nan_to_null=True)
        for name, own in zip(("ci_low", "ci_high"), ends, strict=True)
    )


def with_intervals(rows: pl.DataFrame, confidence: float) -> pl.DataFrame:
    rows = interval_ends(rows, 1 - confidence, far_tail=False)
    if rows["ci_low"].null_count() == len(rows):
        return rows
    source, closed_form = pl.col("_source"), pl.col("_closed_form").cast(pl.String)
    at_an_end = (pl.col("value") == pl.col("_low")) | (pl.col("value") == pl.col("_high"))
    falls_back = (pl.col("_scale") == "logit") & (
        at_an_end | (pl.col("std_error").fill_null(0) == 0)
    )
    scale = (
        pl.when(falls_back)
        .then(pl.lit("wilson"))
        .otherwise(pl.col("_scale").cast(pl.String).replace(_NAMES))
    )
    origin = (
        pl.when(source == Source.CLUSTERS)
        .then(pl.lit("cluster_bootstrap"))
        .when(source == Source.BOOTSTRAP)
        .then(pl.lit("bootstrap"))
        .when(~falls_back & (closed_form != scale))
        .then(closed_form)
    )
    has_interval = pl.when(pl.col("ci_low").is_not_null())
    return rows.with_columns(
        ci_method=has_interval.then(pl.concat_str(origin, scale, separator="_", ignore_nulls=True)),
        confidence=has_interval.then(confidence),
    )
