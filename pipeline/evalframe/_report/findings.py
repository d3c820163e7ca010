"""A search's findings and scope, as the conclusions and the charts both need them."""

import polars as pl

from evalframe._report.content import Content
from evalframe._wording.markup import Html, html, name, series
from evalframe._wording.numbers import counted

MOST_COLUMNS = 12


def findings_of(content: Content) -> pl.DataFrame:
    return content.table("slices").sort("rank").collect()


def what_was_tried(content: Content) -> Html:
    if not content.search:
        return Html()
    scope = content.search["searched"]
    return html(
        "The search tried {} of {}, for {}.",
        counted(scope["segments"], "segment"),
        series([name(column) for column in scope["columns"]], MOST_COLUMNS),
        series([name(model) for model in scope["models"]]),
    )
