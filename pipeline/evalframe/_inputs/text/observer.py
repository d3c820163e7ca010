"""Tries each reading on the cells of a column of text, to learn the facts about them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import compress
from operator import and_

import numpy as np
import numpy.typing as npt
import polars as pl

from evalframe._inputs.text import numbers, times
from evalframe._inputs.text.facts import Fact, Facts, Parser, marks_to_try, misfit, orders_to_try
from evalframe._options import TextOptions
from evalframe._source import Kind

TRIAL_CELLS = 20
REPEAT_SAMPLE = 1000

_PLACEHOLDER = r"^((?i:n/a|n\.a\.)|None|#[A-Z/0]+[!?]|[-.?]+)$"
_NO_DATE = re.compile(r"\D*|[+-]?\d{0,7}([.,]\d*)?")


def observe(column: pl.Series, kind: Kind, text: TextOptions) -> Facts:
    """The facts about one batch of a column that are needed to read it as `kind`."""
    return observe_each(column, [len(column)], kind, text, is_stripped=False)[0]


def observe_each(
    column: pl.Series, heights: Sequence[int], kind: Kind, text: TextOptions, is_stripped: bool
) -> list[Facts]:
    """For the cells of several files, end to end. Each file gets the facts that it would alone."""
    found: list[Facts] = [{} for _ in heights]
    files = np.arange(len(heights), dtype=np.int32).repeat(heights)
    rows = pl.DataFrame({"file": files, "cell": column})
    if column.dtype.is_numeric() and kind is not Kind.TIME:
        beyond = rows.filter(column.is_not_null() & numbers.integers(column).is_null())
        for file, cell in beyond.unique("file", keep="first").rows():
            found[file] = {misfit(Fact.INTEGER): str(cell)}
        return found
    if column.head(REPEAT_SAMPLE).n_unique() < REPEAT_SAMPLE / 2:
        rows = rows.unique(maintain_order=True)
    rows = rows.with_columns(cell=numbers.present(rows["cell"], is_stripped)).drop_nulls()
    waiting = [rows] if rows.height else []
    while waiting:
        seen = _Observer(rows := waiting.pop())
        try:
            if kind is not Kind.TIME:
                seen.try_numbers(marks_to_try(text), kind)
            if kind is not Kind.NUMBER:
                seen.try_times(orders_to_try(text), kind)
        except _Disagreement as some:
            is_among = pl.col("file").is_in(some.files)
            waiting += [rows.filter(is_among), rows.filter(~is_among)]
            continue
        for file, *cells in zip(seen.files, *seen.facts.values(), strict=True):
            found[file] = dict(zip(seen.facts, cells, strict=True))
    return found


@dataclass
class _Disagreement(Exception):
    files: list[int]
    """Those of which something is true that is not of the rest."""


class _Observer:
    """Looks at several files at once, for as long as the same facts hold in all of them."""

    def __init__(self, rows: pl.DataFrame) -> None:
        files = rows["file"].to_numpy()
        self.cells = rows["cell"]
        self._edges = np.flatnonzero(np.diff(files, prepend=-1, append=-1))
        self.files: list[int] = files[self._edges[:-1]].tolist()
        self.facts: dict[str, list[str]] = {Fact.FILLED: self.cells[self._edges[:-1]].to_list()}
        """Each fact, with the first cell that shows it in each file."""
        firsts = self._edges[:-1, None] + np.arange(TRIAL_CELLS)
        self._trial_places = firsts[firsts < self._edges[1:, None]]

    def try_numbers(self, marks: Sequence[str], kind: Kind) -> None:
        spelt = self.cells.str.contains
        whole = self._fits(Fact.INTEGER, numbers.integers)
        parsers = {} if whole else {mark: partial(numbers.floats, decimal=mark) for mark in marks}
        fitting = [mark for mark, parse in parsers.items() if self._fits(mark, parse)]
        if len(fitting) > 1:
            self._note(Fact.EITHER_MARK, spelt("[.,]"))
        if not whole and not fitting:
            self._note_unreadable(parsers.values())
        if kind is Kind.VALUE:
            self._fits(Fact.BOOLEAN, numbers.booleans)
            if not whole:
                self._note(Fact.NOT_WHOLE, spelt(r"^[+-]?\d+[.,]\d*[1-9]\d*$"))
            if whole or fitting:
                self._note(Fact.LEADING_ZERO, spelt(r"^[+-]?0\d"))
            else:
                self._note(Fact.PLACEHOLDER, spelt(_PLACEHOLDER))
            if fitting:
                self._note(Fact.NOT_DIGITS, ~spelt(r"^[+-]?\d+$"))
                self._note(Fact.TENTHS, spelt(r"^\d+\.\d$"))
                self._note(Fact.PADDED_TENTHS, spelt(r"^\d+\.[1-9]0$"))
                self._note(Fact.TRUE_OR_FALSE, spelt("(?i)^(true|false)$"))

    def try_times(self, orders: Sequence[str], kind: Kind) -> None:
        firsts = self.facts[Fact.FILLED]
        may_be_other = kind is Kind.VALUE and orders[0] in times.ORDERS
        if may_be_other and self._agreed(map(_NO_DATE.fullmatch, firsts)):
            self.facts |= dict.fromkeys(map(misfit, orders), firsts)
            return
        for order in orders:
            if self._fails_trial(order, partial(_moments, order=order)):
                continue
            parsed = times.times(self.cells, order)
            if not self._note(misfit(order), parsed.moments.is_null()):
                self._note(Fact.ZONED, parsed.zoned)
                self._note(Fact.ZONELESS, ~parsed.zoned)
                self._note(
                    Fact.TIME_OF_DAY, self.cells.str.contains(":") | (parsed.moments.dt.hour() > 0)
                )
                if order == times.YEAR_FIRST:
                    return
        if kind is Kind.TIME and all(misfit(order) in self.facts for order in orders):
            misfits = zip(*(self.facts[misfit(order)] for order in orders), strict=True)
            self.cells = pl.Series([cell for cells in misfits for cell in cells])
            self._edges = np.arange(len(self.files) + 1) * len(orders)
            self._note_unreadable(partial(_moments, order=order) for order in orders)

    def _fits(self, reading: str, parse: Parser) -> bool:
        if self._fails_trial(reading, parse):
            return False
        return not self._note(misfit(reading), parse(self.cells).is_null())

    def _fails_trial(self, reading: str, parse: Parser) -> bool:
        """Most readings fail on a file's first cells, which spares parsing the rest."""
        fails = parse(self.cells[self._trial_places]).is_null().to_numpy()
        return self._note_at(misfit(reading), self._trial_places[fails])

    def _note_unreadable(self, parsers: Iterable[Parser]) -> None:
        self._note(
            Fact.UNREADABLE, reduce(and_, (parse(self.cells).is_null() for parse in parsers))
        )

    def _note(self, fact: str, holds: pl.Series) -> bool:
        return bool(holds.any()) and self._note_at(fact, holds.arg_true().to_numpy())

    def _note_at(self, fact: str, places: npt.NDArray[np.integer]) -> bool:
        before = np.searchsorted(places, self._edges)
        if is_true := self._agreed(np.diff(before)):
            self.facts.setdefault(fact, self.cells[places[before[:-1]]].to_list())
        return is_true

    def _agreed(self, of_each_file: Iterable[object]) -> bool:
        files = list(compress(self.files, of_each_file))
        if 0 < len(files) < len(self.files):
            raise _Disagreement(files)
        return bool(files)


def _moments(cells: pl.Series, order: str) -> pl.Series:
    return times.times(cells, order).moments
