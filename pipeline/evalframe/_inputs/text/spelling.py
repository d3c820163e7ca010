"""Chooses the type and the parser of a column of text, from the facts about its cells."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.text import numbers, times
from evalframe._inputs.text.facts import Fact, Facts, Parser, marks_to_try, misfit, orders_to_try
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._options import TextOptions
from evalframe._records import record


@record
class Spelling:
    dtype: pl.DataType
    parse: Parser
    zoneless: bool = False


@record
class Evidence:
    """The facts about a column in one file and, to settle what those leave open, in all files."""

    place: str
    facts: Facts
    everywhere: Facts
    usual_mark: str | None
    text: TextOptions

    def as_value(self) -> Spelling | None:
        """The type that every cell spells, or None for plain text."""
        facts = self.facts
        if Fact.FILLED not in facts:
            return Spelling(pl.Null(), _nulls)
        if Fact.TRUE_OR_FALSE in facts and misfit(Fact.BOOLEAN) not in facts:
            return Spelling(pl.Boolean(), numbers.booleans)
        if misfit(Fact.INTEGER) not in facts:
            return None if Fact.LEADING_ZERO in facts else Spelling(pl.Int64(), numbers.integers)
        if self._fitting(marks_to_try(self.text)):
            is_text = (
                Fact.LEADING_ZERO in facts
                or Fact.TRUE_OR_FALSE in facts
                or Fact.NOT_DIGITS not in facts
            )
            return None if is_text else self.as_number()
        if not self._fitting(orders_to_try(self.text)) or (
            Fact.ZONED in facts and Fact.ZONELESS in facts
        ):
            return None
        zoned = Fact.ZONED in facts
        dtype = (
            pl.Datetime("us", "UTC" if zoned else None)
            if zoned or Fact.TIME_OF_DAY in facts
            else pl.Date()
        )
        return Spelling(dtype, partial(_times_as, order=self._order(), dtype=dtype))

    def as_number(self) -> Spelling:
        return Spelling(pl.Float64(), partial(numbers.floats, decimal=self._mark()))

    def as_time(self, timezone: str) -> Spelling:
        parse = partial(_wall_clock, order=self._order(), timezone=timezone)
        # Seconds that are read as milliseconds parse well, but all fall in January 1970.
        first = self.everywhere.get(Fact.FILLED, "")
        if self.text.date_format in times.EPOCH_UNITS and (advice := self._unit_advice(first)):
            warn(
                f"{option('date_format', self.text.date_format)} puts the time {first!r} in 1970. "
                f"{advice}"
            )
        return Spelling(
            pl.Datetime("us"), parse, Fact.ZONELESS in self.facts and Fact.TIME_OF_DAY in self.facts
        )

    def _mark(self) -> str:
        marks = self._fitting(marks_to_try(self.text))
        if not marks and Fact.UNREADABLE in self.facts:
            given = f" with {option('decimal', self.text.decimal)}" if self.text.decimal else ""
            raise InputError(
                f"{self.place} holds {self.facts[Fact.UNREADABLE]!r}, which is not a "
                f"number{given}. Correct it, or leave the cell empty if the value is missing."
            )
        if not marks:
            raise InputError(
                f"{self.place} has two decimal marks, as in {self._misfits('.,')}. Use only one."
            )
        marked = self.facts.get(Fact.EITHER_MARK)
        if len(marks) == 1 or marked is None:
            return marks[0]
        if self.usual_mark and self.usual_mark in marked:
            return self.usual_mark
        raise InputError(
            f"{self.place} holds {marked!r}, whose mark could start the decimals or group the "
            f"thousands. Name the decimal mark: {option('decimal', '.')} or "
            f"{option('decimal', ',')}"
        )

    def _order(self) -> str:
        tried = orders_to_try(self.text)
        orders = self._fitting(tried)
        if not orders and Fact.UNREADABLE in self.facts:
            form = f"the form {tried[0]!r}" if self.text.date_format else "a known form"
            cell = self.facts[Fact.UNREADABLE]
            advice = self._unit_advice(cell) or (
                f"Correct it, or name its form with {option('date_format')}: '%d/%m/%Y %H:%M', "
                "say, or '%s', 'ms', 'us' or 'ns' for a count since 1970."
            )
            raise InputError(
                f"{self.place} holds {cell!r}, which is not a date in {form}. {advice}"
            )
        if not orders:
            mixed = self._misfits([times.DAY_FIRST, times.MONTH_FIRST])
            raise InputError(
                f"{self.place} puts the day and the month in two orders, as in {mixed}. "
                "Write every date as 2026-03-31."
            )
        if times.YEAR_FIRST in orders:
            return times.YEAR_FIRST
        shared = [order for order in orders if misfit(order) not in self.everywhere] or orders
        if len(shared) > 1:
            choices = " or ".join(option("date_format", order) for order in shared)
            raise InputError(
                f"{self.place} holds dates such as {self._misfits([times.YEAR_FIRST])}, which are "
                f"ambiguous. Say which part comes first: {choices}."
            )
        return shared[0]

    def _unit_advice(self, cell: str) -> str | None:
        likely = times.likely_epoch_format(cell)
        if likely is None or likely == self.text.date_format:
            return None
        return (
            f"Give {option('date_format', likely)} for {times.EPOCH_UNITS[likely][0]} since 1970."
        )

    def _fitting(self, readings: Iterable[str]) -> list[str]:
        return [reading for reading in readings if misfit(reading) not in self.facts]

    def _misfits(self, readings: Iterable[str]) -> str:
        return " and ".join(dict.fromkeys(repr(self.facts[misfit(name)]) for name in readings))


def warn_of_stray_word(files: Iterable[Evidence]) -> None:
    """For labels that are read as text. A word such as N/A is more often a missing value."""
    for file in files:
        number = file.everywhere.get(Fact.NOT_WHOLE)
        if not number and (word := file.facts.get(Fact.PLACEHOLDER)):
            warn(
                f"{file.place} holds {word!r}, which is read as text like any other. If it stands "
                "for a missing value, leave the cell empty."
            )
            return
        if number and (word := file.facts.get(Fact.UNREADABLE)):
            warn(
                f"{file.place} holds {word!r} among numbers such as {number!r}, so it is read as "
                "text. If it should be numbers, correct that cell or leave it empty."
            )
            return


def _nulls(cells: pl.Series) -> pl.Series:
    return pl.Series([None]).new_from_index(0, len(cells))


def _times_as(cells: pl.Series, order: str, dtype: pl.DataType) -> pl.Series:
    return times.times(cells, order).moments.cast(dtype)


def _wall_clock(cells: pl.Series, order: str, timezone: str) -> pl.Series:
    return times.times(cells, order).wall_clock(timezone)
