"""Everything that users' programs can depend on, a line each.

After adding to it on purpose: python tests/release/surface.py > tests/release/surface.txt
"""

import inspect
import tempfile
from pathlib import Path

import duckdb
import polars as pl
import typer.main

import evalframe
import evalframe.formula
from evalframe._api.run import RunResult
from evalframe._cli.main import app
from evalframe._export.views import VIEWS
from evalframe._jobs.definition import Gate, NightlyJob
from evalframe._joining import Labels, Lookup
from evalframe._metrics.formula import STATUSES
from evalframe._resampling.options import INDEX_COLUMNS
from evalframe._resampling.splitter import Splitter
from evalframe._tables import FORMAT_VERSION, TABLES


def parameters(owner, function):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        where = one.kind.description if one.kind is not one.POSITIONAL_OR_KEYWORD else place
        default = "" if one.default is one.empty else f" = {one.default!s}"
        yield f"{owner}({one.name}{default}: {where})"


def members(owner, kind):
    return (f"{owner}.{own}" for own in vars(kind) if not own.startswith("_"))


def python_names():
    for module in (evalframe, evalframe.formula):
        for name in module.__all__:
            value, owner = getattr(module, name), f"{module.__name__}.{name}"
            yield owner
            if inspect.isfunction(value) or value is evalframe.formula.Parameter:
                yield from parameters(owner, value)
            elif inspect.isclass(value):
                yield from members(owner, value)
    yield from members("evalframe.run()", RunResult)
    yield from members("evalframe.cv()", Splitter)


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"evalframe {name} {flag}" for one in command.params for flag in one.opts)


def job_keys():
    for prefix, kind in (
        ("", NightlyJob),
        ("labels.", Labels),
        ("lookup.", Lookup),
        ("gate.", Gate),
    ):
        yield from (f"job {prefix}{field}" for field in kind.__struct_fields__)


def stored():
    for name, table in TABLES.items():
        for place, (column, dtype) in enumerate(table.schema.items()):
            yield f"format {FORMAT_VERSION} {name}.{column} {place} {dtype}"
    yield from (f"status {status}" for status in STATUSES)
    for method, columns in INDEX_COLUMNS.items():
        yield f"split {method} adds {','.join(columns)}"


def views():
    with tempfile.TemporaryDirectory() as folder:
        evalframe.evaluate(pl.DataFrame({"y_true": [0, 1], "y_score": [0.2, 0.8]}), out=folder)
        evalframe.export(folder, to=(file := Path(folder) / "views.duckdb"))
        with duckdb.connect(file) as database:
            for view in VIEWS:
                yield f"view {view}"
                for column, kind, *_ in database.sql(f"DESCRIBE {view}").fetchall():
                    yield f"view {view}.{column} {kind}"


def metrics():
    yield from (f"evalframe.metrics().{column}" for column in evalframe.metrics().columns)
    for row in evalframe.metrics().iter_rows(named=True):
        yield f"metric {row['task']} {row['metric']}{'*' * row['default']} {row['better']}"


if __name__ == "__main__":
    print(*python_names(), *flags(), *job_keys(), *stored(), *views(), *metrics(), sep="\n")
