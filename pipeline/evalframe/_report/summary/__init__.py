"""The terminal's summary: the report's conclusions, and then the numbers that were asked for."""

from io import StringIO

from evalframe._interface import INTERFACE, option
from evalframe._report.changes import print_changes
from evalframe._report.conclusions import conclusions
from evalframe._report.content import Content, Tables
from evalframe._report.findings import print_findings
from evalframe._report.summary.cells import shortened
from evalframe._report.summary.gaps import print_gaps
from evalframe._report.summary.groups import print_periods, print_segments
from evalframe._report.summary.overall import (
    print_comparisons,
    print_confusion,
    print_folds,
    print_overall,
    print_targets,
    print_worst,
)
from evalframe._report.terminal import Terminal

MOST_CONCLUSIONS_IN_FULL = 6
_IN_ORDER = (
    print_overall,
    print_targets,
    print_folds,
    print_comparisons,
    print_segments,
    print_periods,
    print_gaps,
    print_confusion,
    print_worst,
)


def print_summary(terminal: Terminal, tables: Tables, is_written: bool) -> None:
    content = Content(tables)
    for place, each in enumerate(conclusions(content)):
        more = (each.evidence, each.advice) if place < MOST_CONCLUSIONS_IN_FULL else ()
        terminal.bullet(shortened(each.claim), " ".join(map(shortened, filter(None, more))))
    for print_section in _IN_ORDER:
        print_section(terminal, content)
    if terminal.has_left_out and not is_written:
        terminal.say("")
        terminal.say(
            f"For every number, add {option('out', 'DIR')} or {option('format', 'csv')}."
            if INTERFACE.get().is_command
            else "For every number, see the result's tables, such as .metrics, or call .wide()."
        )


def summary_text(tables: Tables) -> str:
    terminal = Terminal(text := StringIO())
    if "changes" in tables:
        print_changes(terminal, Content(tables))
    elif "slices" in tables:
        print_findings(terminal, Content(tables))
    else:
        print_summary(terminal, tables, is_written=False)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
