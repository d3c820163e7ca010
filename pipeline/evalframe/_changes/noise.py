"""First-order standard errors of a segment's contribution, and of its excess over its share.

To first order a contribution is the segment's sum of influences after, less the same before. So
each bucket or period moves it by a known amount, and those amounts are squared and summed. The
rules were checked by simulation: after a change, run tests/studies/changes.py.
"""

from collections.abc import Iterator

import numpy as np

from evalframe._changes.sides import Sides
from evalframe._changes.unit_sums import UnitSums
from evalframe._evaluation.past import FEWEST_PERIODS
from evalframe._inference.over_time import OverTime, correlation_with_next
from evalframe._records import record
from evalframe._totals.kernels.arrays import Array

_VALUES_AT_ONCE = 2**18
_SIGNS = np.array([-1.0, 1.0])[:, None, None]
# With this many periods, the earlier side says how periods vary even if the later has more.
_ENOUGH_PERIODS = 7


@record
class RowNoise:
    """By segment and target."""

    of_contribution: Array
    of_excess: Array
    size: Array
    """The effective number of buckets that the errors rest on."""


@record
class _Moves:
    """What each unit adds to the errors: by segment, side, unit and target."""

    of_contribution: Array
    of_excess: Array
    weights: Array
    all_weights: Array
    """Shares of the side's weight: the segment's own, and those of all its model's rows."""
    models: Array


@np.errstate(all="ignore")
def row_noise(sides: Sides, sums: UnitSums, change: Array) -> RowNoise:
    """`change` is by model and target."""
    counts, found = sides.counts["n"].to_numpy().reshape(-1, 2, 1), []
    for moves in _moves(sides, sums, change):
        buckets = _kish(moves.all_weights, axis=2)
        bessel = np.sqrt(buckets / np.maximum(buckets - 1, buckets / 2))[:, :, None]
        contribution, excess = bessel * moves.of_contribution, bessel * moves.of_excess
        if sides.is_clustered:
            contribution, excess = (one.sum(1, keepdims=True) for one in (contribution, excess))
        # A small side may lack the rare rows that the other shows. If nothing has changed, the rows
        # of both spread alike, so a test never takes less than their pooled variance.
        each, n = ((bessel * moves.of_excess) ** 2).sum(axis=2), counts[moves.models]
        pooled = (each * n**2).sum(axis=1) / n.prod(axis=1)
        variance = (excess**2).sum(axis=(1, 2)) + (pooled - each.sum(axis=1)).clip(min=0)
        size = np.minimum(_kish(moves.weights, axis=(1, 2)), buckets.min(axis=1))
        error = np.sqrt((contribution**2).sum(axis=(1, 2)))
        found.append(np.broadcast_arrays(error, np.sqrt(variance), size))
    return RowNoise(*np.concatenate(found, axis=1))


@np.errstate(all="ignore")
def period_noise(sides: Sides, sums: UnitSums | None, change: Array) -> tuple[OverTime, OverTime]:
    """Of the contribution and of the excess, flat by segment and target. NaN where not known."""
    found = np.full((2, 4, len(sides.segments), change.shape[1]), np.nan)
    if sums:
        blocks = [
            [_variation(moves.all_weights, one) for one in (moves.of_contribution, moves.of_excess)]
            for moves in _moves(sides, sums, change)
        ]
        found = np.concatenate(blocks, axis=2)
    contribution, excess = (OverTime.of(*one.reshape(4, -1)) for one in found)
    return contribution, excess


def _variation(weights: Array, moves: Array) -> Array:
    """`OverTime.of`'s arguments. One side stands for the past, and the other for the window."""
    is_held = weights > 0
    held, sizes = is_held.sum(axis=2), _kish(weights, axis=2)
    past = (held[:, 0] < np.minimum(held[:, 1], _ENOUGH_PERIODS))[:, 0].astype(int)
    every = np.arange(past.size)
    periods, count = sizes[every, past], held[every, past]
    deviations = np.where(is_held[every, past], moves[every, past] * periods[:, None], np.nan)
    squares = np.nansum(deviations**2, axis=1)
    found = np.broadcast_arrays(
        periods, sizes[every, 1 - past], squares, correlation_with_next(deviations)
    )
    # Sides that share their periods, such as two regions, also share those periods' ups and downs.
    are_apart = is_held.all(axis=1).sum(axis=1) < count / 2
    return np.where(are_apart & (count >= FEWEST_PERIODS), found, np.nan)


def _moves(sides: Sides, sums: UnitSums, change: Array) -> Iterator[_Moves]:
    """For a block of segments at a time."""
    model_weights, model_influences = sums.of(0, sides.n_models)
    step = max(_VALUES_AT_ONCE // (sums.units * sums.targets), 1)
    for start in range(0, len(sides.segments), step):
        end = min(start + step, len(sides.segments))
        models, shares = sides.models[start:end], sides.shares[start:end, :, None, None]
        weights, own = sums.of(start, end)
        totals, of_all = model_weights.sum(axis=2, keepdims=True)[models], model_influences[models]
        weights, all_weights = weights / totals, model_weights[models] / totals
        centred = own - own.sum(axis=2, keepdims=True) * all_weights
        # A contribution also moves with the segment's share, and with the overall value.
        through_share = change[models, None, None] * (weights - shares * all_weights)
        through_value = np.diff(shares, axis=1) * of_all
        yield _Moves(
            _SIGNS * centred + (through_share - through_value) / 2,
            _SIGNS * (centred - shares * of_all),
            weights,
            all_weights,
            models,
        )


def _kish(weights: Array, axis: int | tuple[int, int]) -> Array:
    return np.asarray(weights.sum(axis=axis) ** 2 / (weights**2).sum(axis=axis))
