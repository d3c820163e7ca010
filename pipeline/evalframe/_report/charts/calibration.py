"""Whether scores mean what they say."""

import altair as alt
import polars as pl

from evalframe._report.charts.section import Figure, Section
from evalframe._report.charts.series import overlays
from evalframe._report.charts.style import Palette, data, guide_line, layered, share_axis, tips
from evalframe._report.content import Content

FEW_ROWS = 30


def section(content: Content) -> Section:
    drawn = overlays(content, "calibration")
    return Section(
        "Calibration",
        "Of the rows scored near 0.3, about 30% should be positive, which is the grey diagonal. "
        "Below it the scores are too high, and above it too low.",
        {choice: _figures(rows, drawn.names) for choice, rows in drawn.views.items()},
        chooser="Class",
        omitted=[drawn.omitted],
    )


def _figures(rows: pl.DataFrame, names: list[str]) -> list[Figure]:
    palette = Palette(names, rows["series"])
    bins = data(rows.select("series", "mean_score", "observed", "n")).encode(
        x=share_axis(alt.X, "mean_score", "Mean score"),
        tooltip=[
            *tips(series="Curve"),
            alt.Tooltip("mean_score:Q", title="Mean score", format=".3f"),
            alt.Tooltip("observed:Q", title="Share positive", format=".3f"),
            alt.Tooltip("n:Q", title="Rows", format=","),
        ],
    )
    faint = alt.ExprRef(f"datum.n < {FEW_ROWS} ? 0.35 : 1")

    def traced(y: alt.Y) -> list[alt.Chart]:
        return [
            bins.mark_line(strokeWidth=1.5, opacity=0.6).encode(y=y, **palette.colour()),
            bins.mark_point(filled=True, size=65, opacity=faint).encode(y=y, **palette.points()),
        ]

    diagonal = guide_line({"mean_score": [0, 1], "observed": [0, 1]}, "mean_score", "observed")
    observed = traced(share_axis(alt.Y, "observed", "Share that is positive"))
    sizes = alt.Y(
        "n:Q", title="Rows (log scale)", scale=alt.Scale(type="log"), axis=alt.Axis(tickCount=4)
    )
    caption = f"A faint point rests on under {FEW_ROWS} rows." * (rows["n"] < FEW_ROWS).any()
    return [
        Figure(
            "calibration", "Scores and outcomes", layered(diagonal, *observed, height=280), caption
        ),
        Figure("scores", "Rows in each band of scores", layered(*traced(sizes), height=280)),
    ]
