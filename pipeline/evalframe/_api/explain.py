"""`evalframe.explain`."""

from typing import Any, Unpack

from msgspec.structs import asdict, replace

from evalframe._api.arrays import with_table
from evalframe._api.inputs import open_input
from evalframe._api.keywords import ExplainKeywords
from evalframe._api.paths import out_folder
from evalframe._api.result import Result
from evalframe._changes import (
    ExplainOptions,
    ExplainSettings,
    check_explain_options,
    explain_source,
)
from evalframe._engines import open_engine
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.registry import plugin_scope
from evalframe._notices import progress
from evalframe._storage.files import AnyPath
from evalframe._storage.folder import check_writable
from evalframe._storage.runs import Run

OWNED_TABLES = ("changes",)


@plugin_scope()
def explain(
    data: Any = None, *, out: AnyPath | None = None, **options: Unpack[ExplainKeywords]
) -> Result:
    """Say how much of a metric's change is the mix of segments, the mix of classes, or the model.

    Args:
        data: Any input that `evaluate` takes. With none, the options take arrays, as there.
        out: Also write the tables to this folder.
        **options: The command's flags, with `_` for `-`. `before` and `after` are SQL conditions
            that select the two sides; `metrics` names one metric, and `by` the columns to try.

    Returns:
        A result whose `.changes` has a row for all the rows, and one for each segment.

    Raises:
        InputError: The options or the data cannot be used; the message says why.
    """
    run = Run.start("explain")
    if options.get("baseline") is not None:
        raise InputError(
            f"Each model's change is explained on its own, so {option('baseline')} has no meaning "
            "here. Drop it."
        )
    if out is not None:
        check_writable(out_folder(out), OWNED_TABLES)
    data, named = with_table(data, options)
    source, checked = open_input(data, ExplainOptions, named, check_explain_options)
    checked = replace(checked, baseline=None)  # A job file may name one.
    with open_engine(checked.engine, checked.memory_limit) as engine:
        found = explain_source(source, checked, engine)
    settings = asdict(replace(checked, task=found.task))
    tables = run.stamp(
        {"changes": found.changes},
        settings=ExplainSettings(**settings, explained=found.scope),
        inputs=source.description,
        counts=found.counts,
    )
    result = Result(tables, OWNED_TABLES)
    if out is not None:
        progress(f"Writing {out}")
        result.write(out)
    return result
