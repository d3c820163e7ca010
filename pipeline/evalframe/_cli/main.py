"""The `evalframe` command."""

import sys
from typing import Annotated

import typer

from evalframe._cli import evaluate, explain, export, init, metrics, report, run, slices, split
from evalframe._cli.help import GroupedCommand
from evalframe._cli.process import own_process
from evalframe._cli.session import ENVIRONMENT_FAILED, tell
from evalframe._version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in (evaluate, split, init, run, slices, explain, report, export, metrics):
    app.command(_module.__name__.rpartition(".")[2], cls=GroupedCommand)(_module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evalframe {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact ML metrics with intervals, per model and segment, from prediction tables.

    \b
    Start with:
      evalframe evaluate predictions.parquet --truth label --score p --by region

    \b
    Exit codes: 0 done, 1 the environment failed, 2 bad usage or input,
    3 a gate failed.
    """


def main() -> None:
    # Typer takes a few milliseconds to set up each command, so it gets only the one that is run.
    named = [one for one in app.registered_commands if [one.name] == sys.argv[1:2]]
    app.registered_commands = named or app.registered_commands
    with own_process():
        try:
            app(prog_name="evalframe")
        except OSError as error:  # --version and --help print outside any command's session.
            tell("error", error)
            raise SystemExit(ENVIRONMENT_FAILED) from None
