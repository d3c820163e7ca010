"""The page: conclusions, the scorecard and the charts, with their libraries inside it."""

from functools import cache
from pathlib import PurePath
from typing import Any

import altair as alt
import jinja2
import msgspec
import vl_convert

from evalframe._notices import progress
from evalframe._report.charts import sections
from evalframe._report.charts.section import Chart
from evalframe._report.charts.style import finished
from evalframe._report.conclusions import conclusions_list
from evalframe._report.markup import Html, asset
from evalframe._report.scorecard import scorecard
from evalframe._report.subject import Subject
from evalframe._report.wording import Row, counted, period_name, series

_TASKS = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "regression": "Regression",
}
_TELLING_SETTINGS = ("where", "tune_where", "weight", "cluster", "positive", "threshold", "role")


def render(subject: Subject) -> str:
    progress("Drawing the charts")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    runs = subject.runs.unique("command", keep="last", maintain_order=True).to_dicts()
    return environment.from_string(asset("page.html")).render(
        title=_title(subject),
        facts=_facts(subject),
        when=subject.when,
        conclusions=conclusions_list(subject),
        scorecard=scorecard(subject),
        sections=sections(subject),
        models=(len(subject.best_models()), len(subject.models)),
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


def _title(subject: Subject) -> str:
    names = [PurePath(path).name for path in _inputs(subject.main_run)]
    is_named = len(names) == 1 and not names[0].startswith("<")  # As in `<Polars frame>`.
    return f"Evaluation of {names[0]}" if is_named else "Model evaluation"


def _facts(subject: Subject) -> list[str]:
    facts = [_TASKS.get(subject.task or "", "")]
    if subject.models:
        facts.append(counted(len(subject.models), "model"))
    elif subject.search:
        facts.append(f"A search for weak segments by {subject.search['searched']['metric']}")
    if subject.history.height:
        grain, periods = (
            subject.history["grain"][0],
            subject.history["period"].drop_nulls().unique().sort(),
        )
        facts.append(f"{counted(len(periods), grain)} through {period_name(grain, periods[-1])}")
    if subject.period is None and subject.main_run:
        facts.append(counted(subject.main_run["n_used"], "row"))
    if where := subject.settings.get("where"):
        facts.append(f"only where {where}")
    return list(filter(None, facts))


def _settings(run: Row) -> str:
    """Those that change what the numbers mean."""
    given = msgspec.json.decode(run["settings"], type=dict)
    return ", ".join(
        f"{name} = {msgspec.json.encode(given[name]).decode()}"
        for name in _TELLING_SETTINGS
        if given.get(name) not in (None, [])
    )
