"""Tells the task from what the truth and the predictions hold, where no option says it."""

from evalframe._dataset.profile import ColumnProfile, Profile
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.catalogue import CATALOGUE
from evalframe._metrics.selection import split_names
from evalframe._notices import warn
from evalframe._options import ColumnOptions, TaskName
from evalframe._tasks.labels import (
    CONVENTIONS,
    as_spelt_in,
    named_differently,
    share_a_label,
)
from evalframe._wording.names import plain_label

# The other tasks read their columns in their own way, so only an option can choose them.
_GUESSED = ("binary", "multiclass", "regression")


def guess_task(roles: Roles, options: ColumnOptions, profile: Profile) -> TaskName:
    truth, prediction = profile.truth, profile.prediction
    if roles.class_scores:
        return "multiclass"
    if truth == ColumnProfile() and not roles.scores:
        # With no truth, a metric that only one task has says more than the predictions do.
        if tasks := _only_tasks(options):
            return tasks.pop()
        truth = prediction
    if roles.scores or options.positive is not None or _is_conventional(truth, prediction):
        return "binary"
    named = " and ".join([*map(repr, roles.truths[:1]), listing(roles.predictions)])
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
        if len(truth.labels | set(as_spelt_in(truth.labels, prediction.labels).values())) <= 2:
            return "binary"
        if len(prediction.labels) <= 2 and not share_a_label(truth.labels, prediction.labels):
            raise named_differently(roles, truth.labels, prediction.labels)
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


def _only_tasks(options: ColumnOptions) -> list[TaskName]:
    """The task of each metric that was asked for and that no other task has."""
    names = split_names(options.metrics)
    each = ([task for task, known in CATALOGUE if known == name] for name in names)
    return [tasks[0] for tasks in each if len(tasks) == 1 and tasks[0] in _GUESSED]


def _is_conventional(*columns: ColumnProfile) -> bool:
    if any(column.labels is None for column in columns):
        return False
    labels = {plain_label(label) for column in columns for label in column.labels or ()}
    return any(labels <= convention for convention in CONVENTIONS)
