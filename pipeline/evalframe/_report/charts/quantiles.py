"""Whether a forecast's intervals hold the truth as often as they promise."""

import altair as alt
import polars as pl

from evalframe._report.charts.points import with_value_text
from evalframe._report.charts.section import Figure, Section
from evalframe._report.charts.style import Palette, data, guide_line, layered, share_axis, tips
from evalframe._report.content import Content
from evalframe._report.quantiles import coverages
from evalframe._report.tables import column, estimate, model_column, table
from evalframe._wording.numbers import percent


def section(content: Content) -> Section:
    rows = coverages(content).filter(content.is_drawn)
    return Section(
        "Coverage of the forecasts",
        "An 80% interval should hold the truth 80% of the time, which is the grey diagonal. Below "
        "it the intervals miss too often, and above it they are wider than they need be.",
        {"": [_figure(content, rows)] if rows.height else []},
    )


def _figure(content: Content, rows: pl.DataFrame) -> Figure:
    palette = Palette(content.best_models(), rows["model"])
    drawn = with_value_text(rows).select(
        *("promised", "value", "ci_low", "ci_high", "value_text"), series="model"
    )
    base = data(drawn).encode(
        x=share_axis(alt.X, "promised", "Promised share"),
        tooltip=tips(series="Model", promised="Promised", value_text="Covered"),
    )
    covered, low = (share_axis(alt.Y, name, "Share covered") for name in ("value", "ci_low"))
    has_intervals = bool(rows["ci_low"].count())
    bars = base.mark_rule(opacity=0.5).encode(y=low, y2="ci_high:Q", **palette.colour())
    chart = layered(
        guide_line({"promised": [0, 1], "value": [0, 1]}, "promised", "value"),
        *[bars] * has_intervals,
        base.mark_line(strokeWidth=1.5, opacity=0.6).encode(y=covered, **palette.colour()),
        base.mark_point(filled=True, size=65, opacity=1).encode(y=covered, **palette.points()),
        height=280,
    )
    numbers = table(
        rows,
        *model_column(rows),
        column("Promised", "promised"),
        estimate("Covered"),
        *[column("Mean width", "width")] * bool(rows["width"].count()),
    )
    caption = f"An upright line is a point's {percent(content.confidence)} interval."
    title = "Coverage against its promise"
    return Figure("coverage", title, chart, caption * has_intervals, numbers=numbers)
