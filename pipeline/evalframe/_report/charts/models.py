"""The models side by side, where there are no curves to compare them by."""

from evalframe._report.charts.points import interval_chart, model_row, zero_line
from evalframe._report.charts.section import Figure, Section
from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, Content
from evalframe._report.tables import column, estimate, table
from evalframe._wording.numbers import DIRECTIONS, NO_INTERVALS, percent

MOST_FIGURES = 4


def section(content: Content) -> Section:
    has_curves = content.rows("curves", IS_OVERALL, IS_POOLED).height
    metric_names = [] if has_curves else content.metric_names[:MOST_FIGURES]
    return Section(
        "Overall",
        f"The main metrics over all the {content.task.unit_nouns[1]}, with "
        f"{percent(content.confidence)} intervals.",
        {"": [_figure(content, metric_name) for metric_name in metric_names]},
    )


def _figure(content: Content, metric_name: str) -> Figure:
    models = content.best_models()
    rows = content.summary.filter(HAS_VALUE, content.is_drawn, metric_name=metric_name)
    rows = rows.with_columns(row=model_row(models), about="segment")
    better = rows["better"][0]
    behind = [zero_line()] if better == "zero" else []
    chart = interval_chart(
        rows, models, DIRECTIONS.get(better, ""), behind=behind, has_legend=False
    )
    return Figure(
        *(f"overall/{metric_name}", metric_name, chart),
        "" if rows["ci_low"].count() else NO_INTERVALS,
        numbers=table(rows.sort("row"), column("Model", "model"), estimate(metric_name)),
    )
