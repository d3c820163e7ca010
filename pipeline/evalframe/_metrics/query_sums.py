"""Sums over one query's ranked items. Each is a column of the queries, to be averaged by `mean`.

As with totals, a function records how to compute the sum and returns the column that will hold it.
"""

from collections.abc import Iterable

import polars as pl

from evalframe._errors import InputError, listing
from evalframe._metrics.totals import column_name
from evalframe._records import record

GRADE = pl.col("grade")
RANK = pl.col("rank")
HITS = pl.col("hits")
IS_FIRST_HIT = pl.col("is_first_hit")
N_RETRIEVED = pl.col("n_retrieved")
N_RELEVANT = pl.col("n_relevant")

_OF_GAINS, _OF_DISCOUNTS = {"grade"}, {"rank", "hits", "is_first_hit"}


@record(eq=False)
class QuerySum:
    name: str
    gain: pl.Expr
    discount: pl.Expr
    is_ideal: bool


QUERY_SUMS: dict[str, QuerySum] = {}


def ranked_sum(gain: pl.Expr | float, discount: pl.Expr | float) -> pl.Expr:
    """The sum of gain * discount over the relevant items that a model retrieved for a query.

    `gain` is an expression of GRADE. `discount` is one of RANK, HITS and IS_FIRST_HIT. Under ties
    the sum is the mean over their orders, provided that the discount is linear in the last two.
    """
    return _recorded(gain, discount, is_ideal=False)


def ideal_sum(gain: pl.Expr | float, discount: pl.Expr | float) -> pl.Expr:
    """`ranked_sum` for the best ranking of all the query's relevant items, retrieved or not."""
    return _recorded(gain, discount, is_ideal=True)


def _recorded(gain: pl.Expr | float, discount: pl.Expr | float, is_ideal: bool) -> pl.Expr:
    gain, discount = (
        (one if isinstance(one, pl.Expr) else pl.lit(one)).cast(pl.Float64)
        for one in (gain, discount)
    )
    for part, term, known in (("gain", gain, _OF_GAINS), ("discount", discount, _OF_DISCOUNTS)):
        if unknown := set(term.meta.root_names()) - known:
            raise InputError(
                f"A {part} cannot use {listing(sorted(unknown))}, only {listing(sorted(known))}."
            )
        # Polars only tells a constant from an aggregate like pl.len() if a column is involved.
        if not pl.coalesce(GRADE, term).meta.is_row_separable():
            raise InputError(f"A {part} is of one item, so it cannot aggregate over others.")
    name = column_name("ideal" if is_ideal else "ranked", gain * discount)
    QUERY_SUMS[name] = QuerySum(name, gain, discount, is_ideal)
    return pl.col(name)


def query_sums_in(columns: Iterable[str]) -> list[QuerySum]:
    return [QUERY_SUMS[name] for name in sorted(set(columns)) if name in QUERY_SUMS]
