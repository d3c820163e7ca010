"""Values as points with intervals, a row per segment, class or finding."""

import re
from collections.abc import Sequence
from textwrap import wrap

import altair as alt
import polars as pl
import polars.selectors as cs

from evalframe._report.charts.style import (
    GREY,
    IS_NARROW,
    Layer,
    Palette,
    data,
    inert,
    layered,
    tips,
)
from evalframe._wording.numbers import Row, bracketed_interval, number

ROW_HEIGHT, POINT_HEIGHT, LINE_HEIGHT = 34, 11, 14
LETTERS, MOST_LINES = 20, 6


def with_value_text(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `value_text`, the value and interval as a tooltip shows them."""
    return rows.with_columns(
        value_text=pl.Series(map(_value_text, rows.to_dicts()), dtype=pl.String)
    )


def _value_text(row: Row) -> str:
    return "none" if row["value"] is None else number(row["value"]) + bracketed_interval(row)


def numbered(place: pl.Expr, *lines: pl.Expr) -> pl.Expr:
    """A chart row's key: a hidden number that sorts it and makes it unique, then its label."""
    label = pl.concat_str(*lines, separator="\n", ignore_nulls=True)
    return pl.format(
        "{}\n{}", place.cast(pl.String).str.zfill(4), label.map_elements(_wrapped, pl.String)
    )


def _wrapped(label: str) -> str:
    """Wrapped for a phone. A long label loses its middle, since names often differ at the end."""
    label = re.sub(r"(\[[^\s,]+,) ", "\\1\u00a0", label)  # A band stays on one line.
    lines = [part for line in label.split("\n") for part in wrap(line, LETTERS) or [""]]
    return "\n".join(lines if len(lines) <= MOST_LINES else [*lines[:2], "…", *lines[-3:]])


def model_row(models: Sequence[str]) -> pl.Expr:
    return numbered(pl.col("model").replace_strict(models, range(len(models))), pl.col("model"))


def row_axis() -> alt.Y:
    axis = alt.Axis(
        labelExpr="slice(split(datum.value, '\\n'), 1)",
        labelLimit=160,
        labelOffset=alt.ExprRef(f"-{LINE_HEIGHT / 2} * (length(split(datum.value, '\\n')) - 2)"),
        labelLineHeight=LINE_HEIGHT,
        labelPadding=8,
        ticks=False,
        domain=False,
        grid=True,
        tickBand="extent",
    )
    return alt.Y(
        "row:N",
        title=None,
        axis=axis,
        scale=alt.Scale(type="band", paddingInner=0, paddingOuter=0),
    )


def value_axis(column: str, title: str) -> alt.X:
    scale = alt.Scale(zero=False, padding=10, nice=False)
    # On a phone a long title has room only under the rows' labels.
    anchor = alt.ExprRef(f"{IS_NARROW} && {len(title)} > {LETTERS} ? 'end' : 'middle'")
    axis = alt.Axis(tickCount=5, titleAnchor=anchor)
    return alt.X(f"{column}:Q", title=inert(title), scale=scale, axis=axis)


def interval_chart(
    rows: pl.DataFrame,
    models: Sequence[str],
    title: str,
    *,
    behind: Sequence[Layer] = (),
    has_legend: bool = True,
) -> alt.LayerChart:
    """`rows` has `row`, `model`, `value`, `ci_low`, `ci_high`, and `about` for the tooltip.

    A point whose `verdict` is unclear is hollow.
    """
    palette = Palette(models, rows["model"], has_legend=has_legend)
    drawn = with_value_text(rows).select(
        "row",
        "about",
        "value_text",
        "value",
        "ci_low",
        "ci_high",
        cs.matches("^verdict$"),
        series="model",
    )
    points_in_row = rows.group_by("row").len()["len"].sort()[-1]
    base = data(drawn).encode(
        y=row_axis(), tooltip=tips(about="Where", series="Model", value_text="Value")
    )
    if points_in_row > 1:
        base = base.encode(
            yOffset=alt.YOffset("series:N", scale=alt.Scale(domain=palette.names, paddingOuter=0.6))
        )
    intervals = base.mark_rule(strokeWidth=2, opacity=0.6).encode(
        x=value_axis("ci_low", title), x2="ci_high:Q", **palette.colour()
    )
    points = base.mark_point(filled=True, size=65, opacity=1).encode(
        x=value_axis("value", title), **palette.points()
    )
    layers = [*behind, *[intervals] * bool(rows["ci_low"].count()), points]
    if "verdict" in rows and "unclear" in rows["verdict"]:
        holes = base.mark_point(filled=True, size=22, opacity=1, color="white").encode(
            x=value_axis("value", title), shape=palette.points()["shape"]
        )
        layers.append(holes.transform_filter("datum.verdict == 'unclear'"))
    lines = rows["row"].str.count_matches("\n").sort()[-1]
    tall = POINT_HEIGHT * (len(palette.names) + 1) if points_in_row > 1 else 0
    step = max(ROW_HEIGHT, tall, LINE_HEIGHT * lines + 10)
    return layered(*layers, height=step * rows["row"].n_unique())


def zero_line() -> Layer:
    return data(pl.DataFrame({"value": [0.0]})).mark_rule(color=GREY).encode(x="value:Q")
