"""Arguments and flags that several commands share. Their values are checked by the library."""

from enum import StrEnum
from typing import Annotated, Any, get_args

import typer

from evalframe._cli.help import Group
from evalframe._options import TaskName

TASKS = ", ".join(get_args(TaskName))


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


class OutputFormat(StrEnum):
    JSON = "json"
    CSV = "csv"


Text = str | None
Texts = list[str] | None

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT", help="Files, folders, globs, Delta or Iceberg tables, or a database."
    ),
]
OutFolder = Annotated[str | None, Group.OUTPUT.option("DIR", "Write the tables here, as Parquet.")]
Format = Annotated[
    OutputFormat | None,
    Group.OUTPUT.option("json|csv", "Print the main table instead of the summary."),
]

Truth = Annotated[Texts, Group.COLUMNS.option("COL", "The true label or value. Default: y_true.")]
Score = Annotated[
    Texts,
    Group.COLUMNS.option(
        "COL", "Higher means more positive; repeat for several models. Default: y_score."
    ),
]
Prediction = Annotated[
    Texts, Group.COLUMNS.option("COL", "A predicted label or number; repeatable. Default: y_pred.")
]
ClassScore = Annotated[
    Texts, Group.COLUMNS.option("[CLASS=]COL", "A class's score; one for each class.")
]
Classes = Annotated[
    Text, Group.COLUMNS.option("A,B,C", "Names the elements of a list given as --class-score.")
]
Quantile = Annotated[
    Texts, Group.COLUMNS.option("Q=COL", "A forecast's Q quantile, such as 0.9=q90; repeatable.")
]
Value = Annotated[
    Texts, Group.COLUMNS.option("COL", "A pass or a judge's score; repeat for several models.")
]
Better = Annotated[
    Text, Group.COLUMNS.option("higher|lower", "Which --value is good. Default: higher.")
]
Query = Annotated[
    Text, Group.COLUMNS.option("COL", "Names the ranked list, or the question, that a row is of.")
]
Labels = Annotated[
    Text, Group.ROWS.option("INPUT", "A table that holds the truth, joined on --id.")
]
Derive = Annotated[
    Texts, Group.ROWS.option("NAME=SQL", "Compute a column from its row; repeatable.")
]
Model = Annotated[
    Text, Group.COLUMNS.option("COL", "Names the model in a long table. Default: model.")
]
Task = Annotated[Text, Group.COLUMNS.option("TASK", f"One of {TASKS}. Inferred where clear.")]
Positive = Annotated[Text, Group.COLUMNS.option("LABEL", "The positive label. Default: 1 or true.")]
Threshold = Annotated[
    Texts,
    Group.DECISIONS.option(
        "[MODEL=]T", "Flag scores >= T; or an operating-point metric, with --tune-where."
    ),
]
MissCost = Annotated[
    Text, Group.DECISIONS.option("COL|X", "What a miss costs, in cost and min_cost. Default: 1.")
]
AlarmCost = Annotated[
    Text, Group.DECISIONS.option("COL|X", "What a false alarm costs. Default: 1.")
]
TuneWhere = Annotated[
    Text, Group.DECISIONS.option("SQL", "Tune the threshold on these rows; judge the others.")
]
Weight = Annotated[Text, Group.COLUMNS.option("COL", "Sampling weights, at least 0.")]
Id = Annotated[Texts, Group.COLUMNS.option("COL", "Names an example; repeatable.")]
Cluster = Annotated[
    Text, Group.INTERVALS.option("COL", "Rows that are resampled together, such as a customer's.")
]
Bin = Annotated[
    Texts, Group.SEGMENTS.option("COL=EDGES", "Bands of a number: age=18,30,50 or age=q4.")
]
Where = Annotated[Text, Group.ROWS.option("SQL", "Keep only these rows.")]
Role = Annotated[
    Text, Group.ROWS.option("COL", "Holds train or test; only test rows are evaluated.")
]
Metrics = Annotated[
    Texts,
    Group.METRICS.option("NAME[@P],...", "See `evalframe metrics`; repeatable.", "--metrics", "-m"),
]
Plugin = Annotated[
    Texts, Group.METRICS.option("FILE|MODULE", "Python code that declares your own metrics.")
]
Baseline = Annotated[
    Text, Group.COMPARING.option("MODEL", "Compare the other models with this one.")
]
Seed = Annotated[int | None, Group.INTERVALS.option("S", "Seeds the resampling. Default: 0.")]
Confidence = Annotated[
    float | None, Group.INTERVALS.option("C", "The intervals' level. Default: 0.95.")
]
Strict = Annotated[bool, Group.ROWS.switch("--strict", "Fail if any row has to be left out.")]
MemoryLimit = Annotated[
    Text,
    Group.RUNNING.option(
        "SIZE", "Such as 2GB. Default: half of the memory; on Spark, 1GB a process."
    ),
]
Engine = Annotated[
    Text, Group.RUNNING.option("polars|spark", "Where the work runs. Default: polars.")
]

Table = Annotated[
    Text, Group.READING.option("NAME", "A database's table or view, or a workbook's sheet.")
]
Delimiter = Annotated[
    Text, Group.READING.option("CHAR", "A text file's field separator. Default: detected.")
]
Decimal = Annotated[
    Text, Group.READING.option(".|,", "A text file's decimal mark, where it is ambiguous.")
]
DateFormat = Annotated[
    Text,
    Group.READING.option("FORMAT", "Such as %d/%m/%Y; or %s, ms, us or ns for a count since 1970."),
]
