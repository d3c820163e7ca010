"""The training loop: every model on every fold, gathered into one long prediction table."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from evalframe._errors import InputError, listing
from evalframe._notices import progress, warn
from evalframe._options import TaskName
from evalframe._resampling.fitting import Array, fitted, output
from evalframe._resampling.hashing import fingerprint
from evalframe._resampling.index import ROW, TEST, TRAIN
from evalframe._resampling.splitter import Splitter
from evalframe._resampling.targets import SCORE, Classes, Numbers, find_target, task_shown

# `evaluate` finds its default columns whatever their case and padding.
_RESERVED = re.compile(rf"(?i)\s*(model|repeat|fold|role|y_true|y_pred|{SCORE}(_.*)?)\s*")


def predict_folds(
    estimators: Mapping[str, Any],
    features: Any,
    truth: Array,
    splitter: Splitter,
    *,
    keep: pl.DataFrame | None,
    task: TaskName | None,
    positive: Any,
    include_train: bool,
) -> pl.DataFrame:
    splitter._check_rows(X=features, y=truth, keep=keep)
    carried = _carried(splitter._labels, keep)
    target: Numbers | Classes | None = find_target(truth, task, positive) if task else None
    parts = []
    for number, fold in enumerate(splitter._folds(), start=1):
        sides = {TEST: fold.test} | ({TRAIN: np.unique(fold.train)} if include_train else {})
        for name, estimator in estimators.items():
            progress(f"Fitting {name}: split {number:,} of {splitter.get_n_splits():,}")
            try:
                model = fitted(estimator, features, truth, fold.train)
            except Exception as error:
                error.add_note(f"Raised while {name!r} was being fitted for {fold.name}.")
                raise
            for role, rows in sides.items():
                said = output(model, features, rows)
                if target is None:
                    target = find_target(truth, task_shown(said, truth), positive)
                place = {"model": name, **fold.place} | ({"role": role} if include_train else {})
                constants = (pl.Series(column, [value]) for column, value in place.items())
                parts.append(
                    pl.DataFrame(
                        [
                            pl.Series(ROW, rows),
                            *(constant.new_from_index(0, rows.size) for constant in constants),
                            target.truth(truth[rows]),
                            *target.columns(said, name),
                        ]
                    )
                )
    table = _stacked(parts)
    known = carried[table[ROW]]
    leading = splitter._labels.width
    return pl.DataFrame([*known[:, :leading], *table.drop(ROW), *known[:, leading:]])


def _carried(labels: pl.DataFrame, keep: pl.DataFrame | None) -> pl.DataFrame:
    """The ids, the cluster and the kept columns. A name in both must hold the same values."""
    kept = [] if keep is None else keep.get_columns()
    for column in kept:
        if column.name in labels.columns and not _same_keys(column, labels[column.name]):
            raise InputError(
                f"keep has other values in {column.name!r} than the table given to evalframe.cv. "
                "Give both the same rows in the same order."
            )
    carried = labels.hstack([column for column in kept if column.name not in labels.columns])
    if taken := [name for name in carried.columns if _RESERVED.fullmatch(name)]:
        raise InputError(
            f"The prediction table needs the name {listing(taken)} for a column of its own. "
            "Rename yours, or leave it out of keep."
        )
    return carried


def _same_keys(one: pl.Series, other: pl.Series) -> bool:
    return np.array_equal(fingerprint(one.to_frame()), fingerprint(other.to_frame()))


def _stacked(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """`evaluate` leaves out a row with no score, so either every model has scores or none has."""
    narrowest = min(parts, key=lambda part: part.width)
    if any(part.width > narrowest.width for part in parts):
        warn(
            f"{narrowest.item(0, 'model')!r} has neither predict_proba nor decision_function, so "
            "the table has no scores for any model. Leave it out to get the others' scores."
        )
    return pl.concat(part[narrowest.columns] for part in parts)
