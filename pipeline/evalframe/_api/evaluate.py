"""`evalframe.evaluate`."""

import sys
from typing import Any

from msgspec.structs import replace

from evalframe._api.paths import out_folder
from evalframe._api.result import Result
from evalframe._engines import open_engine, require_spark
from evalframe._errors import InputError
from evalframe._evaluation import OWNED_TABLES, check_options, evaluate_source
from evalframe._inputs import open_source
from evalframe._interface import option
from evalframe._metrics.registry import plugin_scope
from evalframe._notices import progress
from evalframe._options import Options, parse
from evalframe._source import Source
from evalframe._storage.files import AnyPath
from evalframe._storage.runs import Run


@plugin_scope()
def evaluate(data: Any, *, out: AnyPath | None = None, **options: Any) -> Result:
    """Compute metrics for every model and segment.

    Args:
        data: A path, a list of paths, or a Polars, Arrow, pandas or Spark table.
        out: Also write the tables to this folder.
        **options: The command's flags, with `_` for `-`: `truth="label"`, `by=["region"]`,
            `min_rows=30`. A repeatable one takes a list or one value.

    Raises:
        InputError: The options or the data cannot be used; the message says why.
    """
    run = Run.start("evaluate")
    checked = parse(Options, options)
    check_options(checked)
    if out is not None:
        from evalframe._storage.folder import check_writable

        check_writable(out_folder(out), OWNED_TABLES)
    source, checked = _open(data, checked)
    with open_engine(checked.engine, checked.memory_limit) as engine:
        evaluation = evaluate_source(source, checked, engine)
    tables = run.stamp(
        evaluation.tables,
        settings=checked,
        inputs=source.description,
        n_read=evaluation.n_read,
        n_used=evaluation.n_used,
        exclusions=evaluation.exclusions,
    )
    result = Result(tables, OWNED_TABLES)
    if out is not None:
        progress(f"Writing {out}")
        result.write(out)
    return result


def _open(data: Any, options: Options) -> tuple[Source, Options]:
    """A Spark DataFrame brings its engine with it."""
    spark = sys.modules.get("pyspark.sql")
    if not (spark and isinstance(data, spark.DataFrame)):
        return open_source(data, options), options
    if options.engine == "polars":
        raise InputError(
            f"{option('engine', 'polars')} cannot read a Spark DataFrame. Leave the engine out, or "
            "pass frame.toArrow() if its rows fit in the driver's memory."
        )
    require_spark()
    from evalframe._inputs.spark_frame import SparkSource

    return SparkSource(data, options), replace(options, engine="spark")
