"""`--bin`: a number as bands [low, high), at given edges or at its quantiles."""

import itertools
import math
import re
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset.limits import MOST_BANDS
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.totals import TOLERANCE, Step, curve_best, totals_in
from evalframe._source import Batches, Engine
from evalframe._totals.accumulate import accumulate
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.views import View

Edges = tuple[float, ...]
BinRequest = Edges | int
"""The edges, or how many quantile bands."""


def parse_bins(given: Sequence[str]) -> dict[str, BinRequest]:
    bins: dict[str, BinRequest] = {}
    for text in given:
        column, _, request = text.rpartition("=")
        if column in bins:
            raise InputError(f"{option('bin')} is given twice for {column!r}. Give it once.")
        quantiles = re.fullmatch(r"\s*[qQ](\d+)\s*", request)
        try:
            edges = () if quantiles else tuple(float(edge) for edge in request.split(","))
        except ValueError:
            edges = (math.nan,)
        count = int(quantiles[1]) if quantiles else len(edges) + 1
        rises = all(map(math.isfinite, edges)) and list(edges) == sorted(set(edges))
        if not column or not rises or not 2 <= count <= MOST_BANDS:
            raise InputError(
                f"{option('bin', text)} must be written COL=18,30,50 with rising edges, or COL=q4, "
                f"for 2 to {MOST_BANDS:,} bands."
            )
        bins[column] = edges or count
    return bins


def band_labels(edges: Edges) -> list[str]:
    ends = [repr(edge).removesuffix(".0") for edge in (-math.inf, *edges, math.inf)]
    return [f"[{low}, {high})" for low, high in itertools.pairwise(ends)]


def band_numbers(values: pl.Series, edges: Edges) -> pl.Series:
    """The edges take the column's type, so that a Float32 0.7 lies in the band from 0.7."""
    own_edges = pl.Series(edges, dtype=pl.Float64).cast(values.dtype)
    numbers = own_edges.search_sorted(values, side="right").cast(pl.Int64)
    return numbers.set(values.is_null(), None).alias(values.name)


def quantile_edges(batches: Batches, key: str, bands: int, engine: Engine) -> Edges:
    """The edges that make the bands' weights most equal, each as the shortest decimal that does."""
    numbers = batches.map(partial(_as_curve, key))
    count: int = numbers.reduce(_height, partial(sum, start=0))
    group_index = GroupIndex.by_model(np.array([count]))
    rows = GroupedRows(numbers, group_index, count, engine.batch_rows, engine.result_bytes)
    sides = []
    for band in range(1, bands):
        for above in (Step.tp - Step.new_tp, Step.tp):
            share = above / Step.positives
            is_cut = (share > TOLERANCE) & (share < 1 - TOLERANCE)
            _, value = curve_best(pl.when(is_cut).then(-(share - (1 - band / bands)).abs()))
            sides.append(value)
    with accumulate(rows, View(), totals_in(sides)) as accumulated:
        found = [float(accumulated.totals[side.meta.output_name()][0]) for side in sides]
    gaps = zip(found[::2], found[1::2], strict=True)
    return tuple(sorted({_shortest(below, above) for below, above in gaps if below < above}))


def _height(batch: pl.DataFrame) -> int:
    return batch.height


def _as_curve(key: str, batch: pl.DataFrame) -> pl.DataFrame:
    rows = batch.filter(pl.col(key).is_finite()).select(pl.col("^weight$"), score=key)
    return rows.with_columns(model_code=pl.lit(0, pl.Int32), positive=True, flagged=True)


def _shortest(below: float, above: float) -> float:
    is_narrow = all(float(np.float32(end)) == end for end in (below, above) if abs(end) < 1e38)
    for digits in range(1, 18):
        edge = float(Context(digits, ROUND_FLOOR).create_decimal(repr(above)))
        if edge > below and not (is_narrow and abs(edge) < 1e38 and np.float32(edge) <= below):
            return edge
    return above
