"""The spread of a metric over folds."""

import altair as alt
import polars as pl

from evalframe._report.charts.points import model_row, row_axis, value_axis, with_value_text
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import GREY, INK, Palette, data, layered, legend, tips
from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, MOST_METRICS, Content
from evalframe._report.tables import column, estimate, model_column, table
from evalframe._wording.numbers import percent

MOST_FOLDS = 100
_KINDS = {"one fold": "circle", "mean": "diamond", "training mean": "triangle-up"}


def section(content: Content) -> Section:
    folds = content.rows("metrics", IS_OVERALL, ~IS_POOLED, HAS_VALUE, content.is_drawn)
    means = content.rows("fold_summary", IS_OVERALL, content.is_drawn).drop_nulls("mean")
    spread = means.filter(pl.col("n_folds") > 1)["metric_name"]
    metric_names = [metric_name for metric_name in content.metric_names if metric_name in spread]
    names = folds["fold"].unique().sort()
    folds = folds.filter(pl.col("fold").is_in(names.head(MOST_FOLDS).to_list()))
    return Section(
        "Spread over folds",
        f"The line is the mean's {percent(content.confidence)} interval, which allows for the "
        "folds sharing training rows."
        + " A training mean far from the folds means overfitting."
        * bool(means["train_mean"].count()),
        {
            metric_name: [
                _figure(
                    content,
                    folds.filter(metric_name=metric_name),
                    means.filter(metric_name=metric_name),
                )
            ]
            for metric_name in metric_names[:MOST_METRICS]
        },
        chooser="Metric",
        omitted=[
            showing(MOST_METRICS, len(metric_names), "metrics"),
            showing(MOST_FOLDS, len(names), "folds; the means cover them all"),
        ],
    )


def _figure(content: Content, folds: pl.DataFrame, means: pl.DataFrame) -> Figure:
    models, metric_name = content.best_models(), means["metric_name"][0]
    row = model_row(models)
    bare = {"ci_low": None, "ci_high": None}
    kinds = (
        folds.with_columns(**bare),
        means.with_columns(value="mean"),
        means.with_columns(value="train_mean", **bare).filter(HAS_VALUE),
    )
    points = pl.concat(
        with_value_text(rows).select(
            *("value", "value_text", "fold", "model", pl.col("ci_low", "ci_high").cast(pl.Float64)),
            row=row,
            series="model",
            kind=pl.lit(kind),
        )
        for kind, rows in zip(_KINDS, kinds, strict=True)
    ).with_columns(about=pl.coalesce("fold " + pl.col("fold"), "kind"))
    present = points["kind"].unique(maintain_order=True).to_list()
    colour = Palette(models, points["series"], has_legend=False).colour()
    base = data(points.drop("fold", "model", "ci_low", "ci_high")).encode(
        x=value_axis("value", metric_name),
        y=row_axis(),
        shape=alt.Shape(
            "kind:N",
            scale=alt.Scale(domain=present, range=[_KINDS[kind] for kind in present]),
            legend=legend(present, symbolFillColor=GREY, symbolOpacity=1),
        ),
        tooltip=tips(series="Model", about="Point", value_text="Value"),
    )
    each = base.transform_filter("datum.kind == 'one fold'")
    summed = base.transform_filter("datum.kind != 'one fold'")
    intervals = data(means.select("ci_low", "ci_high", row=row)).mark_rule(color=INK, yOffset=7)
    intervals = intervals.encode(x=value_axis("ci_low", metric_name), x2="ci_high:Q", y=row_axis())
    chart = layered(
        each.mark_point(filled=True, size=60, opacity=0.6, yOffset=-7).encode(**colour),
        *[intervals] * bool(means["ci_low"].count()),
        summed.mark_point(filled=True, size=110, opacity=1, color=INK, yOffset=7),
        height=56 * means.height,
    )
    listed = points.sort("row", pl.col("kind") == "one fold", maintain_order=True)
    numbers = table(listed, column("Point", "about"), *model_column(points), estimate(metric_name))
    return Figure("folds", "", chart, numbers=numbers)
