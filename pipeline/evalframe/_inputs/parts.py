"""The picklable readers that an engine runs, and how fragments are packed into them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
import polars as pl

from evalframe._errors import EvalframeError
from evalframe._inputs.faults import reading
from evalframe._inputs.stored import Origin
from evalframe._inputs.table import NARROW_ROW_BYTES, Fragment
from evalframe._inputs.text import Parser, present
from evalframe._records import record
from evalframe._source import Part

MOST_PIECES_A_PART = 200
R = TypeVar("R")


@record
class Recipe:
    """How one file's own columns become the wanted ones."""

    parsed: Mapping[str, tuple[str, Parser]] = field(default_factory=dict)
    """Columns that are parsed from text first, each with the slot that holds the text."""
    selected: Sequence[pl.Expr] = ()
    is_stripped: bool = False
    """Whether the file's text is known to have no padding."""

    def apply(self, rows: pl.LazyFrame) -> pl.DataFrame:
        if self.parsed:
            cells = rows.collect()
            rows = cells.with_columns(
                parse(present(cells[slot], self.is_stripped)).alias(name)
                for name, (slot, parse) in self.parsed.items()
            ).lazy()
        return rows.select(self.selected).collect()


@record
class FragmentReader:
    origin: Origin
    fragment: Fragment
    recipe: Recipe
    partitions: pl.DataFrame
    """One row: the wanted columns that the file's path gives."""
    positions: Sequence[str]
    first_position: int
    keys: Sequence[str]

    def __call__(self) -> Iterator[pl.DataFrame]:
        position = self.first_position + self.fragment.first_row
        with self.origin.reading():
            for rows, height in self.fragment.read():
                columns = self.recipe.apply(rows).to_dict() if self.recipe.selected else {}
                for constant in self.partitions:
                    columns[constant.name] = constant.new_from_index(0, height)
                for key in self.positions:
                    columns[key] = pl.int_range(position, position + height, eager=True)
                position += height
                yield pl.DataFrame({key: columns[key] for key in self.keys})


def read_jointly(
    files: Sequence[tuple[Origin, Fragment]], finish: Callable[[pl.LazyFrame, Sequence[int]], R]
) -> R | None:
    """Reads small files that are alike in one query, since a query costs more than their rows.

    `finish` gets the rows and each file's height. After None the files must be read one by one,
    which also names a file that is at fault.
    """
    small = [fragment.small_file for _, fragment in files if fragment.small_file]
    try:
        with reading(files[0][0].name):
            if len(small) < 2 or (scan := small[0].scan(small)) is None:
                return None
            finished = finish(*scan)
    except EvalframeError:
        return None
    for origin, _ in files:
        origin.check()
    return finished


def _read_alike(readers: Sequence[FragmentReader]) -> Iterable[pl.DataFrame]:
    files = [(one.origin, one.fragment) for one in readers]
    if (joint := read_jointly(files, partial(_joint_batch, readers))) is not None:
        return [joint]
    return (batch for reader in readers for batch in reader())


def _joint_batch(
    readers: Sequence[FragmentReader], rows: pl.LazyFrame, own_heights: Sequence[int]
) -> pl.DataFrame:
    first = readers[0]
    columns, heights = first.recipe.apply(rows).to_dict(), np.array(own_heights)
    of_row = np.repeat(np.arange(heights.size), heights)
    if first.partitions.width:
        columns |= pl.concat(reader.partitions for reader in readers)[of_row].to_dict()
    for key in first.positions:
        shifts = np.array([one.first_position for one in readers]) - (heights.cumsum() - heights)
        columns[key] = pl.Series(np.arange(of_row.size) + shifts[of_row])
    return pl.DataFrame({key: columns[key] for key in first.keys})


def _scan_of(reader: FragmentReader) -> Hashable:
    file = reader.fragment.small_file
    return (file.layout, id(reader.recipe)) if file and reader.recipe.selected else id(reader)


def pack(readers: Iterable[tuple[R, float, Hashable]]) -> list[list[R]]:
    """Groups consecutive readers that have the same key, until their shares fill a batch."""
    groups: list[list[R]] = []
    filled, last_sort = 0.0, None
    for reader, share, sort in readers:
        share = max(share, 1 / MOST_PIECES_A_PART)
        if not groups or sort != last_sort or filled + share > 1:
            groups.append([])
            filled = 0
        groups[-1].append(reader)
        filled, last_sort = filled + share, sort
    return groups


def joined(readers: Sequence[FragmentReader], empty: pl.DataFrame, batch_rows: int) -> Part:
    scans: list[Part] = [partial(_read_alike, [*run]) for _, run in groupby(readers, _scan_of)]
    return partial(_read_together, scans, empty, batch_rows, is_alone=len(readers) == 1)


def _read_together(
    readers: Sequence[Part], empty: pl.DataFrame, batch_rows: int, is_alone: bool
) -> Iterator[pl.DataFrame]:
    """A fragment that `is_alone` sizes its own batches, so they are passed on as they come."""
    waiting: list[pl.DataFrame] = []
    filled, has_yielded = 0.0, False
    for batch in (batch for reader in readers for batch in reader() if batch.height):
        has_yielded = True
        if is_alone:
            yield batch
            continue
        # A packed file's share is a guess, so wide rows are weighed here: twice, as joining copies.
        size = max(batch.height, 2 * batch.estimated_size() / NARROW_ROW_BYTES)
        if waiting and filled + size > batch_rows:
            yield pl.concat(waiting, rechunk=True)
            waiting, filled = [], 0
        waiting.append(batch)
        filled += size
    if waiting or not has_yielded:
        yield pl.concat(waiting or [empty], rechunk=True)
