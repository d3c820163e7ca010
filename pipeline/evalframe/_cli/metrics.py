"""`evalframe metrics`."""

from typing import Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.session import given, session


def command(
    context: typer.Context,
    task: Annotated[flags.Text, flags.option("TASK", f"One of {flags.TASKS}.")] = None,
    plugin: flags.Plugin = None,
    format: flags.Format = None,
) -> None:
    """List the metrics.

    \b
    Examples:
      evalframe metrics --task regression
      evalframe metrics --plugin my_metrics.py --format json
    """
    with session():
        from evalframe._api.listing import metrics
        from evalframe._cli.printing import print_table
        from evalframe._report.terminal import Terminal

        listed = metrics(**given(context, "format"))
        if format is not None:
            print_table(listed, format)
            return
        terminal = Terminal()
        terminal.say("Ask for metrics with -m. Those with a * are the default.")
        for own in listed.partition_by("task"):
            terminal.heading(own["task"][0])
            body = (
                [row["metric"] + "*" * row["default"], row["better"] or "", row["definition"]]
                for row in own.iter_rows(named=True)
            )
            terminal.table(["metric", "better", "definition"], body, texts=3)
