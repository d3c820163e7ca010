"""Gathers each query's rows, for the tasks whose unit is a query."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset.dataset import CheckedRows
from evalframe._dataset.hints import sql_name
from evalframe._dataset.roles import TaskColumn
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record
from evalframe._resampling.hashing import fingerprint
from evalframe._source import Batches, as_text
from evalframe._totals.kernels.arrays import Array

PARTITION = "partition"


def with_partition(partitions: int, batch: pl.DataFrame) -> pl.DataFrame:
    """All the rows of a query get one partition, so that `regroup` brings them into one batch."""
    runs = batch["query"].rle().struct.unnest()
    own = fingerprint(runs.select("value")) % np.uint64(partitions)
    return batch.with_columns(pl.Series(PARTITION, np.repeat(own.astype(np.int32), runs["len"])))


def partitioned(rows: CheckedRows, partitions: int) -> Batches:
    """The rows with their partition, and without the ids that only tell a query's rows apart."""
    narrow = rows.batches.map(partial(_without, [*rows.roles.id_keys, "example"]))
    return narrow.map(partial(with_partition, partitions))


def _without(columns: Sequence[str], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.drop(columns, strict=False)


@record
class Gathering:
    """Finds the units of a batch that holds whole queries: one for each model, fold and split."""

    query: str
    keys: Sequence[str]
    shared: Mapping[str, str]
    """The columns on which a unit's rows must agree, each with its name in the input."""

    @classmethod
    def of(cls, rows: CheckedRows, also_shared: Sequence[TaskColumn] = ()) -> "Gathering":
        roles = rows.roles
        keys = ["query", "model", *roles.fold_keys, *(["split"] if "split" in rows.keys else [])]
        shared = {key: want.column for key, want in roles.segments.items()} | {
            "period": roles.time.column if roles.time else None,
            "weight": roles.weight,
            "cluster": roles.cluster,
            **{column.key: column.name for column in also_shared},
        }
        return cls(str(roles.query), keys, {key: name for key, name in shared.items() if name})

    def __call__(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
        """A row for each unit, and for each of the batch's rows the number of its unit."""
        rows = batch.select(*self.keys, *self.shared)
        # A query's rows mostly stand together, so only the first of each run of equals is grouped.
        is_new = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
        starts = np.flatnonzero(rows.select(is_new).to_series().to_numpy())
        runs = rows[starts].with_row_index("run")
        units = runs.group_by(rows.columns, maintain_order=True).agg("run")
        self._refuse_disagreement(units)
        numbers = np.empty(len(runs), np.int64)
        numbers[units["run"].explode()] = np.repeat(np.arange(len(units)), units["run"].list.len())
        units = units.drop("run").with_columns(
            id0="query", example=pl.Series(fingerprint(units.select("query")))
        )
        return units, np.repeat(numbers, np.diff(starts, append=len(rows)))

    def _refuse_disagreement(self, units: pl.DataFrame) -> None:
        torn = units.filter(units.select(self.keys).is_duplicated()).sort(self.keys)
        if torn.is_empty():
            return
        torn = torn.join(torn.head(1), self.keys, "semi", nulls_equal=True)
        key = next(key for key in self.shared if torn[key].n_unique() > 1)
        name = self.shared[key]
        request = f"request=CONCAT_WS('/', {sql_name(self.query)}, {sql_name(name)})"
        raise InputError(
            f"The rows of {self.query} = {as_text(torn['query'])[0]} disagree on {name!r}, but a "
            "query has one segment, period, weight and cluster. Use a column that describes the "
            "whole query. If those rows are separate queries, tell them apart: "
            f"{option('derive', request)} with {option('query', 'request')}."
        )
