"""The summary of an evaluation: the models side by side, then what most deserves a look."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import polars as pl

from evalframe._dataset.task import Task
from evalframe._interface import option
from evalframe._metrics.selection import finds_threshold, label_column
from evalframe._metrics.totals import OUTCOMES
from evalframe._report.content import BADNESS, IS_OVERALL, IS_POOLED, Content, weakest_first
from evalframe._report.terminal import GAP, Terminal
from evalframe._tables import SEGMENT_VALUES, TABLES
from evalframe._wording.names import period_name
from evalframe._wording.numbers import Row, column_interval, column_number, percent
from evalframe._wording.segments import equation

MOST_MODELS = 12
MOST_TARGETS = 12
MOST_MATRICES = 4
MOST_MATRIX_LABELS = 8
WEAKEST_SEGMENTS = 5
_finds_threshold = cache(finds_threshold)
_OVERALL = IS_OVERALL & IS_POOLED
_UNTARGETED = pl.col("target").is_null()


def print_summary(terminal: Terminal, tables: Mapping[str, pl.DataFrame], is_written: bool) -> None:
    rows = tables.get("metrics", TABLES["metrics"].empty())
    if rows.is_empty():
        return
    is_whole = (rows["grain"] == "all").any()
    period = None if is_whole else rows["period"].drop_nulls().sort()[-1]
    models = rows["model"].unique(maintain_order=True)

    def shown(name: str) -> pl.DataFrame:
        table = tables.get(name, TABLES[name].empty())
        is_listed = pl.col("model").is_in(models.head(MOST_MODELS).implode())
        table = table.filter(pl.col("period").eq_missing(pl.lit(period, pl.Date)), is_listed)
        return table.with_columns(name=label_column()) if "metric" in table.columns else table

    metrics, task = shown("metrics"), Content(tables).task
    overall = metrics.filter(_OVERALL)
    levels = overall["confidence"].drop_nulls()
    title = "Overall" if period is None else f"Overall, {period_name(rows['grain'][0], period)}"
    terminal.say(title + (f", with {percent(levels[0])} intervals" if len(levels) else ""), "bold")
    _side_by_side(terminal, overall.filter(_UNTARGETED), _with_cutoff, overall, task.unit_nouns[1])
    if len(models) > MOST_MODELS:
        terminal.say(f"{len(models) - MOST_MODELS:,} more models are in the tables.")
    backwards = overall.filter(_UNTARGETED, pl.col("ci_high") < 0.5, metric="roc_auc")
    for model in backwards["model"]:
        terminal.say(f"{model} ranks worse than chance. Is its score for the other label?")
    _targets(terminal, overall.filter(~_UNTARGETED))
    _folds(terminal, shown("fold_summary").filter(_OVERALL, _UNTARGETED))
    _comparisons(terminal, shown("comparisons"))
    _weakest(terminal, metrics.filter(IS_POOLED, _UNTARGETED), task)
    matrices = shown("confusion").filter(_OVERALL).partition_by("model")
    for matrix in matrices[:MOST_MATRICES]:
        _confusion(terminal, matrix)
    _where_the_rest_is(terminal, rows, is_written)


def _where_the_rest_is(terminal: Terminal, rows: pl.DataFrame, is_written: bool) -> None:
    counts = {
        "segments": rows.n_unique(["segment_by", *SEGMENT_VALUES]) - 1,
        "periods": rows["period"].drop_nulls().n_unique(),
    }
    if held := " and ".join(f"{count:,} {name}" for name, count in counts.items() if count > 1):
        advice = (
            "see the metrics table"
            if is_written
            else f"add {option('out', 'DIR')} or {option('format', 'csv')}"
        )
        terminal.say("")
        terminal.say(f"For all {held}, {advice}.")


def _estimate(row: Row, column: str = "value") -> str:
    """The value with its interval, or why there is none."""
    value = row[column]
    if value is None:
        return f"({row['status']})"
    is_count = row["metric"] in OUTCOMES and value.is_integer()
    text = f"{value:,.0f}" if is_count else column_number(value)
    return f"{text} {column_interval(row)}".rstrip()


def _with_cutoff(row: Row) -> str:
    is_found = row["threshold"] is not None and _finds_threshold(row["metric"])
    return _estimate(row) + (f" at {row['threshold']!r}" if is_found else "")


def _side_by_side(
    terminal: Terminal,
    rows: pl.DataFrame,
    cell: Callable[[Row], str],
    counts: pl.DataFrame | None = None,
    units: str = "",
) -> None:
    columns: dict[str, dict[str, str]] = {}
    for row in rows.iter_rows(named=True):
        columns.setdefault(row["model"], {})[row["name"]] = cell(row)
    # Metrics that need no truth cover more rows, and the counts shown are those of the others.
    fewest = (
        []
        if counts is None
        else counts.filter(pl.col("n") == pl.col("n").min().over("model")).to_dicts()
    )
    for row in fewest:
        own = columns.setdefault(row["model"], {})
        own[units] = f"{row['n']:,}"
        if row["n_excluded"]:
            own[f"{units} left out"] = f"{row['n_excluded']:,}"
    names = list(dict.fromkeys(name for own in columns.values() for name in own))
    room = terminal.width - min(max(map(len, names)), terminal.width // 2)
    for place, models in enumerate(_fitting(columns, room)):
        if place:
            terminal.say("")
        body = ([name, *(columns[model].get(name, "") for model in models)] for name in names)
        terminal.table(["", *models], body, texts=1 + len(models))


def _fitting(columns: dict[str, dict[str, str]], room: int) -> Iterator[Sequence[str]]:
    """As many models at a time as the terminal has room for."""
    models: list[str] = []
    used = 0
    for model, cells in columns.items():
        width = GAP + max(min(len(model), 24), *map(len, cells.values()))
        if models and used + width > room:
            yield models
            models, used = [], 0
        models.append(model)
        used += width
    yield models


def _targets(terminal: Terminal, rows: pl.DataFrame) -> None:
    for own in rows.partition_by("model")[:MOST_MATRICES]:
        terminal.heading(f"{own['model'][0]}, by target")
        targets = own.partition_by("target")
        listed = pl.concat(targets[:MOST_TARGETS]).with_columns(model="name", name="target")
        _side_by_side(
            terminal, listed, lambda r: "-" if r["value"] is None else column_number(r["value"])
        )
        if len(targets) > MOST_TARGETS:
            terminal.say(f"{len(targets) - MOST_TARGETS:,} more are in the tables.")


def _folds(terminal: Terminal, rows: pl.DataFrame) -> None:
    def cell(row: Row) -> str:
        train = "" if row["train_mean"] is None else f", train {column_number(row['train_mean'])}"
        undefined = f", {row['n_undefined']} undefined" if row["n_undefined"] else ""
        return _estimate(row, "mean") + train + undefined

    if not rows.is_empty():
        count = (rows["n_folds"] + rows["n_undefined"]).max()
        terminal.heading("Test and train" if count == 1 else f"Mean over {count!s} folds")
        _side_by_side(terminal, rows, cell)


def _comparisons(terminal: Terminal, comparisons: pl.DataFrame) -> None:
    def cell(row: Row) -> str:
        if row["difference"] is None:
            return f"({row['status']})"
        return f"{column_number(row['difference'], '+')} {column_interval(row)} {row['verdict']}"

    rows = comparisons.filter(IS_POOLED, _UNTARGETED)
    judged = rows.filter(_OVERALL, pl.col("verdict").is_not_null() | (pl.col("status") != "ok"))
    if judged.is_empty():
        return
    terminal.heading(f"Difference from {rows['baseline'][0]}")
    _side_by_side(terminal, judged, cell)
    excludes_zero = (pl.col("ci_low") > 0) | (pl.col("ci_high") < 0)
    if not judged.filter(excludes_zero, verdict="unclear").is_empty():
        is_alone = comparisons.filter(~_OVERALL).is_empty()
        others = "" if is_alone else ", and allows for every segment and fold"
        terminal.say(f"An interval can exclude 0 and be unclear: the verdict is stricter{others}.")
    worse = rows.filter(~_OVERALL, verdict="worse").join(
        judged.filter(pl.col("verdict") != "worse"), on=["model", "name"], how="semi"
    )
    for row in worse.sort("p_adjusted").head(WEAKEST_SEGMENTS).iter_rows(named=True):
        terminal.say(
            f"{row['model']} is worse in {equation(row)}: "
            f"{row['name']} {column_number(row['difference'], '+')}"
        )


def _weakest(terminal: Terminal, rows: pl.DataFrame, task: type[Task]) -> None:
    overall = BADNESS.filter(_OVERALL).first().over("model", "name")
    rows = rows.filter(pl.col("better").is_not_null(), overall < BADNESS)
    if rows.is_empty():
        return
    preferred = (name for one in task.segment_metrics for name in rows.filter(metric=one)["name"])
    name = next(preferred, rows["name"][0])
    ranked = weakest_first(rows.filter(name=name))
    each = max(2, WEAKEST_SEGMENTS + 1 - ranked["model"].n_unique())
    weakest = ranked.group_by("model").head(each).sort("model", maintain_order=True)
    terminal.heading(f"Weakest segments by {name}")
    body = (
        [row["model"], row["segment_by"], row["segment"], _estimate(row), f"{row['n']:,}"]
        for row in weakest.iter_rows(named=True)
    )
    terminal.table(["model", "by", "segment", name, task.unit_nouns[1]], body, texts=4)


def _confusion(terminal: Terminal, matrix: pl.DataFrame) -> None:
    labels = sorted({*matrix["truth"], *matrix["predicted"]})
    threshold, is_weighted = matrix["threshold"][0], (matrix["n"] != matrix["weight"]).any()
    terminal.heading(
        f"Confusion matrix of {matrix['model'][0]}"
        + ("" if threshold is None else f" at {threshold!r}")
        + (", in weight" if is_weighted else "")
    )
    cells = {
        (row["truth"], row["predicted"]): column_number(row["weight"])
        if is_weighted
        else f"{row['n']:,}"
        for row in matrix.sort("weight", descending=True).iter_rows(named=True)
    }
    if len(labels) <= MOST_MATRIX_LABELS:
        body = ([truth, *(cells.get((truth, one), "0") for one in labels)] for truth in labels)
        terminal.table(["truth \\ predicted", *labels], body)
    else:
        errors = [[*pair, count] for pair, count in cells.items() if pair[0] != pair[1]]
        terminal.table(["truth", "most often taken for", ""], errors[:MOST_MATRIX_LABELS], texts=2)
