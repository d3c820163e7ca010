"""A search's findings and scope, as the conclusions and the charts both need them."""

import polars as pl

from evalframe._report.content import Content
from evalframe._report.markup import Html, html
from evalframe._report.wording import counted, name, series

MOST_COLUMNS_TOLD = 12


def findings_of(content: Content) -> pl.DataFrame:
    return content.table("slices").sort("rank").collect()


def what_was_tried(content: Content) -> Html:
    if not content.search:
        return Html()
    scope = content.search["searched"]
    return html(
        "The search tried {} of {}, for {}.",
        counted(scope["segments"], "segment"),
        series([name(column) for column in scope["columns"]], MOST_COLUMNS_TOLD),
        series([name(model) for model in scope["models"]]),
    )
