"""The Polars engine: batches run on threads of this process, within a memory budget."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeVar

import numpy as np
import polars as pl

from evalframe._engines.budget import Budget
from evalframe._engines.spill import Held, Shelf
from evalframe._source import Batches, Part

T = TypeVar("T")
MERGE_EVERY = 16
MERGE_BYTES = 32 * 10**6


class LocalEngine:
    def __init__(self, budget: Budget) -> None:
        self.batch_rows = budget.batch_rows
        self.result_bytes = budget.result_bytes
        self.shelf = Shelf(budget.kept_bytes)
        self._workers = budget.workers
        self._pool = ThreadPoolExecutor(budget.workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.shelf.close()

    def load(self, parts: Sequence[Part]) -> "LocalBatches":
        return LocalBatches(self, list(parts))

    def run(self, work: Callable[[Part], T], parts: Iterable[Part]) -> Iterator[T]:
        """Results in order, with few enough of them waiting to keep memory bounded."""
        running: deque[Future[T]] = deque()
        for part in parts:
            running.append(self._pool.submit(copy_context().run, work, part))
            if len(running) > self._workers + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@dataclass
class LocalBatches:
    engine: LocalEngine
    parts: list[Part]
    held: list[Held] = field(default_factory=list)

    def map(self, step: Callable[[pl.DataFrame], pl.DataFrame]) -> "LocalBatches":
        return self.spread(lambda batch: [step(batch)])

    def spread(self, step: Callable[[pl.DataFrame], Iterable[pl.DataFrame]]) -> "LocalBatches":
        def stepped(part: Part) -> Iterator[pl.DataFrame]:
            for batch in part():
                yield from step(batch)

        return LocalBatches(self.engine, [partial(stepped, part) for part in self.parts])

    def union(self, other: Batches) -> "LocalBatches":
        assert isinstance(other, LocalBatches)
        return LocalBatches(self.engine, self.parts + other.parts)

    def keep(self) -> "LocalBatches":
        def hold(part: Part) -> list[Held]:
            return [self.engine.shelf.hold(batch) for batch in part()]

        return self._of([[held] for some in self.engine.run(hold, self.parts) for held in some])

    def regroup(self, column: str) -> "LocalBatches":
        def scatter(part: Part) -> list[tuple[int, Held]]:
            return [
                (value, self.engine.shelf.hold(rows))
                for batch in part()
                if batch.height
                for value, rows in _partitioned(batch, column)
            ]

        by_value = defaultdict(list)
        for scattered in self.engine.run(scatter, self.parts):
            for value, held in scattered:
                by_value[value].append(held)
        return self._of([by_value[value] for value in sorted(by_value)])

    def reduce(self, step: Callable[[pl.DataFrame], T], merge: Callable[[list[T]], T]) -> T:
        def summarise(part: Part) -> list[T]:
            return _merged((step(batch) for batch in part()), merge)

        summaries = (summary for some in self.engine.run(summarise, self.parts) for summary in some)
        return merge(_merged(summaries, merge))

    def release(self) -> None:
        while self.held:
            self.engine.shelf.drop(self.held.pop())

    def _of(self, batches: list[list[Held]]) -> "LocalBatches":
        parts: list[Part] = [partial(_joined, fragments) for fragments in batches]
        return LocalBatches(self.engine, parts, [held for some in batches for held in some])


def _partitioned(batch: pl.DataFrame, column: str) -> Iterator[tuple[int, pl.DataFrame]]:
    """NumPy sorts narrow integers by radix, in half the time of `partition_by`."""
    values = batch[column].to_numpy()
    offsets = values - values.min()
    offsets = offsets.astype(np.min_scalar_type(offsets.max()))
    order = np.argsort(offsets, kind="stable").astype(np.uint32)
    ordered = offsets.take(order)
    for rows in np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1):
        yield int(values[rows[0]]), batch[rows] if rows.size < order.size else batch


def _joined(fragments: list[Held]) -> list[pl.DataFrame]:
    return [pl.concat([held.read() for held in fragments], how="vertical_relaxed", rechunk=True)]


def _merged(summaries: Iterable[T], merge: Callable[[list[T]], T]) -> list[T]:
    """A few summaries that stand for them all, at most about twice their merged size."""
    waiting: list[T] = []
    for summary in summaries:
        sizes = [_size(one) for one in waiting]
        if len(waiting) == MERGE_EVERY or sum(sizes[1:]) > max([MERGE_BYTES, *sizes[:1]]):
            waiting = [merge(waiting)]
        waiting.append(summary)
    return waiting


def _size(summary: object) -> float:
    if isinstance(summary, list):
        return sum(map(_size, summary))
    return summary.estimated_size() if isinstance(summary, pl.DataFrame) else 0
