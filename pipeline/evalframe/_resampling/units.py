"""The units that a split assigns: clusters if there are any, and otherwise examples."""

import numpy as np
import numpy.typing as npt
import polars as pl

from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._records import record
from evalframe._resampling.hashing import Hashes, fingerprint

Integers = npt.NDArray[np.int64]


@record
class SplitColumns:
    """The columns that a split depends on, under the user's names."""

    rows: int
    ids: pl.DataFrame | None = None
    models: pl.Series | None = None
    clusters: pl.Series | None = None
    strata: pl.Series | None = None
    times: pl.Series | None = None


@record
class Units:
    """Units in the order of their hashes, which no row order or column type can change."""

    noun: str
    hashes: Hashes
    of_row: Integers

    def __len__(self) -> int:
        return self.hashes.size

    @property
    def counted(self) -> str:
        return f"{len(self):,} {self.noun}{'' if len(self) == 1 else 's'}"


def find_units(keys: SplitColumns) -> Units:
    if keys.ids is None and keys.clusters is None:
        return _units("row", pl.int_range(keys.rows, eager=True).to_frame())
    clusters = None if keys.clusters is None else _clusters(keys.clusters)
    if keys.ids is None:
        assert clusters is not None
        return clusters

    check_present(keys.ids, "id")
    examples = _units("row", keys.ids)
    if len(examples) < keys.rows:
        _check_repeated_ids(keys.ids, examples, keys.models, clusters)
        examples = Units("id", examples.hashes, examples.of_row)
    return examples if clusters is None else clusters


def check_present(columns: pl.DataFrame, option_name: str) -> None:
    for column in columns:
        if missing := _missing(column):
            raise InputError(
                f"{option(option_name)}: the column {column.name!r} is empty in {missing:,} of "
                f"{len(column):,} rows, which therefore have no place in a split. Fill them in or "
                "remove them."
            )


def spelt_id(ids: pl.DataFrame, row: int) -> str:
    return "/".join(str(column[row]) for column in ids)


def _missing(column: pl.Series) -> int:
    return (column.rename("key").fill_nan(None) if column.dtype.is_float() else column).null_count()


def _units(noun: str, names: pl.DataFrame) -> Units:
    return Units(noun, *np.unique(fingerprint(names), return_inverse=True))


def _clusters(column: pl.Series) -> Units:
    if missing := _missing(column):
        warn(
            f"{option('cluster')}: the column {column.name!r} is empty in {missing:,} of "
            f"{len(column):,} rows. They count as one cluster."
        )
    return _units("cluster", column.to_frame())


def _check_repeated_ids(
    ids: pl.DataFrame, examples: Units, models: pl.Series | None, clusters: Units | None
) -> None:
    """An id may repeat only within one cluster or, without clusters, once for each model."""
    rows = pl.DataFrame({"example": examples.of_row})
    if clusters is not None:
        faulty = (
            rows.with_columns(cluster=clusters.of_row)
            .select(pl.col("cluster").n_unique().over("example") > 1)
            .to_series()
        )
        fault, fix = "lies in more than one cluster", f"Add another {option('id')} column"
    else:
        faulty = (rows if models is None else rows.with_columns(model=models)).is_duplicated()
        fault = "is a duplicate"
        fix = (
            f"To keep its rows together, give the column as {option('cluster')}; else add another "
            f"{option('id')}"
        )
    if faulty.any():
        value = spelt_id(ids, faulty.arg_true()[0])
        raise InputError(
            f"{option('id')}: {value!r} in {listing(ids.columns)} {fault} ({faulty.sum():,} rows "
            f"are like that). {fix}."
        )
