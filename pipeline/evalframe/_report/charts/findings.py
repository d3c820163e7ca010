"""The segments that a search found."""

import polars as pl

from evalframe._report.charts.points import interval_chart, numbered, zero_line
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.content import MOST_MODELS, Content
from evalframe._report.findings import findings_of, what_was_tried
from evalframe._report.tables import column, estimate, model_column, scrolling, table
from evalframe._wording.markup import Html, code, html, join, name
from evalframe._wording.numbers import Row, apart, p_value
from evalframe._wording.segments import description

MOST_FINDINGS = 20
_HARDER = " Such a segment may be harder for any model."


def section(content: Content) -> Section:
    found = findings_of(content)
    if found.is_empty():
        return Section("", "", {})
    models = content.best_models()
    if not found["model"].is_in(models).all():
        models = found["model"].unique(maintain_order=True).head(MOST_MODELS).to_list()
    shown = found.filter(pl.col("model").is_in(models)).head(MOST_FINDINGS)
    findings = shown.to_dicts()
    labels = [
        description(row, "\n") + (f"\n(for {row['target']})" if row["target"] else "")
        for row in findings
    ]
    rows = shown.with_columns(lines=pl.Series(labels), value="difference").with_columns(
        row=numbered(pl.col("rank").min().over("predicate", "target"), pl.col("lines")),
        about=pl.col("lines").str.replace_all("\n", " and "),
    )
    other = findings[0]["baseline"] or "the rest"
    axis = f"{findings[0]['label']}: difference from {other}"
    chart = interval_chart(rows, models, axis, behind=[zero_line()])
    numbers = table(rows, column("Segment", "about"), *model_column(rows), estimate(axis))
    details = html(
        '<table class="findings"><thead><tr><th>Rank</th><th>Segment</th><th>{}</th>'
        "<th>Against {}</th><th>Evidence</th><th>As a filter</th></tr></thead>"
        "<tbody>{}</tbody></table>",
        *(findings[0]["label"], other, join(_line(content, row) for row in findings)),
    )
    return Section(
        "Weak segments",
        f"Where a model is really worse than {other}, allowing for every segment that was tried, "
        "with the strongest evidence first." + _HARDER * (findings[0]["baseline"] is None),
        {"": [Figure("slices", "", chart, what_was_tried(content), numbers=numbers)]},
        omitted=[showing(shown.height, found.height, "findings")],
        appendix=scrolling(details),
    )


def _line(content: Content, row: Row) -> Html:
    evidence = html("{}<small>{}</small>", p_value(row["p_adjusted"]), content.units(row["n"]))
    values = apart(row["value"], row["rest_value"])
    model = row["model"] + (f", for {row['target']}" if row["target"] else "")
    segment = html("{}<small>{}</small>", name(description(row)), name(model))
    cells = (row["rank"], segment, *values, evidence, code(row["predicate"]))
    return html("<tr>{}</tr>", join(html("<td>{}</td>", cell) for cell in cells))
