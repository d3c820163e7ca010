"""Warnings about tables that can be evaluated, but perhaps not as their owner means."""

from collections.abc import Mapping

import polars as pl

from evalframe._dataset.keys import Key
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._source import Engine, Kind, Source, Want, find_column

SIDE = "(side)"
"""`explain` reads its two sides as the folds of a column with this name."""


def warn_of_index_columns(
    source: Source, roles: Roles, options: ColumnOptions, engine: Engine
) -> None:
    """`split` writes `role` and `repeat` columns. Ignoring them makes results look too good."""
    by = (grouping.name for grouping in roles.groupings)
    mentioned = " ".join([options.where or "", options.tune_where or "", *by]).casefold()
    if find_column(source.columns, "role") and not roles.role and "role" not in mentioned:
        warn(
            "Every row is evaluated, whatever its 'role'. If some train, add "
            f"{option('role', 'role')}."
        )
    is_allowed_for = roles.of_units.ids or roles.cluster or "repeat" in (*roles.folds, roles.model)
    if not is_allowed_for and "repeat" not in mentioned and _has_repeats(source, engine):
        warn(
            "If an example is listed once for each 'repeat', the intervals are too narrow. Add "
            f"{option('id')} and {option('fold', 'repeat')}."
        )


def _has_repeats(source: Source, engine: Engine) -> bool:
    if "repeat" not in source.columns:
        return False
    try:
        repeats = source.load(engine, {"repeat": Want("repeat", Kind.KEY)})
        return repeats.reduce(_two_values, _two_values_of_all).height > 1
    except InputError:
        # Nobody asked for the column, so it may be a list, or missing from some files.
        return False


def _two_values(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.unique().head(2).cast(pl.String)


def _two_values_of_all(batches: list[pl.DataFrame]) -> pl.DataFrame:
    return _two_values(pl.concat(batches))


def warn_of_ratio(roles: Roles, keys: Mapping[str, Key], ids_recur: bool) -> None:
    """With no training rows, the last fold column is taken to be that of a k-fold split."""
    is_repeat = roles.folds[-1] == "repeat" and len(keys[roles.fold_keys[-1]]) > 1
    if is_repeat or (ids_recur and len(roles.folds) == 1 and roles.folds[0] != SIDE):
        warn(
            f"The values of {roles.folds[-1]!r} are not the folds of one k-fold split, so the "
            "intervals in fold_summary may be too narrow. Add the training rows and "
            f"{option('role')}, or for a repeated k-fold give {option('fold', ['repeat', 'fold'])}."
        )


def warn_of_keys(
    keys: Mapping[str, Key], described: Mapping[str, tuple[str, str]], roles: Roles
) -> None:
    for name, key in keys.items():
        if alike := key.lookalikes():
            column = described[name][1]
            warn(f"{column!r} holds {listing(alike)}, which look alike but are kept apart.")
    repeats = [
        key
        for key, name in zip(roles.fold_keys, roles.folds, strict=True)
        if len(keys[key]) > 1 and (name == "repeat" or key != roles.fold_keys[-1])
    ]
    if repeats and not (roles.of_units.ids or roles.cluster):
        warn(
            f"If the folds repeat examples, add {option('id')}: without it pooled intervals are "
            "too narrow."
        )
