"""Batches as an RDD of Polars frames, which travel and are stored in Arrow's format.

Spark fuses neighbouring steps into one task, and does all the shuffling and keeping.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import call
from typing import Any, TypeVar

import polars as pl
from pyspark import RDD, SparkContext, StorageLevel

from evalframe._engines.spark import tasks
from evalframe._interface import INTERFACE
from evalframe._records import record
from evalframe._source import Batches, Part

T = TypeVar("T")


class SparkEngine:
    def __init__(self, context: SparkContext, batch_rows: int, result_bytes: int) -> None:
        self.context = context
        self.batch_rows = batch_rows
        self.result_bytes = result_bytes
        self.kept: set[RDD[Any]] = set()

    def load(self, parts: Sequence[Part]) -> "SparkBatches":
        return SparkBatches(self, self.context.parallelize(parts, len(parts))).spread(call)

    def close(self) -> None:
        while self.kept:
            self.kept.pop().unpersist()


@record
class SparkBatches:
    engine: SparkEngine
    rdd: RDD[Any]
    held: tuple[RDD[Any], ...] = ()

    def map(self, step: Callable[[Any], Any]) -> "SparkBatches":
        return self.spread(lambda batch: [step(batch)])

    def spread(self, step: Callable[[Any], Iterable[Any]]) -> "SparkBatches":
        return SparkBatches(
            self.engine, self.rdd.mapPartitions(partial(tasks.stepped, INTERFACE.get(), step))
        )

    def union(self, other: Batches) -> "SparkBatches":
        assert isinstance(other, SparkBatches)
        return SparkBatches(self.engine, self.rdd.union(other.rdd))

    def keep(self) -> "SparkBatches":
        kept = self._persisted()
        kept.reduce(lambda _: None, lambda _: None)
        return kept

    def regroup(self, column: str) -> "SparkBatches":
        # A first pass finds the distinct values, so that each gets a partition of its own.
        staged = self._persisted()
        values = staged.reduce(lambda batch: set(batch[column].unique()), _all_values)
        partitions = {value: place for place, value in enumerate(sorted(values))}
        regrouped: RDD[pl.DataFrame] = self.engine.context.emptyRDD()
        if partitions:
            address = partial(tasks.to_values, column, partitions)
            regrouped = _shuffled(staged.rdd, address, len(partitions)).mapPartitions(tasks.joined)
        # The shuffle only runs in the next pass, so `staged` must be kept until then.
        return SparkBatches(self.engine, regrouped)._persisted(*staged.held)

    def reduce(self, step: Callable[[pl.DataFrame], T], merge: Callable[[list[T]], T]) -> T:
        """Executors merge in a tree, so the driver gets a few summaries however many batches."""
        merging = partial(tasks.merged, INTERFACE.get(), merge)
        summaries = self.map(step).rdd.mapPartitions(merging)
        while (count := summaries.getNumPartitions()) > tasks.MERGED_AT_ONCE:
            parents = -(-count // tasks.MERGED_AT_ONCE)
            summaries = _shuffled(summaries, tasks.to_parent, parents).mapPartitions(merging)
        return merge([tasks.unless_error(summary) for summary in summaries.collect()])

    def release(self) -> None:
        for rdd in self.engine.kept.intersection(self.held):
            self.engine.kept.remove(rdd.unpersist())

    def _persisted(self, *sources: RDD[Any]) -> "SparkBatches":
        # Persist a copy, because this RDD may be persisted already and released separately.
        rdd = self.rdd.mapPartitions(iter)
        # Batches go to disk: Java never reads them, so they would only waste its heap.
        self.engine.kept.add(rdd.persist(StorageLevel.DISK_ONLY))
        return SparkBatches(self.engine, rdd, (rdd, *sources))


def _all_values(sets: list[set[int]]) -> set[int]:
    return set().union(*sets)


def _shuffled(
    rdd: RDD[Any], address: Callable[[int, Iterable[Any]], Iterable[tasks.Parcel]], count: int
) -> RDD[Any]:
    return rdd.mapPartitionsWithIndex(address).partitionBy(count, int).mapPartitions(tasks.in_order)
