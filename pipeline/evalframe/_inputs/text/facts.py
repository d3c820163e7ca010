"""What the cells of a column of text show about how it is spelt."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum, auto

import polars as pl

from evalframe._inputs.text import times
from evalframe._options import TextOptions

Facts = Mapping[str, str]
"""Each fact about a column, with the first cell that shows it."""
Parser = Callable[[pl.Series], pl.Series]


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


def marks_to_try(text: TextOptions) -> list[str]:
    return [text.decimal] if text.decimal else [".", ","]


def orders_to_try(text: TextOptions) -> list[str]:
    return [text.date_format] if text.date_format else list(times.ORDERS)
