"""A ranking's relevant items as the labels list them, whether or not any model retrieved them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl
from msgspec import structs

from evalframe._dataset import queries
from evalframe._dataset.conditions import Condition
from evalframe._dataset.dataset import CheckedRows
from evalframe._dataset.prepare import Preparation, is_receipt
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._resampling.hashing import fingerprint
from evalframe._source import Batches, LabelSource, count_rows, find_column

IS_LABEL = "is_label"


@record
class RelevantItems:
    labels: LabelSource
    preparation: Preparation
    scope: Sequence[str]
    """The columns that say whose a label is: the query, and a period or fold that is a join key."""

    @classmethod
    def of(cls, rows: CheckedRows, options: ColumnOptions) -> "RelevantItems | None":
        roles, labels = rows.roles, rows.source.labels
        if labels is None:
            return None
        _check_columns(labels, roles)
        has_time = roles.time and roles.time.column in labels.keys
        folds = dict(zip(roles.fold_keys, roles.folds, strict=True))
        folds = {key: name for key, name in folds.items() if name in labels.keys}
        own = Roles(
            {"truth0": roles.of("truth")[0]},
            model=None,
            weight=None,
            ids=(),
            cluster=None,
            role=None,
            query=roles.query,
            folds=tuple(folds.values()),
        )
        if has_time:
            own = replace(own, time=roles.time, period=roles.period)
        options = structs.replace(options, where=_own_condition(labels, options.where))
        scope = ["query", *folds, *(["period"] if has_time else [])]
        return cls(labels, Preparation.of(own, options, labels, is_resampled=False), scope)

    def beside(self, rows: CheckedRows) -> Batches:
        """Batches of whole queries, with the models' items and the labels' relevant ones."""
        labels = self.labels.load(rows.engine, self.preparation.wants).spread(self.preparation)
        relevant = labels.spread(_relevant).keep()
        self.labels.release()
        count = count_rows(relevant.union(rows.batches))
        partitions = -(-count // rows.engine.batch_rows)
        items = queries.partitioned(rows, partitions)
        padding = partial(
            _padded, self.preparation.roles, partitions, items.reduce(_schema, _first)
        )
        together = items.map(_as_items).union(relevant.map(padding)).regroup(queries.PARTITION)
        relevant.release()
        return together


def _check_columns(labels: LabelSource, roles: Roles) -> None:
    if labels.has_absent:
        raise InputError(
            "`absent` has no meaning for a ranking, where an item with no label always has grade "
            "0. Drop it and `wait`. To give the labels time to come, set gate_lag."
        )
    if not roles.ids:
        raise InputError(f"A ranking with labels needs {option('id')}: the column of the items.")
    needed = [*roles.row_names.values()]
    allowed = {*needed, *roles.folds, roles.time and roles.time.column}
    if not set(needed) <= set(labels.keys) <= allowed:
        raise InputError(
            f"A ranking's labels are joined on the query and the item, {listing(needed)}, and "
            f"perhaps on the time or a fold. These are joined on {listing(labels.keys)}."
        )
    if roles.truths[0] not in labels.columns:
        raise InputError(
            f"The grade {roles.truths[0]!r} must come from the labels alone, since an item that "
            "was not retrieved has no other columns."
        )
    for name in (roles.model, roles.role, *roles.folds):
        if name in labels.own_columns:
            raise InputError(
                f"{name!r} is a column of the labels, so an item with no label would lack it. Put "
                "it in the predictions."
            )


def _own_condition(labels: LabelSource, where: str | None) -> str | None:
    """A condition on the predictions' columns shortens the lists, and leaves the labels whole."""
    names = Condition.parse(where, "where").names if where else ()
    others = [name for name in names if not find_column(labels.columns, name)]
    if others and any(find_column(labels.own_columns, name) for name in names):
        raise InputError(
            f"{option('where')} names both the labels' columns and {listing(others)}, which an "
            "item that was not retrieved lacks. Filter one of the tables beforehand."
        )
    return None if others else where


def _schema(batch: pl.DataFrame) -> pl.Schema:
    return batch.schema


def _first(schemas: list[pl.Schema]) -> pl.Schema:
    return schemas[0]


def _as_items(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(pl.lit(None, pl.UInt64).alias("scope"), pl.lit(False).alias(IS_LABEL))


def _relevant(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if not is_receipt(batch) and (batch := batch.filter(pl.col("truth0") > 0)).height:
        yield batch


def _padded(roles: Roles, partitions: int, schema: pl.Schema, batch: pl.DataFrame) -> pl.DataFrame:
    """In the items' columns, since a batch is about to hold both. Keys may differ in type."""
    scope = fingerprint(batch.select("query", *roles.fold_keys, pl.col("^period$")))
    kept = queries.with_partition(partitions, batch).select("truth0", queries.PARTITION)
    return kept.select(
        *(
            name if name in kept else pl.lit(None, kind).alias(name)
            for name, kind in schema.items()
        ),
        pl.Series("scope", scope),
        pl.lit(True).alias(IS_LABEL),
    )
