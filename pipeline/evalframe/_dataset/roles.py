"""Which of the input's columns plays which part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalframe._dataset.bins import BinRequest, parse_bins
from evalframe._dataset.limits import MOST_CROSSED
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._options import Options
from evalframe._source import find_column, require_column

_CLASS_SCORE_PREFIX = "y_score_"


@dataclass(frozen=True)
class Grouping:
    name: str
    """The columns as the user gave them."""
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Roles:
    truths: tuple[str, ...]
    scores: tuple[str, ...]
    predictions: tuple[str, ...]
    class_scores: Mapping[str, str]
    """Columns by class."""
    model: str | None
    weight: str | None
    ids: tuple[str, ...]
    cluster: str | None
    time: str | None
    folds: tuple[str, ...]
    role: str | None
    segments: Mapping[str, str]
    """The `--by` columns, under their internal names."""
    groupings: tuple[Grouping, ...]
    bins: Mapping[str, BinRequest]
    """By internal name."""

    @property
    def column_models(self) -> tuple[str, ...]:
        """The models that each row holds, named after their columns."""
        if len(self.truths) > 1:
            return (",".join(self.predictions),)
        return self.scores or self.predictions or ("class_scores",)

    @property
    def fold_keys(self) -> list[str]:
        return [f"fold{index}" for index in range(len(self.folds))]

    @property
    def id_keys(self) -> list[str]:
        return [f"id{index}" for index in range(len(self.ids))]


def resolve_roles(columns: Sequence[str], options: Options) -> Roles:
    def several(
        names: Sequence[str], option_name: str, *, repeats: bool = False
    ) -> tuple[str, ...]:
        found = tuple(_single_column(columns, name, option_name) for name in names)
        if not repeats and len(set(found)) < len(found):
            raise InputError(
                f"{option(option_name)} names a column twice: {listing(names)}. Name each once."
            )
        return found

    def one(name: str | None, option_name: str) -> str | None:
        return None if name is None else require_column(columns, name, option_name)

    if not options.truth and not find_column(columns, "y_true"):
        raise InputError(
            f"There is no column 'y_true'. Name the true labels or values with {option('truth')}: "
            f"the columns are {listing(columns, most=20)}."
        )
    truths = several(options.truth or ("y_true",), "truth")
    scores = several(options.score, "score")
    predictions = several(options.prediction, "prediction", repeats=len(truths) > 1)
    class_scores = _class_scores(columns, options.class_score)
    if not (scores or predictions or class_scores):
        scores, predictions, class_scores = _default_outputs(columns, options)
    _check_shape(truths, scores, predictions, class_scores)
    segments, groupings = _groupings(columns, options.by)
    is_wide = len(truths) == 1 and max(len(scores), len(predictions)) > 1
    return Roles(
        truths,
        scores,
        predictions,
        class_scores,
        _model(columns, options.model, is_wide),
        one(options.weight, "weight"),
        several(options.id, "id"),
        one(options.cluster, "cluster"),
        one(options.time, "time"),
        several(options.fold, "fold"),
        one(options.role, "role"),
        segments,
        groupings,
        _bins(columns, options.bin, segments),
    )


def _single_column(columns: Sequence[str], name: str, option_name: str) -> str:
    """`--by` and `-m` take lists, so people try one here."""
    parts = name.split(",")
    if not find_column(columns, name) and all(find_column(columns, part) for part in parts):
        repeated = option(option_name, [part.strip() for part in parts])
        raise InputError(f"{option(option_name)} takes one column at a time. Write {repeated}.")
    return require_column(columns, name, option_name)


def _class_scores(columns: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in given:
        label, column = _class_and_column(columns, text)
        column = _single_column(columns, column, "class_score")
        if label in found or column in found.values():
            raise InputError(
                f"{option('class_score', text)} repeats a class or a column. Give each once."
            )
        found[label] = column
    if len(found) == 1:
        raise InputError(
            f"{option('class_score')} is needed once for every class. For two, use "
            f"{option('score')}."
        )
    return found


def _class_and_column(columns: Sequence[str], text: str) -> tuple[str, str]:
    """Either name may hold `=`, so `[CLASS=]COL` is split at the first one that leaves a column."""
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    readings = [(text, text), *splits]
    exact = (reading for reading in readings if reading[1] in columns)
    alike = (reading for reading in readings if find_column(columns, reading[1]))
    return next(exact, None) or next(alike, readings[-1])


def _default_outputs(
    columns: Sequence[str], options: Options
) -> tuple[tuple[str, ...], tuple[str, ...], dict[str, str]]:
    score = find_column(columns, "y_score") if options.task in (None, "binary") else None
    prediction = find_column(columns, "y_pred")
    class_scores = {
        column.removeprefix(_CLASS_SCORE_PREFIX): column
        for column in columns
        if column.startswith(_CLASS_SCORE_PREFIX)
    }
    if score or len(class_scores) < 2 or options.task not in (None, "multiclass"):
        class_scores = {}
    if not (score or prediction or class_scores):
        raise InputError(
            "There is no column 'y_score' or 'y_pred' to evaluate. Name the model's output with "
            f"{option('score')}, {option('prediction')} or {option('class_score')}: the columns "
            f"are {listing(columns, most=20)}."
        )
    return (score,) if score else (), (prediction,) if prediction else (), class_scores


def _check_shape(
    truths: Sequence[str],
    scores: Sequence[str],
    predictions: Sequence[str],
    class_scores: Mapping[str, str],
) -> None:
    if len(truths) > 1 and (scores or class_scores or len(predictions) != len(truths)):
        raise InputError(
            f"Several {option('truth')} columns mean multi-output regression: give as many "
            f"{option('prediction')} columns, in the same order, and no scores."
        )
    if scores and predictions and len(scores) != len(predictions):
        raise InputError(
            f"{option('score')} and {option('prediction')} pair in order, but there are "
            f"{len(scores)} and {len(predictions)} of them. Give as many of each."
        )
    if class_scores and (scores or len(predictions) > 1):
        raise InputError(
            f"{option('class_score')} describes one model, so it goes with no {option('score')} "
            f"and at most one {option('prediction')}. For several models, use a long table and "
            f"{option('model')}."
        )


def _model(columns: Sequence[str], given: str | None, is_wide: bool) -> str | None:
    if given is not None and is_wide:
        raise InputError(
            f"{option('model')} is for a long table, and several {option('score')} or "
            f"{option('prediction')} columns for a wide one. Use one or the other, or "
            f"{option('by', given)}."
        )
    if given is not None:
        return require_column(columns, given, "model")
    found = find_column(columns, "model")
    if found and is_wide:
        warn(
            f"Each column is a model, so rows are pooled over {found!r}. {option('by', found)} "
            "parts them."
        )
    return None if is_wide else found


def _groupings(
    columns: Sequence[str], by: Sequence[str]
) -> tuple[dict[str, str], tuple[Grouping, ...]]:
    keys: dict[str, str] = {}
    groupings: dict[tuple[str, ...], Grouping] = {}
    for text in by:
        names = [text] if text in columns else [name.strip() for name in text.split(",")]
        found = tuple(require_column(columns, name, "by") for name in names)
        if len(found) > MOST_CROSSED or len(set(found)) < len(found):
            raise InputError(
                f"{option('by', text)}: cross at most {MOST_CROSSED} columns, each once."
            )
        own = tuple(keys.setdefault(column, f"by{len(keys)}") for column in found)
        groupings.setdefault(found, Grouping(",".join(names), own))
    return {key: column for column, key in keys.items()}, tuple(groupings.values())


def _bins(
    columns: Sequence[str], given: Sequence[str], segments: Mapping[str, str]
) -> dict[str, BinRequest]:
    keys = {column: key for key, column in segments.items()}
    bins = {}
    for name, request in parse_bins(given).items():
        column = require_column(columns, name, "bin")
        if column not in keys:
            raise InputError(
                f"{option('bin', name)} makes bands for {option('by')}. Add {option('by', name)}."
            )
        bins[keys[column]] = request
    return bins
