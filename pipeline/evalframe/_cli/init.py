"""`evalframe init`."""

import inspect
import sys
from typing import Annotated, Any

import typer

from evalframe._cli import evaluate
from evalframe._cli.flags import Text
from evalframe._cli.help import Group
from evalframe._cli.session import given, session


def command(context: typer.Context, inputs: list[str], **_: Any) -> None:
    """Print a job file that runs on this input.

    It takes evaluate's options, and reads the input once. With --time the job is nightly; without,
    it is a one-off check. Comments say what was assumed, and what is left to decide.

    \b
    Examples:
      evalframe init preds/ --time scored_at --id id --labels labels/ > job.toml
      evalframe init holdout.parquet --id id --baseline champion > promotion.toml
    """
    with session():
        from evalframe._api.init import starter_job

        text = starter_job(inputs, given(context, "inputs"))
        sys.stdout.buffer.write(text.encode())  # TOML is UTF-8, whatever the terminal uses.
        sys.stdout.buffer.flush()


def _signature() -> inspect.Signature:
    """Typer reads a command's flags from its signature, so this one borrows `evaluate`'s."""
    signature = inspect.signature(evaluate.command)
    flags = dict(signature.parameters)
    del flags["format"]
    where = "Where the job writes. Default: store, or results."
    out = Annotated[Text, Group.OUTPUT.option("DIR", where)]
    flags["out"] = flags["out"].replace(annotation=out)
    return signature.replace(parameters=list(flags.values()))


command.__signature__ = _signature()  # type: ignore[attr-defined]
command.__annotations__ = {}
