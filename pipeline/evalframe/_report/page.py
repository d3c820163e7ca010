"""The page: conclusions, the scorecard and the charts, with their libraries inside it."""

from functools import cache
from pathlib import PurePath
from typing import Any

import altair as alt
import jinja2
import msgspec
import polars as pl
import vl_convert

from evalframe._notices import progress
from evalframe._report.charts import sections
from evalframe._report.charts.section import Chart
from evalframe._report.charts.style import finished
from evalframe._report.conclusions import conclusions_list
from evalframe._report.content import Content
from evalframe._report.resources import asset
from evalframe._report.scorecard import scorecard
from evalframe._wording.markup import Html, series
from evalframe._wording.names import period_name
from evalframe._wording.numbers import Row, counted

_SHOWN_SETTINGS = ("where", "tune_where", "weight", "cluster", "positive", "threshold", "role")


def render(content: Content, title: str | None = None) -> str:
    progress("Drawing the charts")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    runs = content.runs.unique("command", keep="last", maintain_order=True).to_dicts()
    return environment.from_string(asset("page.html")).render(
        title=title or _title(content),
        facts=_facts(content),
        when=content.when,
        conclusions=conclusions_list(content),
        scorecard=scorecard(content),
        sections=sections(content),
        models=(len(content.best_models()), len(content.models)),
        runs=[run | {"inputs": series(_inputs(run)), "settings": _settings(run)} for run in runs],
        spec=_spec,
        asset=asset,
        libraries=_libraries(),
    )


def _spec(chart: Chart) -> dict[str, Any]:
    # A notebook's own choice of transformer could put the data in a file that the page lacks.
    with alt.data_transformers.enable("default", max_rows=None):
        return finished(chart).to_dict(validate=False)


@cache
def _libraries() -> Html:
    return Html(vl_convert.javascript_bundle())  # type: ignore[call-arg]


def _inputs(run: Row) -> list[str]:
    return msgspec.json.decode(run.get("inputs", "[]"), type=list[str])


def _title(content: Content) -> str:
    names = [PurePath(path).name for path in _inputs(content.main_run)]
    is_named = len(names) == 1 and not names[0].startswith("<")  # As in `<Polars frame>`.
    return f"Evaluation of {names[0]}" if is_named else "Model evaluation"


def _facts(content: Content) -> list[str]:
    facts = [content.task.title]
    if content.models:
        facts.append(counted(len(content.models), "model"))
    elif content.search:
        facts.append(f"A search for weak segments by {content.search['searched']['metric']}")
    if content.history.height:
        grain, periods = (
            content.history["grain"][0],
            content.history["period"].drop_nulls().unique().sort(),
        )
        facts.append(f"{counted(len(periods), grain)} through {period_name(grain, periods[-1])}")
    if content.period is None and content.main_run:
        facts.append(_size(content))
    if where := content.settings.get("where"):
        facts.append(f"only where {where}")
    return list(filter(None, facts))


def _size(content: Content) -> str:
    """A run counts a row once for each model, which a reader would take for more examples."""
    # Metrics that need no truth cover more rows, and the size given is that of the others.
    sizes = content.summary.group_by("model").agg(pl.min("n"))["n"]
    if sizes.is_empty():
        return counted(content.main_run["n_used"], "prediction")
    least, most = int(min(sizes)), int(max(sizes))
    return f"{least:,} to " * (least < most) + content.units(most) + " each" * (len(sizes) > 1)


def _settings(run: Row) -> str:
    """The run's settings that change what the numbers mean."""
    given = msgspec.json.decode(run["settings"], type=dict)
    return ", ".join(
        f"{name} = {msgspec.json.encode(given[name]).decode()}"
        for name in _SHOWN_SETTINGS
        if given.get(name) not in (None, [])
    )
