"""Quantiles and tails. SciPy is imported on first use, since a run with no intervals needs none."""

from statistics import NormalDist

import numpy as np

from evalframe._inference.estimate import Floats

# The skewness that a far-tail interval assumes: that of log-normal errors.
_SKEWNESS = 6


def normal_quantile(alpha: float) -> float:
    """The multiple of a standard error that a two-sided interval spans each way."""
    return -NormalDist().inv_cdf(alpha / 2)


def degrees_of_freedom(size: Floats) -> Floats:
    return np.maximum(size - 1, 1)


def size_for_t(size: Floats, inverse_df: Floats) -> Floats:
    """The size at which Student's t has 1 / df = 1 / (size - 1) + `inverse_df`."""
    return np.where(inverse_df > 0, 1 + 1 / (1 / degrees_of_freedom(size) + inverse_df), size)


def t_quantile(alpha: float, size: Floats) -> Floats:
    from scipy.special import stdtrit

    distinct, places = np.unique(degrees_of_freedom(size), return_inverse=True)
    return np.asarray(-stdtrit(distinct, alpha / 2)[places])


def normal_p(statistic: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(2 * ndtr(-np.abs(statistic)))


def t_p(statistic: Floats, size: Floats) -> Floats:
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(degrees_of_freedom(size), -np.abs(statistic)))


def least_p(size: Floats) -> Floats:
    """The least p-value that so few units can support: the sign test's, when they all agree."""
    return np.minimum(2.0 ** (1 - size), 1.0)


def skew_factor(quantile: Floats, size: Floats) -> Floats:
    """Widens a margin for a long tail that the sample may lack (Cornish-Fisher, first term)."""
    return np.asarray(1 + _SKEWNESS * quantile / (3 * np.sqrt(size)))


def wilson(share: Floats, trials: Floats, quantile: Floats | float) -> tuple[Floats, Floats]:
    pull = quantile**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    return np.where(share > 0, centre - margin, 0.0), np.where(share < 1, centre + margin, 1.0)


def clopper_pearson(share: Floats, trials: Floats, alpha: float) -> tuple[Floats, Floats]:
    from scipy.special import betaincinv

    hits, misses = share * trials, (1 - share) * trials
    low = np.where(share > 0, betaincinv(hits, misses + 1, alpha / 2), 0.0)
    return low, np.where(share < 1, 1 - betaincinv(misses, hits + 1, alpha / 2), 1.0)
