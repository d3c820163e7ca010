"""Sums over the ranges of a series, as SQL's window functions give, for the carry."""

import numpy as np

from evalframe._totals.kernels.arrays import Array, Running, changes, partition


class Windows:
    """For each entry, its series' entries in `earlier`, `own` and `later` ranges, or the `whole`.

    Entries come in the order of their ranges. These are sums of weights, so they use the exact
    `Running` and not `cum_sum().over()`.
    """

    def __init__(self, series: Array, ranges: Array) -> None:
        self._order, _, series_edges = partition(series)
        places = np.empty_like(self._order)
        places[self._order] = np.arange(places.size)

        def bounds(edges: Array) -> tuple[Array, Array]:
            sizes = np.diff(edges)
            return np.repeat(edges[:-1], sizes)[places], np.repeat(edges[1:], sizes)[places]

        self.whole = bounds(series_edges)
        self.own = bounds(changes(series[self._order], ranges[self._order]))
        self.earlier, self.later = (self.whole[0], self.own[0]), (self.own[1], self.whole[1])
        self.is_first = places == self.own[0]

    def sums(self, values: Array, *windows: tuple[Array, Array]) -> list[Array]:
        running = Running(values[self._order])
        return [running.between(*window) for window in windows]
