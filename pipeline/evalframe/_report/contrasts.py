"""Contrasts between stored values, for the questions that no table has already answered."""

import numpy as np
import polars as pl

from evalframe._inference.contrast import Contrast
from evalframe._inference.distributions import normal_quantile
from evalframe._inference.estimate import Better, Estimate, Floats
from evalframe._inference.multiplicity import Family


def against_values(rows: pl.DataFrame, values: Floats | float, family: Family) -> Contrast:
    """Each row's `value` against one that is taken as known."""
    known = np.broadcast_to(values, rows.height)
    return Contrast.against_known(_estimate(rows, known, family), known, family)


def on_other_rows(rows: pl.DataFrame, references: pl.DataFrame, family: Family) -> Contrast:
    """Row by row, where the two sides share no examples."""
    return Contrast.independent(*_sides(rows, references, family), family)


def unpaired(rows: pl.DataFrame, references: pl.DataFrame, family: Family) -> Contrast:
    """Row by row, where the sides may share examples but were not paired.

    Their correlation is unknown, so the errors add, as they would at worst.
    """
    estimate, reference = _sides(rows, references, family)
    error = estimate.error + reference.error
    return Contrast(estimate, reference, family, error, error, is_paired=False)


def holds_among(tests: int, confidence: float) -> pl.Expr:
    """Whether a stored verdict would stand if its family held so many metrics or windows.

    A table adjusts each metric on its own, but a conclusion picks the clearest of them all.
    """
    return pl.col("p_adjusted") < Family(confidence, max(tests, 1)).level


def _sides(first: pl.DataFrame, second: pl.DataFrame, family: Family) -> tuple[Estimate, Estimate]:
    return (
        _estimate(first, second["value"].to_numpy(), family),
        _estimate(second, first["value"].to_numpy(), family),
    )


def _estimate(rows: pl.DataFrame, others: Floats, family: Family) -> Estimate:
    """An interval may be lopsided, so the error comes from its margin on the other's side."""
    value, low, high = rows.select("value", "ci_low", "ci_high").cast(pl.Float64).to_numpy().T
    better = np.array([Better.named(name) for name in rows["better"]], np.int8)
    # For a metric that is best at 0 the other side counts by its size, not by its sign.
    facing = np.where(better == Better.ZERO, np.copysign(others, value), others)
    margin = np.where(facing > value, high - value, value - low)
    return Estimate(value=value, error=margin / normal_quantile(family.alpha), better=better)
