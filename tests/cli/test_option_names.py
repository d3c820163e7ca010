"""Messages name an option as the user would write it."""

import ast
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._interface import Interface, job_keys, option, using
from jobs.world import World, day

COMMAND = Interface(is_command=True)
PACKAGE = Path(evalframe.__file__).parent
ROWS = pl.DataFrame({"y_true": [0, 1, 0, 1], "y_score": [0.1, 0.7, 0.4, 0.9], "w": [1, 1, 1, -1]})


@pytest.mark.parametrize(
    ("name", "value", "command", "python", "job"),
    [
        ("min_rows", None, "--min-rows", "min_rows=", "`min_rows`"),
        ("min_rows", 0, "--min-rows 0", "min_rows=0", "min_rows = 0"),
        ("min_rows", 1, "--min-rows 1", "min_rows=1", "min_rows = 1"),
        ("by", "region", "--by region", 'by="region"', 'by = "region"'),
        ("by", "größe", "--by 'größe'", 'by="größe"', 'by = "größe"'),
        ("strict", True, "--strict", "strict=True", "strict = true"),
        ("id", ("a", "b"), "--id a --id b", 'id=["a", "b"]', 'id = ["a", "b"]'),
        ("where", "a = 'b'", "--where \"a = 'b'\"", "where=\"a = 'b'\"", "where = \"a = 'b'\""),
    ],
)
def test_each_interface_spells_an_option_its_own_way(name, value, command, python, job):
    with using(COMMAND):
        assert option(name, value) == command
        with job_keys(name):
            assert option(name, value) == job
    assert option(name, value) == python


@pytest.mark.parametrize("sql", ["\"a b\" = 'won''t'", '"a b" > 1', "a = 'b\\c'"])
def test_a_value_can_be_pasted_into_a_shell(sql):
    with using(COMMAND):
        assert shlex.split(option("where", sql)) == ["--where", sql]


def test_a_switch_that_is_off_is_python_too():
    assert option("positive", False) == "positive=False"


@pytest.mark.parametrize(
    ("name", "value", "command", "python"),
    [
        ("min_rows", -1, "--min-rows cannot be -1", "min_rows= cannot be -1"),
        ("bin", "w=1,2", "Add --by w.", 'Add by="w".'),
        ("weight", "w", "rows out with --where.", "rows out with where=."),  # Raised in a thread.
        ("cluster", "--by", "--cluster: there is no column '--by'", "no column '--by'"),
    ],
)
def test_an_error_speaks_as_its_caller_did(cli, tmp_path, name, value, command, python):
    ROWS.write_parquet(path := tmp_path / "in.parquet")
    assert command in cli("evaluate", path, f"--{name.replace('_', '-')}={value}", code=2).stderr
    with pytest.raises(evalframe.InputError, match=re.escape(python)):
        evalframe.evaluate(path, **{name: value})


def test_a_warning_does_too(cli, tmp_path):
    ROWS.with_columns(y_score="w").write_parquet(path := tmp_path / "in.parquet")
    assert "Set --threshold." in cli("evaluate", path, "-m", "recall").stderr
    with pytest.warns(evalframe.EvalframeWarning, match="Set threshold="):
        evalframe.evaluate(path, metrics="recall")


@pytest.mark.parametrize(
    ("settings", "number", "command", "python"),
    [
        ({"bin": "y_score=0.5"}, 1, 'Add by = "y_score".', 'Add by = "y_score".'),
        (
            {"gate": [{"name": "--by", "metric": "roc_auc", "min": 0.5, "segment_by": "--by"}]},
            1,
            "gate '--by': `segment_by`: there is no column '--by'",
            "gate '--by': `segment_by`: there is no column '--by'",
        ),
        ({}, 9, "Check --date,", "Check date=,"),
    ],
)
def test_a_job_names_its_keys_and_the_callers_other_options(
    cli, tmp_path, settings, number, command, python
):
    world = World(tmp_path)
    world.add(1)
    world.job(**settings)
    assert command in cli("run", world.path, "--date", day(number), code=2).stderr
    with pytest.raises(evalframe.InputError, match=re.escape(python)):
        world.run(number)


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"truth": np.arange(100_000)}, 200),
        ({"weight": [0.5] * 100_000}, 200),
        ({"task": np.arange(100_000.0)}, 200),
        ({"truth": "long" * 100_000}, 1000),
        ({"by": {"region": ["north"] * 100_000}}, 1000),
    ],
)
def test_an_error_is_short_whatever_was_passed(options, most):
    with pytest.raises(evalframe.InputError, match=f"^{next(iter(options))}=") as refusal:
        evalframe.evaluate(ROWS, **options)
    assert len(str(refusal.value)) < most


def library_code():
    """Each piece of syntax outside the command line, and whether it is inside a function."""

    def walk(node, in_function):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not is_docstring:
            yield node, in_function
            in_function |= isinstance(node, ast.FunctionDef | ast.Lambda)
            for child in ast.iter_child_nodes(node):
                yield from walk(child, in_function)

    for path in PACKAGE.rglob("*.py"):
        if path.parent.name != "_cli" and path.name != "_interface.py":
            for node, in_function in walk(ast.parse(path.read_text(encoding="utf-8")), False):
                yield f"{path.relative_to(PACKAGE)}:{getattr(node, 'lineno', 0)}", node, in_function


def test_no_message_outside_the_command_line_spells_a_flag_itself():
    spelt = [
        place
        for place, node, _ in library_code()
        if isinstance(node, ast.Constant)
        and re.search(r"(?<![\w-])(--[a-z]|-m[ .])", str(node.value))
    ]
    assert spelt == []


def test_no_option_is_spelt_at_import_before_the_interface_is_known():
    calls = {
        place: in_function
        for place, node, in_function in library_code()
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "option"
    }
    assert calls
    assert [place for place, in_function in calls.items() if not in_function] == []
