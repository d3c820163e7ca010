"""`evalframe.metrics`."""

from typing import Unpack, get_args

import polars as pl
from msgspec import Struct

from evalframe._api.keywords import ListingKeywords
from evalframe._metrics.plugins import load_plugins
from evalframe._metrics.registry import plugin_scope
from evalframe._metrics.selection import example_of, metrics_of
from evalframe._options import TaskName, parse

_SCHEMA = {
    **dict.fromkeys(("task", "metric", "parameter", "better"), pl.String),
    **dict.fromkeys(("low", "high"), pl.Float64),
    "default": pl.Boolean,
    **dict.fromkeys(("definition", "use", "undefined"), pl.String),
}


class _ListingOptions(Struct, frozen=True, kw_only=True):
    task: TaskName | None = None
    plugin: tuple[str, ...] = ()


@plugin_scope()
def metrics(**options: Unpack[ListingKeywords]) -> pl.DataFrame:
    """The catalogue: a row for each metric of each task, your own included.

    Args:
        **options: `task` lists one task's metrics; `plugin` loads your own first.
    """
    checked = parse(_ListingOptions, options)
    load_plugins(checked.plugin)
    rows = []
    for task in [checked.task] if checked.task else get_args(TaskName):
        for metric in metrics_of(task, with_psi=True):
            definition, _, use = metric.description.partition("\n\n")
            rows.append(
                (
                    task,
                    metric.label,
                    str(metric.parameter) if metric.parameter else None,
                    metric.better,
                    *metric.bounds,
                    metric.default,
                    " ".join(definition.split()),
                    " ".join(use.split()) or None,
                    ", ".join(example_of(metric).reasons) or None,
                )
            )
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")
