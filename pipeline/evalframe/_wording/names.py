"""How periods, labels, statuses and users' own text are spelt."""

import re
from datetime import date

_CONTROL_CHARACTERS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so a terminal does not obey them."""
    return text.translate(_CONTROL_CHARACTERS)


def period_name(grain: str, period: date) -> str:
    """`2024-03-04`, `the week of 2024-03-04` or `2024-03`."""
    if grain == "month":
        return f"{period:%Y-%m}"
    return f"the week of {period}" if grain == "week" else str(period)


def spoken(code: str) -> str:
    """A status or a reason, such as `no_positives`, in words."""
    return code.replace("_", " ")


def plain_label(label: str) -> str:
    """One spelling for `true`, `1` and `1.0`, which are the same label in three types."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label)
    return {"true": "1", "false": "0"}.get(label.casefold(), label)
