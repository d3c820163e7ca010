"""The usual columns of a task: a truth, with scores, predictions or class scores."""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from evalframe._dataset.roles import Roles, TaskColumn, several_columns, single_column
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.selection import need_truth
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._source import Kind, find_column

_CLASS_SCORE_PREFIX = "y_score_"


def usual_columns(
    columns: Sequence[str], options: ColumnOptions, kind: Kind, defaults: Collection[str] = ()
) -> list[TaskColumn]:
    """Truths and predictions are read as `kind`.

    If no output is named, `y_pred` is taken, and the usual names of the options in `defaults`.
    """
    found = truth_columns(columns, options, kind)
    truths = [column.name for column in found]
    has_outputs = len(truths) > 1
    scores = several_columns(columns, options.score, "score")
    predictions = several_columns(columns, options.prediction, "prediction", may_repeat=has_outputs)
    class_scores = _class_scores(columns, options.class_score)
    if not (scores or predictions or class_scores):
        scores, predictions, class_scores = _default_outputs(columns, defaults)
    _check_shape(truths, scores, predictions, class_scores)

    found += [
        TaskColumn("score", name, "score", Kind.NUMBER, "missing_score", name) for name in scores
    ]
    for place, name in enumerate(predictions):
        if has_outputs:  # One model predicts each of the truths.
            key, model = f"prediction{place}", ",".join(predictions)
        else:
            key, model = "prediction0", (scores or predictions)[place]
        found.append(TaskColumn("prediction", name, key, kind, "missing_prediction", model))
    model = predictions[0] if predictions else "class_scores"
    return found + [
        TaskColumn("class_score", name, f"score{place}", Kind.NUMBER, "missing_score", model, label)
        for place, (label, name) in enumerate(class_scores.items())
    ]


def truth_columns(columns: Sequence[str], options: ColumnOptions, kind: Kind) -> list[TaskColumn]:
    named = options.truth or (("y_true",) if find_column(columns, "y_true") else ())
    if not named and need_truth(options.metrics, options.task):
        raise InputError(
            f"There is no column 'y_true'. Name the true labels or values with {option('truth')}: "
            f"the columns are {listing(columns, most=20)}."
        )
    return [
        TaskColumn("truth", name, f"truth{place}", kind, "missing_truth")
        for place, name in enumerate(several_columns(columns, named, "truth"))
    ]


def refuse_options(options: ColumnOptions, names: Sequence[str], why: str) -> None:
    for name in names:
        if getattr(options, name):
            raise InputError(f"{option(name)} has no meaning here, since {why}. Drop it.")


def warn_of_crossed_pairs(roles: Roles) -> None:
    """Several truths pair with their outputs in order, even where the names say otherwise."""
    wanted = _stems(roles.truths)
    for name in ("score", "prediction"):
        given = [column.name for column in roles.of(name)]
        stems = _stems(given)
        if stems != wanted and sorted(stems) == sorted(wanted):
            meant = [given[stems.index(stem)] for stem in wanted]
            truth, other = next(
                (truth, other)
                for truth, other, own in zip(roles.truths, given, meant, strict=True)
                if other != own
            )
            warn(
                f"Columns pair in the order given, so {other!r} is judged against {truth!r}. "
                f"Their names suggest another order: {option(name, meant)}."
            )


def _stems(names: Sequence[str]) -> list[str]:
    """Without the start and the end that they share: `cat` and `dog` for `p_cat` and `p_dog`."""
    start = _shared_start(names)
    rests = [name[start:] for name in names]
    end = _shared_start([rest[::-1] for rest in rests])
    return [rest[: len(rest) - end] for rest in rests]


def _shared_start(names: Sequence[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))


def _class_scores(columns: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in given:
        label, column = _class_and_column(columns, text)
        column = single_column(columns, column, "class_score")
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
    columns: Sequence[str], defaults: Collection[str]
) -> tuple[tuple[str, ...], tuple[str, ...], dict[str, str]]:
    score = find_column(columns, "y_score") if "score" in defaults else None
    prediction = find_column(columns, "y_pred")
    class_scores = {
        column.removeprefix(_CLASS_SCORE_PREFIX): column
        for column in columns
        if column.startswith(_CLASS_SCORE_PREFIX)
    }
    if score or len(class_scores) < 2 or "class_score" not in defaults:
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
            f"{option('prediction')} columns, in the same order, and no scores. If each is a "
            f"label that a row has or lacks, set {option('task', 'multilabel')}."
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
