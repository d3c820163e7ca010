"""`evalframe.cv` and `evalframe.cross_predict`: our splits in a training loop."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Protocol, Unpack

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from evalframe._api.keywords import CvKeywords
from evalframe._api.split import keys_of, named
from evalframe._engines.budget import budget_for
from evalframe._errors import InputError, listing
from evalframe._inputs import open_source
from evalframe._inputs.frames import common_length
from evalframe._notices import warn
from evalframe._options import TaskName, TextOptions, parse
from evalframe._resampling.fitting import Array, one_column
from evalframe._resampling.index import check_size, index_parts
from evalframe._resampling.options import DEFAULT_FOLDS, split_options
from evalframe._resampling.predictions import predict_folds
from evalframe._resampling.splitter import Splitter, foreign_index, stored_index
from evalframe._resampling.targets import checked_truth, holds_labels
from evalframe._source import require_column


class _AnySplitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[Any, Any]]: ...


class _StoredOptions(TextOptions, frozen=True, kw_only=True):
    id: tuple[str, ...] = ()
    cluster: str | None = None


class _PredictOptions(Struct, frozen=True, kw_only=True):
    task: TaskName | None = None
    positive: str | bool | int | float | None = None
    include_train: bool = False


def cv(data: Any, *, splits: Any = None, **options: Unpack[CvKeywords]) -> Splitter:
    """A split of `data`'s rows, to pass as `cv=` to scikit-learn or to `cross_predict`.

    The options are those of `split`, and give the same split. Or else `splits` is a table or file
    that `split` wrote, which is matched to `data` by `id`. Either way, the features must have the
    rows of `data` in the same order.
    """
    if splits is not None:
        return _from_stored(data, splits, options)
    checked = split_options(options)
    table = open_source(data, checked).whole(checked.columns)
    keys, budget = keys_of(table, checked), budget_for(None)
    check_size(table.height, 0, checked, budget.result_bytes)
    index = pl.concat(index_parts(keys, checked, budget.batch_rows))
    return Splitter(index, _labels(table, checked.id, checked.cluster))


def cross_predict(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: int | _AnySplitter | Iterable[tuple[Any, Any]] = DEFAULT_FOLDS,
    groups: Any = None,
    keep: Any = None,
    include_train: bool = False,
    task: TaskName | None = None,
    positive: str | bool | int | float | None = None,
) -> pl.DataFrame:
    """Fit on each split's training rows, and return the test rows' predictions for `evaluate`.

    Args:
        estimator: Anything with `fit(X, y)` and `predict(X)`, or a dict of them by model name.
            Copies are fitted. Scores come from `predict_proba`, or else `decision_function`.
        X: The features: NumPy, SciPy sparse, pandas, Polars, Arrow or a list.
        y: A label or a number for each row.
        cv: A number of shuffled folds, stratified where `y` holds labels; a split from
            `evalframe.cv`; any scikit-learn splitter; or pairs of training and test positions.
        groups: A value for each row, for the splitter. A number of folds keeps each value's rows
            together. It is carried along as the column `cluster`.
        keep: A table of further columns to carry along, such as segments, row for row with `X`.
        include_train: Add the training rows' predictions and a `role` column. Evaluate such a
            table with `role="role"`.
        task: Where the estimator and `y` do not make it plain.
        positive: The positive one of two labels, unless they are 0/1, -1/1 or boolean.
    """
    given = {"task": task, "positive": positive, "include_train": include_train}
    options = parse(_PredictOptions, given)
    if isinstance(keep, str | list | tuple):
        raise InputError("keep takes the columns themselves, such as data[['region']], not names.")
    if hasattr(keep, "to_frame"):
        keep = keep.to_frame()
    estimators, truth = _by_name(estimator), checked_truth(y)
    return predict_folds(
        estimators,
        X,
        truth,
        _splitter(cv, X, truth, groups, holds_labels(truth, estimators, options.task)),
        keep=None if keep is None else open_source(keep, TextOptions()).whole(),
        task=options.task,
        positive=options.positive,
        include_train=options.include_train,
    )


def _splitter(given: Any, features: Any, truth: Array, groups: Any, has_labels: bool) -> Splitter:
    if isinstance(given, Splitter):
        if groups is not None:
            warn("groups= is ignored: only evalframe.cv's own cluster= keeps rows together.")
        return given
    groups = None if groups is None else one_column(groups, "groups")
    clusters = {} if groups is None else {"cluster": groups}
    lengths = {"X": features.shape[0] if hasattr(features, "shape") else len(features)}
    common_length(lengths | {"y": truth.size} | ({} if groups is None else {"groups": groups.size}))
    cluster = next(iter(clusters), None)
    if isinstance(given, Integral):
        if int(given) < 2:
            raise InputError(f"cv={given} leaves nothing to train on. Give 2 or more folds.")
        stratify = "y" if has_labels else None
        rows = {"y": truth, **clusters}
        return cv(rows, method="kfold", folds=int(given), stratify=stratify, cluster=cluster)
    if isinstance(given, str | type) or not (
        hasattr(given, "split") or isinstance(given, Iterable)
    ):
        raise InputError(
            "cv must be a number of folds, a splitter such as KFold(5) or evalframe.cv(...), or "
            "pairs of training and test positions."
        )
    splits = given.split(features, truth, groups) if hasattr(given, "split") else given
    table = open_source({"row": np.arange(truth.size), **clusters}, TextOptions()).whole()
    return Splitter(foreign_index(splits, truth.size), table)


def _from_stored(data: Any, splits: Any, given: Mapping[str, Any]) -> Splitter:
    if unused := [name for name in given if name not in _StoredOptions.__struct_fields__]:
        raise InputError(f"splits already says where each row goes. Leave out {listing(unused)}.")
    options = parse(_StoredOptions, given)
    if not options.id:
        raise InputError("Name the column that matches splits to the data, with id=.")
    table = open_source(data, options).whole(options.id)
    stored = open_source(splits, replace(options, table=None)).whole(options.id)
    index = stored_index(stored, named(stored, options.id), named(table, options.id))
    return Splitter(index, _labels(table, options.id, options.cluster))


def _labels(table: pl.DataFrame, ids: tuple[str, ...], cluster: str | None) -> pl.DataFrame:
    """The columns that name each row in a prediction table. Its position stands in for an id."""
    labels = named(table, ids) if ids else pl.int_range(table.height, eager=True).to_frame("row")
    if cluster is not None:
        labels = labels.with_columns(table[require_column(table.columns, cluster, "cluster")])
    return labels


def _by_name(estimator: Any) -> dict[str, Any]:
    several = estimator if isinstance(estimator, Mapping) else {type(estimator).__name__: estimator}
    if not several:
        raise InputError("The dict of estimators is empty.")
    for each in several.values():
        if isinstance(each, type) or not (hasattr(each, "fit") and hasattr(each, "predict")):
            raise InputError(
                f"{each!r} is not an estimator. Give an object with fit and predict methods, "
                "or a dict of them by name."
            )
    return {str(name): each for name, each in several.items()}
