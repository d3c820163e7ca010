"""The value and ranking metrics, slowly: by trying every subset of samples and order of ties."""

import math
from functools import cache, partial
from itertools import accumulate, chain, combinations, groupby, permutations, product
from statistics import fmean

from metrics.binary_definitions import exact, need


class Value:
    def __init__(self, rows):
        self.questions, self.weights = rows["y_pred"].to_list(), rows["w"].to_list()

    def mean(self):
        return fmean(map(fmean, self.questions), self.weights)

    def quantile(self, share):
        pairs = zip(map(fmean, self.questions), map(exact, self.weights), strict=True)
        values, weights = zip(*sorted(pairs), strict=True)
        so_far, mark = list(accumulate(weights)), sum(weights) * share
        low = next(place for place, weight in enumerate(so_far) if weight >= mark)
        return (values[low] + values[low + (so_far[low] == mark)]) / 2

    def pass_at(self, tries):
        need(min(map(len, self.questions)) >= tries, "too_few_rows")
        chances = (fmean(map(any, combinations(own, int(tries)))) for own in self.questions)
        return fmean(chances, self.weights)


@cache
def orders(grades, scores):
    """The retrieved items' grades, once for each order of the ties."""
    items = [pair for pair in zip(scores, grades, strict=True) if pair[0] is not None]
    by_score = groupby(sorted(items, reverse=True), key=lambda item: item[0])
    ties = ([max(grade, 0) for _, grade in tie] for _, tie in by_score)
    return [list(chain(*parts)) for parts in product(*map(permutations, ties))]


def _ndcg(gain, top, best, depth):
    def gained(grades):
        return sum(gain(grade) / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))

    return gained(top) / gained(best[:depth])


def _hits(top):
    return [rank for rank, grade in enumerate(top, 1) if grade]


def _average_precision(top, best, depth):
    return sum(found / rank for found, rank in enumerate(_hits(top), 1)) / len(best)


OF_ONE_ORDER = {
    "ndcg": partial(_ndcg, lambda grade: grade),
    "ndcg_exp": partial(_ndcg, lambda grade: 2**grade - 1),
    "map": _average_precision,
    "mrr": lambda top, best, depth: 1 / _hits(top)[0] if any(top) else 0,
    "precision": lambda top, best, depth: len(_hits(top)) / depth,
    "recall": lambda top, best, depth: len(_hits(top)) / len(best),
    "hit_rate": lambda top, best, depth: any(top),
}


@cache
def of_query(name, depth, grades, scores):
    best = sorted((grade for grade in grades if grade > 0), reverse=True)
    return fmean(OF_ONE_ORDER[name](one[:depth], best, depth) for one in orders(grades, scores))


class Ranking:
    def __init__(self, rows):
        self.queries = [tuple(map(tuple, row)) for row in rows.select("y_true", "y_score").rows()]
        self.weights = rows["w"].to_list()
        for name in OF_ONE_ORDER:
            setattr(self, name, partial(self._mean, name))

    def _mean(self, name, depth=None):
        values = (of_query(name, depth and int(depth), *query) for query in self.queries)
        return fmean(values, self.weights)

    def query_auc(self):
        areas, weights = [], []
        for query, weight in zip(self.queries, self.weights, strict=True):
            pairs = (pair for order in orders(*query) for pair in combinations(order, 2))
            if is_right := [above > 0 for above, below in pairs if (above > 0) != (below > 0)]:
                areas.append(fmean(is_right))
                weights.append(weight)
        need(len(areas), "no_negatives")
        return fmean(areas, weights)
