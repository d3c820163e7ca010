"""`evalframe evaluate`."""

from typing import Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.flags import Text, Texts
from evalframe._cli.help import Group
from evalframe._cli.session import given, session


def command(
    context: typer.Context,
    inputs: flags.Inputs,
    out: flags.OutFolder = None,
    format: flags.Format = None,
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
    by: Annotated[
        Texts, Group.SEGMENTS.option("A[,B...]", "Segment by these columns; repeatable.")
    ] = None,
    bin: flags.Bin = None,
    where: flags.Where = None,
    time: Annotated[
        Text, Group.SEGMENTS.option("COL", "A date or timestamp, for --period.")
    ] = None,
    period: Annotated[
        Text, Group.SEGMENTS.option("day|week|month", "Add rows for each period.")
    ] = None,
    rolling: Annotated[
        list[int] | None,
        Group.SEGMENTS.option("N", "Add rows that pool the last N periods; repeatable."),
    ] = None,
    past: Annotated[
        int | None, Group.COMPARING.option("N", "Compare each period with the N before it.")
    ] = None,
    timezone: Annotated[
        Text, Group.SEGMENTS.option("ZONE", "Where days begin. Default: UTC.")
    ] = None,
    fold: Annotated[
        Texts, Group.SEGMENTS.option("COL", "Add rows for each fold; repeatable.")
    ] = None,
    role: flags.Role = None,
    metrics: flags.Metrics = None,
    plugin: flags.Plugin = None,
    baseline: flags.Baseline = None,
    reference: Annotated[
        Texts,
        Group.COMPARING.option(
            "COL[=VALUE]", "Compare the other segments or models with this; repeatable."
        ),
    ] = None,
    bootstrap: Annotated[
        int | None, Group.INTERVALS.option("N", "Replicates: intervals for every metric.")
    ] = None,
    seed: flags.Seed = None,
    confidence: flags.Confidence = None,
    exact_bootstrap: Annotated[
        bool,
        Group.INTERVALS.switch("--exact-bootstrap", "Resample single rows and recompute (slow)."),
    ] = False,
    keep_replicates: Annotated[
        bool, Group.OUTPUT.switch("--keep-replicates", "Write the replicates table.")
    ] = False,
    no_intervals: Annotated[
        bool, Group.INTERVALS.switch("--no-intervals", "Skip the default intervals.")
    ] = False,
    curves: Annotated[
        int | None, Group.OUTPUT.option("N", "Points a curve; 0 for none. Default: 100.")
    ] = None,
    calibration_bins: Annotated[
        Text, Group.OUTPUT.option("N|qN", "Bins of equal width, or equal weight. Default: 10.")
    ] = None,
    worst: Annotated[
        int | None, Group.OUTPUT.option("N", "List each group's N rows of largest loss.")
    ] = None,
    min_rows: Annotated[
        int | None, Group.SEGMENTS.option("N", "Give smaller segments no value.")
    ] = None,
    strict: flags.Strict = False,
    memory_limit: flags.MemoryLimit = None,
    engine: flags.Engine = None,
    table: flags.Table = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    date_format: flags.DateFormat = None,
) -> None:
    """Compute metrics for every model and segment.

    \b
    Examples:
      evalframe evaluate scores.csv --truth label --score p --by region
      evalframe evaluate preds/ --id id --baseline champion --out results
      evalframe evaluate preds/ -m recall_at_precision@0.99,roc_auc --format json
    """
    with session():
        from evalframe._api.evaluate import evaluate
        from evalframe._cli.printing import print_result

        options = given(context, "inputs", "format")
        if out is None and curves is None:
            options["curves"] = 0  # Nothing that is printed shows one, and each costs a sort.
        if out is None and calibration_bins is None and format is not None:
            options["calibration_bins"] = 0  # Only the summary draws conclusions from them.
        result = evaluate(inputs, **options)
        print_result(result, format, out)
