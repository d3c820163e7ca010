"""A search's findings and scope, as the terminal, the conclusions and the charts all need them."""

import polars as pl

from evalframe._interface import option
from evalframe._report.content import Content
from evalframe._report.terminal import Terminal
from evalframe._wording.findings import UNSEEN, finding_claim, finding_evidence, nothing_found
from evalframe._wording.markup import Html, html, name, series
from evalframe._wording.numbers import bracketed_interval, counted, number

MOST_COLUMNS = 12


def findings_of(content: Content) -> pl.DataFrame:
    return content.table("slices").sort("rank").collect()


def what_was_tried(content: Content) -> Html:
    if not content.search:
        return Html()
    scope = content.search["searched"]
    return html(
        "The search tried {} of {}, for {}.",
        counted(scope["segments"], "segment"),
        series([name(column) for column in scope["columns"]], MOST_COLUMNS),
        series([name(model) for model in scope["models"]]),
    )


def print_findings(terminal: Terminal, content: Content) -> None:
    scope, found = content.search["searched"], findings_of(content)
    columns = f" of {', '.join(scope['columns'])}" if scope["columns"] else ""
    terminal.say(
        f"Tried {counted(scope['segments'], 'segment')}{columns} in "
        f"{counted(content.main_run['n_used'], 'row')}, by {scope['metric']}."
    )
    if found.is_empty() and scope["segments"]:
        terminal.heading(nothing_found(scope["metric"], content.search["baseline"]).text)
        terminal.say(UNSEEN)
    for row in found.iter_rows(named=True):
        terminal.heading(f"{row['rank']}. {finding_claim(row).text}")
        difference = number(row["difference"]) + bracketed_interval(row)
        evidence = finding_evidence(row, scope["metric"], content.task.unit_nouns)
        terminal.say(f"{evidence.text} The difference is {difference}.")
        terminal.line(option("where", row["predicate"]))
