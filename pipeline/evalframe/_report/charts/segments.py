"""Metrics and differences by segment, and by class or output."""

from collections.abc import Sequence

import polars as pl

from evalframe._report.charts.points import interval_chart, numbered, zero_line
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import Layer, Palette, data
from evalframe._report.content import (
    HAS_VALUE,
    IS_OF_THE_DATA,
    IS_OVERALL,
    IS_POOLED,
    MOST_METRICS,
    Content,
    weakest_first,
)
from evalframe._report.gaps import IS_PSI, reference_name
from evalframe._report.tables import TableColumn, column, estimate, model_column, table
from evalframe._report.weakest import weakest
from evalframe._tables import SEGMENT_VALUES
from evalframe._wording.numbers import percent

MOST_GROUPINGS = 8
MOST_LISTED = 200


def section(content: Content) -> Section:
    metric_names = [each for each in content.metric_names if each != "bias"]
    rows = _segment_rows(content, metric_names[:MOST_METRICS])
    return Section(
        content.task.segments_title,
        f"Each point is a model in one segment, with its {percent(content.confidence)} interval; "
        "the upright lines are the overall values. A long interval means too few rows to know.",
        {
            metric_name: _per_grouping(content, "segments", rows.filter(metric_name=metric_name))
            for metric_name in metric_names[:MOST_METRICS]
        },
        chooser="Metric",
        omitted=[showing(MOST_METRICS, len(metric_names), "metrics"), omitted_groupings(rows)],
    )


def bias_section(content: Content) -> Section:
    rows = _segment_rows(content, ["bias"])
    return Section(
        "Bias by segment",
        "Bias is the mean of prediction minus truth: left of 0 a model predicts too little, and "
        "right of it too much.",
        {"": _per_grouping(content, "bias", rows)},
        omitted=[omitted_groupings(rows)],
    )


def targets_section(content: Content) -> Section:
    noun, plural = content.task.target_nouns
    rows = content.by_interest(
        content.overall.filter(pl.col("target").is_not_null(), content.is_drawn)
    )
    rows = rows.with_columns(segment="target", segment_1="target", n=pl.lit(None, pl.Int64))
    labels = rows.filter(HAS_VALUE)["label"].unique(maintain_order=True)
    figures = [
        _figure(
            *(content, f"{plural}/{label}", label, rows.filter(label=label), label),
            nouns=(noun, plural),
        )
        for label in labels[:MOST_METRICS]
    ]
    return Section(
        f"By {noun}",
        f"Each {noun} on its own, the weakest first, with {percent(content.confidence)} intervals.",
        {"": figures},
        omitted=[showing(MOST_METRICS, len(labels), "metrics")],
    )


def differences_section(content: Content) -> Section:
    of_models = content.summary.filter(HAS_VALUE, ~IS_OF_THE_DATA)["metric_name"]
    compared = of_models.unique(maintain_order=True).to_list()
    metric_names = compared[:MOST_METRICS]
    directions = content.summary.select("metric_name", "better").unique()
    rows = content.rows(
        "comparisons", IS_POOLED, content.is_drawn, pl.col("metric_name").is_in(metric_names)
    )
    rows = rows.join(directions, on="metric_name", maintain_order="left")
    return Section(
        "Differences from the baseline",
        f"Each model minus {content.baseline}, on the rows that they share. The "
        f"{percent(content.confidence)} intervals are not widened for the number of segments, so "
        "go by the points: a hollow one is a difference that could be chance.",
        {
            metric_name: differences(
                *(content, "differences", rows.filter(metric_name=metric_name)),
                [column("Value", "own"), column("Baseline", "baseline_value")],
            )
            for metric_name in metric_names
        },
        chooser="Metric",
        omitted=[
            showing(MOST_METRICS, len(compared), "metrics"),
            omitted_groupings(rows),
        ],
    )


def differences(
    content: Content, name: str, rows: pl.DataFrame, more: Sequence[TableColumn], when: str = ""
) -> list[Figure]:
    """One metric's `difference`, overall and by grouping. `more` can list `value` as `own`."""
    rows = rows.with_columns(own="value", value="difference")
    if not rows["value"].count():
        return []
    side = {"higher": " (right is better)", "lower": " (left is better)"}.get(rows["better"][0], "")
    metric_name = rows["metric_name"][0]
    axis = metric_name if rows.filter(IS_PSI).height else f"Difference in {metric_name}{side}"
    overall = rows.filter(IS_OVERALL, HAS_VALUE)
    parts = {("overall", "Overall"): overall} if overall.height else {}
    parts |= {(f"by {by}", _title(by)): part for by, part in _groupings(rows).items()}
    columns = [estimate("Difference"), column("Verdict", "verdict"), *more]
    return [
        _figure(
            *(content, f"{name}/{own_name}", title + when + _against(part), part, axis),
            behind=[zero_line()],
            columns=columns,
        )
        for (own_name, title), part in parts.items()
    ]


def _against(rows: pl.DataFrame) -> str:
    """Each grouping has its own reference, so a gap's title names it."""
    return f", against {reference_name(rows.row(0, named=True))}" if "reference" in rows else ""


def _segment_rows(content: Content, metric_names: Sequence[str]) -> pl.DataFrame:
    wanted = pl.col("metric_name").is_in(metric_names)
    return content.rows("metrics", ~IS_OVERALL, IS_POOLED, content.is_drawn, wanted)


def _groupings(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The first few that have a value, single columns before their crossings."""
    rows = rows.filter(~IS_OVERALL).sort(pl.col("segment_by").str.count_matches(","), "segment_by")
    parts = rows.partition_by("segment_by")[:MOST_GROUPINGS]
    return {part["segment_by"][0]: part for part in parts if part["value"].count()}


def _title(grouping: str) -> str:
    return "By " + grouping.replace(",", " and ")


def omitted_groupings(rows: pl.DataFrame) -> str:
    return showing(MOST_GROUPINGS, rows.filter(~IS_OVERALL)["segment_by"].n_unique(), "groupings")


def _per_grouping(content: Content, name: str, rows: pl.DataFrame) -> list[Figure]:
    if rows.is_empty():
        return []
    metric_name = rows["metric_name"][0]
    overall = content.summary.filter(HAS_VALUE, content.is_drawn, metric_name=metric_name)
    figures = []
    for by, part in _groupings(rows).items():
        drawn = part.filter(HAS_VALUE)["model"]
        lines = data(
            overall.join(drawn.to_frame(), on="model", how="semi").select("value", series="model")
        )
        colour = Palette(content.best_models(), drawn).colour()
        rule = lines.mark_rule(opacity=0.6, strokeDash=[3, 3]).encode(x="value:Q", **colour)
        behind = zero_line() if name == "bias" else rule
        figures.append(
            _figure(content, f"{name}/by {by}", _title(by), part, metric_name, behind=[behind])
        )
    return figures


def _figure(
    content: Content,
    name: str,
    title: str,
    rows: pl.DataFrame,
    axis: str,
    *,
    nouns: tuple[str, str] = ("segment", "segments"),
    behind: Sequence[Layer] = (),
    columns: Sequence[TableColumn] = (),
) -> Figure:
    shown, caption = weakest(rows, nouns[1])
    size = shown["n"].map_elements(content.units, return_dtype=pl.String)
    shown = shown.with_columns(size=size).with_columns(
        row=numbered(
            pl.col("place"),
            pl.col("segment"),
            pl.col("size").sort_by("n").last().over("place"),
        ),
        about=pl.concat_str("segment", "size", separator=", ", ignore_nulls=True),
    )
    # The table goes on where the chart stops.
    places = shown.select(*SEGMENT_VALUES, "place").unique()
    listed = weakest_first(rows).join(
        places, on=SEGMENT_VALUES, how="left", nulls_equal=True, maintain_order="left"
    )
    numbers = table(
        listed.sort("place", nulls_last=True, maintain_order=True),
        column(nouns[0].capitalize(), "segment"),
        *model_column(rows),
        *(columns or [estimate(axis)]),
        *[column(content.size_heading, "n")] * bool(rows["n"].count()),
        most=MOST_LISTED,
    )
    chart = interval_chart(shown, content.best_models(), axis, behind=behind)
    return Figure(name, title, chart, caption, numbers=numbers)
