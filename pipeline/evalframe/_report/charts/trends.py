"""Metrics over time."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from evalframe._report.charts.points import with_value_text
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import INK, Layer, Palette, data, inert, layered, tips
from evalframe._report.content import HAS_VALUE, IS_OVERALL, MOST_METRICS, Content
from evalframe._report.gates import limit
from evalframe._tables import PERIOD_UNITS
from evalframe._wording.numbers import percent

MOST_POINTS = 600
MOST_TICKS = 7


def section(content: Content) -> Section:
    history = content.history.filter(content.is_drawn)
    if history["period"].n_unique() < 2:
        return Section("", "", {})
    rows, omitted = recent(history)
    whole = rows.filter(
        pl.col("metric_name").is_in(content.summary["metric_name"].to_list()), HAS_VALUE
    )
    metric_names = content.by_interest(whole)["metric_name"].unique(maintain_order=True)
    checks = content.table("checks").filter(IS_OVERALL, pl.col("baseline").is_null())
    bounds = checks.join(
        rows.lazy(), on=["grain", "period", "model", "metric_name"], how="semi"
    ).collect()
    return Section(
        "Trends",
        f"Each {rows['grain'][0]} on its own. The bands are {percent(content.confidence)} "
        "intervals: movement within a band may be noise.",
        {
            metric_name: [
                _figure(
                    content,
                    rows.filter(metric_name=metric_name),
                    bounds.filter(metric_name=metric_name),
                )
            ]
            for metric_name in metric_names[:MOST_METRICS]
        },
        chooser="Metric",
        omitted=[omitted, showing(MOST_METRICS, len(metric_names), "metrics")],
        spans_periods=True,
    )


def _figure(content: Content, rows: pl.DataFrame, bounds: pl.DataFrame) -> Figure:
    about = rows.with_columns(about=pl.format("{} rows", "n"))
    return Figure(
        "trend",
        "",
        over_time(content, about, content.best_models(), rows["metric_name"][0], bounds),
    )


def recent(rows: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    periods = rows["period"].unique().sort()
    most = MOST_POINTS // rows["model"].n_unique()
    note = showing(most, len(periods), f"{rows['grain'][0]}s, the newest")
    return rows.filter(pl.col("period") >= periods.tail(most)[0]), note


def over_time(
    content: Content,
    rows: pl.DataFrame,
    models: Sequence[str],
    title: str,
    bounds: pl.DataFrame,
    *,
    marks: Sequence[Layer] = (),
) -> alt.LayerChart:
    """Lines and bands of `value`, broken where a period is missing, and the gates' bounds."""
    palette = Palette(models, rows["model"])
    grain = rows["grain"][0]
    x = _time_axis(grain, rows["period"])
    follows = pl.col("period").shift().dt.offset_by(f"1{PERIOD_UNITS[grain]}") == pl.col("period")
    drawn = with_value_text(rows.sort("period")).select(
        *("period", "about", "value_text", pl.col("value", "ci_low", "ci_high").round_sig_figs(7)),
        series="model",
        day=pl.col("period").cast(pl.String),
        stretch=(~follows).cum_sum().fill_null(0).over("model"),
    )
    base = data(drawn).encode(x=x, detail="stretch:N")
    y = alt.Y(
        "value:Q",
        title=inert(title),
        scale=alt.Scale(zero=False, padding=10, nice=False),
        axis=alt.Axis(tickCount=6),
    )
    lines = palette.lines()
    band = base.mark_area(opacity=0.13).encode(y="ci_low:Q", y2="ci_high:Q", color=lines["color"])
    # A period with no neighbour has a band of no width.
    alone = drawn.filter(pl.len().over("series", "stretch") == 1)
    bars = data(alone).mark_rule(strokeWidth=6, opacity=0.25)
    bars = bars.encode(x=x, y="ci_low:Q", y2="ci_high:Q", color=lines["color"])
    layers = [
        *[band] * bool(drawn["ci_low"].count()),
        *[bars] * bool(alone["ci_low"].count()),
        base.mark_line(strokeWidth=2).encode(y=y, **lines),
        base.mark_circle(size=28 if drawn.height < 200 else 8, opacity=1).encode(
            y=y,
            color=lines["color"],
            tooltip=tips(day="Period", series="Model", value_text="Value", about="From"),
        ),
    ]
    return layered(*layers, *_bound_layers(content, bounds, x), *marks, height=260)


def _time_axis(grain: str, periods: pl.Series) -> alt.X:
    """Ticks on real periods, in UTC so that a date is the same for a reader in any time zone."""
    dates = periods.unique().sort()
    ticks = dates.reverse().gather_every(-(-len(dates) // MOST_TICKS)).reverse()
    year = " %Y" * (dates.dt.year().n_unique() > 1)
    axis = alt.Axis(
        values=ticks.dt.epoch("ms").to_list(),
        format="%b %Y" if grain == "month" else "%-d %b" + year,
        grid=False,
        labelOverlap=True,
        labelSeparation=10,
    )
    return alt.X("period:T", title=None, scale=alt.Scale(type="utc", padding=10), axis=axis)


def _bound_layers(content: Content, bounds: pl.DataFrame, x: alt.X) -> list[alt.Chart]:
    """A bound that never changed spans the chart; any other is drawn as it stood each period."""
    if bounds.is_empty():
        return []
    rows = bounds.select("gate", "period", "bound").unique().sort("gate", "period")
    is_fixed = pl.col("bound").n_unique().over("gate") == 1
    labels = rows.group_by("gate", maintain_order=True).last()
    texts = [f"{row['gate']}: {limit(content, row)}" for row in labels.iter_rows(named=True)]
    labels = labels.with_columns(text=pl.Series(texts))
    style: dict[str, Any] = {"align": "left", "x": 4, "dy": -8, "fontWeight": 600, "limit": 280}
    if rows.filter(~is_fixed).height:
        # A label gives the newest bound, so it belongs at that end of the line.
        style |= {"align": "right", "x": alt.ExprRef("width - 20")}
    text = data(labels).encode(y="bound:Q", text="text:N")
    fixed = data(rows.filter(is_fixed).select("bound").unique(maintain_order=True))
    moving = data(rows.filter(~is_fixed)).mark_line(color=INK, strokeWidth=1.5, interpolate="step")
    return [
        *[fixed.mark_rule(color=INK, strokeWidth=1.5).encode(y="bound:Q")] * len(fixed.data[:1]),
        *[moving.encode(x=x, y="bound:Q", detail="gate:N")] * len(moving.data[:1]),
        text.mark_text(stroke="white", strokeWidth=4, aria=False, **style),
        text.mark_text(color=INK, **style),
    ]
