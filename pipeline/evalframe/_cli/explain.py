"""`evalframe explain`."""

from typing import Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.flags import Text, Texts
from evalframe._cli.help import Group
from evalframe._cli.session import given, session

_METRIC_HELP = "The one metric to explain. Default: roc_auc, accuracy or mae."
_BY_HELP = "Split the change by these columns; repeatable. Default: each that describes the rows."
_TIME_HELP = (
    "Dates the rows, so that ordinary ups and downs are allowed for. Default: a date column that "
    "--before or --after names."
)


def command(
    context: typer.Context,
    inputs: flags.Inputs,
    before: Annotated[str, Group.COMPARING.option("SQL", "Selects the rows before the change.")],
    after: Annotated[str, Group.COMPARING.option("SQL", "Selects the rows after it.")],
    out: flags.OutFolder = None,
    format: flags.Format = None,
    metrics: Annotated[
        Texts, Group.METRICS.option("NAME[@P]", _METRIC_HELP, "--metrics", "-m")
    ] = None,
    by: Annotated[Texts, Group.SEGMENTS.option("A[,B...]", _BY_HELP)] = None,
    time: Annotated[Text, Group.SEGMENTS.option("COL", _TIME_HELP)] = None,
    period: Annotated[
        Text, Group.SEGMENTS.option("day|week|month", "The periods that vary. Default: day.")
    ] = None,
    timezone: Annotated[
        Text, Group.SEGMENTS.option("ZONE", "Where days begin. Default: UTC.")
    ] = None,
    engine: flags.Engine = None,
    truth: flags.Truth = None,
    score: flags.Score = None,
    prediction: flags.Prediction = None,
    class_score: flags.ClassScore = None,
    classes: flags.Classes = None,
    quantile: flags.Quantile = None,
    value: flags.Value = None,
    better: flags.Better = None,
    query: flags.Query = None,
    labels: flags.Labels = None,
    derive: flags.Derive = None,
    model: flags.Model = None,
    task: flags.Task = None,
    positive: flags.Positive = None,
    threshold: flags.Threshold = None,
    tune_where: flags.TuneWhere = None,
    miss_cost: flags.MissCost = None,
    alarm_cost: flags.AlarmCost = None,
    weight: flags.Weight = None,
    id: flags.Id = None,
    cluster: flags.Cluster = None,
    bin: flags.Bin = None,
    where: flags.Where = None,
    role: flags.Role = None,
    plugin: flags.Plugin = None,
    seed: flags.Seed = None,
    confidence: flags.Confidence = None,
    strict: flags.Strict = False,
    memory_limit: flags.MemoryLimit = None,
    table: flags.Table = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    date_format: flags.DateFormat = None,
) -> None:
    """Say where a metric's change comes from.

    \b
    Examples:
      evalframe explain preds/ --before "day < '2026-03-01'" --after "day >= '2026-03-01'"
      evalframe explain job.toml -m precision --by region --before "week = 8" --after "week = 9"
    """
    with session():
        from evalframe._api.explain import explain
        from evalframe._cli.printing import print_table

        result = explain(inputs, **given(context, "inputs", "format"))
        if format is not None:
            print_table(result.changes, format)
            return
        from evalframe._report.changes import print_changes
        from evalframe._report.content import Content
        from evalframe._report.terminal import Terminal

        terminal = Terminal()
        print_changes(terminal, Content(result._tables))
        if out is not None:
            terminal.line(f"The tables are in {out}")
