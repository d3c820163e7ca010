"""An interval's ends from a value and its standard error, on the scale that suits the metric.

The constants were chosen by simulation: after a change, run tests/studies/coverage.py.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import numpy.typing as npt

from evalframe._inference.distributions import (
    clopper_pearson,
    normal_quantile,
    size_for_t,
    t_quantile,
    wilson,
)
from evalframe._inference.moments import Floats

Ends = tuple[Floats, Floats]
Flags = npt.NDArray[np.bool]

_PRIOR_EVENTS = 5
_SKEW_OF_MEANS = 2.0
_SKEW_OF_RANKS = 1.0
_LARGEST_EXPONENT = 20


@dataclass(frozen=True)
class Sample:
    value: Floats
    error: Floats
    size: Floats
    """The effective number of the scarcest rows, or of the clusters that hold them."""
    rows: Floats
    """The same, whatever the clusters."""
    inverse_df: Floats
    """What the bootstrap adds to one over the degrees of freedom."""
    low: Floats
    high: Floats
    """The metric's bounds, which set the scale."""
    floor: Floats
    ceiling: Floats
    """What is possible for this parameter and segment, which can be less."""
    unit: Floats
    """How far off one more row might be, for when all rows agree and the error is 0."""
    bias: Floats
    binomial_error: Floats
    """That of a metric which has one, else NaN."""
    is_mean: Flags
    is_resampled: Flags
    is_clustered: Flags
    alpha: float
    far_tail: bool

    @cached_property
    def quantile(self) -> Floats:
        return t_quantile(self.alpha, size_for_t(self.size, self.inverse_df))

    @property
    def unseen_share(self) -> Floats:
        """How common a kind of row could be that the sample happens to lack."""
        return self.of_share(np.zeros_like(self.size), self.size)[1]

    @property
    def is_degenerate(self) -> Flags:
        """A share at an end, or with no spread, whose standard error says nothing."""
        return ~((self.error > 0) & (self.value > 0) & (self.value < 1))

    def of_share(self, share: Floats, trials: Floats) -> Ends:
        if self.far_tail:
            return clopper_pearson(share, trials, self.alpha)
        return wilson(share, trials, normal_quantile(self.alpha))

    def unbiased(self, low: Floats, high: Floats) -> Ends:
        """A best-of-many value flatters. The other end stays, so that the value is inside."""
        return low - np.fmax(self.bias, 0), high - np.fmin(self.bias, 0)


def _stretch(relative_error: Floats, skew: Floats | float) -> Floats:
    """A sample that misses the rare large losses has a low value and a low error together.

    So the end away from the bound reaches further. Where one row makes the whole value, the
    logarithm is generous enough.
    """
    return 1 + skew * np.maximum(relative_error * (1 - relative_error), 0)


def _proportion(sample: Sample) -> Ends:
    share = sample.value
    implied = share * (1 - share) / sample.error**2
    # A few light rows of the rarer outcome would pass for many trials.
    events = sample.rows * np.minimum(share, 1 - share)
    steadied = (events + _PRIOR_EVENTS) / (events / implied + _PRIOR_EVENTS / sample.rows)
    trials = np.minimum(implied, steadied)
    if sample.is_clustered.any():
        # Few clusters say less than their rows seem to, but never less than one trial each.
        cautious = trials * (normal_quantile(sample.alpha) / sample.quantile) ** 2
        cautious = np.maximum(cautious, np.minimum(trials, sample.size))
        trials = np.where(sample.is_clustered, cautious, trials)
    return sample.of_share(share, np.where(sample.is_degenerate, sample.size, trials))


def _f1(sample: Sample) -> Ends:
    """F1 rises with TP / (TP + FP + FN), which is a proportion."""
    overlap = sample.value / (2 - sample.value)
    error = sample.error * 2 / (2 - sample.value) ** 2
    low, high = _proportion(replace(sample, value=overlap, error=error))
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _logit(sample: Sample) -> Ends:
    width = sample.high - sample.low
    share = (sample.value - sample.low) / width
    slope = 1 / (width * share * (1 - share))
    error, lean = sample.error * slope, 2 * share - 1
    skew = np.where(sample.is_mean, _SKEW_OF_MEANS, _SKEW_OF_RANKS) * np.abs(lean)
    normal, near = normal_quantile(sample.alpha), sample.quantile * error
    far = np.maximum(near, normal * error * _stretch(np.minimum(error, 0.5), skew))
    down, up = np.where(lean > 0, far, near), np.where(lean > 0, near, far)

    has_binomial = ~np.isnan(sample.binomial_error)
    quantile = sample.quantile if sample.far_tail else normal
    binomial = quantile * sample.binomial_error * slope
    # No replicate can show the heavy negative that the top of the ranking happens to lack.
    down = np.where(has_binomial, np.maximum(near * sample.is_resampled, binomial), down)
    up = np.where(has_binomial & ~sample.is_resampled, binomial, np.where(has_binomial, near, up))
    low, high = (share / (share + (1 - share) * np.exp(step)) for step in (down, -up))

    # Nor can it show a miss in a class that has had none.
    is_blind = sample.is_resampled & ~sample.is_mean & ~has_binomial & ~sample.is_clustered
    low = np.where(is_blind, np.minimum(low, share * (1 - sample.unseen_share / 2)), low)
    is_degenerate = replace(sample, value=share).is_degenerate
    low, high = np.where(is_degenerate, sample.of_share(share, sample.size), (low, high))
    return sample.unbiased(sample.low + width * low, sample.low + width * high)


def _log(sample: Sample) -> Ends:
    """On the logarithm of the distance from the one bound."""
    bound = np.where(np.isnan(sample.low), sample.high, sample.low)
    distance = sample.value - bound
    relative = sample.error / np.abs(distance)
    near = sample.quantile * relative
    far = np.minimum(near * _stretch(relative, _SKEW_OF_MEANS), _LARGEST_EXPONENT)
    # A lone row is taken to be exponential.
    is_lone = ~(sample.error > 0) & (sample.size < 1.5)
    near, far = (np.where(is_lone, np.log(2 / sample.alpha), step) for step in (near, far))
    ends = np.sort([bound + distance * np.exp(-near), bound + distance * np.exp(far)], axis=0)
    has_scale = ((sample.error > 0) | is_lone) & (np.abs(distance) > _rounding(sample))
    low, high = np.where(has_scale, sample.unbiased(*ends), _plain(sample))
    return low, high


def _rounding(sample: Sample) -> Floats:
    """The log loss of certain and right predictions is epsilon, which stands for 0."""
    return 4 * np.finfo(float).eps * np.nan_to_num(sample.unit)


def _root(sample: Sample) -> Ends:
    """The root of a mean, whose interval is the root of that mean's."""
    value, error = sample.value**2, 2 * sample.value * sample.error
    low, high = _log(replace(sample, value=value, error=error, unit=sample.unit**2, bias=0 * value))
    return np.sqrt(np.maximum(low, 0)), np.sqrt(high)


def _count(sample: Sample) -> Ends:
    """Poisson's score interval, in units of a typical row's weight."""
    unit = np.where(sample.error > 0, sample.error**2 / sample.value, sample.unit)
    quantile = normal_quantile(sample.alpha)
    centre = sample.value + unit * quantile**2 / 2
    reach = quantile * np.sqrt(unit * sample.value + (unit * quantile / 2) ** 2)
    return np.where(sample.value > 0, centre - reach, 0.0), centre + reach


def _plain(sample: Sample) -> Ends:
    size = np.abs(sample.value)
    if_agreed = np.fmax(sample.unit, size) * sample.unseen_share
    if_agreed = np.where(sample.size < 1.5, np.fmax(sample.quantile * size, if_agreed), if_agreed)
    reach = np.where(sample.error > 0, sample.quantile * sample.error, if_agreed)
    reach = np.where(reach > 0, reach, np.nan)
    return sample.unbiased(sample.value - reach, sample.value + reach)


SCALES: dict[str, Callable[[Sample], Ends]] = {
    "proportion": _proportion,
    "f1": _f1,
    "logit": _logit,
    "log": _log,
    "root": _root,
    "count": _count,
    "plain": _plain,
}
