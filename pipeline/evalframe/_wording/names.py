"""How periods, labels, statuses and users' own text are spelt."""

import re
from datetime import date

_CONTROL_CHARACTERS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}
_METRIC_WORDS = {"fpr": "false-alarm rate", "fnr": "miss rate", "flag_rate": "share flagged"}


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so a terminal does not obey them."""
    return text.translate(_CONTROL_CHARACTERS)


def period_name(grain: str, period: date) -> str:
    """`2024-03-04`, `the week of 2024-03-04`, `2024-03` or `the 7 days to 2024-03-04`."""
    if is_window(grain):
        return f"the {span_name(grain)} to {period_name(window_parts(grain)[1], period)}"
    if grain == "month":
        return f"{period:%Y-%m}"
    return f"the week of {period}" if grain == "week" else str(period)


def during(grain: str, period: date | None) -> str:
    """` on 2024-03-04` or ` in 2024-03`, to end a sentence with. All time needs no words."""
    if period is None:
        return ""
    return f" {'on' if grain == 'day' else 'in'} {period_name(grain, period)}"


def is_window(grain: str) -> bool:
    return grain[0].isdigit()


def window_parts(grain: str) -> tuple[int, str]:
    """`(7, "day")` for `7d`, and `(1, "day")` for `day`."""
    # Here, since the command line imports this module even for its help, and that loads Polars.
    from evalframe._tables import PERIOD_UNITS

    if not is_window(grain):
        return 1, grain
    unit = grain.lstrip("0123456789")
    period = next(name for name, own in PERIOD_UNITS.items() if own == unit)
    return int(grain.removesuffix(unit)), period


def span_name(grain: str) -> str:
    """`7 days` for `7d`, and `day` for `day`."""
    length, period = window_parts(grain)
    return period if length == 1 else f"{length} {period}s"


def in_plain_words(metric_name: str) -> str:
    """`false-alarm rate (fpr)`, for the few names that a reader could not guess."""
    words = _METRIC_WORDS.get(metric_name)
    return f"{words} ({metric_name})" if words else metric_name


def spoken(code: str) -> str:
    """A status or a reason, such as `no_positives`, in words."""
    return code.replace("_", " ")


def plain_label(label: str) -> str:
    """One spelling for `true`, `1` and `1.0`, which are the same label in three types."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label)
    return {"true": "1", "false": "0"}.get(label.casefold(), label)
