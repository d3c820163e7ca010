"""Finds ids that recur: first by their hashes, and then by the ids, since hashes can collide."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset.keys import Key
from evalframe._dataset.prepare import TEST, in_splits
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._resampling.hashing import mix
from evalframe._source import Batches, as_text
from evalframe._totals.kernels.arrays import Array, sorted_integers

_MOST_SUSPECTS = 200
# A batch that holds only hashes can have this many times the usual number of rows.
_NARROWER = 8


def refuse_duplicates(
    batches: Batches, roles: Roles, keys: Mapping[str, Key], partitions: int
) -> None:
    within = {name: keys[name] for name in ("model", *roles.fold_keys)}
    if (twice := _recurring(batches, _naming_rows(roles), within, partitions)) is None:
        return
    names = roles.row_names.items()
    example = ", ".join(f"{name} = {as_text(twice[key])[0]}" for key, name in names)
    scope = "query, model and fold" if roles.query else "model, fold and period"
    sharing = "" if roles.query else f", or use {option('cluster')} if rows may share it"
    raise InputError(
        f"{option('id', roles.ids)} must be unique within a {scope}, but {example} is repeated for "
        f"the model {as_text(twice['model'])[0]!r}. Remove the duplicates, add the column that "
        f"tells them apart as a further {option('id')} (or as {option('model')}, or evaluate's "
        f"{option('fold')}){sharing}."
    )


def recur_across_folds(units: Batches, roles: Roles, models: Key, partitions: int) -> bool:
    if not (roles.folds and roles.of_units.ids):
        return False
    names = ["id0"] if roles.query else _naming_rows(roles)
    return _recurring(in_splits(units, TEST), names, {"model": models}, partitions) is not None


def _naming_rows(roles: Roles) -> list[str]:
    return [*roles.row_names, *(["period"] if roles.time else [])]


def _recurring(
    batches: Batches, ids: Sequence[str], within: Mapping[str, Key], partitions: int
) -> pl.DataFrame | None:
    hashes = batches.map(partial(_hash_table, within, -(-partitions // _NARROWER))).regroup(
        "partition"
    )
    suspects = hashes.union(batches.map(_no_hashes)).reduce(_repeated, _smallest)
    hashes.release()
    if not suspects.size:
        return None
    names = [*within, *ids]
    counts = batches.reduce(partial(_count_suspects, within, names, suspects), pl.concat)
    repeated = counts.group_by(names).agg(pl.sum("len")).filter(pl.col("len") > 1)
    return repeated.sort(names).head(1) if repeated.height else None


def _hashes(within: Mapping[str, Key], batch: pl.DataFrame) -> Array:
    codes = (key.codes(batch[name]) for name, key in within.items() if len(key) > 1)
    return mix(batch["example"].to_numpy(), *codes)


def _hash_table(within: Mapping[str, Key], partitions: int, batch: pl.DataFrame) -> pl.DataFrame:
    hashes = _hashes(within, batch)
    return pl.DataFrame(
        {"hash": hashes, "partition": (hashes % np.uint64(partitions)).astype(np.uint32)}
    )


def _no_hashes(_: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(schema={"hash": pl.UInt64})


def _repeated(batch: pl.DataFrame) -> Array:
    hashes = sorted_integers(batch["hash"].to_numpy(writable=True))
    return _smallest([hashes[1:][hashes[1:] == hashes[:-1]]])


def _smallest(hashes: list[Array]) -> Array:
    return np.unique(np.concatenate(hashes))[:_MOST_SUSPECTS]


def _count_suspects(
    within: Mapping[str, Key], names: Sequence[str], suspects: Array, batch: pl.DataFrame
) -> pl.DataFrame:
    rows = batch.filter(pl.Series(_hashes(within, batch)).is_in(pl.Series(suspects).implode()))
    return rows.group_by(names).len().cast({pl.Categorical: pl.String, pl.UInt32: pl.Int64})
