"""Conclusions and charts from the output tables. Only the charts need the `report` extra."""

from typing import TYPE_CHECKING

from evalframe._errors import require_extra
from evalframe._report.conclusions import conclusions_list
from evalframe._report.content import Content, Descriptions, Tables
from evalframe._report.resources import asset
from evalframe._report.scorecard import scorecard
from evalframe._wording.markup import html

if TYPE_CHECKING:
    import altair


def page_html(
    tables: Tables, descriptions: Descriptions | None = None, title: str | None = None
) -> str:
    for module in ("altair", "jinja2", "vl_convert"):
        require_extra(module, "report")
    from evalframe._report.page import render

    return render(Content(tables, descriptions), title)


def charts_of(tables: Tables) -> "dict[str, altair.TopLevelMixin]":
    require_extra("altair", "report")
    from evalframe._report.charts import named_charts

    return named_charts(Content(tables))


def notebook_html(tables: Tables, descriptions: Descriptions) -> str | None:
    """The page's opening, with no script: it is quick, small and survives a saved notebook."""
    content = Content(tables, descriptions)
    if content.runs.is_empty():
        return None
    return html(
        '<style>{}</style><div class="evalframe">{}{}<p class="aside">For the charts, call '
        "<code>.charts()</code> or <code>evalframe.report(result, out=...)</code>.</p></div>",
        asset("summary.css"),
        conclusions_list(content, with_advice=True),
        scorecard(content),
    )
