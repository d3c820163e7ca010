"""The rows to search, read and checked as for an evaluation, with a code for each column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset.bins import Edges, parse_bins
from evalframe._dataset.dataset import Dataset
from evalframe._dataset.keys import Key
from evalframe._dataset.prepare import TEST
from evalframe._dataset.roles import Grouping, Roles
from evalframe._errors import InputError
from evalframe._evaluation.loading import load_dataset
from evalframe._evaluation.pairing import check_overlap, paired_rows
from evalframe._interface import option
from evalframe._notices import progress
from evalframe._records import record
from evalframe._search import predicates
from evalframe._search.columns import SearchColumn
from evalframe._search.options import SearchOptions
from evalframe._source import Batches, Engine, Kind, Source, Want
from evalframe._tables import OVERALL
from evalframe._totals.bootstrap.buckets import bucket_of
from evalframe._totals.group_index import GroupIndex
from evalframe._totals.kernels.arrays import Array

Lookups = Mapping[str, tuple[str, Array]]
"""For each column of codes, the cell column that it comes from and its code for each cell."""


@record
class Feature:
    """A searched column."""

    name: str
    codes: str
    """The name of the encoded column that holds each row's index in `key`."""
    key: Key
    edges: Edges | None

    def predicate(self, code: int) -> str:
        if self.edges is None:
            return predicates.of_value(self.name, self.key.values[code : code + 1])
        return predicates.of_band(self.name, self.key.values[code], self.edges)


@record
class Space:
    dataset: Dataset
    features: Sequence[Feature]
    batches: Batches
    baseline: int | None

    @property
    def copies(self) -> int:
        """With a baseline each example has two rows: the model's own, then the baseline's."""
        return 1 if self.baseline is None else 2

    @property
    def model_codes(self) -> list[int]:
        return [
            model_code
            for model_code in range(len(self.dataset.models))
            if model_code != self.baseline
        ]

    def rows_of(self, model_code: int) -> Batches:
        """One model's rows, in which `model_code` says which copy a row is."""
        return self.batches.map(partial(_of_model, model_code, self.copies))


def load_space(
    source: Source,
    roles: Roles,
    columns: Sequence[SearchColumn],
    options: SearchOptions,
    engine: Engine,
) -> Space:
    by_key = {f"by{place}": column for place, column in enumerate(columns)}
    roles = replace(
        roles,
        # Read as `--where` reads them, so that a finding's predicate selects the very same rows.
        segments={
            key: Want(column.name, Kind.NUMBER if column.bands else Kind.VALUE, is_label=False)
            for key, column in by_key.items()
        },
        groupings=tuple(Grouping(key, (key,)) for key in by_key),
        bins=parse_bins([f"{key}={own.bands}" for key, own in by_key.items() if own.bands]),
    )
    # The search needs each row's hash, to deal the rows to random segments as well as to buckets.
    dataset = load_dataset(source, roles, options, engine, is_resampled=True, keeps_hashes=True)
    keys = dataset.groups.coder.cells.keys
    features = [
        Feature(column.name, key, keys[key], dataset.edges.get(key))
        for key, column in by_key.items()
    ]
    coding = partial(_coded, _lookups(dataset), dataset.rows.group_index.columns[1:], options.seed)
    coded = dataset.rows.batches.map(coding).keep()
    dataset.rows.batches.release()
    if options.baseline is None:
        return Space(dataset, features, coded, None)
    if len(dataset.models) < 2:
        raise InputError(
            f"The baseline {options.baseline!r} is the only model, so there is none to compare "
            f"with it. Drop {option('baseline')} to find its weak segments."
        )
    progress("Pairing the models")
    baseline = dataset.models.index(options.baseline)
    rows = replace(dataset.rows, batches=coded, group_index=GroupIndex.by_model(own_rows(dataset)))
    paired = paired_rows(replace(dataset, rows=rows), baseline).batches
    coded.release()
    return Space(dataset, features, paired, baseline)


def own_rows(dataset: Dataset) -> Array:
    """How many test rows each model has."""
    whole = dataset.groups.table.filter(~pl.col("is_train"), segment_by=OVERALL)
    counts = np.zeros(len(dataset.models), np.int64)
    counts[whole["model_code"].to_numpy()] = whole["n"].to_numpy()
    return counts


def check_shared(space: Space, model_code: int, shared: int) -> None:
    if space.baseline is None:
        return
    model, baseline = (space.dataset.models[place] for place in (model_code, space.baseline))
    check_overlap(space.dataset.task, model, baseline, shared, own_rows(space.dataset)[model_code])


def _lookups(dataset: Dataset) -> Lookups:
    coder = dataset.groups.coder

    def each() -> Iterator[tuple[str, tuple[str, Array]]]:
        for place, crossing in enumerate(coder.cells.crossings):
            for key, codes in coder.cells.unpack(crossing, coder.occurring[place]).items():
                known = coder.cells.keys[key]
                if key == "split":
                    yield "is_test", (f"cell{place}", known.values.to_numpy()[codes] == TEST)
                elif key != "model":
                    yield key, (f"cell{place}", codes.astype(np.min_scalar_type(len(known))))

    return dict(each())


def _coded(lookups: Lookups, cells: Sequence[str], seed: int, batch: pl.DataFrame) -> pl.DataFrame:
    codes = {key: table.take(batch[cell].to_numpy()) for key, (cell, table) in lookups.items()}
    codes["bucket"] = bucket_of(batch["unit_hash"].to_numpy(), seed)
    batch = batch.drop(cells).with_columns(pl.Series(key, own) for key, own in codes.items())
    return batch.filter("is_test").drop("is_test") if "is_test" in codes else batch


def _of_model(model_code: int, copies: int, batch: pl.DataFrame) -> pl.DataFrame:
    model_codes, copy = np.divmod(batch["model_code"].to_numpy(), copies)
    is_own = model_codes == model_code
    batch = batch.with_columns(model_code=copy.astype(np.int32))
    return batch if is_own.all() else batch.filter(is_own)
