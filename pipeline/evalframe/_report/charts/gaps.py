"""Gaps to a reference segment or model, and to the past."""

import altair as alt
import polars as pl

from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.segments import differences, omitted_groupings
from evalframe._report.charts.style import GREY, data
from evalframe._report.charts.trends import (
    CROSS,
    by_grain,
    grain_title,
    over_time,
    period_table,
    recent,
)
from evalframe._report.content import HAS_VALUE, IS_OVERALL, MOST_METRICS, Content
from evalframe._report.gaps import (
    IS_PSI,
    clear_first,
    newest_gaps,
    past_gaps,
    reference_gaps,
    reference_name,
)
from evalframe._report.tables import TableColumn, column, estimate
from evalframe._wording.names import during, is_window
from evalframe._wording.numbers import number, percent

_MARKS = {
    "clearly worse": CROSS,
    "clearly better": "circle",
    "clearly higher": "triangle-up",
    "clearly lower": "triangle-down",
}


def reference_section(content: Content) -> Section:
    gaps = reference_gaps(content).filter(content.is_drawn)
    metric_names = _metric_names(content, gaps, gaps)
    return Section(
        "Gaps",
        f"Each point is a value minus its reference's, with its {percent(content.confidence)} "
        "interval. A hollow point is a gap that could be chance. A gap does not show its cause.",
        {
            metric_name: [
                figure
                for part in gaps.filter(metric_name=metric_name).partition_by("against")
                for figure in differences(content, f"gaps/{part['against'][0]}", part, _sides(part))
            ]
            for metric_name in metric_names[:MOST_METRICS]
        },
        chooser="Metric",
        omitted=[showing(MOST_METRICS, len(metric_names), "metrics"), omitted_groupings(gaps)],
    )


def past_section(content: Content) -> Section:
    gaps = past_gaps(content).filter(content.is_drawn)
    if not gaps["value"].count():
        return Section("", "", {})
    gaps, omitted = recent(gaps)
    newest = newest_gaps(content).filter(content.is_drawn)
    metric_names = _metric_names(content, gaps, newest)
    return Section(
        "Against the past",
        f"Each point is a value minus that of {reference_name(gaps.row(0, named=True))} it. The "
        f"{percent(content.confidence)} bands allow for how much ordinary periods vary, and a "
        "mark is a clear change.",
        {
            metric_name: [
                *_over_time(content, gaps.filter(metric_name=metric_name)),
                *_in_segments(content, newest.filter(~IS_OVERALL, metric_name=metric_name)),
            ]
            for metric_name in metric_names[:MOST_METRICS]
        },
        chooser="Metric",
        omitted=[
            omitted,
            showing(MOST_METRICS, len(metric_names), "metrics"),
            omitted_groupings(newest),
        ],
        spans_periods=True,
    )


def _metric_names(content: Content, gaps: pl.DataFrame, told: pl.DataFrame) -> list[str]:
    """The section opens on the metric of the first conclusion about the gaps in `told`."""
    clear = clear_first(content, told)["metric_name"].head(1)
    return list(dict.fromkeys([*clear, *gaps.drop_nulls("difference")["metric_name"]]))


def _sides(gaps: pl.DataFrame) -> list[TableColumn]:
    if gaps.filter(IS_PSI).height:
        return []
    ratio = estimate("Ratio", "ratio", "ratio_low", "ratio_high")
    sides = [column("Value", "own"), column("Reference", "reference_value")]
    return sides + [ratio] * bool(gaps["ratio"].count())


def _over_time(content: Content, gaps: pl.DataFrame) -> list[Figure]:
    gaps = gaps.with_columns(own="value", value="difference", mark="clearly " + pl.col("verdict"))
    return [_line(content, rows) for rows in by_grain(content, gaps).values()]


def _line(content: Content, rows: pl.DataFrame) -> Figure:
    grain, metric_name = rows["grain"][0], rows["metric_name"][0]
    title = metric_name if rows.filter(IS_PSI).height else f"Difference in {metric_name}"
    drawn = rows.filter(HAS_VALUE)
    about = [
        verdict if other is None else f"{number(own)} against {number(other)}: {verdict}"
        for own, other, verdict in drawn.select("own", "reference_value", "verdict").rows()
    ]
    drawn = drawn.with_columns(about=pl.Series(about, dtype=pl.String))
    zero = data(pl.DataFrame({"value": [0.0]})).mark_rule(color=GREY).encode(y=alt.Y("value:Q"))
    return Figure(
        f"past/{grain}" if is_window(grain) else "past",
        grain_title(grain),
        over_time(content, drawn, content.best_models(), title, marks=_MARKS, behind=[zero]),
        numbers=period_table(rows, estimate(title), column("Verdict", "verdict"), *_sides(rows)),
    )


def _in_segments(content: Content, gaps: pl.DataFrame) -> list[Figure]:
    """Of the grain with the gravest change, or else of the longest window."""
    grains = [*clear_first(content, gaps)["grain"], *reversed(by_grain(content, gaps))]
    if not grains:
        return []
    rows = gaps.filter(grain=grains[0])
    return differences(content, "past", rows, _sides(rows), during(grains[0], rows["period"][0]))
