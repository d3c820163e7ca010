"""`explain`: splits a metric's change among segments, and tests where it sits."""

from evalframe._changes.explanation import ExplainSettings, Explanation, explain_source
from evalframe._changes.options import ExplainOptions, check_explain_options

__all__ = [
    "ExplainOptions",
    "ExplainSettings",
    "Explanation",
    "check_explain_options",
    "explain_source",
]
