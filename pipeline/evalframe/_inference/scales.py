"""An interval's ends from a value and its standard error, on the scale that suits the metric.

The constants were chosen by simulation: after a change, run tests/studies/coverage.py.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalframe._inference.distributions import (
    clopper_pearson,
    normal_quantile,
    size_for_t,
    t_quantile,
    wilson,
)
from evalframe._inference.estimate import Estimate, Flags, Floats, Interval, Scale
from evalframe._records import record

# With fewer events than about this, a weighted share's trials lean on its effective rows.
_PRIOR_EVENTS = 5
# How strongly `_stretch` lengthens an interval, for a mean and for any other metric.
_SKEW_OF_MEANS = 2.0
_SKEW_OF_RANKS = 1.0
_LARGEST_EXPONENT = 20
# With fewer rows, even their whole range holds the true median less than 95% of the time.
_FEWEST_IN_ORDER = 6


@record
class Tails:
    """The chance that an interval misses, half on each side."""

    alpha: float
    are_far: bool
    """Whether alpha is so small that a share needs its exact interval."""

    @property
    def normal_quantile(self) -> float:
        return normal_quantile(self.alpha)

    def t_quantile(self, estimate: Estimate) -> Floats:
        return t_quantile(self.alpha, size_for_t(estimate.size, estimate.inverse_df))

    def of_share(self, share: Floats, trials: Floats) -> Interval:
        if self.are_far:
            return clopper_pearson(share, trials, self.alpha)
        return wilson(share, trials, self.normal_quantile)

    def unseen_share(self, estimate: Estimate) -> Floats:
        """How common a kind of row could be that the sample happens to lack."""
        return self.of_share(np.zeros_like(estimate.size), estimate.size)[1]


def _is_degenerate(share: Floats, error: Floats) -> Flags:
    """The standard error says nothing about a share that is 0 or 1, or that has no spread."""
    return ~((error > 0) & (share > 0) & (share < 1))


def _unbiased(estimate: Estimate, low: Floats, high: Floats) -> Interval:
    """Moves one end out by the bias. The other stays, so that the value is still inside."""
    return low - np.fmax(estimate.bias, 0), high - np.fmin(estimate.bias, 0)


def _stretch(relative_error: Floats, skew: Floats | float) -> Floats:
    """How much further the end away from the bound must reach.

    A sample that misses the rare large losses has a low value and a low error together. When the
    error is as large as the value, the logarithm alone stretches the interval enough.
    """
    return 1 + skew * np.maximum(relative_error * (1 - relative_error), 0)


def _proportion(estimate: Estimate, tails: Tails) -> Interval:
    """A binomial interval, for the number of trials that would give this standard error."""
    share = estimate.value
    implied = share * (1 - share) / estimate.error**2
    # If the rarer outcome has only a few light rows, the error implies far too many trials.
    events = estimate.rows * np.minimum(share, 1 - share)
    steadied = (events + _PRIOR_EVENTS) / (events / implied + _PRIOR_EVENTS / estimate.rows)
    trials = np.minimum(implied, steadied)
    if estimate.is_clustered.any():
        # With few clusters the error is itself unsure, so count fewer trials: at least one each.
        cautious = trials * (tails.normal_quantile / tails.t_quantile(estimate)) ** 2
        cautious = np.maximum(cautious, np.minimum(trials, estimate.size))
        trials = np.where(estimate.is_clustered, cautious, trials)
    trials = np.where(_is_degenerate(share, estimate.error), estimate.size, trials)
    return tails.of_share(share, trials)


def _f1(estimate: Estimate, tails: Tails) -> Interval:
    """F1 rises with TP / (TP + FP + FN), which is a proportion."""
    overlap = estimate.value / (2 - estimate.value)
    error = estimate.error * 2 / (2 - estimate.value) ** 2
    low, high = _proportion(replace(estimate, value=overlap, error=error), tails)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _logit(estimate: Estimate, tails: Tails) -> Interval:
    """On the logit of the value's place between the metric's two bounds.

    `near` is the margin towards the nearer bound, and `far` the longer one away from it.
    """
    width, is_empirical = estimate.high - estimate.low, estimate.is_empirical
    share = (estimate.value - estimate.low) / width
    slope = 1 / (width * share * (1 - share))
    error, lean = estimate.error * slope, 2 * share - 1
    skew = np.where(estimate.is_mean, _SKEW_OF_MEANS, _SKEW_OF_RANKS) * np.abs(lean)
    normal, student = tails.normal_quantile, tails.t_quantile(estimate)
    near = student * error
    far = np.maximum(near, normal * error * _stretch(np.minimum(error, 0.5), skew))
    down, up = np.where(lean > 0, far, near), np.where(lean > 0, near, far)

    has_binomial = ~np.isnan(estimate.binomial_error)
    binomial = (student if tails.are_far else normal) * estimate.binomial_error * slope
    if not tails.are_far:
        # For a few positives near 1 the logit's interval is far too wide, so move to Wilson's.
        binomial += share * (2 * np.arcsinh(binomial / 2) - binomial)
    # Resampling cannot put a heavy negative at the top of a ranking that has none, so the lower
    # end reaches at least as far as the binomial one.
    down = np.where(has_binomial, np.maximum(near * is_empirical, binomial), down)
    up = np.where(has_binomial & ~is_empirical, binomial, np.where(has_binomial, near, up))
    low, high = (share / (share + (1 - share) * np.exp(step)) for step in (down, -up))

    # Resampling cannot create an error that was never seen in a class, so widen.
    is_blind = is_empirical & ~estimate.is_mean & ~has_binomial & ~estimate.is_clustered
    low = np.where(is_blind, np.minimum(low, share * (1 - tails.unseen_share(estimate) / 2)), low)
    is_degenerate = _is_degenerate(share, estimate.error)
    low, high = np.where(is_degenerate, tails.of_share(share, estimate.size), (low, high))
    return _unbiased(estimate, estimate.low + width * low, estimate.low + width * high)


def _log(estimate: Estimate, tails: Tails) -> Interval:
    """On the logarithm of the distance from the metric's one bound."""
    bound = np.where(np.isnan(estimate.low), estimate.high, estimate.low)
    distance = estimate.value - bound
    relative = estimate.error / np.abs(distance)
    near = tails.t_quantile(estimate) * relative
    far = np.minimum(near * _stretch(relative, _SKEW_OF_MEANS), _LARGEST_EXPONENT)
    # A single row has no spread, so assume that it was drawn from an exponential distribution.
    is_lone = ~(estimate.error > 0) & (estimate.size < 1.5)
    near, far = (np.where(is_lone, np.log(2 / tails.alpha), step) for step in (near, far))
    ends = np.sort([bound + distance * np.exp(-near), bound + distance * np.exp(far)], axis=0)
    # Certain and right predictions have a log loss of epsilon, which must count as 0.
    rounding = 4 * np.finfo(float).eps * np.nan_to_num(estimate.typical_error)
    has_scale = ((estimate.error > 0) | is_lone) & (np.abs(distance) > rounding)
    low, high = np.where(has_scale, _unbiased(estimate, *ends), _plain(estimate, tails))
    return low, high


def _root(estimate: Estimate, tails: Tails) -> Interval:
    """For the root of a mean: the roots of the ends of that mean's interval."""
    value, error = estimate.value**2, 2 * estimate.value * estimate.error
    squared = replace(
        estimate, value=value, error=error, typical_error=estimate.typical_error**2, bias=0 * value
    )
    low, high = _log(squared, tails)
    return np.sqrt(np.maximum(low, 0)), np.sqrt(high)


def _order(estimate: Estimate, tails: Tails) -> Interval:
    """For a quantile. At 95% the ends are order statistics, whose distance gave the error."""
    quantile, error = tails.t_quantile(estimate), estimate.error
    within = np.minimum(quantile, normal_quantile(0.05))
    # Beyond those two rows nothing is known, so neither side is taken to be the shorter.
    down, up = (
        error * (within * side + (quantile - within) * np.maximum(side, 1))
        for side in (2 * estimate.share_below, 2 - 2 * estimate.share_below)
    )
    has_ends = (error > 0) & (estimate.rows >= _FEWEST_IN_ORDER)
    ends = estimate.value - down, estimate.value + up
    low, high = np.where(has_ends, ends, _log(estimate, tails))
    return low, high


def _count(estimate: Estimate, tails: Tails) -> Interval:
    """Poisson's score interval, in units of a typical row's weight."""
    unit = np.where(estimate.error > 0, estimate.error**2 / estimate.value, estimate.typical_error)
    quantile = tails.normal_quantile
    centre = estimate.value + unit * quantile**2 / 2
    margin = quantile * np.sqrt(unit * estimate.value + (unit * quantile / 2) ** 2)
    return np.where(estimate.value > 0, centre - margin, 0.0), centre + margin


def _plain(estimate: Estimate, tails: Tails) -> Interval:
    """The value ± t standard errors. If all rows agree, it allows for unseen ones that differ."""
    magnitude, quantile = np.abs(estimate.value), tails.t_quantile(estimate)
    if_agreed = np.fmax(estimate.typical_error, magnitude) * tails.unseen_share(estimate)
    if_agreed = np.where(estimate.size < 1.5, np.fmax(quantile * magnitude, if_agreed), if_agreed)
    margin = np.where(estimate.error > 0, quantile * estimate.error, if_agreed)
    margin = np.where(margin > 0, margin, np.nan)
    return _unbiased(estimate, estimate.value - margin, estimate.value + margin)


SCALES: dict[Scale, tuple[str, Callable[[Estimate, Tails], Interval]]] = {
    Scale.PROPORTION: ("wilson", _proportion),
    Scale.F1: ("wilson", _f1),
    Scale.LOGIT: ("logit", _logit),
    Scale.LOG: ("log", _log),
    Scale.ROOT: ("log", _root),
    Scale.COUNT: ("poisson", _count),
    Scale.PLAIN: ("t", _plain),
    Scale.ORDER: ("order", _order),
}
"""For each scale, its name in `ci_method` and the function that builds its intervals."""
