"""Settles how a column of text is to be read, from all of its cells."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs import numbers, times
from evalframe._options import TextOptions
from evalframe._source import Kind

Facts = Mapping[str, str]
"""What is true of some cell of a column, each with the first such cell. They merge by union."""
Parser = Callable[[pl.Series], pl.Series]

FILLED, FRACTION, CODE, MARKED, WORD = "filled", "fraction", "code", "marked", "word"
CLOCK, ZONED, ZONELESS = "clock", "zoned", "zoneless"
BOOLEAN, INTEGER = "boolean", "integer"
TRIAL_CELLS = 20


def misfit(reading: str) -> str:
    """The fact that a cell cannot be read as a boolean, by a decimal mark, in a date order..."""
    return f"not {reading}"


@dataclass(frozen=True)
class Spelling:
    dtype: pl.DataType
    parse: Parser
    zoneless: bool = False


def observe(column: pl.Series, kind: Kind, text: TextOptions) -> Facts:
    """The facts about one batch of a column that a reading as `kind` turns on."""
    if column.dtype.is_numeric():
        beyond = column.filter(column.is_not_null() & numbers.integers(column).is_null())
        return {misfit(INTEGER): str(beyond[0])} if len(beyond) else {}
    cells = numbers.present(column).drop_nulls()
    if cells.is_empty():
        return {}
    facts = {FILLED: cells[0]}

    def note(fact: str, holds: pl.Series) -> bool:
        at = holds.arg_max()
        if at is None or not holds[at]:
            return False
        facts.setdefault(fact, cells[at])
        return True

    def fits(reading: str, parse: Parser) -> bool:
        # Most readings fail on the first cells, which spares parsing the rest.
        tried = (cells.head(TRIAL_CELLS), cells)
        return not any(note(misfit(reading), parse(some).is_null()) for some in tried)

    if kind is not Kind.TIME:
        whole = fits(INTEGER, numbers.integers)
        marks = [] if whole else _marks(text)
        numeric = [fits(mark, partial(numbers.floats, decimal=mark)) for mark in marks]
        if sum(numeric) > 1:
            note(MARKED, cells.str.contains("[.,]"))
        if kind is Kind.VALUE:
            fits(BOOLEAN, numbers.booleans)
            if whole or any(numeric):
                note(CODE, cells.str.contains(r"^[+-]?0\d"))
            if any(numeric):
                note(FRACTION, ~cells.str.contains(r"^[+-]?\d+$"))
                note(WORD, cells.str.contains("(?i)^(true|false)$"))
    if kind is not Kind.NUMBER:
        for order in _orders(text):
            if not note(
                misfit(order), times.times(cells.head(TRIAL_CELLS), order).moments.is_null()
            ):
                parsed = times.times(cells, order)
                if not note(misfit(order), parsed.moments.is_null()):
                    note(ZONED, parsed.zoned)
                    note(ZONELESS, ~parsed.zoned)
                    note(CLOCK, cells.str.contains(":") | (parsed.moments.dt.hour() > 0))
                    if order == times.YEAR_FIRST:
                        break
    return facts


def _marks(text: TextOptions) -> list[str]:
    return [text.decimal] if text.decimal else [".", ","]


def _orders(text: TextOptions) -> list[str]:
    return [text.date_format] if text.date_format else list(times.ORDERS)


@dataclass(frozen=True)
class Evidence:
    """One file's column. Where it is ambiguous by itself, the other files may settle it."""

    place: str
    facts: Facts
    everywhere: Facts
    favours_decimal_comma: bool
    text: TextOptions

    def as_value(self) -> Spelling | None:
        """The type that every cell spells, or None for plain text."""
        facts = self.facts
        if FILLED not in facts:
            return Spelling(pl.Null(), _nulls)
        if WORD in facts and misfit(BOOLEAN) not in facts:
            return Spelling(pl.Boolean(), numbers.booleans)
        if misfit(INTEGER) not in facts:
            return None if CODE in facts else Spelling(pl.Int64(), numbers.integers)
        if self._fitting(_marks(self.text)):
            is_text = CODE in facts or WORD in facts or FRACTION not in facts
            return None if is_text else self.as_number()
        if not self._fitting(_orders(self.text)) or (ZONED in facts and ZONELESS in facts):
            return None
        zoned = ZONED in facts
        dtype = (
            pl.Datetime("us", "UTC" if zoned else None) if zoned or CLOCK in facts else pl.Date()
        )
        return Spelling(dtype, partial(_moments, order=self._order(), dtype=dtype))

    def as_number(self) -> Spelling:
        return Spelling(pl.Float64(), partial(numbers.floats, decimal=self._mark()))

    def as_time(self, timezone: str) -> Spelling:
        parse = partial(_wall_clock, order=self._order(), timezone=timezone)
        return Spelling(pl.Datetime("us"), parse, ZONELESS in self.facts and CLOCK in self.facts)

    def _mark(self) -> str:
        marks = self._fitting(_marks(self.text))
        if not marks:
            raise InputError(
                f"{self.place} holds {self._misfits(_marks(self.text))}, not a number."
            )
        marked = self.facts.get(MARKED)
        if len(marks) == 1 or marked is None:
            return marks[0]
        usual = "," if self.favours_decimal_comma else "."
        if usual in marked:
            return usual
        raise InputError(
            f"{self.place} holds {marked!r}, whose mark could start the decimals or group the "
            "thousands. Name the decimal mark: --decimal . or --decimal ,"
        )

    def _order(self) -> str:
        orders = self._fitting(_orders(self.text))
        if not orders:
            raise InputError(f"{self.place} holds {self._misfits(_orders(self.text))}, not a date.")
        if times.YEAR_FIRST in orders:
            return times.YEAR_FIRST
        shared = [order for order in orders if misfit(order) not in self.everywhere] or orders
        if len(shared) > 1:
            raise InputError(f"{self.place}: ambiguous dates. Give --date-format.")
        return shared[0]

    def _fitting(self, readings: Iterable[str]) -> list[str]:
        return [reading for reading in readings if misfit(reading) not in self.facts]

    def _misfits(self, readings: Iterable[str]) -> str:
        return " and ".join(dict.fromkeys(repr(self.facts[misfit(name)]) for name in readings))


def _nulls(cells: pl.Series) -> pl.Series:
    return pl.Series([None]).new_from_index(0, len(cells))


def _moments(cells: pl.Series, order: str, dtype: pl.DataType) -> pl.Series:
    return times.times(cells, order).moments.cast(dtype)


def _wall_clock(cells: pl.Series, order: str, timezone: str) -> pl.Series:
    return times.times(cells, order).wall_clock(timezone)
