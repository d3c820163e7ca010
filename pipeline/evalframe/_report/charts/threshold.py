"""A slider over a model's cut-offs that moves the confusion matrix, precision and recall."""

import altair as alt
import polars as pl

from evalframe._report import curves
from evalframe._report.charts.confusion import cell_layers
from evalframe._report.charts.section import Figure, Section
from evalframe._report.charts.style import INK, Layer, Palette, data, share_axis
from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._report.cutoffs import cutoff_text, used_cutoff
from evalframe._report.tables import column, table
from evalframe._wording.numbers import number

IS_CHOSEN = "datum.step == cutoff"
_CELLS = {
    "tp": ("positive", "flagged", "hits"),
    "fn": ("positive", "not flagged", "misses"),
    "fp": ("negative", "flagged", "false alarms"),
    "tn": ("negative", "not flagged", "rightly passed"),
}


def section(content: Content) -> Section:
    rows = content.rows("curves", IS_OVERALL, IS_POOLED, pl.col("target").is_null())
    rows = rows.drop_nulls(["tpr", "fpr"])
    weighted = " sums of weights" if content.settings.get("weight") else ""
    return Section(
        "Choosing a cut-off",
        "Move the slider to trade misses for false alarms. Each stop is a real cut-off, and the "
        f"counts are exact{weighted}. The numbers under the chart have each cut-off in full.",
        {
            model: [_figure(content, model, rows.filter(model=model))]
            for model in content.best_models()
            if model in rows["model"]
        },
        chooser="Model",
    )


def _figure(content: Content, model: str, curve: pl.DataFrame) -> Figure:
    stops = curves.in_order(curve).select("threshold", *curves.COUNTS, in_use=False)
    if used := used_cutoff(content, model):
        exact = pl.DataFrame([used]).with_columns(in_use=True)
        stops = pl.concat([exact, stops]).unique("threshold", keep="first")
    tp, fp, fn = pl.col("tp"), pl.col("fp"), pl.col("fn")
    stops = (
        stops.sort("threshold", nulls_last=True)
        .with_columns(precision=(tp / (tp + fp)).fill_nan(None), recall=tp / (tp + fn))
        .with_row_index("step")
    )
    stops = stops.with_columns(cutoff_text=_cutoff_texts(stops), rates_text=_rates_texts(stops))
    nearest_to_even = (stops["fp"] - stops["fn"]).abs().arg_min()
    slider = alt.param(
        name="cutoff",
        value=stops["in_use"].arg_max() if used else nearest_to_even,
        bind=alt.binding_range(min=0, max=stops.height - 1, step=1, name="Cut-off "),
    )
    chart = alt.ConcatChart(concat=[_matrix(stops), _rates(stops)], columns=2, spacing=40)
    separate = chart.resolve_scale(color="independent", strokeDash="independent")
    # The page gives these to a screen reader, in place of the stop's number.
    announced = stops.select(pl.format("{}. {}", "cutoff_text", "rates_text")).to_series()
    separate.usermeta = {"stops": announced.to_list()}
    numbers = table(
        stops.drop_nulls("threshold"),
        column("Cut-off", "threshold", repr),
        *(column("Precision", "precision", number), column("Recall", "recall", number)),
        *(column(meaning.capitalize(), count) for count, (*_, meaning) in _CELLS.items()),
    )
    return Figure("threshold", "", separate.add_params(slider), numbers=numbers)


def _cutoff_texts(stops: pl.DataFrame) -> pl.Series:
    cuts = stops["threshold"].drop_nulls().to_list()
    texts = [
        cutoff_text(
            cut, *cuts[max(place - 1, 0) : place], *cuts[place + 1 : place + 2]
        ).capitalize()
        + " (in use)" * stops["in_use"][place]
        for place, cut in enumerate(cuts)
    ]
    return pl.Series(texts + ["Nothing is flagged"] * (stops.height - len(cuts)))


def _rates_texts(stops: pl.DataFrame) -> pl.Series:
    return pl.Series(
        f"Precision {'none' if precision is None else number(precision)}, recall {number(recall)}"
        for precision, recall in stops.select("precision", "recall").iter_rows()
    )


def _headline(stops: pl.DataFrame, texts: str) -> Layer:
    rows = data(stops.select("step", text=texts)).transform_filter(IS_CHOSEN)
    text = rows.mark_text(align="left", fontSize=14, fontWeight=600, color=INK, y=-16, x=0)
    return text.encode(text="text:N")


def _matrix(stops: pl.DataFrame) -> alt.LayerChart:
    cells = pl.concat(
        stops.select(
            "step",
            truth=pl.lit(truth),
            predicted=pl.lit(predicted),
            weight=count,
            meaning=pl.lit(meaning),
        )
        for count, (truth, predicted, meaning) in _CELLS.items()
    )
    cells = cells.with_columns(
        share=pl.col("weight") / pl.col("weight").sum().over("step", "truth")
    )
    layers = cell_layers(cells, ["positive", "negative"], ["flagged", "not flagged"], large=True)
    chosen = [layer.transform_filter(IS_CHOSEN) for layer in layers]
    return alt.LayerChart(layer=[*chosen, _headline(stops, "cutoff_text")], width=270, height=220)


def _rates(stops: pl.DataFrame) -> alt.LayerChart:
    names = ["precision", "recall"]
    rates = stops.drop_nulls("threshold").unpivot(
        names, index=["step", "threshold"], variable_name="series"
    )
    lines = Palette(names, rates["series"]).lines(orient="bottom")
    # Where nothing is flagged the chosen layers have no rows, from which Vega could find a domain.
    scale = alt.Scale(domain=rates["threshold"].gather([0, -1]).to_list(), nice=True)
    x = alt.X("threshold:Q", title="Cut-off", scale=scale, axis=alt.Axis(tickCount=5))
    base = data(rates).encode(x=x)
    y = share_axis(alt.Y, "value", "")
    layers = [
        base.mark_line(strokeWidth=2).encode(y=y, **lines),
        base.transform_filter(IS_CHOSEN).mark_rule(color=INK, opacity=0.4),
        base.transform_filter(IS_CHOSEN)
        .mark_circle(size=90, opacity=1)
        .encode(y=y, color=lines["color"]),
        _headline(stops, "rates_text"),
    ]
    return alt.LayerChart(layer=layers, width=270, height=220)
