"""The summary's tables of all the rows."""

from collections.abc import Callable

import polars as pl

from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._report.summary.cells import (
    as_columns,
    blocks,
    cut,
    cut_apart,
    difference_cell,
    estimate_cell,
    explain_verdicts,
    main_metrics,
    print_blocks,
    size_cell,
    value_cell,
    with_cutoff,
)
from evalframe._report.terminal import Terminal
from evalframe._report.worst import facts_of, worst_rows
from evalframe._wording.markup import series
from evalframe._wording.numbers import Row, column_number, counted, percent
from evalframe._wording.segments import natural_key

MOST_MODELS = 12
MOST_TARGETS = 20
MOST_MATRIX_LABELS = 8
MOST_WORST = 10
_UNTARGETED = pl.col("target").is_null()

Cells = dict[str, dict[str, str]]


def print_overall(terminal: Terminal, content: Content) -> None:
    if content.overall.is_empty():
        return
    levels = content.overall["confidence"].drop_nulls()
    intervals = f", with {percent(levels[0])} intervals" if len(levels) else ""
    terminal.heading(f"Overall{content.when}{intervals}")
    cells = _by_model(content, content.overall.filter(_UNTARGETED), with_cutoff)
    cutoffs = content.rows("confusion", IS_OVERALL, IS_POOLED).drop_nulls("threshold")
    units = content.task.unit_nouns[1]
    for model, own in cells.items():
        rows = content.overall.filter(model=model)
        # One model's cut-off heads its confusion matrix.
        if len(cells) > 1 and len(used := cutoffs.filter(model=model)["threshold"]):
            own["cut-off"] = repr(used[0])
        own[units] = size_cell(content, rows)
        if left_out := rows["n_excluded"].sort(nulls_last=False)[-1]:
            own[f"{units} left out"] = f"{left_out:,}"
    _side_by_side(terminal, cells)
    if more := content.overall["model"].n_unique() - len(cells):
        terminal.left_out(f"The tables have {counted(more, 'more model')}.")
    backwards = content.overall.filter(_UNTARGETED, pl.col("ci_high") < 0.5, metric="roc_auc")
    for model in backwards["model"].head(MOST_MODELS):
        terminal.say(f"{cut(model)} ranks worse than chance. Is its score for the other label?")


def _by_model(content: Content, rows: pl.DataFrame, cell: Callable[[Row], str]) -> Cells:
    """The best models first, and the metrics in the order of the report."""
    present = set(content.overall["model"])
    cells: Cells = {model: {} for model in content.best_models(MOST_MODELS) if model in present}
    order = content.summary["metric_name"].unique(maintain_order=True).to_list()
    shown = rows.filter(pl.col("model").is_in(list(cells)), pl.col("metric_name").is_in(order))
    for row in sorted(shown.to_dicts(), key=lambda row: order.index(row["metric_name"])):
        cells[row["model"]][row["metric_name"]] = cell(row)
    return cells


def _side_by_side(terminal: Terminal, cells: Cells) -> None:
    names = list(dict.fromkeys(name for own in cells.values() for name in own))
    first = ("", names)
    print_blocks(terminal, first, blocks(terminal, [first], as_columns(cells, names)))


def print_targets(terminal: Terminal, content: Content) -> None:
    """Each class or output of the best model, or of a few where there is nothing else to show."""
    rows = content.overall.filter(~_UNTARGETED)
    if rows.is_empty():
        return
    noun, plural = content.task.target_nouns
    present = [model for model in content.models if model in rows["model"]]
    models = present[: 4 if content.asked else 1]
    for model in models:
        own = content.by_interest(rows.filter(model=model))
        targets = sorted(own["target"].unique(), key=natural_key)
        shown = targets[:MOST_TARGETS]
        is_roomy = own["label"].n_unique() <= 3
        cells: Cells = {}
        for row in own.filter(pl.col("target").is_in(shown)).iter_rows(named=True):
            text = estimate_cell(row) if is_roomy else value_cell(row)
            cells.setdefault(row["label"], {})[row["target"]] = (
                text if is_roomy or row["value"] is not None else "-"
            )
        terminal.heading(f"{cut(model)}, by {noun}")
        first = (noun, cut_apart(shown))
        parts = blocks(terminal, [first], as_columns(cells, shown))
        print_blocks(terminal, first, parts if content.asked else parts[:1])
        if more := len(targets) - len(shown):
            terminal.left_out(f"The tables have {more:,} more {plural}.")
    if len(present) > len(models):
        terminal.left_out(f"The tables have the other models' {plural}.")


def print_folds(terminal: Terminal, content: Content) -> None:
    def cell(row: Row) -> str:
        train = "" if row["train_mean"] is None else f", train {column_number(row['train_mean'])}"
        undefined = f", {row['n_undefined']} undefined" if row["n_undefined"] else ""
        return estimate_cell(row, "mean") + train + undefined

    is_main = pl.col("metric_name").is_in(main_metrics(content, 3))
    rows = content.rows("fold_summary", IS_OVERALL, is_main)
    if rows.height:
        count = (rows["n_folds"] + rows["n_undefined"]).max()
        terminal.heading("Test and train" if count == 1 else f"Mean over {count!s} folds")
        _side_by_side(terminal, _by_model(content, rows, cell))


def print_comparisons(terminal: Terminal, content: Content) -> None:
    """The main metrics' differences, and the other metrics' verdicts in a sentence."""
    is_judged = pl.col("verdict").is_not_null() | (pl.col("status") != "ok")
    is_summary = pl.col("metric_name").is_in(content.summary["metric_name"].implode())
    tests = content.rows("comparisons", IS_OVERALL, IS_POOLED, is_judged, is_summary)
    models = [model for model in content.best_models(MOST_MODELS) if model in tests["model"]]
    main = main_metrics(content, 1)
    by_key = {(row["model"], row["metric_name"]): row for row in tests.to_dicts()}
    shown = [by_key[model, name] for model in models for name in main if (model, name) in by_key]
    if not shown:
        return
    terminal.heading(f"Difference from {cut(shown[0]['baseline'])}")
    labels = dict(zip(models, cut_apart(models), strict=True))
    body = (
        [labels[row["model"]], row["metric_name"], difference_cell(row), row["verdict"] or ""]
        for row in shown
    )
    terminal.table([""] * 4, body, texts=4)
    others = tests.filter(~pl.col("metric_name").is_in(main), pl.col("verdict").is_not_null())
    for model in models[:3]:
        if (own := others.filter(model=model)).height:
            terminal.say(f"On the other metrics, {labels[model]} is {_verdicts(own)}.")
    explain_verdicts(terminal, shown)


def _verdicts(tests: pl.DataFrame) -> str:
    """`better on 9, and worse on fpr`."""
    words = {"better": "better", "worse": "worse", "unclear": "not clearly different"}
    parts = []
    for verdict, said in words.items():
        if names := tests.filter(verdict=verdict)["metric_name"].to_list():
            parts.append(f"{said} on {len(names) if len(names) > 2 else ' and '.join(names)}")
    return series(parts).text


def print_confusion(terminal: Terminal, content: Content) -> None:
    """Of the best model alone."""
    is_best = pl.col("model").is_in(content.models[:1])
    cells = content.rows("confusion", IS_OVERALL, IS_POOLED, is_best)
    if cells.is_empty():
        return
    labels = sorted({*cells["truth"], *cells["predicted"]}, key=natural_key)
    threshold, is_weighted = cells["threshold"][0], (cells["n"] != cells["weight"]).any()
    terminal.heading(
        f"Confusion matrix of {cut(cells['model'][0])}"
        + ("" if threshold is None else f" at {threshold!r}")
        + (", in weight" if is_weighted else "")
    )
    is_whole = len(labels) <= MOST_MATRIX_LABELS
    if not is_whole:
        cells = cells.filter(pl.col("truth") != pl.col("predicted"), pl.col("n") > 0)
        cells = cells.sort("weight", descending=True, maintain_order=True).head(MOST_MATRIX_LABELS)
    counts = {
        (row["truth"], row["predicted"]): column_number(row["weight"])
        if is_weighted
        else f"{row['n']:,}"
        for row in cells.iter_rows(named=True)
    }
    if is_whole:
        short = cut_apart(labels)
        body = (
            [name, *(counts.get((truth, one), "0") for one in labels)]
            for name, truth in zip(short, labels, strict=True)
        )
        terminal.table(["truth \\ predicted", *short], body)
    elif counts:
        errors = ([*cut_apart(pair), count] for pair, count in counts.items())
        terminal.table(["truth", "most often taken for", ""], errors, texts=2)
    else:
        terminal.say("It makes no mistake.")


def print_worst(terminal: Terminal, content: Content) -> None:
    rows = worst_rows(content, content.models[:1])
    if rows.is_empty():
        return
    terminal.heading(f"Worst {content.task.unit_nouns[1]} of {cut(rows['model'][0])}")
    facts = {"id": "id"} | facts_of(content, rows)
    shown = rows.head(MOST_WORST).select(list(facts))
    body = (
        [column_number(cell) if isinstance(cell, float) else cut(cell or "") for cell in row]
        for row in shown.iter_rows()
    )
    terminal.table(list(facts.values()), body, texts=shown.dtypes.count(pl.String()))
    if rows.height > MOST_WORST:
        terminal.left_out(f"The worst table has {rows.height - MOST_WORST:,} more.")
