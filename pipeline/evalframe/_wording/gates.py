"""What a gate measures and allows, in words. A gate is given as its keys in the job file."""

from collections.abc import Mapping
from typing import Any

from evalframe._wording.names import span_name

Keys = Mapping[str, Any]
_SIDES = {"min": "at least ", "max": "at most ", "max_drop": "at most ", "max_change": "within ±"}


def other_side(baseline: str, gate: Keys | None) -> str:
    """What a check's `baseline` stands for: `old`, `EU` or `the 28 days before`."""
    is_past = gate and gate.get("against") == "past" and baseline[0].isdigit()
    return f"the {span_name(baseline)} before" if is_past else baseline


def quantity(metric_name: str, baseline: str | None, gate: Keys | None) -> str:
    """What a check's value is. A gate that is no longer known is taken to bound a drop."""
    if baseline is None:
        return metric_name
    other = other_side(baseline, gate)
    if gate and gate.get("max_change") is not None:
        return f"difference in {metric_name} from {other}"
    if gate and gate.get("max") is not None:
        return f"{metric_name} against {other}"
    return f"drop in {metric_name} from {other}"


def limit(bound: float, gate: Keys | None) -> str:
    """`at least 0.75`. A bound that the gate no longer has is given with no side."""
    side = next((words for key, words in _SIDES.items() if gate and gate.get(key) == bound), "")
    return f"{side}{bound:.12g}"
