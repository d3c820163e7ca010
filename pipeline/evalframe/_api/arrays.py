"""Arrays in place of column names. They are gathered into a table, which the options then name."""

import sys
from collections.abc import Mapping
from itertools import islice
from typing import Any, get_args

import numpy as np
import polars as pl

from evalframe._api.keywords import Column, EvaluateKeywords, SlicesKeywords
from evalframe._errors import InputError, listing
from evalframe._inputs.frames import as_column, common_length
from evalframe._notices import warn
from evalframe._options import Options

COLUMN_OPTIONS = tuple(
    name
    for name, hint in (EvaluateKeywords.__annotations__ | SlicesKeywords.__annotations__).items()
    if set(get_args(Column)) <= set(get_args(hint))
)
_TAKE_ONE = [name for name in COLUMN_OPTIONS if getattr(Options(), name, ()) is None]
_USUAL_NAMES = {"truth": "y_true", "score": "y_score", "prediction": "y_pred", "by": "group"}
# Their columns' names name the models, segments and outputs, so these choose first.
_NAMED_FIRST = ("by", "column", "truth", "score", "value", "prediction")
_ITEMS_LOOKED_AT = 100


def with_table(data: Any, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The input, and options that name its columns. With no `data`, it is made of their arrays."""
    options = {name: value for name, value in given.items() if value is not None}
    if data is not None:
        if "quantile" in options:
            options["quantile"] = _spelt_levels(options["quantile"])
        _refuse_arrays(options)
        return data, options
    arrays = {
        name: options[name]
        for name in dict.fromkeys((*_NAMED_FIRST, *COLUMN_OPTIONS))
        if name in COLUMN_OPTIONS and not isinstance(options.get(name, ""), str | int | float)
    }
    if not arrays:
        raise InputError(
            "There is nothing to evaluate. Give a table or a path first, or arrays as in "
            "evaluate(truth=y, score=p) or evaluate(truth=y, prediction=y_hat)."
        )
    table = _GatheredColumns()
    class_score = arrays.pop("class_score", None)
    if "quantile" in arrays:
        options["quantile"] = _add_quantiles(table, arrays.pop("quantile"))
    for name, values in _paired(arrays, options).items():
        names = [table.add(name, own, column) for own, column in values]
        if name in _TAKE_ONE and len(names) != 1:
            raise InputError(f"{name}= takes one array, with a value for each row.")
        options[name] = names[0] if name in _TAKE_ONE else names
    matrices = {} if class_score is None else _add_class_scores(table, class_score, options)
    table.check()
    return _with_matrices(table, matrices, options), options


def _spelt_levels(given: Any) -> Any:
    """A quantile's level may be the name of its column, and is then natural to give as a number."""
    levels = given if isinstance(given, list | tuple) else [given]
    are_levels = len(levels) < _ITEMS_LOOKED_AT and all(isinstance(one, float) for one in levels)
    return list(map(str, levels)) if are_levels else given


def _refuse_arrays(options: Mapping[str, Any]) -> None:
    for name in COLUMN_OPTIONS:
        if _holds_values(options.get(name), takes_one=name in _TAKE_ONE):
            raise InputError(
                f"{name}= takes a column's name when there is a table. Add the values to the "
                "table, or leave it out and give every column as an array, as in "
                "evaluate(truth=y, score=p)."
            )


def _holds_values(given: Any, *, takes_one: bool = False) -> bool:
    """An array may also list names, as a pandas Index does. Names are text, and seldom repeat."""
    if isinstance(given, Mapping):
        return any(map(_is_array, given.values()))
    if not _is_array(given):
        return False
    if not isinstance(given, list | tuple) and (takes_one or np.ndim(given) > 1):
        return True
    items = list(islice(given, _ITEMS_LOOKED_AT))
    if not all(isinstance(item, str | list | tuple) for item in items):
        return True
    return len(items) == _ITEMS_LOOKED_AT and len(set(map(str, items))) < len(items) / 2


def _is_array(given: Any) -> bool:
    has_rows = hasattr(given, "__array__") and getattr(given, "shape", None) != ()
    return has_rows or isinstance(given, list | tuple | range)


class _GatheredColumns:
    """The columns so far, each under a name of its own."""

    def __init__(self) -> None:
        self.columns: dict[str, pl.Series] = {}
        self._lengths: dict[str, int] = {}
        self._indexes: dict[str, Any] = {}

    def add(self, option_name: str, wanted: str | None, values: Any) -> str:
        title = f"{option_name}=" + (f" ({wanted!r})" if wanted else "")
        column = self.convert(title, values)
        usual = wanted or _USUAL_NAMES.get(option_name, option_name)
        name, tries = usual, 1
        while name in self.columns:
            tries += 1
            name = f"{usual}_{tries}"
        self.columns[name] = column
        return name

    def convert(self, title: str, values: Any) -> pl.Series:
        try:
            column = as_column(values)
        except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
            raise InputError(
                f"{title} must be an array of numbers or of text, with a value for each row "
                f"({error})."
            ) from None
        self._lengths[title] = len(column)
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(values, pandas.Series | pandas.DataFrame):
            self._indexes[title] = values.index
        return column

    def check(self) -> None:
        common_length(self._lengths)
        first = next(iter(self._indexes), "")
        for title, index in self._indexes.items():
            ours = self._indexes[first]
            if not index.equals(ours) and index.isin(ours).all():
                warn(
                    f"{first} and {title} have the same pandas index in different orders. Their "
                    "rows are matched by position: to match them by index, sort both by it."
                )


Named = list[tuple[str | None, Any]]


def _paired(arrays: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Named]:
    """Each option's columns. Those that pair in order are put in one order by their names."""
    found = {name: _columns(name, values) for name, values in arrays.items() if name != "score"}
    if "score" in arrays:
        scores = _positive_scores(arrays["score"], len(found.get("truth", ())), options)
        found["score"] = _columns("score", scores)
    found = {name: found[name] for name in arrays}
    for leading, following in (
        ("truth", "score"),
        ("truth", "prediction"),
        ("score", "prediction"),
    ):
        order, theirs = [own for own, _ in found.get(leading, ())], dict(found.get(following, ()))
        if len(order) == len(theirs) > 1 and set(order) == set(theirs):
            found[following] = [(own, theirs[own]) for own in order]
    return found


def _columns(option_name: str, given: Any) -> Named:
    """The columns of an array, a matrix, a table, or a dict or list of arrays, with any names."""
    if isinstance(given, Mapping):
        return [(str(own), _flat(option_name, values)) for own, values in given.items()]
    if hasattr(given, "columns"):
        return [(str(own), given[own]) for own in getattr(given, "column_names", given.columns)]
    if isinstance(given, list | tuple) and given and hasattr(given[0], "__array__"):
        if _is_array(given[0]):
            return [one for values in given for one in _columns(option_name, values)]
    elif _is_matrix(given):
        usual = _USUAL_NAMES.get(option_name, option_name)
        return [
            (f"{usual}_{place}", values)
            for place, values in enumerate(_matrix(option_name, given).T)
        ]
    own = getattr(given, "name", None)
    return [(own if isinstance(own, str) else None, _flat(option_name, given))]


def _shape(given: Any) -> tuple[int, ...]:
    if isinstance(given, list | tuple):
        is_nested = bool(given) and isinstance(given[0], list | tuple)
        return (len(given), len(given[0])) if is_nested else (len(given),)
    return tuple(getattr(given, "shape", ()))


def _is_matrix(given: Any) -> bool:
    shape = _shape(given)
    return len(shape) == 2 and shape[1] > 1 and not hasattr(given, "columns")


def _flat(option_name: str, values: Any) -> Any:
    """A matrix of one column, as a neural network gives, is that column."""
    shape = _shape(values)
    if shape[1:] not in ((), (1,)):
        raise InputError(
            f"{option_name}= needs one value a row, but an array has the shape {shape}."
        )
    return _matrix(option_name, values).ravel() if shape[1:] else values


def _matrix(option_name: str, given: Any) -> np.ndarray:
    """A sparse one, such as `MultiLabelBinarizer` can give, is filled in."""
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    except ValueError:
        raise InputError(
            f"The rows of {option_name}= differ in length. For lists of labels, give a matrix "
            "with a column of 0 and 1 for each label, as scikit-learn's MultiLabelBinarizer makes."
        ) from None


def _positive_scores(given: Any, truths: int, options: Mapping[str, Any]) -> Any:
    """Keeps the positive column of each model's, or each label's, `predict_proba` matrix."""

    def one(values: Any) -> Any:
        return _positive_column(values, options) if _is_matrix(values) else values

    if isinstance(given, Mapping):
        return {own: one(values) for own, values in given.items()}
    if isinstance(given, list | tuple) and given and len(_shape(given[0])) == 2:
        return list(map(one, given))
    # Beside several truths, a matrix has a column for each label.
    return one(given) if truths == 1 else given


def _positive_column(given: Any, options: Mapping[str, Any]) -> np.ndarray:
    """With no `positive`, that label is 1 or true, which `predict_proba` lists second."""
    matrix = _matrix("score", given)
    is_pair = matrix.shape[1] == 2 and matrix.dtype.kind == "f"
    if not (is_pair and np.allclose(matrix.sum(axis=1), 1, atol=1e-3)) or "positive" in options:
        raise InputError(
            f"score= needs one number for each row, but has the shape {matrix.shape}. Give the "
            "positive label's column, as in score=p[:, 1]; or every class's, with class_score=p "
            'and classes=model.classes_; or several models, as in score={"old": p, "new": q}.'
        )
    return matrix[:, 1]


def _add_quantiles(table: _GatheredColumns, given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise InputError("quantile= takes an array for each level, as in {0.1: low, 0.9: high}.")
    return {
        str(level): table.add("quantile", f"q{level}", values)
        for level, values in _columns("quantile", given)
    }


def _add_class_scores(
    table: _GatheredColumns, given: Any, options: dict[str, Any]
) -> dict[str, pl.Series]:
    """Adds a column for each class, or else gives each model's matrix."""
    is_table = hasattr(given, "columns") and "classes" not in options
    is_dict = isinstance(given, Mapping)
    if is_table or (is_dict and all(len(_shape(one)) < 2 for one in given.values())):
        options["class_score"] = {
            label: table.add("class_score", f"y_score_{label}", values)
            for label, values in _columns("class_score", given)
        }
        return {}
    matrices = {}
    for model, values in given.items() if is_dict else [("", given)]:
        title = "class_score=" + f" ({model!r})" * is_dict
        matrices[str(model)] = matrix = table.convert(title, values)
        if matrix.dtype not in (pl.Array, pl.List):
            raise InputError(
                f"{title} needs a column for each class, as predict_proba gives. "
                "For one score a row, use score=."
            )
    return matrices


def _with_matrices(
    table: _GatheredColumns, matrices: Mapping[str, pl.Series], options: dict[str, Any]
) -> dict[str, pl.Series]:
    """Class scores describe one model, so several models' matrices make a long table."""
    if not matrices:
        return table.columns
    first = next(iter(matrices.values()))
    options["class_score"] = scores = table.add("class_score", None, first)
    if "classes" not in options:
        options["classes"] = _numbered_classes(table, options.get("truth"), len(first[0]))
    if list(matrices) == [""]:
        return table.columns
    if taken := [name for name in ("model", "prediction") if name in options]:
        raise InputError(f"class_score= names several models, so leave out {listing(taken)}.")
    if "id" not in options:
        options["id"] = table.add("id", "row", range(len(first)))
    options["model"] = model = table.add("model", None, [""] * len(first))
    rows = pl.DataFrame(table.columns)
    each = (
        rows.with_columns(pl.lit(name).alias(model), own.cast(pl.List(pl.Float64)).alias(scores))
        for name, own in matrices.items()
    )
    return pl.concat(each).to_dict()


def _numbered_classes(table: _GatheredColumns, truths: Any, count: int) -> list[int]:
    """Only labels that are the columns' own numbers leave no doubt about their order."""
    truth = table.columns.get(truths[0]) if truths else None
    labels = set() if truth is None else set(truth.drop_nulls().unique())
    if labels != set(range(count)):
        raise InputError(
            f"Say which class each of class_score's {count:,} columns is for, as in "
            "classes=model.classes_."
        )
    return list(range(count))
