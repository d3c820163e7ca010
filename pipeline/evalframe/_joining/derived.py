"""The columns that users derive: by SQL, or as the elements of a list of class scores."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._joining.columns import Computed, Need, SourceColumn, is_vector
from evalframe._source import require_column
from evalframe._sql import RowSql

_SPARSE = 0
"""The `type` of a sparse vector from Spark ML."""
_MOST_DENSE_CELLS = 50_000_000


def derived_name(given: str) -> str:
    name, _, sql = given.partition("=")
    if not (name.strip() and sql.strip()):
        raise InputError(
            f"{option('derive', given)} must be a name, = and SQL, "
            f"as in {option('derive', 'p=probability[2]')}."
        )
    return name.strip()


def derive(given: str, columns: Mapping[str, SourceColumn]) -> Computed:
    name = derived_name(given)
    sql = RowSql.parse(given.partition("=")[2], "derive", given)
    inputs = {own: Need.as_input(columns[sql.column(list(columns), own)]) for own in sql.names}
    return Computed(name, inputs, partial(_by_sql, sql))


def _by_sql(sql: RowSql, rows: pl.DataFrame) -> pl.Series:
    return sql.values(pl.DataFrame([_as_lists(cells) for cells in rows]))


def class_columns(
    classes: Sequence[str], class_score: Sequence[str], columns: Mapping[str, SourceColumn]
) -> dict[str, Computed]:
    """A column for each class. One value of `classes` lists them all, parted by commas."""
    if len(classes) == 1:
        classes = [name.strip() for name in classes[0].split(",")]
    if len(class_score) != 1:
        raise InputError(
            f"{option('classes')} names the elements of one list column. "
            f"Give that column, and no other, as {option('class_score')}."
        )
    if not all(classes) or not 2 <= len(set(classes)) == len(classes):
        raise InputError(
            f"{option('classes')} must name two or more classes, each once: "
            f"it has {listing(classes)}."
        )
    stored = columns[require_column(list(columns), class_score[0], "class_score")]
    check = partial(_of_length, stored.name, len(classes))
    lists = Need.as_input(Computed(stored.name, {"lists": Need.as_input(stored)}, check))
    return {
        name: Computed(f"{stored.name}[{place + 1}]", {"lists": lists}, partial(_element, place))
        for place, name in enumerate(classes)
    }


def _of_length(name: str, count: int, rows: pl.DataFrame) -> pl.Series:
    lists = _as_lists(rows.to_series())
    if lists.null_count() == len(lists):
        return pl.Series([None], dtype=pl.List(pl.Float64)).new_from_index(0, len(lists))
    if lists.dtype == pl.String:
        # A text file has a list as [0.1, 0.9], or from NumPy as [0.1 0.9].
        lists = lists.str.extract_all(r"[^\s\[\]{}(),;]+")
    if lists.dtype != pl.List:
        raise InputError(
            f"{option('classes')} names the elements of a list, but {name!r} holds {lists.dtype}. "
            f"Where each class has a column, repeat {option('class_score', 'CLASS=COL')} instead."
        )
    lengths = lists.list.len()
    if len(wrong := lengths.filter(lengths != count)):
        raise InputError(
            f"{option('classes')} names {count:,} classes, but a list in {name!r} has a length "
            f"of {wrong[0]:,}. Name every element, in order."
        )
    return lists


def _element(place: int, rows: pl.DataFrame) -> pl.Series:
    return rows.to_series().list.get(place)


def _as_lists(cells: pl.Series) -> pl.Series:
    """SQL can index only lists, so arrays and Spark ML's vectors become lists."""
    name, cells = cells.name, cells.alias("")
    if cells.dtype == pl.Array:
        cells = cells.arr.to_list()
    elif is_vector(cells.dtype):
        cells = _dense(name, cells.struct.unnest())
    return cells.alias(name)


def _dense(name: str, vectors: pl.DataFrame) -> pl.Series:
    is_sparse = vectors["type"].eq_missing(_SPARSE)
    sparse = vectors.filter(is_sparse)
    if sparse.is_empty():
        return vectors["values"]
    sizes = sparse["size"].to_numpy()
    if len(sizes) * int(sizes.max()) > _MOST_DENSE_CELLS:
        raise InputError(
            f"The sparse vectors in {name!r} have up to {sizes.max():,} elements, too many to "
            "spell out. Save the elements that you need as columns of their own."
        )
    dense = np.zeros((len(sizes), sizes.max()))
    cells = (
        sparse.select("indices", "values").with_row_index().filter(pl.col("values").list.len() > 0)
    )
    cells = cells.explode("indices", "values")
    dense[cells["index"].to_numpy(), cells["indices"].to_numpy()] = cells["values"].to_numpy()
    filled = sparse.select(pl.lit(pl.Series(dense)).arr.to_list().list.head(pl.col("size")))
    places = (is_sparse.cum_sum().cast(pl.Int64) - 1).clip(0)
    return filled.to_series().gather(places).zip_with(is_sparse, vectors["values"])
