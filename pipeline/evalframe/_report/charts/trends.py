"""Metrics over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from evalframe._report.charts.points import with_value_text
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import INK, Layer, Palette, data, inert, layered, legend, tips
from evalframe._report.content import HAS_VALUE, IS_OVERALL, MOST_METRICS, Content
from evalframe._report.gaps import IS_PSI
from evalframe._report.gates import is_two_sided, limit
from evalframe._report.tables import TableColumn, column, estimate, model_column, table
from evalframe._tables import PERIOD_UNITS
from evalframe._wording.markup import Html
from evalframe._wording.names import is_window, period_name, span_name, window_parts
from evalframe._wording.numbers import percent

MOST_POINTS = 600
MOST_TICKS = 7
CROSS = "M-1,-1L1,1M-1,1L1,-1"


def section(content: Content) -> Section:
    timeline = content.timeline.filter(content.is_drawn, ~IS_PSI)
    if timeline["period"].n_unique() < 2:
        return Section("", "", {})
    rows, omitted = recent(timeline)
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
        f"The bands are {percent(content.confidence)} intervals: movement within a band may be "
        "noise." + " A window pools its rows, and is drawn at its end." * (len(content.grains) > 1),
        {
            metric_name: [
                _figure(content, part, bounds.filter(metric_name=metric_name, grain=grain))
                for grain, part in by_grain(content, rows.filter(metric_name=metric_name)).items()
            ]
            for metric_name in metric_names[:MOST_METRICS]
        },
        chooser="Metric",
        omitted=[omitted, showing(MOST_METRICS, len(metric_names), "metrics")],
        spans_periods=True,
    )


def _figure(content: Content, rows: pl.DataFrame, bounds: pl.DataFrame) -> Figure:
    grain, metric_name = rows["grain"][0], rows["metric_name"][0]
    about = rows.with_columns(about=pl.Series(map(content.units, rows["n"]), dtype=pl.String))
    return Figure(
        f"trend/{grain}" if is_window(grain) else "trend",
        grain_title(grain),
        over_time(content, about, content.best_models(), metric_name, bounds=bounds),
        numbers=period_table(rows, estimate(metric_name), column(content.size_heading, "n")),
    )


def by_grain(content: Content, rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The single periods' rows and then each window's, where they have a value."""
    parts = {grain: rows.filter(grain=grain) for grain in content.grains}
    return {grain: part for grain, part in parts.items() if part["value"].count()}


def grain_title(grain: str) -> str:
    return f"Windows of {span_name(grain)}" if is_window(grain) else f"Each {grain}"


def recent(rows: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    periods = rows["period"].unique().sort()
    most = MOST_POINTS // rows.n_unique(["model", "grain"])
    note = showing(most, len(periods), f"{window_parts(rows['grain'][0])[1]}s, the newest")
    return rows.filter(pl.col("period") >= periods.tail(most)[0]), note


def period_table(rows: pl.DataFrame, *columns: TableColumn) -> Html:
    """Of one grain, the newest first."""
    grain = rows["grain"][0]
    period = window_parts(grain)[1]
    heading = f"Last {period}" if is_window(grain) else period.capitalize()
    return table(
        rows.sort("period", "model", descending=[True, False]),
        column(heading, "period", lambda day: period_name(period, day).split()[-1]),
        *model_column(rows),
        *columns,
    )


def over_time(
    content: Content,
    rows: pl.DataFrame,
    models: Sequence[str],
    title: str,
    *,
    bounds: pl.DataFrame | None = None,
    marks: Mapping[str, str] = {},
    behind: Sequence[Layer] = (),
) -> alt.LayerChart:
    """Lines and bands of `value`, broken where a period is missing, and the gates' bounds.

    `marks` has a shape for each value of the rows' `mark` that is to be pointed out.
    """
    palette = Palette(models, rows["model"])
    grain = window_parts(rows["grain"][0])[1]
    x = _time_axis(grain, rows["period"])
    follows = pl.col("period").shift().dt.offset_by(f"1{PERIOD_UNITS[grain]}") == pl.col("period")
    drawn = with_value_text(rows.filter(HAS_VALUE).sort("period")).select(
        *("period", "about", "value_text", pl.col("value", "ci_low", "ci_high").round_sig_figs(7)),
        *["mark"] * bool(marks),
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
    tooltip = tips(day="Period", series="Model", value_text="Value", about="From")
    band = base.mark_area(opacity=0.13).encode(y="ci_low:Q", y2="ci_high:Q", color=lines["color"])
    # A period with no neighbour has a band of no width.
    alone = drawn.filter(pl.len().over("series", "stretch") == 1)
    bars = data(alone).mark_rule(strokeWidth=6, opacity=0.25)
    bars = bars.encode(x=x, y="ci_low:Q", y2="ci_high:Q", color=lines["color"])
    layers = [
        *behind,
        *[band] * bool(drawn["ci_low"].count()),
        *[bars] * bool(alone["ci_low"].count()),
        base.mark_line(strokeWidth=2).encode(y=y, **lines),
        base.mark_circle(size=28 if drawn.height < 200 else 8, opacity=1).encode(
            y=y, color=lines["color"], tooltip=tooltip
        ),
        *_bound_layers(content, bounds, x),
    ]
    if present := {mark: shape for mark, shape in marks.items() if mark in drawn["mark"]}:
        marked = data(drawn.filter(pl.col("mark").is_in(list(present))))
        shape = alt.Shape(
            "mark:N",
            scale=alt.Scale(domain=list(present), range=list(present.values())),
            legend=legend(list(present), orient="bottom"),
        )
        # A mark covers its point, so it needs that point's tooltip.
        points = marked.mark_point(color=INK, size=130, strokeWidth=1.8, opacity=1)
        layers.append(points.encode(x=x, y=y, shape=shape, tooltip=tooltip))
    return layered(*layers, height=260)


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


def _bound_layers(content: Content, bounds: pl.DataFrame | None, x: alt.X) -> list[alt.Chart]:
    """A bound that never changed spans the chart; any other is drawn as it stood each period."""
    if bounds is None or bounds.is_empty():
        return []
    rows = bounds.select("gate", "period", "bound", side=1).unique().sort("gate", "period")
    is_fixed = pl.col("bound").n_unique().over("gate", "side") == 1
    labels = rows.group_by("gate", maintain_order=True).last()
    texts = [f"{row['gate']}: {limit(content, row)}" for row in labels.iter_rows(named=True)]
    labels = labels.with_columns(text=pl.Series(texts))
    style: dict[str, Any] = {"align": "left", "x": 4, "dy": -8, "fontWeight": 600, "limit": 280}
    if rows.filter(~is_fixed).height:
        # A label gives the newest bound, so it belongs at that end of the line.
        style |= {"align": "right", "x": alt.ExprRef("width - 20")}
    mirrored = rows.filter(is_two_sided(content)).with_columns(-pl.col("bound"), side=-1)
    rows = pl.concat([rows, mirrored])
    text = data(labels).encode(y="bound:Q", text="text:N")
    fixed = data(rows.filter(is_fixed).select("bound").unique(maintain_order=True))
    moving = data(rows.filter(~is_fixed)).mark_line(color=INK, strokeWidth=1.5, interpolate="step")
    return [
        *[fixed.mark_rule(color=INK, strokeWidth=1.5).encode(y="bound:Q")] * len(fixed.data[:1]),
        *[moving.encode(x=x, y="bound:Q", detail=["gate:N", "side:N"])] * len(moving.data[:1]),
        text.mark_text(stroke="white", strokeWidth=4, aria=False, **style),
        text.mark_text(color=INK, **style),
    ]
