"""Reads the needed columns under fixed names, drops and marks rows, and refuses bad values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalframe._dataset.bins import Edges, band_numbers
from evalframe._dataset.conditions import Condition
from evalframe._dataset.limits import MOST_WEIGHT
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._options import Options
from evalframe._resampling.hashing import fingerprint, mix
from evalframe._source import Kind, Source, Want

TEST, TRAIN, TUNE = 0, 1, 2
"""A row's `part`."""
REASONS = ("missing_truth", "missing_score", "missing_prediction", "missing_weight")
"""A row's `excluded` is 0, or its reason's place here counted from 1."""
_PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}


def is_receipt(batch: pl.DataFrame) -> bool:
    """Beside each batch goes one row that counts what was dropped from it."""
    return "n_read" in batch.columns


@dataclass(frozen=True)
class Preparation:
    roles: Roles
    period: str | None
    where: Condition | None
    tune_where: Condition | None
    wants: Mapping[str, Want]
    hashes_rows: bool
    inputs: str
    """Their names, for messages."""

    @classmethod
    def of(cls, roles: Roles, options: Options, source: Source) -> "Preparation":
        label = Kind.NUMBER if options.task == "regression" or roles.truths[1:] else Kind.VALUE
        wants: dict[str, Want] = {}
        for prefix, names, kind in (
            ("truth", roles.truths, label),
            ("output", roles.predictions, label),
            ("margin", roles.scores, Kind.NUMBER),
            ("score", roles.class_scores.values(), Kind.NUMBER),
            ("id", roles.ids, Kind.ID),
            ("fold", roles.folds, Kind.KEY),
        ):
            wants |= {f"{prefix}{index}": Want(name, kind) for index, name in enumerate(names)}
        for key, name, kind in (
            ("model", roles.model, Kind.KEY),
            ("weight", roles.weight, Kind.NUMBER),
            ("cluster", roles.cluster, Kind.ID),
            ("role", roles.role, Kind.KEY),
            ("period", roles.time, Kind.TIME),
        ):
            if name is not None:
                wants[key] = Want(name, kind, options.timezone)
        for key, name in roles.segments.items():
            wants[key] = Want(name, Kind.NUMBER if key in roles.bins else Kind.KEY)
        hashes_rows = bool(roles.ids or options.baseline is not None or options.replicates)
        if hashes_rows and not roles.ids:
            wants["id0"] = Want("", Kind.POSITION)
        conditions = [
            None if sql is None else Condition.parse(sql, option_name)
            for sql, option_name in ((options.where, "where"), (options.tune_where, "tune_where"))
        ]
        for condition in filter(None, conditions):
            wants |= condition.wants(list(source.columns))
        inputs = listing(source.description, most=3)
        return cls(roles, options.period, conditions[0], conditions[1], wants, hashes_rows, inputs)

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        n_read = batch.height
        if self.where:
            batch = batch.filter(self.where.holds(batch)).drop(self.where.keys.values())
        n_matched = batch.height
        if self.roles.weight:
            batch = batch.cast({"weight": pl.Float64}).filter(pl.col("weight").ne_missing(0))
        n_wanted = batch.height
        batch = self._with_parts(batch)
        dropped = {"n_zero_weight": n_matched - n_wanted, "n_other_role": n_wanted - batch.height}
        yield pl.DataFrame([{"n_read": n_read, **dropped}])
        # In one chunk, every later pass sees a column as an array without a copy.
        batch = pl.DataFrame([self._tidied(column).rechunk() for column in batch])
        self._check(batch)
        yield self._with_hashes(batch)

    def _with_parts(self, batch: pl.DataFrame) -> pl.DataFrame:
        if not (self.roles.role or self.tune_where):
            return batch
        part = pl.lit(TEST)
        if self.roles.role:
            self._refuse_nulls(batch, "role", "role")
            names = batch["role"].unique()
            tidy = names.cast(pl.String).str.strip_chars().str.to_lowercase()
            is_test, is_train = (
                pl.col("role").is_in(names.filter(tidy == name).implode())
                for name in ("test", "train")
            )
            part = pl.when(is_test).then(TEST).when(is_train).then(TRAIN)
        if self.tune_where:
            part = pl.when(self.tune_where.holds(batch)).then(TUNE).otherwise(part)
            batch = batch.drop(self.tune_where.keys.values())
        batch = batch.with_columns(part=part.cast(pl.Int64))
        return batch.drop_nulls("part").drop("role", strict=False)

    def _tidied(self, column: pl.Series) -> pl.Series:
        if column.name == "period" and self.period:
            return column.dt.date().dt.truncate(_PERIODS[self.period])
        kind = self.wants[column.name].kind if column.name in self.wants else None
        if kind is Kind.VALUE and column.dtype == pl.String:
            return column.cast(pl.Categorical)
        return column

    def _check(self, batch: pl.DataFrame) -> None:
        for column in batch:
            is_value = column.name.startswith(("truth", "output", "margin", "score", "weight"))
            if is_value and column.dtype.is_float() and column.is_infinite().any():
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
        for key, option_name in (("model", "model"), ("cluster", "cluster")):
            self._refuse_nulls(batch, key, option_name)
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
        if self.hashes_rows:
            example = fingerprint(batch.select(pl.col(r"^id\d+$")))
            if self.period:
                days = batch["period"].to_physical().cast(pl.Int64).fill_null(2**40)
                example = mix(example, days.to_numpy())
            batch = batch.with_columns(pl.Series("example", example))
        if self.roles.cluster:
            batch = batch.with_columns(pl.Series("cluster", fingerprint(batch.select("cluster"))))
        return batch


@dataclass(frozen=True)
class Stacking:
    """Prepared rows as one row for each model, with bands for numbers and `excluded`."""

    roles: Roles
    edges: Mapping[str, Edges]

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if is_receipt(batch):
            return
        shared = {one.name: one for one in batch if not one.name.startswith(("margin", "output"))}
        shared |= {key: band_numbers(batch[key], edges) for key, edges in self.edges.items()}
        for index, name in enumerate(self.roles.column_models):
            own = {"score": batch[f"margin{index}"]} if self.roles.scores else {}
            if len(self.roles.truths) > 1:
                outputs = range(len(self.roles.truths))
                own |= {f"prediction{output}": batch[f"output{output}"] for output in outputs}
            elif self.roles.predictions:
                own["prediction0"] = batch[f"output{index}"]
            if not self.roles.model:
                own["model"] = pl.Series([name], dtype=pl.Categorical).new_from_index(0, len(batch))
            rows = pl.DataFrame(shared | own)
            yield rows.hstack([reasons(rows).alias("excluded")])


def reasons(batch: pl.DataFrame) -> pl.Series:
    """The first reason that each row has to be left out, over all the columns that it holds."""
    codes = np.zeros(batch.height, np.uint8)
    prefixes = (("truth",), ("score", "margin"), ("prediction", "output"), ("weight",))
    for code, own in reversed(list(enumerate(prefixes, start=1))):
        for column in batch:
            if column.name.startswith(own) and column.has_nulls():
                codes[column.is_null().to_numpy()] = code
    return pl.Series(codes)
