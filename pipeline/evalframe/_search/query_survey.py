"""Surveys the columns with a row for each query, where the query is the unit."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from evalframe._dataset.queries import PARTITION, with_partition
from evalframe._dataset.roles import Roles
from evalframe._search.survey import Contents, survey_rows
from evalframe._source import Engine, Kind, Source, Want

_VARIES = "varies "


def survey_queries(
    source: Source, roles: Roles, of_rows: Mapping[str, Contents], engine: Engine
) -> dict[str, Contents]:
    """The contents of just those columns on which each query's rows agree."""
    names = {f"column{place}": name for place, name in enumerate(of_rows)}
    if not (rows := max((one.rows for one in of_rows.values()), default=0)):
        return dict(of_rows)
    parting = [name for name in (roles.model, roles.role, *roles.folds) if name]
    keys = {f"key{place}": Want(name, Kind.KEY) for place, name in enumerate(parting)}
    keys["query"] = Want(str(roles.query), Kind.ID)
    wants = {key: Want(name, Kind.VALUE, is_label=False) for key, name in names.items()}
    once_each = partial(_once_each, list(keys), list(names))
    together = (
        source.load(engine, keys | wants)
        .map(once_each)
        .map(partial(with_partition, -(-rows // engine.batch_rows)))
        .regroup(PARTITION)
    )
    queries = together.map(once_each)
    varying = queries.reduce(partial(_varying, list(names)), _union)
    steady = [key for key in names if key not in varying]
    found = survey_rows(queries.map(partial(_only, steady)))
    together.release()
    return {names[key]: own for key, own in zip(steady, found, strict=True)}


def _once_each(keys: Sequence[str], columns: Sequence[str], batch: pl.DataFrame) -> pl.DataFrame:
    """Each query's first row, and for each column whether another row differs.

    Applied to its own results, it merges the parts of a query that lay in several batches.
    """
    varies = {_VARIES + key: pl.col(key).n_unique() > 1 for key in columns}
    varies |= {key: own | pl.col(key).any() for key, own in varies.items() if key in batch.columns}
    return batch.group_by(keys).agg(pl.first(*columns), **varies)


def _varying(columns: Sequence[str], queries: pl.DataFrame) -> set[str]:
    return {key for key in columns if queries[_VARIES + key].any()}


def _union(sets: list[set[str]]) -> set[str]:
    return set().union(*sets)


def _only(columns: Sequence[str], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.select(columns)
