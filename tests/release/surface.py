"""Everything that users' programs can depend on, a line each.

After adding to it on purpose: python tests/release/surface.py > tests/release/surface.txt
"""

import inspect

import typer.main

import evalframe
import evalframe.formula
from evalframe._cli.main import app
from evalframe._export.views import VIEWS
from evalframe._jobs.definition import Gate, Job, Labels
from evalframe._metrics.formula import STATUSES
from evalframe._tables import FORMAT_VERSION, TABLES


def parameters(owner, function):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        where = one.kind.description if one.kind is not one.POSITIONAL_OR_KEYWORD else place
        default = "" if one.default is one.empty else f" = {one.default!s}"
        yield f"{owner}({one.name}{default}: {where})"


def python_names():
    for module in (evalframe, evalframe.formula):
        for name in module.__all__:
            value, owner = getattr(module, name), f"{module.__name__}.{name}"
            yield owner
            if inspect.isfunction(value) or value is evalframe.formula.Parameter:
                yield from parameters(owner, value)
            elif inspect.isclass(value):
                yield from (f"{owner}.{own}" for own in vars(value) if not own.startswith("_"))


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"evalframe {name} {flag}" for one in command.params for flag in one.opts)


def job_keys():
    for prefix, kind in (("", Job), ("labels.", Labels), ("gate.", Gate)):
        yield from (f"job {prefix}{field}" for field in kind.__struct_fields__)


def stored():
    for name, table in TABLES.items():
        for place, (column, dtype) in enumerate(table.schema.items()):
            yield f"format {FORMAT_VERSION} {name}.{column} {place} {dtype}"
    yield from (f"status {status}" for status in STATUSES)
    yield from (f"view {view}" for view in VIEWS)


def metrics():
    for row in evalframe.metrics().iter_rows(named=True):
        yield f"metric {row['task']} {row['metric']}{'*' * row['default']} {row['better']}"


if __name__ == "__main__":
    print(*python_names(), *flags(), *job_keys(), *stored(), *metrics(), sep="\n")
