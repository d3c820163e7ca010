"""Numbers and intervals, as a sentence or a table's column shows them."""

import math
from typing import Any

Row = dict[str, Any]
MOST_DIGITS = 12
NO_INTERVALS = "These values have no intervals."
DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "zero": "best at 0"}


def number(value: float, digits: int = 3) -> str:
    """With about `digits` significant digits."""
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-5 <= size < 1e12:
        return f"{value:.{digits}g}"
    return _fixed(value, max(digits - 1 - math.floor(math.log10(size)), 0))


def amount(value: float) -> str:
    """A whole number in full, as a count is, and any other as `number` gives it."""
    return f"{value:,.0f}" if abs(value) < 1e12 and float(value).is_integer() else number(value)


def column_number(value: float, sign: str = "") -> str:
    """With fixed decimals, so that a column lines up. `sign` is "+" for a difference."""
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-3:
        return f"{value:{sign}.2e}"
    return _fixed(value, 3 if size < 10 else 1 if size < 1000 else 0, sign)


def _fixed(value: float, decimals: int, sign: str = "") -> str:
    """With more decimals where a value would otherwise round to a perfect 1."""
    while abs(value) < 1 and round(abs(value), decimals) == 1 and decimals < MOST_DIGITS:
        decimals += 1
    return f"{value:{sign},.{decimals}f}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    digits = next((d for d in range(3, MOST_DIGITS) if number(first, d) != number(second, d)), 3)
    return number(first, digits), number(second, digits)


def interval(row: Row) -> str:
    """`0.71 to 0.83`, or nothing."""
    if row["ci_low"] is None or row["ci_high"] is None:
        return ""
    return " to ".join(apart(row["ci_low"], row["ci_high"]))


def column_interval(row: Row) -> str:
    """`[0.710,0.830]`, or nothing."""
    if row["ci_low"] is None:
        return ""
    low, high = column_number(row["ci_low"]), column_number(row["ci_high"])
    # The comma between the ends must not pass for one of their thousands separators.
    return f"[{low}, {high}]" if "," in low + high else f"[{low},{high}]"


def bracketed_interval(row: Row) -> str:
    level = f"{percent(row['confidence'])} " if row.get("confidence") else ""
    return f" ({level}interval {span})" if (span := interval(row)) else ""


def percent(share: float) -> str:
    """Exact if it is a short decimal, as a confidence level is, and never rounded to 100%."""
    exact = share == round(share, 5) or share > 0.99
    return f"{100 * share:.6g}%" if exact else f"{number(100 * share, 2)}%"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
