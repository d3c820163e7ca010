"""Confusion matrices, with the truth in rows."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import INK, data, inert, layered, tips
from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._report.cutoffs import positive_label
from evalframe._report.tables import column, table
from evalframe._wording.numbers import amount, percent

MOST_CLASSES = 12


def section(content: Content) -> Section:
    rows = content.rows("confusion", IS_OVERALL, IS_POOLED)
    if content.task.has_cutoff:
        # The slider already shows the matrix of a cut-off.
        with_slider = content.rows("curves", IS_OVERALL, IS_POOLED).drop_nulls(["tpr", "fpr"])
        rows = rows.filter(
            pl.col("threshold").is_null() | ~pl.col("model").is_in(with_slider["model"].to_list())
        )
    counts = "sums of weights" if content.settings.get("weight") else "counts"
    models = [model for model in content.best_models() if model in rows["model"]]
    return Section(
        "Confusion matrix",
        f"The numbers are {counts}. The darker a cell, the larger its share of that true class.",
        {"": [_figure(content, model, rows.filter(model=model)) for model in models]},
    )


def _figure(content: Content, model: str, rows: pl.DataFrame) -> Figure:
    sizes = (
        rows.unpivot(["truth", "predicted"], index="weight").group_by("value").agg(pl.sum("weight"))
    )
    commonest = sizes.sort("weight", "value", descending=True)["value"].head(MOST_CLASSES)
    classes = commonest.to_frame().sort(pl.col("value").cast(pl.Float64, strict=False), "value")[
        "value"
    ]
    if content.task.has_cutoff:
        # The positive class comes first, as it does in the slider's matrix.
        positive = positive_label(content, classes.to_list())
        classes = classes.gather(classes.ne_missing(positive).arg_sort())
    share = pl.col("weight") / pl.col("weight").sum().over("truth")
    cells = (
        classes.to_frame("truth")
        .join(classes.to_frame("predicted"), how="cross", maintain_order="left_right")
        .join(
            rows.with_columns(share=share.fill_nan(0)),
            on=["truth", "predicted"],
            how="left",
            maintain_order="left",
        )
        .select("truth", "predicted", pl.col("weight", "share").fill_null(0))
    )
    layers = cell_layers(cells, classes.to_list(), classes.to_list())
    chart = layered(*layers, height=min(64 * len(classes), 380))
    caption = showing(MOST_CLASSES, sizes.height, "classes, the commonest")
    numbers = table(
        cells,
        *(column("Truth", "truth"), column("Predicted", "predicted"), column("Count", "weight")),
        column("Of the true class", "share", percent),
    )
    return Figure(f"confusion/{model}", model, chart, caption, numbers=numbers)


def cell_layers(
    cells: pl.DataFrame, truths: Sequence[str], predictions: Sequence[str], *, large: bool = False
) -> list[alt.Chart]:
    """`cells` has `truth`, `predicted`, `weight`, `share` and, when large, `meaning`."""
    texts = list(map(amount, cells["weight"]))
    cells = cells.with_columns(pl.col("share").round(4), count=pl.Series(texts)).drop("weight")
    upright: dict[str, Any] = (
        {"labelAngle": -90, "labelAlign": "center", "labelPadding": 10} if large else {}
    )
    plain: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 6}
    # A long name loses its middle, since names often differ at the end.
    plain["labelExpr"] = "truncate(datum.value, 16, 'center')"
    is_crowded = len(predictions) * max(map(len, predictions)) > 32
    base = data(cells).encode(
        x=alt.X(
            "predicted:N",
            title="Predicted",
            scale=alt.Scale(domain=list(map(inert, predictions))),
            axis=alt.Axis(labelAngle=-40 if is_crowded else 0, **plain),
        ),
        y=alt.Y(
            "truth:N",
            title="Truth",
            scale=alt.Scale(domain=list(map(inert, truths))),
            axis=alt.Axis(**plain | upright),
        ),
        tooltip=[
            *tips(truth="Truth", predicted="Predicted", count="Count"),
            alt.Tooltip("share:Q", title="Of the true class", format=".1%"),
        ],
    )
    shade = alt.Scale(domain=[0, 1], range=["#f1f6fb", "#08519c"], interpolate="rgb")
    ink = alt.ExprRef(f"datum.share > 0.6 ? 'white' : '{INK}'")
    size = 22 if large else 13 if len(truths) < 7 else 10
    layers = [
        base.mark_rect(stroke="white", strokeWidth=2).encode(
            color=alt.Color("share:Q", scale=shade, legend=None)
        ),
        base.mark_text(color=ink, fontSize=size, dy=-8 * large).encode(text="count:N"),
    ]
    if large:
        layers.append(base.mark_text(color=ink, fontSize=12, dy=15).encode(text="meaning:N"))
    return layers
