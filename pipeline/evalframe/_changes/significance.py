"""Did anything change, and which segments hold more than their share of it?"""

from dataclasses import replace

import numpy as np
import polars as pl

from evalframe._changes.noise import period_noise, row_noise
from evalframe._changes.sides import Sides
from evalframe._changes.unit_sums import UnitSums
from evalframe._evaluation.estimates import MetricValues
from evalframe._evaluation.slope_errors import Errors
from evalframe._inference.contrast import Contrast
from evalframe._inference.estimate import Better, ErrorMethod, Estimate
from evalframe._inference.gap import Gap
from evalframe._inference.multiplicity import Family, HolmFamilies
from evalframe._inference.over_time import OverTime
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import Columns

# An excess under this share of the overall values is the rounding of the slopes.
_ROUNDING = 1e-8


@np.errstate(all="ignore")
def judge(
    sides: Sides,
    measured: MetricValues,
    errors: Errors,
    sums: list[UnitSums],
    contribution: Array,
    confidence: float,
) -> Columns:
    """Flat by segment and target: the interval, `p_adjusted`, `excess` and the `periods` used."""
    models, targets = sides.models, contribution.shape[1]
    change, overall = contribution[: sides.n_models], slice(sides.n_models * targets)
    of_rows = row_noise(sides, sums[0], change)
    over_time, excess_over_time = period_noise(sides, sums[1] if sums[1:] else None, change)

    own = _estimate(contribution, of_rows.of_contribution, of_rows.size, over_time)
    low, high = Contrast.against_known(own, np.zeros(()), Family(confidence)).interval()

    excess = contribution - sides.shares.mean(axis=1, keepdims=True) * change[models]
    largest = np.abs(measured.columns["value"]).reshape(-1, 2, targets).max(axis=1)[models]
    excess[np.abs(excess) <= _ROUNDING * largest] = 0
    excess[: sides.n_models] = np.nan
    own = _estimate(excess, of_rows.of_excess, of_rows.size, excess_over_time)
    family = HolmFamilies(confidence, keys=pl.DataFrame({"model": np.repeat(models, targets)}))
    p = Contrast.against_known(own, np.zeros(()), family).p_adjusted
    # Only an excess in the direction of the change helps to explain it.
    excess = (excess * np.sign(change[models])).ravel()
    p = np.where(excess <= 0, 1.0, p)

    gap = _gap(sides, measured, errors, over_time[overall], Family(confidence, targets))
    low[overall], high[overall] = gap.interval()
    # A lone test agrees with its interval. Only a loss with rare large values needs more caution.
    is_cautious = gap.estimate.is_unbounded_loss | (targets > 1)
    p[overall] = np.where(is_cautious, gap.p_adjusted, gap.p_value)
    found = {"ci_low": low, "ci_high": high, "p_adjusted": p, "excess": excess}
    return found | {"periods": over_time.periods}


def _estimate(values: Array, error: Array, size: Array, over_time: OverTime) -> Estimate:
    """With the larger of the rows' error and the periods'."""
    return Estimate(
        value=values.ravel(),
        error=np.fmax(error.ravel(), over_time.cautious_error),
        method=np.array(ErrorMethod.SLOPE, np.int8),
        size=size.ravel(),
        inverse_df=np.nan_to_num(1 / np.maximum(over_time.periods - 1, 1)),
    )


def _gap(
    sides: Sides, measured: MetricValues, errors: Errors, over_time: OverTime, family: Family
) -> Gap:
    method = ErrorMethod.CLUSTER_SLOPE if sides.is_clustered else ErrorMethod.SLOPE
    both = replace(
        measured.as_estimate(),
        error=errors.error,
        size=errors.size,
        inverse_df=errors.inverse_df,
        method=np.array(method, np.int8),
    )

    def side(number: int) -> Estimate:
        some = both[number : 2 * sides.n_models : 2]
        # The question is whether the value moved, and not whether it moved away from its best.
        flat = Estimate.combine([some], lambda arrays: arrays[0].ravel())
        return replace(flat, better=np.array(Better.NEITHER, np.int8))

    before, after = side(0), side(1)
    shared = 2 * np.ravel(errors.correlation) * before.error * after.error
    variance = before.error**2 + after.error**2 - shared
    error = np.sqrt(variance.clip(min=0))
    # The interval is printed beside the test, so both allow for unusual periods that come in runs.
    over_time = replace(over_time, error=over_time.cautious_error)
    return Gap(after, before, family, error, error, is_paired=False, over_time=over_time)
