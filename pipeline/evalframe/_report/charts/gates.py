"""Each gate's checks over time, against its bound."""

import polars as pl

from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.trends import CROSS, over_time, period_table, recent
from evalframe._report.content import HAS_VALUE, IS_OVERALL, MOST_MODELS, Content
from evalframe._report.gates import SEVERITY, quantity, worst_checks
from evalframe._report.tables import column, estimate
from evalframe._wording.markup import series
from evalframe._wording.names import period_name, spoken

MOST_GATES = 8
_MARKS = {"fail": CROSS, "inconclusive": "circle"}


def section(content: Content) -> Section:
    checks = worst_checks(content).sort("period", descending=True, maintain_order=True)
    is_newest = pl.col("period").eq_missing(pl.col("period").max())
    newest_result = SEVERITY.filter(is_newest).min().over("gate")
    gates = checks.sort(newest_result, "gate", maintain_order=True).partition_by("gate")
    return Section(
        "Gates",
        "The black line is a gate's bound. A value on the wrong side of it is a clear failure only "
        "when its whole band is too; the band allows for every model and segment in the gate.",
        {"": [figure for rows in gates[:MOST_GATES] for figure in _figures(content, rows)]},
        omitted=[showing(MOST_GATES, len(gates), "gates, those that did not pass first")],
        spans_periods=True,
    )


def _figures(content: Content, checks: pl.DataFrame) -> list[Figure]:
    newest = checks.row(0, named=True)
    # A gate that was redefined keeps its name, but its old values belong on another axis.
    checks = checks.filter(
        pl.col("baseline").eq_missing(newest["baseline"]),
        metric_name=newest["metric_name"],
        grain=newest["grain"],
    )
    judged = checks.filter(HAS_VALUE)["model"].unique(maintain_order=True).to_list()
    if not judged or newest["period"] is None:
        return []
    models = (
        content.best_models() if set(judged) <= set(content.best_models()) else judged[:MOST_MODELS]
    )
    rows, omitted = recent(checks.filter(pl.col("model").is_in(judged[:MOST_MODELS])))
    listed = checks.filter(pl.col("period") >= rows["period"].min())
    rows = rows.with_columns(about=pl.format("{}: {}", "segment", "result"), mark="result")
    title = quantity(content, newest)
    has_segments = not rows.filter(~IS_OVERALL).is_empty()
    notes = (
        f"Each point is the worst segment by {newest['segment_by']}." * has_segments,
        _without_value(listed),
        showing(MOST_MODELS, len(judged), "models"),
        omitted,
    )
    numbers = period_table(
        listed,
        *[column("Segment", "segment")] * has_segments,
        *(estimate(title), column("Bound", "bound"), column("Result", "result")),
    )
    chart = over_time(content, rows, models, title, bounds=rows, marks=_MARKS)
    caption = " ".join(filter(None, notes))
    return [Figure(f"gate/{newest['gate']}", newest["gate"], chart, caption, numbers=numbers)]


def _without_value(checks: pl.DataFrame) -> str:
    """The periods in which the line has no point, by reason."""
    sentences = []
    for rows in checks.filter(~HAS_VALUE).partition_by("status"):
        periods = rows.select("grain", "period").unique(maintain_order=True).rows()
        names = series([period_name(*period) for period in periods], most=3).text
        sentences.append(f"A check had no value for {names}: {spoken(rows['status'][0])}.")
    return " ".join(sentences)
