"""Which curves share a chart: the models, or one model's classes."""

import polars as pl

from evalframe._records import record
from evalframe._report.charts.section import showing
from evalframe._report.content import IS_OVERALL, IS_POOLED, MOST_MODELS, Content

MOST_CLASSES = 12


@record
class Overlays:
    views: dict[str, pl.DataFrame]
    """The rows, with a `series` column, for each class that the reader can choose."""
    names: list[str]
    omitted: str


def overlays(content: Content, table: str) -> Overlays:
    rows = content.rows(table, IS_OVERALL, IS_POOLED, content.is_drawn)
    if table == "curves":
        rows = rows.drop_nulls(["tpr", "fpr"])
    models = content.best_models()
    classes = rows["target"].drop_nulls().unique().sort().to_list()
    if not classes:
        return Overlays({"": rows.with_columns(series="model")} if rows.height else {}, models, "")
    if len(models) == 1 and len(classes) <= MOST_MODELS:
        return Overlays({"": rows.with_columns(series="target")}, classes, "")
    views = {
        each: rows.filter(target=each).with_columns(series="model")
        for each in classes[:MOST_CLASSES]
    }
    return Overlays(
        views, models, showing(MOST_CLASSES, len(classes), content.task.target_nouns[1])
    )
