"""A search's findings and scope, as the conclusions and the charts both need them."""

import polars as pl

from evalframe._report.markup import Html, html
from evalframe._report.subject import Subject
from evalframe._report.wording import counted, name, series

MOST_COLUMNS_TOLD = 12


def findings_of(subject: Subject) -> pl.DataFrame:
    return subject.table("slices").sort("rank").collect()


def what_was_tried(subject: Subject) -> Html:
    if not subject.search:
        return Html()
    scope = subject.search["searched"]
    return html(
        "The search tried {} of {}, for {}.",
        counted(scope["segments"], "segment"),
        series([name(column) for column in scope["columns"]], MOST_COLUMNS_TOLD),
        series([name(model) for model in scope["models"]]),
    )
