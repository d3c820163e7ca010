"""How charts are arranged on the page."""

from collections.abc import Mapping, Sequence
from dataclasses import field

import altair as alt

from evalframe._records import record
from evalframe._wording.markup import Html

Chart = alt.Chart | alt.LayerChart | alt.ConcatChart


@record
class Figure:
    name: str
    title: str
    chart: Chart
    caption: str = ""
    alerts: Sequence[Html] = ()
    numbers: Html = field(default=Html(), kw_only=True)
    """The chart's values, from `_report/tables`. The page folds them away under the chart."""


class Section:
    """A view is the figures for one choice of metric, model or class; an empty one is dropped."""

    def __init__(
        self,
        title: str,
        guide: str,
        views: Mapping[str, Sequence[Figure]],
        *,
        chooser: str = "",
        omitted: Sequence[str] = (),
        appendix: str = "",
        spans_periods: bool = False,
    ) -> None:
        self.title, self.guide, self.chooser = title, guide, chooser
        self.views = {choice: figures for choice, figures in views.items() if figures}
        self.omitted = " ".join(filter(None, omitted))
        self.appendix, self.spans_periods = appendix, spans_periods


def showing(most: int, total: int, things: str) -> str:
    return f"Showing {most:,} of {total:,} {things}." if total > most else ""
