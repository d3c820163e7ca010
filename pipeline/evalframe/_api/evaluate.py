"""`evalframe.evaluate`."""

from typing import Any, Unpack

from msgspec.structs import replace

from evalframe._api.arrays import with_table
from evalframe._api.inputs import open_input
from evalframe._api.keywords import EvaluateKeywords
from evalframe._api.paths import out_folder
from evalframe._api.result import Result
from evalframe._engines import open_engine
from evalframe._evaluation import OWNED_TABLES, Periods, check_options, evaluate_source
from evalframe._metrics.registry import plugin_scope
from evalframe._notices import progress
from evalframe._options import Options
from evalframe._storage.files import AnyPath
from evalframe._storage.runs import Run


@plugin_scope()
def evaluate(
    data: Any = None, *, out: AnyPath | None = None, **options: Unpack[EvaluateKeywords]
) -> Result:
    """Compute metrics for every model and segment.

    Args:
        data: A path, a list of paths, a job file, a dict of columns, or a Polars, Arrow, pandas or
            Spark table. With none, the options that name columns take arrays, or dicts of named
            arrays: `truth=y, score={"old": p, "new": q}, by={"region": r}`.
        out: Also write the tables to this folder.
        **options: The command's flags, with `_` for `-`: `truth="label"`, `by=["region"]`,
            `min_rows=30`. A repeatable one takes a list or one value. `labels` takes a path
            or a table.

    Raises:
        InputError: The options or the data cannot be used; the message says why.
    """
    run = Run.start("evaluate")
    if out is not None:
        from evalframe._storage.folder import check_writable

        check_writable(out_folder(out), OWNED_TABLES)
    data, named = with_table(data, options)
    source, checked = open_input(data, Options, named, check_options)
    with open_engine(checked.engine, checked.memory_limit) as engine:
        waiting = source.waiting if checked.rolling or checked.past else None
        periods = Periods(last_ready=waiting.last_ready_day(engine) if waiting else None)
        evaluation = evaluate_source(source, checked, engine, periods=periods)
    tables = run.stamp(
        evaluation.tables,
        settings=replace(checked, task=evaluation.task, curves=evaluation.curve_points),
        inputs=source.description,
        counts=evaluation.counts,
    )
    result = Result(tables, OWNED_TABLES)
    if out is not None:
        progress(f"Writing {out}")
        result.write(out)
    return result
