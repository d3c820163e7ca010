"""Opens whatever a command is given as its INPUT: files, a table in memory, or a job file."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec.structs import fields, replace

from evalframe._api.paths import local_path
from evalframe._engines import require_spark
from evalframe._errors import InputError
from evalframe._inputs import TableSource, open_source
from evalframe._interface import job_keys, option
from evalframe._joining import JoinedSource, Labels, open_joined
from evalframe._joining.derived import derived_name
from evalframe._joining.opening import OptionsT
from evalframe._metrics.selection import split_names
from evalframe._notices import warn
from evalframe._options import Options, parse
from evalframe._source import find_column

if TYPE_CHECKING:
    from evalframe._jobs.definition import Job


def open_input(
    data: Any, kind: type[OptionsT], given: Mapping[str, Any], check: Callable[[OptionsT], None]
) -> tuple[JoinedSource, OptionsT]:
    """The source, and the options to evaluate it with: a job file's, overridden by those given.

    `given` may also hold `labels`. `check` sees the options before any table is opened.
    """
    given = {name: value for name, value in given.items() if value is not None}
    label_data = given.pop("labels", None)
    options = parse(kind, given)
    if job := _job(data):
        options = _merged(job, options, given)
        check(options)
        return _open_job(job, options, label_data)
    check(options)
    labels = None if label_data is None else _labels_by_id(options)
    predictions, options = _open(data, options)
    time, timezone = None, "UTC"
    if isinstance(options, Options) and options.time and find_column(options.id, options.time):
        time, timezone = options.time, options.timezone  # So that this key is matched as a time.
    return open_joined(
        predictions, options, labels, time=time, timezone=timezone, label_data=label_data
    )


def _open_job(job: "Job", options: OptionsT, label_data: Any) -> tuple[JoinedSource, OptionsT]:
    from evalframe._jobs.definition import NightlyJob
    from evalframe._jobs.feed import as_input, open_job

    if label_data is not None:
        labels = replace(job.labels, table=None) if job.labels else _labels_by_id(options)
        job = replace(job, labels=labels)
    with job_keys(*Labels.__struct_fields__):
        source, evaluated = open_job(job, options, label_data=label_data)
    if isinstance(job, NightlyJob):
        source = as_input(source, job, options)
    return source, evaluated


def _labels_by_id(options: OptionsT) -> Labels:
    if not options.id:
        raise InputError(
            f"{option('labels')} needs {option('id')}: the column that names an example in both "
            "tables."
        )
    return Labels(inputs=(), on=options.label_keys)


def _job(data: Any) -> "Job | None":
    items = data if isinstance(data, list | tuple) else [data]
    paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    jobs = [path for path in paths if path.lower().endswith(".toml")]
    if not jobs:
        return None
    if len(items) > 1:
        raise InputError(f"The job file {jobs[0]} names its own inputs. Give it alone.")
    from evalframe._jobs.job_file import load_job

    return load_job(local_path(jobs[0], "the path of a TOML job file"))


def _merged(job: "Job", options: OptionsT, given: Mapping[str, Any]) -> OptionsT:
    """Takes each option that the job sets, the command has, and the caller did not give."""
    taken = {
        field.name: getattr(job, field.name)
        for field in fields(Options)
        if field.name in options.__struct_fields__
        and field.name not in given
        and getattr(job, field.name) != field.default
    }
    if not isinstance(options, Options) and len(split_names(job.metrics)) > 1:
        taken.pop("metrics", None)  # The other commands judge by a single metric.
    if "bin" in taken and (columns := getattr(options, "by", ()) or getattr(options, "column", ())):
        taken["bin"] = job.bins_for(columns)
    if "reference" in taken and (groupings := getattr(options, "by", ())):
        taken["reference"] = job.references_for(groupings)
    # The job's other options may rest on its derived columns, so they are replaced only by name.
    ours = {derived_name(one): one for one in options.derive}
    theirs = [ours.get(derived_name(one), one) for one in job.derive]
    taken["derive"] = (*theirs, *(one for one in options.derive if one not in theirs))
    if job.where and options.where and job.where not in options.where:
        both = option("where", f"({job.where}) AND ({options.where})")
        warn(f"{option('where')} replaces the job's own condition. To keep both, give {both}.")
    return replace(options, **taken)


def _open(data: Any, options: OptionsT) -> tuple[TableSource, OptionsT]:
    """A Spark DataFrame brings its engine with it."""
    spark = sys.modules.get("pyspark.sql")
    if not (spark and isinstance(data, spark.DataFrame) and hasattr(options, "engine")):
        return open_source(data, options), options
    if options.engine == "polars":
        raise InputError(
            f"{option('engine', 'polars')} cannot read a Spark DataFrame. Leave the engine out, or "
            "pass frame.toArrow() if its rows fit in the driver's memory."
        )
    require_spark()
    from evalframe._inputs.spark_frame import SparkSource

    return SparkSource(data, options), replace(options, engine="spark")
