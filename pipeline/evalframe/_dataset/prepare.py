"""Reads the needed columns under fixed names, drops and marks rows, and refuses bad values."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Self

import numpy as np
import polars as pl
import polars.selectors as cs

from evalframe._dataset.bins import Edges, band_numbers
from evalframe._dataset.conditions import Condition
from evalframe._dataset.limits import MOST_WEIGHT
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._resampling.hashing import fingerprint, mix
from evalframe._source import Batches, Kind, Source, Want
from evalframe._tables import PERIOD_UNITS

TEST, TRAIN, TUNE = 0, 1, 2
"""The values of the `split` column, which is there only if some rows may not be test rows."""
REASONS = (
    "missing_truth",
    "missing_score",
    "missing_prediction",
    "missing_weight",
    "no_relevant_item",
)
"""Why a row is left out. Its `excluded` column is 1 for the first reason and so on, or else 0."""


def is_receipt(batch: pl.DataFrame) -> bool:
    """Whether this is the one-row batch of counts that `Preparation` yields before each batch.

    A step cannot return anything but batches, so that is how it reports the rows that it dropped.
    """
    return "n_read" in batch.columns


def usable(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col("excluded") == 0) if batch["excluded"].max() else batch


def weighing_something(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col("weight").ne_missing(0)) if "weight" in batch.columns else batch


def in_splits(batches: Batches, *splits: int) -> Batches:
    return batches.map(partial(_in_splits, splits))


def _in_splits(splits: Sequence[int], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col("split").is_in(splits)) if "split" in batch.columns else batch


@record
class Preparation:
    roles: Roles
    where: Condition | None
    tune_where: Condition | None
    wants: Mapping[str, Want]
    hashes_rows: bool
    inputs: str
    """The names of the input files, for messages."""

    @classmethod
    def of(cls, roles: Roles, options: ColumnOptions, source: Source, is_resampled: bool) -> Self:
        wants = {key: Want(column.name, column.kind) for key, column in roles.columns.items()}
        for key, name, kind in (
            *zip(roles.id_keys, roles.ids, repeat(Kind.ID)),
            *zip(roles.fold_keys, roles.folds, repeat(Kind.KEY)),
            ("model", roles.model, Kind.KEY),
            ("weight", roles.weight, Kind.NUMBER),
            ("cluster", roles.cluster, Kind.ID),
            ("role", roles.role, Kind.KEY),
            ("query", roles.query, Kind.ID),
        ):
            if name is not None:
                wants[key] = Want(name, kind)
        if roles.time:
            wants["period"] = roles.time
        wants |= roles.segments
        # A query's own hash serves for pairing and resampling, so its rows need none for those.
        is_hashed = (options.baseline is not None or is_resampled) and not roles.query
        hashes_rows = bool(roles.ids or is_hashed)
        if hashes_rows and not roles.ids:
            wants["id0"] = Want("", Kind.POSITION)
        conditions = [
            None if sql is None else Condition.parse(sql, option_name)
            for sql, option_name in ((options.where, "where"), (options.tune_where, "tune_where"))
        ]
        for condition in filter(None, conditions):
            wants |= condition.wants(list(source.columns))
        inputs = listing(source.description, most=3)
        return cls(roles, conditions[0], conditions[1], wants, hashes_rows, inputs)

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        n_read = batch.height
        if self.where:
            batch = batch.filter(self.where.holds(batch)).drop(self.where.keys.values())
        n_zero_weight = 0
        if self.roles.weight:
            batch = batch.cast({"weight": pl.Float64})
            n_zero_weight = int((batch["weight"] == 0).sum())
            # A query is dropped later, once all its rows are known to have that weight.
            batch = batch if self.roles.query else weighing_something(batch)
        n_wanted = batch.height
        batch = self._with_splits(batch)
        dropped = {"n_zero_weight": n_zero_weight, "n_other_role": n_wanted - batch.height}
        yield pl.DataFrame([{"n_read": n_read, **dropped}])
        # A column in one chunk can be read as a NumPy array without a copy.
        batch = pl.DataFrame([self._tidied(column).rechunk() for column in batch])
        self._check(batch)
        yield self._with_hashes(batch)

    def _with_splits(self, batch: pl.DataFrame) -> pl.DataFrame:
        if not (self.roles.role or self.tune_where):
            return batch
        split = pl.lit(TEST)
        if self.roles.role:
            self._refuse_nulls(batch, "role", "role")
            names = batch["role"].unique()
            tidy = names.cast(pl.String).str.strip_chars().str.to_lowercase()
            is_test, is_train = (
                pl.col("role").is_in(names.filter(tidy == name).implode())
                for name in ("test", "train")
            )
            split = pl.when(is_test).then(TEST).when(is_train).then(TRAIN)
        if self.tune_where:
            split = pl.when(self.tune_where.holds(batch)).then(TUNE).otherwise(split)
            batch = batch.drop(self.tune_where.keys.values())
        batch = batch.with_columns(split=split.cast(pl.Int64))
        return batch.drop_nulls("split").drop("role", strict=False)

    def _tidied(self, column: pl.Series) -> pl.Series:
        if column.name == "period" and self.roles.period:
            return column.dt.date().dt.truncate(f"1{PERIOD_UNITS[self.roles.period]}")
        if column.name in self.roles.segments and column.dtype.is_float():
            return column.set(column == 0, 0.0)  # -0.0 and 0.0 are one segment.
        kind = self.wants[column.name].kind if column.name in self.wants else None
        if kind is Kind.VALUE and column.dtype == pl.String:
            return column.cast(pl.Categorical)
        if kind is Kind.VALUE and column.dtype == pl.Int64 and column.name in self.roles.columns:
            # Class numbers are mostly small, and each pass then reads an eighth of the bytes.
            narrow = column.cast(pl.Int8, strict=False)
            return narrow if narrow.null_count() == column.null_count() else column
        return column

    def _check(self, batch: pl.DataFrame) -> None:
        for column in batch:
            is_value = column.name in self.roles.columns or column.name == "weight"
            if is_value and column.dtype.is_float() and np.isinf(column.to_numpy()).any():
                raise InputError(
                    f"The column {self.wants[column.name].column!r} holds an infinite value in "
                    f"{self.inputs}. Mend it, or leave those rows out with {option('where')}."
                )
        if self.roles.weight and (batch["weight"] < 0).any():
            raise InputError(
                f"The weights in {self.roles.weight!r} must be at least 0, but {self.inputs} holds "
                f"{batch['weight'].min()!r}. Mend it, or leave those rows out with "
                f"{option('where')}."
            )
        if self.roles.weight and (batch["weight"] > MOST_WEIGHT).any():
            raise InputError(
                f"The weights in {self.roles.weight!r} can be at most {MOST_WEIGHT:g}, but "
                f"{self.inputs} holds {batch['weight'].max()!r}. Divide them all by one number."
            )
        for key in ("model", "cluster", "query"):
            self._refuse_nulls(batch, key, key)
        for key in self.roles.id_keys:
            self._refuse_nulls(batch, key, "id")

    def _refuse_nulls(self, batch: pl.DataFrame, key: str, option_name: str) -> None:
        if key in batch.columns and batch[key].has_nulls():
            column = self.wants[key].column
            present = f'"{column}" IS NOT NULL'
            raise InputError(
                f"The {option(option_name)} column {column!r} has missing values in {self.inputs}. "
                f"Fill them in, or leave those rows out: {option('where', present)}."
            )

    def _with_hashes(self, batch: pl.DataFrame) -> pl.DataFrame:
        if self.hashes_rows and self.roles.query:
            # This only finds duplicates and shapes no result, so Polars' much faster hash will do.
            names = batch.select(list(self.roles.row_names)).cast({cs.float(): pl.Float64})
            batch = batch.with_columns(example=names.hash_rows())
        elif self.hashes_rows:
            example = fingerprint(batch.select(self.roles.id_keys or "id0"))
            if self.roles.period:
                days = batch["period"].to_physical().cast(pl.Int64).fill_null(2**40)
                example = mix(example, days.to_numpy())
            batch = batch.with_columns(pl.Series("example", example))
        if self.roles.cluster:
            batch = batch.with_columns(pl.Series("cluster", fingerprint(batch.select("cluster"))))
        return batch


@record
class Stacking:
    """Turns a wide table into a long one, by yielding a copy of the batch for each model column.

    It also replaces each `--bin` column by its band, and adds `excluded`.
    """

    roles: Roles
    edges: Mapping[str, Edges]

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if is_receipt(batch):
            return
        columns = self.roles.columns
        shared = {one.name: one for one in batch if one.name not in columns}
        shared |= {key: band_numbers(batch[key], edges) for key, edges in self.edges.items()}
        for model in self.roles.column_models:
            own = {key: column for key, column in columns.items() if column.model in (None, model)}
            rows = shared | {column.key: batch[key] for key, column in own.items()}
            if not self.roles.model:
                rows["model"] = pl.Series([model], dtype=pl.Categorical).new_from_index(
                    0, len(batch)
                )
            yield pl.DataFrame(rows | {"excluded": reasons(batch, own)})


def reasons(batch: pl.DataFrame, columns: Mapping[str, TaskColumn]) -> pl.Series:
    """Each prepared row's `excluded`, by its weight and these columns. The first reason wins."""
    missing = {key: column.missing for key, column in columns.items()}
    if "weight" in batch.columns:
        missing["weight"] = "missing_weight"
    codes = np.zeros(batch.height, np.uint8)
    for code, reason in reversed(list(enumerate(REASONS, start=1))):
        for key in missing:
            if missing[key] == reason and batch[key].has_nulls():
                codes[batch[key].is_null().to_numpy()] = code
    return pl.Series(codes)
