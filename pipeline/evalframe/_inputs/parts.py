"""The picklable readers that an engine runs, and how fragments are packed into them."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
import polars as pl

from evalframe._errors import EvalframeError
from evalframe._inputs.faults import reading
from evalframe._inputs.stored import Origin
from evalframe._inputs.table import Fragment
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

    def apply(self, rows: pl.LazyFrame) -> pl.DataFrame:
        if self.parsed:
            cells = rows.collect()
            rows = cells.with_columns(
                parse(present(cells[slot])).alias(name)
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


def _in_one_scan(readers: Sequence[FragmentReader]) -> Iterator[pl.DataFrame]:
    """Small files that are alike. A query for each would cost far more than its rows."""
    first = readers[0]
    files = [file for reader in readers if (file := reader.fragment.small_file)]
    try:
        with reading(first.origin.name):
            rows = first.recipe.apply(files[0].scan([file.path for file in files]))
    except EvalframeError:
        # Read one by one, the file that is at fault is named.
        yield from (batch for reader in readers for batch in reader())
        return
    for reader in readers:
        reader.origin.check()
    columns, heights = rows.to_dict(), np.array([file.height for file in files])
    of_row = np.repeat(np.arange(heights.size), heights)
    if first.partitions.width:
        columns |= pl.concat(reader.partitions for reader in readers)[of_row].to_dict()
    for key in first.positions:
        shifts = np.array([one.first_position for one in readers]) - (heights.cumsum() - heights)
        columns[key] = pl.Series(np.arange(of_row.size) + shifts[of_row])
    yield pl.DataFrame({key: columns[key] for key in first.keys})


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
    runs = (list(run) for _, run in groupby(readers, _scan_of))
    scans: list[Part] = [partial(_in_one_scan, run) if run[1:] else run[0] for run in runs]
    return partial(_read_together, scans, empty, batch_rows)


def _read_together(
    readers: Sequence[Part], empty: pl.DataFrame, batch_rows: int
) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    height, is_alone, has_yielded = 0, len(readers) == 1, False
    for batch in (batch for reader in readers for batch in reader() if batch.height):
        if waiting and height + batch.height > batch_rows:
            yield pl.concat(waiting, rechunk=True)
            waiting, height = [], 0
        has_yielded = True
        if is_alone:
            yield batch
        else:
            waiting.append(batch)
            height += batch.height
    if waiting or not has_yielded:
        yield pl.concat(waiting or [empty], rechunk=True)
