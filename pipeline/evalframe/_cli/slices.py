"""`evalframe slices`."""

from typing import Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.flags import Texts
from evalframe._cli.help import Group
from evalframe._cli.session import given, session

_METRIC_HELP = "The one metric to judge by. Default: log_loss, roc_auc, accuracy or mae."
_COLUMN_HELP = "Search this column; repeatable. Default: all that describe the rows."
_BASELINE_HELP = "Find where the other models are worse than this one."


def command(
    context: typer.Context,
    inputs: flags.Inputs,
    out: flags.OutFolder = None,
    format: flags.Format = None,
    metrics: Annotated[
        Texts, Group.METRICS.option("NAME[@P]", _METRIC_HELP, "--metrics", "-m")
    ] = None,
    column: Annotated[Texts, Group.SEGMENTS.option("COL", _COLUMN_HELP)] = None,
    depth: Annotated[
        int | None, Group.SEGMENTS.option("N", "Cross up to N columns, 1 to 4. Default: 2.")
    ] = None,
    min_rows: Annotated[
        int | None, Group.SEGMENTS.option("N", "The smallest segment. Default: 30.")
    ] = None,
    baseline: Annotated[flags.Text, Group.COMPARING.option("MODEL", _BASELINE_HELP)] = None,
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
    """Find the segments where a model is really worse.

    \b
    Examples:
      evalframe slices scores.csv --truth label --score p
      evalframe slices preds/ -m fpr --threshold 0.8 --column region --column age
      evalframe slices preds/ --id id --baseline champion --out results
    """
    with session():
        from evalframe._api.slices import slices
        from evalframe._cli.printing import print_table

        result = slices(inputs, **given(context, "inputs", "format"))
        if format is not None:
            print_table(result.slices, format)
            return
        from evalframe._report.content import Content
        from evalframe._report.findings import print_findings
        from evalframe._report.terminal import Terminal

        terminal = Terminal()
        print_findings(terminal, Content(result._tables))
        if out is not None:
            terminal.say("")
            terminal.line(f"The tables are in {out}")
