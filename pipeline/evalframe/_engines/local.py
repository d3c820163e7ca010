"""The Polars engine: batches run on threads of this process, within a memory budget."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeVar

import polars as pl

from evalframe._engines.budget import Budget
from evalframe._engines.scatter import concatenated, scattered
from evalframe._engines.spill import Held, Shelf
from evalframe._source import Batches, Part

P = TypeVar("P")
T = TypeVar("T")
MERGE_EVERY = 16
MERGE_BYTES = 32 * 10**6
_MOST_SCATTERS = 32
_SCATTERED_ROW_BYTES = 60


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

    def run(self, work: Callable[[P], T], parts: Iterable[P]) -> Iterator[T]:
        """The results in order. Only a few are computed ahead, which bounds the memory."""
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
        def scatter(parts: Sequence[Part]) -> list[tuple[int, Held]]:
            batches = (batch for part in parts for batch in part() if batch.height)
            fragments = scattered(batches, column, self.engine.batch_rows * _SCATTERED_ROW_BYTES)
            return [(value, self.engine.shelf.hold(rows)) for value, rows in fragments]

        # Each task makes a fragment for every value, so limit the tasks to limit the fragments.
        each = 1 + len(self.parts) // _MOST_SCATTERS
        shares = (self.parts[first : first + each] for first in range(0, len(self.parts), each))
        by_value = defaultdict(list)
        for some in self.engine.run(scatter, shares):
            for value, held in some:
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


def _joined(fragments: list[Held]) -> list[pl.DataFrame]:
    return [concatenated([held.read() for held in fragments])]


def _merged(summaries: Iterable[T], merge: Callable[[list[T]], T]) -> list[T]:
    """Merge summaries as they come, so that those left take at most about twice the final size."""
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
