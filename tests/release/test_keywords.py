"""An option's field, its keyword for editors and its heading in --help stay in step."""

from typing import get_args, get_type_hints

import pytest
import typer.main
from typer.testing import CliRunner

import evalframe
from evalframe._changes import ExplainOptions
from evalframe._cli.help import MOST_UNGROUPED, Group
from evalframe._cli.main import app
from evalframe._options import Options
from evalframe._resampling.options import SplitOptions
from evalframe._search.options import SearchOptions

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize(
    ("function", "checked", "further"),
    [
        ("evaluate", Options, {"labels"}),
        ("slices", SearchOptions, {"labels"}),
        ("explain", ExplainOptions, {"labels"}),
        ("split", SplitOptions, set()),
        ("cv", SplitOptions, set()),
    ],
)
def test_an_editor_knows_every_option(function, checked, further):
    (keywords,) = get_args(get_type_hints(getattr(evalframe, function))["options"])
    assert set(keywords.__annotations__) == set(checked.__struct_fields__) | further


@pytest.mark.parametrize(
    "name", [name for name, command in COMMANDS.items() if len(command.params) > MOST_UNGROUPED]
)
def test_every_flag_of_a_long_help_has_a_heading(name):
    flags = [one for one in COMMANDS[name].params if one.param_type_name == "option"]
    assert [one.name for one in flags if not isinstance(one.rich_help_panel, Group)] == []


def test_help_lists_a_flag_under_its_heading():
    sections = CliRunner().invoke(app, ["evaluate", "--help"]).stdout.split("\n\n")
    (intervals,) = (one for one in sections if one.startswith("Intervals:"))
    assert "--bootstrap" in intervals
    assert "--truth" not in intervals
