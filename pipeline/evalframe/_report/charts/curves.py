"""ROC and precision-recall curves."""

from collections.abc import Iterator
from itertools import combinations

import altair as alt
import polars as pl

from evalframe._inference.multiplicity import Family
from evalframe._metrics.selection import finds_threshold
from evalframe._report import curves
from evalframe._report.charts.section import Figure, Section
from evalframe._report.charts.series import overlays
from evalframe._report.charts.style import (
    GREY,
    SHAPES,
    Palette,
    data,
    guide_line,
    layered,
    legend,
    share_axis,
    tips,
)
from evalframe._report.content import Content
from evalframe._report.cutoffs import cutoff_text, used_cutoff
from evalframe._report.tables import column, model_column, table
from evalframe._wording.markup import Html, html, name
from evalframe._wording.numbers import number

HEIGHT = 340
MOST_CROSSINGS = 3
LISTED_POINTS = 21
FPR, TPR, PRECISION = ("fpr", "False-alarm rate"), ("tpr", "Recall"), ("precision", "Precision")


def section(content: Content) -> Section:
    drawn = overlays(content, "curves")
    return Section(
        "ROC and precision-recall curves",
        "A curve shows every cut-off at once, and the higher curve is the better one. At the "
        "break-even point, precision equals recall."
        + " Each class is set against all the others."
        * content.task.has_class_targets,
        {choice: _figures(content, rows, drawn.names) for choice, rows in drawn.views.items()},
        chooser=content.task.target_nouns[0].capitalize(),
        omitted=[drawn.omitted],
    )


def _figures(content: Content, rows: pl.DataFrame, names: list[str]) -> list[Figure]:
    parts = {part["series"][0]: curves.in_order(part) for part in rows.partition_by("series")}
    parts = {each: parts[each] for each in names if each in parts}
    palette = Palette(names, rows["series"])
    marks = pl.DataFrame([mark for curve in parts.values() for mark in _marks(content, curve)])
    roc = pl.concat(curve.select("series", "fpr", "tpr") for curve in parts.values())
    pr = pl.concat(
        curves.precision_path(curve).with_columns(series=pl.lit(each))
        for each, curve in parts.items()
    )
    levels = pl.concat(curve.select("series", "precision").tail(1) for curve in parts.values())
    if is_shared := levels["precision"].round(6).n_unique() == 1:
        level = levels["precision"][0]
        chance = guide_line({"tpr": [0, 1], "precision": [level, level]}, "tpr", "precision")
    else:
        chance = data(levels).mark_rule(strokeWidth=1).encode(y="precision:Q", **palette.lines())
    diagonal = guide_line({"fpr": [0, 1], "tpr": [0, 1]}, "fpr", "tpr")
    return [
        Figure(
            "roc",
            "ROC",
            _chart(roc, marks, [diagonal], palette, FPR, TPR),
            "The grey diagonal is chance.",
            _crossings(content, parts) if rows["target"].n_unique() == 1 else (),
            numbers=_numbers(parts, marks, FPR, TPR),
        ),
        Figure(
            "pr",
            "Precision and recall",
            _chart(pr, marks, [chance], palette, TPR, PRECISION),
            "The level grey line is chance: the share of positives."
            if is_shared
            else "Each curve's thin level line is its chance: its share of positives.",
            numbers=_numbers(parts, marks, TPR, PRECISION),
        ),
    ]


def _chart(
    path: pl.DataFrame,
    marks: pl.DataFrame,
    chance: list[alt.Chart],
    palette: Palette,
    x: tuple[str, str],
    y: tuple[str, str],
) -> alt.LayerChart:
    axes = {"x": share_axis(alt.X, *x), "y": share_axis(alt.Y, *y)}
    steps = path.with_columns(pl.col(x[0], y[0]).round(5)).with_row_index("step")
    lines = data(steps).mark_line(strokeWidth=2, strokeJoin="round")
    kinds = marks["kind"].unique(maintain_order=True).head(len(SHAPES)).to_list()
    shape = alt.Shape(
        "kind:N",
        scale=alt.Scale(domain=kinds, range=list(SHAPES)),
        legend=legend(kinds, orient="bottom", symbolFillColor=GREY),
    )
    points = data(marks.filter(pl.col("kind").is_in(kinds))).mark_point(
        filled=True, size=110, opacity=1, stroke="white", strokeWidth=1
    )
    return layered(
        *chance,
        lines.encode(order="step:Q", **axes, **palette.lines()),
        points.encode(
            shape=shape,
            color=palette.lines()["color"],
            tooltip=tips(series="Curve", kind="Point", value_text="Value"),
            **axes,
        ),
        height=HEIGHT,
    )


def _marks(content: Content, curve: pl.DataFrame) -> Iterator[dict[str, object]]:
    last = curve.row(-1, named=True)
    metrics = content.overall.filter(
        pl.col("target").eq_missing(last["target"]), model=last["model"]
    )

    def mark(kind: str, value_text: str, counts: dict[str, float]) -> dict[str, object]:
        tp, fp = counts["tp"], counts["fp"]
        rates = {"tpr": tp / last["tp"], "fpr": fp / last["fp"]}
        precision = tp / (tp + fp) if tp + fp else None
        return {
            "series": last["series"],
            "kind": kind,
            "value_text": value_text,
            "precision": precision,
            **rates,
        }

    exact = next(iter(metrics.filter(metric="break_even")["value"]), None)
    even = curves.at_break_even(curve, exact)
    yield mark("break-even", "about " * (exact is None) + number(even["tp"] / last["tp"]), even)
    if used := used_cutoff(content, last["model"]):
        yield mark("cut-off in use", cutoff_text(used["threshold"]), used)
    names = [name for name in metrics["metric"].unique() if finds_threshold(name)]
    found = metrics.filter(pl.col("metric").is_in(names)).drop_nulls("threshold")
    for point in found.iter_rows(named=True):
        value_text = f"{number(point['value'])} at {cutoff_text(point['threshold'])}"
        yield mark(point["label"], value_text, curves.at_threshold(curve, point["threshold"]))


def _numbers(parts: dict[str, pl.DataFrame], marks: pl.DataFrame, *axes: tuple[str, str]) -> Html:
    """Each curve's marked points, and a few of its cut-offs from end to end."""
    points = []
    for each, curve in parts.items():
        few = curves.in_order(curve, LISTED_POINTS).drop_nulls("threshold")
        texts = pl.Series(map(cutoff_text, few["threshold"]), dtype=pl.String)
        own = marks.filter(series=each).with_columns(pl.col("precision").cast(pl.Float64))
        for rows in (own, few.with_columns(kind=texts)):
            points.append(rows.select("series", "kind", "fpr", "tpr", "precision"))
    rows = pl.concat(points)
    return table(
        rows,
        column("Point", "kind"),
        *model_column(rows, "series", "Curve"),
        *(column(heading, source, number) for source, heading in axes),
    )


def _sampled(content: Content, series: str, curve: pl.DataFrame) -> curves.Sampled | None:
    """None where weights or clusters leave it unknown how much the rows are worth."""
    last = curve.row(-1, named=True)
    size = content.standing.filter(model=last["model"]).row(0, named=True)
    positives = size["n_positive"] or max(size["n"] * last["precision"], 1)
    negatives = max(size["n"] - positives, 1)
    errors = content.overall.filter(
        pl.col("target").eq_missing(last["target"]), model=last["model"], metric="roc_auc"
    )["std_error"].drop_nulls()
    if errors.is_empty() and any(map(content.settings.get, ("weight", "cluster"))):
        return None
    effect = curves.design_effect(curve, errors[0], positives, negatives) if len(errors) else 1
    return curves.Sampled(series, curve, positives / effect, negatives / effect)


def _crossings(content: Content, parts: dict[str, pl.DataFrame]) -> list[Html]:
    sampled = filter(None, (_sampled(content, *part) for part in parts.items()))
    pairs = list(combinations(sampled, 2))
    found = (curves.crossing(*pair, Family(content.confidence, len(pairs))) for pair in pairs)
    notes = [
        html(
            "The curves of {0} and {1} cross near a false-alarm rate of {2}, so neither wins at "
            "every cut-off: {0} is clearly ahead at a rate of {3}, and {1} at {4}.",
            *(name(one.stricter_leader), name(one.looser_leader), number(one.fpr, 2)),
            *(one.stricter_fpr, one.looser_fpr),
        )
        for one in filter(None, found)
    ]
    more = len(notes) - MOST_CROSSINGS
    return notes[:MOST_CROSSINGS] + [html("Other pairs that cross: {}.", more)] * (more > 0)
