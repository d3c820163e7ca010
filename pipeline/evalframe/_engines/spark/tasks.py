"""What executors do with one partition.

Bad input does not fail a task, which Spark would retry and then bury in a Java traceback. The
InputError takes the place of the partition's remaining items, and the driver raises it.
Each task takes on the driver's interface, so that the error names options as the caller does.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import INTERFACE, Interface

T = TypeVar("T")
Parcel = tuple[int, tuple[tuple[int, int], Any]]
"""The partition that an item goes to, the partition and place that it comes from, and the item."""

MERGED_AT_ONCE = 8


def stepped(
    interface: Interface, step: Callable[[Any], Iterable[T]], items: Iterable[Any]
) -> Iterator[T | InputError]:
    INTERFACE.set(interface)
    try:
        for item in items:
            yield from step(unless_error(item))
    except InputError as error:
        yield error


def merged(
    interface: Interface, merge: Callable[[list[T]], T], items: Iterable[Any]
) -> list[T | InputError]:
    """The partition's summaries merged into one, or none if it is empty."""
    INTERFACE.set(interface)
    summaries = map(unless_error, items)
    try:
        held = list(islice(summaries, 1))
        while more := list(islice(summaries, MERGED_AT_ONCE - 1)):
            held = [merge(held + more)]
    except InputError as error:
        return [error]
    return held


def unless_error(item: T | InputError) -> T:
    if isinstance(item, InputError):
        raise item
    return item


def to_values(
    column: str, partitions: Mapping[int, int], origin: int, batches: Iterable[pl.DataFrame]
) -> Iterator[Parcel]:
    for place, batch in enumerate(map(unless_error, batches)):
        for (value,), rows in batch.partition_by(column, as_dict=True).items():
            yield partitions[value], ((origin, place), rows)


def to_parent(origin: int, summaries: Iterable[Any]) -> Iterator[Parcel]:
    for place, summary in enumerate(summaries):
        yield origin // MERGED_AT_ONCE, ((origin, place), summary)


def in_order(parcels: Iterable[Parcel]) -> list[Any]:
    """Sort shuffled items by their origin, so that a recomputed partition comes out the same."""
    return [item for _, item in sorted(map(itemgetter(1), parcels), key=itemgetter(0))]


def joined(fragments: Iterable[pl.DataFrame]) -> list[pl.DataFrame]:
    return [pl.concat(fragments, how="vertical_relaxed", rechunk=True)]
