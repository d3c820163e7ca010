"""Numbers, names and lists as a sentence shows them."""

import math
import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from evalframe._interface import flag
from evalframe._report.markup import Html, html, join
from evalframe._tables import NULL_LABEL, SEGMENT_VALUES

Row = dict[str, Any]
MOST_DIGITS = 12
NO_INTERVALS = f"These values have no intervals; {flag('bootstrap')} 1000 adds them."
BAND = r"^\[(-inf|[-+\d.e]+), [^,/]+\)$"
UNSEEN = (
    "There may still be a weak segment: a small or slight one can go unseen, and so can one that "
    "only another metric shows."
)
DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "zero": "best at 0"}


def number(value: float, digits: int = 3) -> str:
    """About `digits` significant ones, and more where a value would round to a perfect 1."""
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-5 <= size < 1e12:
        return f"{value:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(size)), 0)
    while size < 1 and round(size, decimals) == 1 and decimals < MOST_DIGITS:
        decimals += 1
    return f"{value:,.{decimals}f}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    digits = next((d for d in range(3, MOST_DIGITS) if number(first, d) != number(second, d)), 3)
    return number(first, digits), number(second, digits)


def interval(row: Row) -> str:
    """`0.71 to 0.83`, or nothing."""
    if row["ci_low"] is None or row["ci_high"] is None:
        return ""
    return " to ".join(apart(row["ci_low"], row["ci_high"]))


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


def spoken(code: str) -> str:
    """A status or a reason, such as `no_positives`, in words."""
    return code.replace("_", " ")


def name(text: object) -> Html:
    return html("<bdi>{}</bdi>", text)


def code(text: object) -> Html:
    return html("<code>{}</code>", text)


def series(items: Sequence[object], most: int = 4) -> Html:
    """`a, b, c and 4 more`."""
    shown = [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]
    return join(filter(None, (join(shown[:-1], ", "), join(shown[-1:]))), " and ")


def period_name(grain: str, period: date) -> str:
    if grain == "month":
        return f"{period:%Y-%m}"
    return f"the week of {period}" if grain == "week" else str(period)


def description(segment: Row, separator: str = " and ") -> str:
    """`region is EU and age is under 18`."""
    return separator.join(f"{column} is {_value(value)}" for column, value in terms(segment))


def terms(segment: Row) -> list[tuple[str, str | None]]:
    """Each column with its value, or all as one where a comma is part of a column's name."""
    columns = segment["segment_by"].split(",")
    values = [segment[each] for each in SEGMENT_VALUES[: len(columns)]]
    label = " / ".join(NULL_LABEL if value is None else value for value in values)
    if len(values) == len(columns) and label == segment["segment"]:
        return list(zip(columns, values, strict=True))
    return [(segment["segment_by"], segment["segment"])]


def _value(text: str | None) -> str:
    if text is None:
        return "missing"
    if not re.fullmatch(r"\[(-inf|[-+\d.e]+), (inf|[-+\d.e]+)\)", text):
        return text
    low, high = text[1:-1].split(", ")
    if low == "-inf":
        return "not missing" if high == "inf" else f"under {high}"
    return f"{low} or more" if high == "inf" else f"{low} to under {high}"


def places(segments: Sequence[Row], most: int = 3) -> Html:
    """`where a is 1; where a is 2 and b is 3; and in 4 more segments`."""
    shown = [html("where {}", name(description(segment))) for segment in segments[:most]]
    more = len(segments) - most
    return join([*shown, *[f"and in {counted(more, 'more segment')}"] * (more > 0)], "; ")
