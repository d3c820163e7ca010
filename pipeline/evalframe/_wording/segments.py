"""Segments in words."""

import re
from collections.abc import Sequence

from evalframe._tables import NULL_LABEL, SEGMENT_VALUES
from evalframe._wording.markup import Html, html, join, name
from evalframe._wording.numbers import Row, counted

BAND = r"^\[(-inf|[-+\d.e]+), [^,/]+\)$"
"""Matches a label such as `[2, 5)`, and captures its lower edge."""
_NUMBER = r"[-+]?(inf|([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?)"


def equation(segment: Row) -> str:
    """`region,age = EU / [0, 18)`, as the tables have it."""
    return f"{segment['segment_by']} = {segment['segment']}"


def description(segment: Row, separator: str = " and ") -> str:
    """`region is EU and age is under 18`."""
    return separator.join(f"{column} is {_value(value)}" for column, value in terms(segment))


def terms(segment: Row) -> list[tuple[str, str | None]]:
    """Each column with its value. If a column's name holds a comma, one term stands for all."""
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


def natural_key(label: str | None) -> tuple[object, ...]:
    """Sorts numbers and bands by size, `shop2` before `shop10`, and a missing value last."""
    if label is None:
        return (2,)
    band = re.match(BAND, label)
    if re.fullmatch(_NUMBER, start := band[1] if band else label):
        return 0, float(start), label
    parts = re.split(r"([0-9]{1,100})", label.casefold())
    return 1, [int(part) if place % 2 else part for place, part in enumerate(parts)], label


def segment_key(segment: Row) -> list[tuple[object, ...]]:
    return [natural_key(segment[each]) for each in SEGMENT_VALUES]


def places(segments: Sequence[Row], most: int = 3) -> Html:
    """`where a is 1; where a is 2 and b is 3; and in 4 more segments`."""
    shown = [html("where {}", name(description(segment))) for segment in segments[:most]]
    more = len(segments) - most
    return join([*shown, *[f"and in {counted(more, 'more segment')}"] * (more > 0)], "; ")
