"""The tasks, one module each, and the choice among them."""

from collections.abc import Mapping, Sequence

from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._dataset.task import Task
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._options import ColumnOptions
from evalframe._source import Kind
from evalframe._tasks.binary import Binary
from evalframe._tasks.columns import usual_columns
from evalframe._tasks.costs import cost_columns
from evalframe._tasks.guessing import guess_task
from evalframe._tasks.multiclass import Multiclass
from evalframe._tasks.multilabel import Multilabel
from evalframe._tasks.ranking import Ranking
from evalframe._tasks.regression import Regression
from evalframe._tasks.value import Value

TASKS: Mapping[str, type[Task]] = {
    "binary": Binary,
    "multiclass": Multiclass,
    "regression": Regression,
    "value": Value,
    "ranking": Ranking,
    "multilabel": Multilabel,
}


def known_task(options: ColumnOptions) -> type[Task] | None:
    """The task that the options name or imply. Otherwise it is guessed once the rows are read."""
    if options.task:
        return TASKS[options.task]
    return next((task for task in TASKS.values() if task.is_implied(options)), None)


def task_columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
    if task := known_task(options):
        return task.columns(available, options)
    usual = usual_columns(available, options, Kind.VALUE, defaults=("score", "class_score"))
    return usual + cost_columns(available, options)


def decide_task(roles: Roles, options: ColumnOptions, profile: Profile) -> Task:
    task = known_task(options) or TASKS[guess_task(roles, options, profile)]
    for name in (name for other in TASKS.values() for name in other.own_options):
        if name not in task.own_options and getattr(options, name) not in (None, ()):
            fitting = " or ".join(key for key, other in TASKS.items() if name in other.own_options)
            raise InputError(
                f"{option(name)} is for {fitting} tasks, and this one is {task.name}. Drop it, or "
                f"set {option('task')}."
            )
    return task(roles, options, profile)
