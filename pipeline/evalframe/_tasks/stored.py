"""The task of a stored result whose run does not record it, as in format 1."""

import polars as pl

from evalframe._dataset.task import Task
from evalframe._tasks import TASKS


def task_of_tables(overall: pl.DataFrame, confusion: pl.LazyFrame) -> type[Task]:
    """`overall` holds the rows of `metrics` that are of no segment. Without any, no task shows."""
    if overall.is_empty():
        return Task
    if overall["n_positive"].filter(overall["target"].is_null()).count():
        return TASKS["binary"]
    has_classes = overall["n_positive"].count() or confusion.head(1).collect().height
    return TASKS["multiclass" if has_classes else "regression"]
