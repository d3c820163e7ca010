"""What the charts share. A series always differs by dash or shape as well as by colour."""

import re
from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from evalframe._report.charts.section import Chart

# Okabe and Ito's palette, without the yellow that vanishes on white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right")
DASHES = ((1, 0), (8, 3), (2, 2), (9, 3, 2, 3), (4, 5), (14, 4), (1, 4))
Layer = Any
"""A chart with a mark. Altair leaves what its `mark_*` methods return untyped."""

INK, GREY = "#1f2933", "#66717e"
FONT = 'system-ui, -apple-system, "Segoe UI", sans-serif'
IS_NARROW = "windowSize()[0] < 560"
LEGEND_LETTERS = 26

_LEGEND_LINE = (
    f"(?=.{{{LEGEND_LETTERS + 1}}})(.{{8,{LEGEND_LETTERS - 1}}}[ _-]|.{{{LEGEND_LETTERS}}})"
)
_RISKY_PLACES = re.compile(
    r"(?<=<)(?=[/!])|^(?=(constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable|__\w+__)$)"
)
_CONFIG = {
    "font": FONT,
    "view": {"stroke": None},
    "axis": {
        "labelColor": "#47525e",
        "labelFontSize": 12,
        "labelSeparation": 6,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": 500,
        "titlePadding": 8,
        "gridColor": "#eceff2",
        "domainColor": "#c5ccd3",
        "tickColor": "#c5ccd3",
    },
    "legend": {"labelFontSize": 12, "labelColor": INK, "columnPadding": 14},
    "title": {"anchor": "start", "color": INK, "fontSize": 13, "fontWeight": 600},
}


def finished(chart: Chart, title: str = "") -> Chart:
    styled: Chart = chart.configure(**_CONFIG)  # type: ignore[arg-type]
    return styled.properties(title=inert(title)) if title else styled


def inert(text: str) -> str:
    """Users' text, with an invisible U+2060 inserted where it could be taken for code.

    Altair pastes it into a script as it is, where `</` and `<!` are still markup, and Vega
    mistakes a name that every JavaScript object has for one of its own.
    """
    return _RISKY_PLACES.sub("\u2060", text)


def data(rows: pl.DataFrame) -> alt.Chart:
    texts = (
        pl.Series(column.name, [text and inert(text) for text in column], pl.String)
        for column in rows.select(cs.string())
    )
    return alt.Chart(rows.with_columns(*texts, cs.date().cast(pl.String)))


def layered(*layers: Any, height: int) -> alt.LayerChart:
    return alt.LayerChart(layer=list(layers), width="container", height=height)


def legend(labels: Sequence[str], **style: Any) -> alt.Legend:
    """As many columns as fit half a laptop's page, or a phone."""
    letters = min(max(map(len, labels)), LEGEND_LETTERS) + 6
    return alt.Legend(
        title=None,
        orient=style.pop("orient", "top"),
        columns=alt.ExprRef(f"{IS_NARROW} ? {max(36 // letters, 1)} : {max(56 // letters, 1)}"),
        # A long name is wrapped and not cut, since names often differ only at the end.
        labelExpr=f"split(replace(datum.label, regexp('{_LEGEND_LINE}', 'gu'), '$&\\n'), '\\n')",
        labelLimit=0,
        **style,
    )


class Palette:
    """Encodes the `series` column. A name looks the same in every chart that is given `names`."""

    def __init__(
        self, names: Sequence[str], present: pl.Series, *, has_legend: bool = True
    ) -> None:
        there = set(present)
        self._places = [place for place, name in enumerate(names) if name in there]
        self.names = [inert(names[place]) for place in self._places]
        self._has_legend = has_legend and len(names) > 1

    def _scale(self, looks: Sequence[Any]) -> alt.Scale:
        return alt.Scale(domain=self.names, range=[looks[place] for place in self._places])

    def _legend(self, **style: Any) -> alt.Legend | None:
        return legend(self.names, symbolOpacity=1, **style) if self._has_legend else None

    def colour(self) -> dict[str, Any]:
        """For a layer that goes with `lines` or `points`."""
        return {"color": alt.Color("series:N", scale=self._scale(COLOURS), legend=self._legend())}

    def lines(self, **style: Any) -> dict[str, Any]:
        key = self._legend(symbolType="stroke", symbolSize=700, symbolStrokeWidth=2.5, **style)
        return {
            "color": alt.Color("series:N", scale=self._scale(COLOURS), legend=key),
            "strokeDash": alt.StrokeDash("series:N", scale=self._scale(DASHES), legend=key),
        }

    def points(self) -> dict[str, Any]:
        shape = alt.Shape("series:N", scale=self._scale(SHAPES), legend=self._legend())
        return self.colour() | {"shape": shape}


def tips(**titles: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{column}:N", title=inert(title)) for column, title in titles.items()]


def share_axis(channel: Any, column: str, title: str) -> Any:
    return channel(
        f"{column}:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(tickCount=5)
    )


def guide_line(points: dict[str, list[float]], x: str, y: str) -> Layer:
    line = data(pl.DataFrame(points)).mark_line(color=GREY, strokeWidth=1, opacity=0.7)
    return line.encode(x=f"{x}:Q", y=f"{y}:Q")
