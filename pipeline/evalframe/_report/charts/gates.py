"""Each gate's checks over time, against its bound."""

import altair as alt
import polars as pl

from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import INK, data, legend
from evalframe._report.charts.trends import over_time, recent
from evalframe._report.content import HAS_VALUE, IS_OVERALL, MOST_MODELS, Content
from evalframe._report.gates import SEVERITY, quantity, worst_checks
from evalframe._wording.numbers import counted

MOST_GATES = 8
_MARKS = {"fail": "M-1,-1L1,1M-1,1L1,-1", "inconclusive": "circle"}


def section(content: Content) -> Section:
    checks = worst_checks(content).sort(
        pl.col("period"), SEVERITY, "gate", descending=[True, False, False]
    )
    gates = checks.partition_by("gate")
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
        pl.col("baseline").eq_missing(newest["baseline"]), metric_name=newest["metric_name"]
    )
    judged = checks.filter(HAS_VALUE)["model"].unique(maintain_order=True).to_list()
    if not judged or newest["period"] is None:
        return []
    models = (
        content.best_models() if set(judged) <= set(content.best_models()) else judged[:MOST_MODELS]
    )
    rows, omitted = recent(checks.filter(pl.col("model").is_in(judged[:MOST_MODELS])))
    rows = rows.with_columns(about=pl.format("{}: {}", "segment", "result"))
    not_passed = rows.filter(HAS_VALUE, pl.col("result") != "pass")
    marks = (
        data(not_passed.select("period", "value", "result"))
        .mark_point(color=INK, size=130, strokeWidth=1.8, opacity=1)
        .encode(
            x="period:T",
            y="value:Q",
            shape=alt.Shape(
                "result:N",
                scale=alt.Scale(domain=list(_MARKS), range=list(_MARKS.values())),
                legend=legend(list(_MARKS), orient="bottom"),
            ),
        )
    )
    title = quantity(newest["metric_name"], newest["baseline"])
    chart = over_time(
        content, rows, models, title, rows, marks=[marks] if not_passed.height else []
    )
    unjudged = checks.filter(~HAS_VALUE)["period"].n_unique()
    notes = (
        f"Each point is the worst segment by {newest['segment_by']}."
        * rows.filter(~IS_OVERALL).head(1).height,
        f"A check had no value in {counted(unjudged, content.grain)}." * bool(unjudged),
        showing(MOST_MODELS, len(judged), "models"),
        omitted,
    )
    return [Figure(f"gate/{newest['gate']}", newest["gate"], chart, " ".join(filter(None, notes)))]
