"""The rows of largest loss. Only an evaluation that was asked for them has any."""

import altair as alt
import polars as pl

from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import Palette, data, layered, tips
from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._report.tables import column, table
from evalframe._wording.numbers import number

MOST_ROWS = 100
MOST_BARS = 15
_FACTS = {"truth": "Truth", "prediction": "Prediction", "score": "Score", "loss": "Loss"}


def section(content: Content) -> Section:
    rows = content.rows("worst", IS_OVERALL, IS_POOLED, content.is_drawn).sort("rank")
    models = [model for model in content.best_models() if model in rows["model"]]
    return Section(
        "Worst rows",
        "The rows that each model got most wrong. Look here first for wrong labels, faulty "
        "inputs, and cases that the model has never seen.",
        {
            model if models[1:] else "": [_figure(content, rows.filter(model=model))]
            for model in models
        },
        chooser="Model",
        omitted=[showing(MOST_ROWS, max(rows["rank"], default=0), "rows")],
    )


def _figure(content: Content, rows: pl.DataFrame) -> Figure:
    facts = {name: heading for name, heading in _FACTS.items() if rows[name].count()}
    rows = rows.head(MOST_ROWS)
    if content.task.predicts_numbers:
        rows = rows.with_columns(_as_numbers(rows[name]) for name in ("truth", "prediction"))
    top = rows.head(MOST_BARS)
    texts = {
        name: pl.Series([number(one) if isinstance(one, float) else one for one in top[name]])
        for name in facts
    }
    bars = top.select("rank", size="loss", series="model", row=pl.format("#{}: {}", "rank", "id"))
    chart = (
        data(bars.with_columns(**texts))
        .mark_bar(size=14)
        .encode(
            x=alt.X("size:Q", title="Loss", axis=alt.Axis(tickCount=5)),
            y=alt.Y("row:N", title=None, sort=alt.SortField("rank"), axis=alt.Axis(labelLimit=140)),
            tooltip=tips(row="Row", **facts),
            **Palette(content.best_models(), bars["series"], has_legend=False).colour(),
        )
    )
    has_ids = content.settings.get("id") or content.settings.get("query")
    named = "id" if has_ids else "place in the input, counted from 0"
    numbers = table(
        rows,
        *(column("Rank", "rank"), column("Row", "id")),
        *(column(heading, name) for name, heading in facts.items()),
    )
    caption = f"The worst {top.height}, each with its rank and its {named}."
    return Figure("worst", "", layered(chart, height=24 * top.height), caption, numbers=numbers)


def _as_numbers(texts: pl.Series) -> pl.Series:
    """So that they are rounded and sorted as numbers. A list of several outputs stays text."""
    numbers = texts.cast(pl.Float64, strict=False)
    return numbers if numbers.count() == texts.count() else texts
