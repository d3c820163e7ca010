"""Whether predictions mean what they say: scores against outcomes, or numbers against the truth."""

import altair as alt
import polars as pl

from evalframe._inference.distributions import normal_quantile, wilson
from evalframe._records import record
from evalframe._report.charts.section import Figure, Section
from evalframe._report.charts.series import overlays
from evalframe._report.charts.style import Palette, data, guide_line, layered, tips
from evalframe._report.content import Content
from evalframe._report.tables import column, estimate, table
from evalframe._tasks.calibration import CROWDED
from evalframe._wording.numbers import interval, number, percent

FEW_ROWS = 30


@record
class _Words:
    section: str
    guide: str
    title: str
    predicted: str
    observed: str
    binned: str


_OF_SCORES = _Words(
    "Calibration",
    "Of the rows scored near 0.3, about 30% should be positive, which is the grey diagonal. "
    "Below it the scores are too high, and above it too low.",
    *("Scores and outcomes", "Mean score", "Share that is positive", "scores"),
)
_OF_NUMBERS = _Words(
    "Predicted against actual",
    "Each point is a band of rows with similar predictions. On the grey diagonal they are right "
    "on average. Below it the predictions are too high, and above it too low.",
    *("Predictions and outcomes", "Mean prediction", "Mean actual value", "predictions"),
)


def section(content: Content) -> Section:
    drawn, words = overlays(content, "calibration"), _words(content)
    return Section(
        words.section,
        words.guide,
        {choice: _figures(content, rows, drawn.names) for choice, rows in drawn.views.items()},
        chooser=content.task.target_nouns[0].capitalize(),
        omitted=[drawn.omitted],
    )


def _words(content: Content) -> _Words:
    return _OF_NUMBERS if content.task.predicts_numbers else _OF_SCORES


def _are_counts(content: Content) -> bool:
    """Whether a bin's share is of `n` independent rows, which is all that the table can tell."""
    is_clustered = content.overall["ci_method"].str.contains("cluster").any()
    is_plain = not any(map(content.settings.get, ("weight", "cluster", "no_intervals")))
    return is_plain and not is_clustered and not content.task.predicts_numbers


def _with_intervals(content: Content, rows: pl.DataFrame) -> pl.DataFrame:
    if not _are_counts(content):
        return rows.with_columns(ci_low=pl.lit(None, pl.Float64), ci_high=pl.lit(None, pl.Float64))
    quantile = normal_quantile(1 - content.confidence)
    low, high = wilson(rows["observed"].to_numpy(), rows["n"].to_numpy().astype(float), quantile)
    return rows.with_columns(ci_low=low, ci_high=high)


def _domain(content: Content, rows: pl.DataFrame) -> list[float]:
    """Both axes share it. Rare events get less than 0 to 1, or their points would be one dot."""
    values = pl.concat([rows["mean_score"], rows["observed"]]).to_numpy()
    low, high = float(values.min()), float(values.max())
    if content.task.predicts_numbers:
        margin = (high - low or abs(high) or 1) / 20
        return [low - margin, high + margin]
    return [0.0, 1.3 * high if 0 < high < 0.5 else 1.0]


def _along(domain: list[float], is_stretched: bool) -> dict[str, alt.Scale | alt.Axis]:
    if not is_stretched:
        scale = alt.Scale(domain=domain, nice=False, zero=False)
        return {"scale": scale, "axis": alt.Axis(tickCount=5)}
    ticks = [float(f"{domain[1] * share**2:.1g}") for share in (0, 0.2, 0.4, 0.6, 0.8)]
    scale = alt.Scale(domain=domain, nice=False, type="sqrt")
    return {"scale": scale, "axis": alt.Axis(values=ticks, format="~g")}


def _figures(content: Content, rows: pl.DataFrame, names: list[str]) -> list[Figure]:
    rows = _with_intervals(content, rows.drop_nulls(["mean_score", "observed"]))
    if rows.is_empty():
        return []
    words, palette, domain = _words(content), Palette(names, rows["series"]), _domain(content, rows)
    lines = rows.to_dicts()
    rows = rows.with_columns(
        band=pl.Series(
            [interval({"ci_low": r["bin_low"], "ci_high": r["bin_high"]}) for r in lines]
        ),
        predicted=pl.Series([number(row["mean_score"]) for row in lines]),
        actual=pl.Series([number(row["observed"]) for row in lines]),
        span=pl.Series([interval(row) for row in lines]),
    )
    has_intervals = bool(rows["ci_low"].count())
    # Equal-weight bins of rare events would otherwise be one blot in the corner.
    is_stretched = not content.task.predicts_numbers and bool(
        (rows["mean_score"] < domain[1] / 20).sum() > rows.height / 2
    )
    along = _along(domain, is_stretched)
    drawn = ("series", "mean_score", "observed", "n", "predicted", "actual", "span", "ci_low")
    bins = data(rows.select(*drawn, pl.col("ci_high").clip(upper_bound=domain[1]))).encode(
        x=alt.X("mean_score:Q", title=words.predicted, **along),  # type: ignore[arg-type]
        tooltip=[
            *tips(series="Curve", predicted=words.predicted, actual=words.observed),
            *tips(span="Interval") * has_intervals,
            alt.Tooltip("n:Q", title="Rows", format=","),
        ],
    )
    faint = alt.ExprRef(f"datum.n < {FEW_ROWS} ? 0.35 : 1")

    def traced(y: alt.Y) -> list[alt.Chart]:
        return [
            bins.mark_line(strokeWidth=1.5, opacity=0.6).encode(y=y, **palette.colour()),
            bins.mark_point(filled=True, size=65, opacity=faint).encode(y=y, **palette.points()),
        ]

    def upright(name: str) -> alt.Y:
        return alt.Y(f"{name}:Q", title=words.observed, **along)  # type: ignore[arg-type]

    bars = bins.mark_rule(opacity=0.5).encode(
        y=upright("ci_low"), y2="ci_high:Q", **palette.colour()
    )
    diagonal = guide_line({"mean_score": domain, "observed": domain}, "mean_score", "observed")
    sizes = alt.Y(
        "n:Q", title="Rows (log scale)", scale=alt.Scale(type="log"), axis=alt.Axis(tickCount=4)
    )
    band = (column("Curve", "series"), column("Band", "band"))
    return [
        Figure(
            "calibration",
            words.title,
            layered(diagonal, *[bars] * has_intervals, *traced(upright("observed")), height=280),
            _caption(content, rows, is_stretched),
            numbers=table(
                rows,
                *band,
                column(words.predicted, "mean_score"),
                estimate(words.observed, "observed"),
            ),
        ),
        Figure(
            "scores",
            f"Rows in each band of {words.binned}",
            layered(*traced(sizes), height=280),
            _crowding(rows),
            numbers=table(rows, *band, column("Rows", "n")),
        ),
    ]


def _caption(content: Content, rows: pl.DataFrame, is_stretched: bool) -> str:
    sentences = [f"A faint point rests on under {FEW_ROWS} rows."] * (rows["n"] < FEW_ROWS).any()
    if rows["ci_low"].count():
        sentences.insert(0, f"An upright line is a point's {percent(content.confidence)} interval.")
    elif not (content.task.predicts_numbers or content.settings.get("no_intervals")):
        sentences.append("Points of weighted or clustered rows have no intervals.")
    return " ".join(sentences + ["Both axes are stretched near 0."] * is_stretched)


def _crowding(rows: pl.DataFrame) -> str:
    share = rows.select((pl.col("n") / pl.sum("n").over("series")).max()).item()
    if share < CROWDED:
        return ""
    return (
        f"One band holds {int(100 * share)}% of the rows, so errors inside it are hidden. Bands of "
        "equal weight would show more, unless those rows' predictions are all the same."
    )
