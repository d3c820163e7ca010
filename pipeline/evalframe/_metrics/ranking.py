"""Ranking metrics. Each is a mean over queries, and follows trec_eval's definition."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula, effective_rows, mean, ratio, squares_about, unbiased
from evalframe._metrics.query_sums import (
    GRADE,
    HITS,
    IS_FIRST_HIT,
    N_RELEVANT,
    N_RETRIEVED,
    RANK,
    ideal_sum,
    ranked_sum,
)
from evalframe._metrics.totals import total, weighted_sum

_DEPTH = Parameter("K", example=10, low=1, ends="[)", whole=True)
_ANY_DEPTH = replace(_DEPTH, optional=True)
_WHOLE_LIST = replace(_ANY_DEPTH, example=None)


def _within(depth: float | None) -> pl.Expr:
    return pl.lit(1.0) if depth is None else (depth >= RANK).cast(pl.Float64)


def normalised_gain(gain: pl.Expr, depth: float | None) -> pl.Expr:
    discount = _within(depth) / (RANK + 1).log(2)
    return ranked_sum(gain, discount) / ideal_sum(gain, discount)


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_ANY_DEPTH, default=True)
def ndcg(depth: float | None) -> Formula:
    """The sum of grade / log2(rank + 1) over the top K, divided by that of the best ranking.

    When some items are more relevant than others, and the top of the list matters most.
    """
    return mean(normalised_gain(GRADE, depth))


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_ANY_DEPTH)
def ndcg_exp(depth: float | None) -> Formula:
    """`ndcg` with a gain of 2^grade - 1.

    When the highest grades matter far more than the others. LightGBM reports this one.
    """
    return mean(normalised_gain(2.0**GRADE - 1, depth))


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_WHOLE_LIST, default=True)
def map(depth: float | None) -> Formula:
    """The precision at each relevant item of the top K, summed and divided by all relevant items.

    When every relevant item should be found, and the earlier the better.
    """
    return mean(ranked_sum(1, _within(depth) * HITS / RANK) / N_RELEVANT)


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_WHOLE_LIST, default=True)
def mrr(depth: float | None) -> Formula:
    """1 / the rank of the first relevant item, or 0 if the top K hold none.

    When one good answer is enough.
    """
    return mean(ranked_sum(1, _within(depth) * IS_FIRST_HIT / RANK))


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_DEPTH, default=True)
def precision(depth: float) -> Formula:
    """The relevant items in the top K, divided by K even if the list is shorter.

    For a page with K places.
    """
    return mean(ranked_sum(1, _within(depth)) / depth)


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_DEPTH, default=True)
def recall(depth: float) -> Formula:
    """The share of the relevant items that are in the top K.

    For a first stage, whose top K go on to a reranker or a language model.
    """
    return mean(ranked_sum(1, _within(depth)) / N_RELEVANT)


@metric(task="ranking", better="higher", bounds=(0, 1), parameter=_DEPTH)
def hit_rate(depth: float) -> Formula:
    """The share of the queries with a relevant item in the top K.

    When a list succeeds if anything on it is taken.
    """
    return mean(ranked_sum(1, _within(depth) * IS_FIRST_HIT))


@metric(task="ranking", better="higher", bounds=(0, 1))
def query_auc() -> Formula:
    """The AUC among a query's scored items, averaged over the queries that have both kinds.

    In place of a pooled AUC, which also rewards telling one query's items from another's.
    """
    found = ranked_sum(1, 1)
    pairs = found * (N_RETRIEVED - found)
    # A tie's shares of its ranks add up with rounding, so a count of 0 may be a little off.
    has_both = pairs > 0.5
    auc = pl.when(has_both).then(1 - ranked_sum(1, RANK - HITS) / pairs).otherwise(0.0)
    formula = ratio(total(auc), total(has_both), undefined="no_negatives")
    sums = (weighted_sum(term, power=2) for term in (has_both, auc, auc**2))
    variance = squares_about(formula.value, *sums) / total(has_both) ** 2
    variance = unbiased(variance, effective_rows(has_both))
    return replace(formula, variance=variance, method="t", basis=(has_both,))
