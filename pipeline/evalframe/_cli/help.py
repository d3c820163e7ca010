"""Flags as `--help` shows them: a long list is grouped by purpose."""

from enum import StrEnum
from typing import Any

import typer
from typer.core import TyperCommand

MOST_UNGROUPED = 20


class Group(StrEnum):
    """A heading in `--help`, in the order shown. Declare a flag with its `option` or `switch`."""

    COLUMNS = "What to evaluate"
    METRICS = "Metrics"
    DECISIONS = "Thresholds and decisions"
    SEGMENTS = "Segments, periods and folds"
    COMPARING = "Comparisons"
    INTERVALS = "Intervals"
    ROWS = "Choosing and joining rows"
    READING = "Reading the input"
    OUTPUT = "Output"
    RUNNING = "Running"

    def option(self, metavar: str, help: str, *names: str) -> Any:
        return typer.Option(
            *names, metavar=metavar, help=help, show_default=False, rich_help_panel=self
        )

    def switch(self, name: str, help: str) -> Any:
        return typer.Option(name, help=help, rich_help_panel=self)


class GroupedCommand(TyperCommand):
    """Typer's own grouping needs Rich, which is slow to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        if len(self.params) <= MOST_UNGROUPED:
            super().format_options(ctx, formatter)
            return
        listed: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Arguments", *Group)}
        for one in self.get_params(ctx):
            if record := one.get_help_record(ctx):
                other = "Arguments" if one.param_type_name == "argument" else Group.RUNNING
                listed[getattr(one, "rich_help_panel", None) or other].append(record)
        for heading, records in listed.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
