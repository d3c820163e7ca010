"""The input's columns that users' own metrics read with `formula.column`."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._errors import InputError, suggestion
from evalframe._metrics.catalogue import CATALOGUE
from evalframe._metrics.selection import Metric, example_of, parse_metric, split_names
from evalframe._metrics.totals import OTHER_COLUMNS, other_columns, totals_in
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._source import Kind, find_column


def read_by(metric: Metric) -> dict[str, str]:
    """The names of the columns that a metric reads, by their keys."""
    return other_columns(used.term for used in totals_in([metric.formula.defined_value]))


def metric_columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
    """Those of every metric that may be computed, since the task may not be known yet.

    Whatever is wrong with a metric is reported later, if it turns out to be chosen.
    """
    asked = split_names(options.metrics)
    wanted: dict[str, str] = {}
    for declared in CATALOGUE.values():
        if declared.built_in or options.task not in (None, declared.task):
            continue
        with suppress(InputError):
            if declared.default and not asked:
                wanted |= read_by(example_of(declared))
            for text in asked:
                if text.partition("@")[0].strip() == declared.name:
                    wanted |= read_by(parse_metric(text, declared.task))
    return [
        TaskColumn("metrics", found, key, Kind.NUMBER, None)
        for key, name in wanted.items()
        if (found := find_column(available, name))
    ]


def check_metric_columns(metrics: Sequence[Metric], roles: Roles, available: Sequence[str]) -> None:
    keys = {column.key for column in roles.of("metrics")}
    for metric in metrics:
        for key, name in read_by(metric).items():
            if key not in keys:
                raise InputError(
                    f"The metric {metric.name!r} reads the column {name!r}, but there is none. "
                    f"{suggestion(name, available)}"
                )


def warn_of_missing_values(dataset: Dataset, values: pl.DataFrame) -> None:
    """Only where a metric became undefined, since a formula may deal with the nulls itself."""
    undefined = (
        set(values.filter(status="undefined")["metric"]) if dataset.roles.of("metrics") else ()
    )
    for metric in (one for one in dataset.metrics if one.name in undefined and read_by(one)):
        lacking = dataset.rows.batches.reduce(_null_counts, pl.concat).sum()
        for key, name in read_by(metric).items():
            if lacking[key].item():
                warn(
                    f"{metric.label} is undefined wherever a row has no value in {name!r}. Say in "
                    f"its formula what such a row counts as: column({name!r}).fill_null(0)."
                )


def _null_counts(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.select(OTHER_COLUMNS.null_count())
