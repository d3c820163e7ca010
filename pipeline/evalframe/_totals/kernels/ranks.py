"""Where the relevant items stand in many ranked lists at once."""

import numpy as np

from evalframe._records import record
from evalframe._totals.kernels.arrays import Array, changes, descending_order, search


@record
class Ranks:
    """The ranks that a relevant item may hold. A *tie* is the items of a list with one score.

    Each of a tie's orders is equally likely, so its relevant items may hold any of its ranks.
    """

    items: Array
    """The relevant items' places in the input, tie by tie."""
    starts: Array
    """Where each tie starts among `items`."""
    sizes: Array
    """How many items each tie has, relevant or not. The fields below have an entry for each."""
    lists: Array
    rank: Array
    hits: Array
    """If the item at this rank is relevant: how many up to and including it are, on average."""
    is_first_hit: Array
    """If the item at this rank is relevant: the chance that none before it is."""

    def sum(self, gains: Array, discounts: Array, count: int) -> Array:
        """Each list's mean sum, from a gain for each item and a discount for each rank."""
        shared = np.repeat(np.add.reduceat(gains, self.starts) / self.sizes, self.sizes)
        return np.bincount(self.lists, shared * discounts, count)


def find_ranks(lists: Array, scores: Array, is_relevant: Array) -> Ranks:
    """There must be a relevant item.

    After one sort, the rest is arithmetic on the places of the relevant items, which are usually
    few. Polars' sort by list and score takes about three times as long as that one.
    """
    order, _ = descending_order(scores, lists)
    lists, scores, is_relevant = (column.take(order) for column in (lists, scores, is_relevant))
    list_edges, tie_edges = changes(lists), changes(lists, scores)

    # From here on, only the ties that hold a relevant item matter.
    places = np.flatnonzero(is_relevant)
    ties = search(tie_edges, places) - 1
    edges = changes(ties)
    starts, relevant = edges[:-1], np.diff(edges)
    first = tie_edges.take(ties.take(starts))
    sizes = tie_edges.take(ties.take(starts) + 1) - first
    owners = search(list_edges, first) - 1
    top = list_edges.take(owners)
    earlier = starts - search(places, top - 1)

    step = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    others, other_hits, earlier = (np.repeat(x, sizes) for x in (sizes - 1, relevant - 1, earlier))
    return Ranks(
        order.take(places),
        starts,
        sizes,
        np.repeat(lists.take(first), sizes),
        rank=np.repeat(first - top, sizes) + step + 1.0,
        hits=earlier + 1 + step * other_hits / np.maximum(others, 1),
        is_first_hit=(earlier == 0) * _chance_of_none(others, other_hits, step),
    )


def _chance_of_none(items: Array, marked: Array, drawn: Array) -> Array:
    """That no marked item is among those drawn without replacement."""
    log_factorials = np.log(np.arange(items.max() + 1).clip(min=1)).cumsum()

    def log_orders(among: Array) -> Array:
        return np.asarray(log_factorials[among] - log_factorials[(among - drawn).clip(min=0)])

    return np.where(
        drawn > items - marked, 0, np.exp(log_orders(items - marked) - log_orders(items))
    )
