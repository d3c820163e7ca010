"""A task lives in its own module, so that adding one needs no edit to the rest."""

import re
from pathlib import Path
from typing import get_args

import evalframe
from evalframe._metrics.selection import metrics_of
from evalframe._options import TaskName
from evalframe._tasks import TASKS

TASK_NAMES = get_args(TaskName)
SOURCE = Path(evalframe.__file__).parent
# These are everyday words too, so they count only as a task's name, module or class.
COMMON = "value|ranking"
OTHERS = "|".join(name for name in TASK_NAMES if name not in COMMON)
NAMES_A_TASK = re.compile(
    # `pl.Binary` and Spark's `rows binary` are column types.
    rf"(?<!pl\.)(?<!rows )\b({OTHERS})\b"
    rf"""|_tasks\.({COMMON})\b|(task\S* (==|!=|in) \(?|TASKS\[)["']({COMMON})["']""",
    re.IGNORECASE,
)


def test_at_most_three_files_outside_the_tasks_and_metrics_name_a_task():
    naming = [
        path.relative_to(SOURCE)
        for path in SOURCE.rglob("*")
        if path.suffix in (".py", ".js", ".html") and NAMES_A_TASK.search(path.read_text("utf-8"))
    ]
    outside = {str(path) for path in naming if path.parts[0] not in ("_tasks", "_metrics")}
    assert "_options.py" in outside
    assert len(outside) <= 3, outside


def test_each_name_that_the_option_takes_has_a_task():
    assert [(name, task.name) for name, task in TASKS.items()] == [(n, n) for n in TASK_NAMES]


def test_a_task_names_only_metrics_that_it_has():
    for name, task in TASKS.items():
        named = {*task.leading_metrics, *task.segment_metrics, *task.swayed_by_prevalence}
        assert named <= {metric.name for metric in metrics_of(name)}
