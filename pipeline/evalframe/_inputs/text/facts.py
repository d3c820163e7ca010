"""What the cells of a column of text show about how it is spelt."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum, auto
from functools import partial, reduce
from operator import and_

import polars as pl

from evalframe._inputs.text import numbers, times
from evalframe._options import TextOptions
from evalframe._source import Kind

Facts = Mapping[str, str]
"""Each fact about a column, with the first cell that shows it."""
Parser = Callable[[pl.Series], pl.Series]

TRIAL_CELLS = 20
REPEAT_SAMPLE = 1000

_PLACEHOLDER = r"^((?i:n/a|n\.a\.)|None|#[A-Z/0]+[!?]|[-.?]+)$"
_NO_DATE = re.compile(r"\D*|[+-]?\d{0,7}([.,]\d*)?")


class Fact(StrEnum):
    """Something that is true of at least one cell."""

    FILLED = auto()
    NOT_DIGITS = auto()  # A number with more than digits and a sign, such as 1.0 or 1e3.
    NOT_WHOLE = auto()  # A number such as 0.25, even if other cells are words.
    PLACEHOLDER = auto()  # Such as N/A or #DIV/0!, which may or may not be a label.
    TENTHS = auto()  # Such as 1.1.
    PADDED_TENTHS = auto()  # Such as 1.10.
    LEADING_ZERO = auto()  # Such as 007, which is a code and not a number.
    EITHER_MARK = auto()  # Such as 1,234, where the mark may be decimal or group the thousands.
    TRUE_OR_FALSE = auto()
    TIME_OF_DAY = auto()
    ZONED = auto()
    ZONELESS = auto()
    UNREADABLE = auto()  # No parser that was tried can read it.
    BOOLEAN = auto()  # This and INTEGER are recorded only as a `misfit`.
    INTEGER = auto()


def misfit(reading: str) -> str:
    """The fact that a cell does not parse under a reading: a type, decimal mark or date order."""
    return f"not {reading}"


def merged(several: Sequence[Facts]) -> dict[str, str]:
    """The facts of several batches or files, each with its earliest cell."""
    return dict(ChainMap(*map(dict, several)))


def overflows(facts: Facts) -> bool:
    """Whether a column of wide integers holds one that Int64 cannot."""
    return misfit(Fact.INTEGER) in facts


def are_versions(facts: Facts) -> bool:
    """No program writes numbers both as 1.1 and as 1.10, so such cells must stay different."""
    return Fact.TENTHS in facts and Fact.PADDED_TENTHS in facts


def observe(column: pl.Series, kind: Kind, text: TextOptions) -> Facts:
    """The facts about one batch of a column that are needed to read it as `kind`."""
    if column.dtype.is_numeric() and kind is not Kind.TIME:
        beyond = column.filter(column.is_not_null() & numbers.integers(column).is_null())
        return {misfit(Fact.INTEGER): str(beyond[0])} if len(beyond) else {}
    if column.head(REPEAT_SAMPLE).n_unique() < REPEAT_SAMPLE / 2:
        column = column.unique(maintain_order=True)
    cells = numbers.present(column).drop_nulls()
    if cells.is_empty():
        return {}
    seen = _Observer(cells)
    if kind is not Kind.TIME:
        seen.try_numbers(marks_to_try(text), kind)
    if kind is not Kind.NUMBER:
        seen.try_times(orders_to_try(text), kind)
    return seen.facts


class _Observer:
    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells
        self.facts: dict[str, str] = {Fact.FILLED: cells[0]}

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
        first = self.cells[0]
        if kind is Kind.VALUE and orders[0] in times.ORDERS and _NO_DATE.fullmatch(first):
            self.facts |= dict.fromkeys(map(misfit, orders), first)
            return
        for order in orders:
            if self._note(misfit(order), _moments(self.cells.head(TRIAL_CELLS), order).is_null()):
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
            self.cells = pl.Series([self.facts[misfit(order)] for order in orders])
            self._note_unreadable(partial(_moments, order=order) for order in orders)

    def _fits(self, reading: str, parse: Parser) -> bool:
        # Most readings fail on the first cells, which spares parsing the rest.
        tried = (self.cells.head(TRIAL_CELLS), self.cells)
        return not any(self._note(misfit(reading), parse(some).is_null()) for some in tried)

    def _note_unreadable(self, parsers: Iterable[Parser]) -> None:
        self._note(
            Fact.UNREADABLE, reduce(and_, (parse(self.cells).is_null() for parse in parsers))
        )

    def _note(self, fact: str, holds: pl.Series) -> bool:
        at = holds.arg_max()
        if at is None or not holds[at]:
            return False
        self.facts.setdefault(fact, self.cells[at])
        return True


def marks_to_try(text: TextOptions) -> list[str]:
    return [text.decimal] if text.decimal else [".", ","]


def orders_to_try(text: TextOptions) -> list[str]:
    return [text.date_format] if text.date_format else list(times.ORDERS)


def _moments(cells: pl.Series, order: str) -> pl.Series:
    return times.times(cells, order).moments
