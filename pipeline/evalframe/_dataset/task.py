"""Decides the task and its labels from the options and what the columns hold, or asks."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from evalframe._dataset.limits import MOST_CLASSES
from evalframe._dataset.profile import Profile, Values
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._options import ColumnOptions, Task

_CONVENTIONS = ({"0", "1"}, {"-1", "1"})


@dataclass(frozen=True)
class Problem:
    task: Task
    labels: tuple[str, ...]
    """The negative and the positive label, the classes, or the outputs."""
    codes: Mapping[str, int] = field(default_factory=dict)
    """Each label's place, under every spelling that the columns have."""


def decide_problem(roles: Roles, options: ColumnOptions, profile: Profile) -> Problem:
    task = options.task or _inferred(roles, options, profile)
    for named, given, fitting in (
        (option("score"), roles.scores, "binary"),
        (option("positive"), options.positive is not None, "binary"),
        (option("threshold"), options.threshold, "binary"),
        (option("class_score"), roles.class_scores, "multiclass"),
        (f"A second {option('truth')}", roles.truths[1:], "regression"),
    ):
        if given and task != fitting:
            raise InputError(
                f"{named} is for {fitting} tasks, and this one is {task}. Drop it, or set "
                f"{option('task')}."
            )
    if task == "regression":
        return Problem(task, roles.truths)
    truths = _labels(profile.truth, roles.truths, task)
    predictions = _labels(profile.prediction, roles.predictions, task)
    if task == "binary":
        return _binary(roles, options.positive, truths, predictions)
    return _multiclass(roles, truths, predictions)


def _plain(label: str) -> str:
    """`true`, `1` and `1.0` are one label in three types."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label)
    return {"true": "1", "false": "0"}.get(label.casefold(), label)


def _as_spelt_in(known: Collection[str], labels: Iterable[str]) -> dict[str, str]:
    alike = {_plain(label): label for label in sorted(known)}
    return {
        label: label if label in known else alike.setdefault(_plain(label), label)
        for label in sorted(labels)
    }


def _is_conventional(*columns: Values) -> bool:
    if any(column.labels is None for column in columns):
        return False
    labels = {_plain(label) for column in columns for label in column.labels or ()}
    return any(labels <= convention for convention in _CONVENTIONS)


def _inferred(roles: Roles, options: ColumnOptions, profile: Profile) -> Task:
    truth, prediction = profile.truth, profile.prediction
    if roles.truths[1:]:
        return "regression"
    if roles.class_scores:
        return "multiclass"
    if roles.scores or options.positive is not None or _is_conventional(truth, prediction):
        return "binary"
    named = f"{roles.truths[0]!r} and {listing(roles.predictions)}"
    is_zero_or_one = _is_conventional(truth) and "outside" not in truth.kinds
    if is_zero_or_one and "fraction" in prediction.kinds and "outside" not in prediction.kinds:
        raise InputError(
            f"The truth is 0 or 1 and {listing(roles.predictions)} holds fractions. If those are "
            f"probabilities, name the column with {option('score')}; otherwise set "
            f"{option('task', 'regression')}."
        )
    if "text" in truth.kinds | prediction.kinds:
        if truth.labels is None or prediction.labels is None or len(truth.labels) > 2:
            return "multiclass"
        if len(truth.labels | set(_as_spelt_in(truth.labels, prediction.labels).values())) <= 2:
            return "binary"
        if len(prediction.labels) <= 2 and not _share_a_label(truth.labels, prediction.labels):
            raise _named_differently(roles, truth.labels, prediction.labels)
    elif "float" in truth.kinds:
        if "fraction" not in truth.kinds | prediction.kinds:
            warn(
                f"{named} are floats, so this is taken as regression, but every value is whole. If "
                f"they are classes, set {option('task', 'multiclass')}."
            )
        return "regression"
    raise InputError(
        f"The task is not clear from {named}. Set {option('task')} to binary, multiclass or "
        f"regression, or name scores with {option('score')}."
    )


def _share_a_label(truths: Collection[str], predictions: Collection[str]) -> bool:
    return not set(map(_plain, truths)).isdisjoint(map(_plain, predictions))


def _named_differently(
    roles: Roles, truths: Collection[str], predictions: Collection[str]
) -> InputError:
    recoded = "label=CASE WHEN COL = 1 THEN 'yes' WHEN COL = 0 THEN 'no' END"
    return InputError(
        f"{roles.truths[0]!r} holds {listing(sorted(truths))}, but {listing(roles.predictions)} "
        f"holds {listing(sorted(predictions))}. The truth and the prediction must name the two "
        f"classes alike. Recode one of them, as in {option('derive', recoded)} and "
        f"{option('prediction', 'label')}. If there are more than two classes, set "
        f"{option('task', 'multiclass')}."
    )


def _labels(values: Values, columns: Collection[str], task: Task) -> frozenset[str]:
    if values.labels is not None:
        return values.labels
    held = "fractions" if "fraction" in values.kinds else f"over {MOST_CLASSES:,} distinct values"
    raise InputError(
        f"{listing(columns)} holds {held}, which cannot be the labels of a {task} task. For "
        f"continuous values set {option('task', 'regression')} and name the model's column with "
        f"{option('prediction')}; for a model's probabilities use {option('score')} or "
        f"{option('class_score')}."
    )


def _binary(
    roles: Roles, positive: object, truths: Collection[str], predictions: Collection[str]
) -> Problem:
    spelling = _as_spelt_in(truths, {*truths, *predictions})
    labels = sorted(set(spelling.values()))
    if len(labels) > 2:
        sizes = len(truths), len(predictions)
        if sizes == (2, 2) or (max(sizes) == 2 and not _share_a_label(truths, predictions)):
            raise _named_differently(roles, truths, predictions)
        columns = roles.truths if len(truths) > 2 else (*roles.truths, *roles.predictions)
        raise InputError(
            f"A binary task has two labels, but there are {len(labels):,} in {listing(columns)}: "
            f"{listing(labels)}. Leave stray ones out with {option('where')}, or set "
            f"{option('task')} to multiclass or regression and give {option('prediction')}."
        )
    plain = set(map(_plain, labels))
    if len(plain) < len(labels):
        raise InputError(
            f"{roles.truths[0]!r} holds {listing(labels)}: one label in two spellings, not two "
            "classes. Spell it one way."
        )
    if positive is None and not any(plain <= convention for convention in _CONVENTIONS):
        raise InputError(
            f"Which label of {roles.truths[0]!r} is the positive one: {listing(labels)}? Name it "
            f"with {option('positive')}."
        )
    given = "1" if positive is None else str(positive)
    chosen = _as_spelt_in(labels, [given])[given]
    others = [label for label in labels if label != chosen]
    if len(others) == 2:
        raise InputError(
            f"{option('positive', given)} is not a label. Choose from {listing(labels)}."
        )
    if positive is not None and others and chosen not in labels:
        warn(f"{option('positive', given)} never occurs: every label is {others[0]!r}.")
    if chosen not in labels and positive is None and others == ["false"]:
        chosen = "true"
    unseen = {"1": "0", "0": "1", "true": "false", "false": "true"}.get(chosen, f"not {chosen}")
    codes = {label: int(spelt == chosen) for label, spelt in spelling.items()}
    return Problem("binary", (others[0] if others else unseen, chosen), codes)


def _multiclass(roles: Roles, truths: Collection[str], predictions: Collection[str]) -> Problem:
    spelling = _as_spelt_in(truths, {*truths, *predictions, *roles.class_scores})
    classes = [spelling[label] for label in roles.class_scores] or sorted(set(spelling.values()))
    if unscored := sorted(set(spelling.values()) - set(classes)):
        raise InputError(
            f"There is no score for the class {listing(unscored)}; there are scores for "
            f"{listing(classes)}. Give each class its column: "
            f"{option('class_score', unscored[0] + '=COL')}."
        )
    if len(set(classes)) < len(classes):
        raise InputError(
            f"{option('class_score')} names one class twice: {listing(roles.class_scores)}."
        )
    places = {label: place for place, label in enumerate(classes)}
    codes = {label: places[spelt] for label, spelt in spelling.items()}
    return Problem("multiclass", tuple(classes), codes)
