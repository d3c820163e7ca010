"""The rows of largest loss. Only an evaluation that was asked for them has any."""

import altair as alt
import polars as pl

from evalframe._report.charts.points import LINE_HEIGHT, numbered, row_axis
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import Palette, data, layered, tips
from evalframe._report.content import Content
from evalframe._report.tables import column, table
from evalframe._report.worst import facts_of, worst_rows
from evalframe._wording.numbers import number

MOST_ROWS = 100
MOST_BARS = 15


def section(content: Content) -> Section:
    rows = worst_rows(content, content.best_models())
    units = content.task.unit_nouns[1]
    models = [model for model in content.best_models() if model in rows["model"]]
    return Section(
        f"Worst {units}",
        f"The {units} on which each model does worst. Look here first for wrong labels, faulty "
        "inputs, and cases that the model has never seen.",
        {
            model if models[1:] else "": [_figure(content, rows.filter(model=model))]
            for model in models
        },
        chooser="Model",
        omitted=[showing(MOST_ROWS, max(rows["rank"], default=0), units)],
    )


def _figure(content: Content, rows: pl.DataFrame) -> Figure:
    facts = {name: heading.capitalize() for name, heading in facts_of(content, rows).items()}
    unit = content.task.unit_nouns[0].capitalize()
    rows = rows.head(MOST_ROWS)
    top = rows.head(MOST_BARS)
    texts = {
        name: pl.Series([number(one) if isinstance(one, float) else one for one in top[name]])
        for name in facts
    }
    measure = "loss" if "loss" in facts else "score"
    label = numbered(pl.col("rank"), pl.format("#{}: {}", "rank", "id"))
    bars = top.select("id", size=measure, series="model", row=label)
    base = data(bars.with_columns(**texts))
    # The worst scores are often 0, which a bar would not show.
    marks = base.mark_bar(size=14) if measure == "loss" else base.mark_circle(size=90, opacity=1)
    chart = marks.encode(
        x=alt.X("size:Q", title=facts[measure], axis=alt.Axis(tickCount=5)),
        y=row_axis(),
        tooltip=tips(id=unit, **facts),
        **Palette(content.best_models(), bars["series"], has_legend=False).colour(),
    )
    lines = max(row.count("\n") for row in bars["row"])
    height = (10 + LINE_HEIGHT * lines) * top.height
    has_ids = content.settings.get("id") or content.settings.get("query")
    named = "id" if has_ids else "place in the input, counted from 0"
    numbers = table(
        rows,
        *(column("Rank", "rank"), column(unit, "id")),
        *(column(heading, name) for name, heading in facts.items()),
    )
    caption = f"The worst {top.height}, each with its rank and its {named}."
    return Figure("worst", "", layered(chart, height=height), caption, numbers=numbers)
