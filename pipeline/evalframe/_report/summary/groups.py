"""The segments and periods that were asked for, each with its main metrics and its size."""

from collections.abc import Sequence

import polars as pl

from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, Content, weakest_first
from evalframe._report.gaps import IS_CLEAR, past_gaps, reference_name
from evalframe._report.summary.cells import (
    TextColumn,
    as_columns,
    blocks,
    cut,
    cut_apart,
    estimate_cell,
    main_metrics,
    print_blocks,
    size_cell,
)
from evalframe._report.terminal import Terminal
from evalframe._tables import SEGMENT_VALUES
from evalframe._wording.names import is_window, period_name, span_name, window_parts
from evalframe._wording.segments import segment_key

MOST_SEGMENTS = 52
MOST_PERIODS = 31
FEW = 10
MOST_MODELS = 6
MOST_LINES = 48
"""Of one grouping, where its models or metrics need more than one table."""


def print_segments(terminal: Terminal, content: Content) -> None:
    rows = content.rows("metrics", ~IS_OVERALL, IS_POOLED, _is_shown(content))
    asked = [",".join(map(str.strip, one.split(","))) for one in content.settings.get("by", ())]
    groupings = rows.partition_by("segment_by", as_dict=True)
    for (grouping,) in sorted(groupings, key=lambda key: [*asked, *key].index(*key)):
        own = groupings[grouping,].with_columns(key=pl.struct(SEGMENT_VALUES).rank("dense"))
        count, note = own["key"].n_unique(), ""
        if count > MOST_SEGMENTS:
            keys, kind = _weakest(content, own, FEW)
            if not keys:
                largest = own.sort("n", descending=True, maintain_order=True)["key"]
                keys, kind = largest.unique(maintain_order=True).head(FEW).to_list(), "largest"
            own = own.filter(pl.col("key").is_in(keys))
            note = f"Of {count:,} segments, these are the {len(keys)} {kind}."
        named = {row["key"]: row for row in own.unique("key").to_dicts()}
        order = keys if note else sorted(named, key=lambda key: segment_key(named[key]))
        terminal.heading(f"By {cut(str(grouping))}{content.when}")
        _print_groups(terminal, content, own, {key: named[key]["segment"] for key in order})
        if note:
            terminal.left_out(note)


def print_periods(terminal: Terminal, content: Content) -> None:
    if not content.grains:
        return
    timeline = content.timeline.filter(_is_shown(content), pl.col("status") != "too_few_periods")
    changes = past_gaps(content).filter(IS_CLEAR)
    same = ["model", "grain", "period", "metric_name"]
    timeline = timeline.join(
        changes.select(*same, "reference", "against", "verdict"), on=same, how="left"
    )
    for grain in content.grains:
        own = timeline.filter(grain=grain).with_columns(key=pl.col("period").to_physical())
        periods = dict(own.select("key", "period").sort("key").iter_rows())
        unit = window_parts(grain)[1]
        title = f"By the {span_name(grain)} to each {unit}" if is_window(grain) else f"By {unit}"
        if not periods or (grain == content.grain and len(periods) == 1):
            continue  # The period in focus has been shown in full.
        keys, note = list(periods), ""
        if len(keys) > MOST_PERIODS:
            weakest, kind = _weakest(content, own, FEW // 2)
            newest = keys[len(weakest) - FEW :]
            keys = sorted({*weakest, *newest})
            also = f"{len(weakest)} {kind}, and the " * bool(weakest)
            noun = "windows" if is_window(grain) else f"{unit}s"
            note = f"Of {len(periods):,} {noun}, these are the {also}{len(newest)} newest."
        terminal.heading(title)
        # A week is known by its Monday.
        spelling = "month" if unit == "month" else "day"
        labels = {key: period_name(spelling, periods[key]) for key in keys}
        own = own.filter(pl.col("key").is_in(keys))
        _print_groups(terminal, content, own, labels)
        if judged := own.drop_nulls("verdict").to_dicts():
            terminal.say(f"A word marks a clear change from {reference_name(judged[0])}.", "dim")
        if note:
            terminal.left_out(note)
    if content.period is None and content.settings.get("by"):
        terminal.has_left_out = True  # Each segment has periods too.


def _is_shown(content: Content) -> pl.Expr:
    models = content.best_models(MOST_MODELS)
    names = main_metrics(content, 3 if len(models) == 1 else 1)
    return pl.col("model").is_in(models) & pl.col("metric_name").is_in(names)


def _weakest(content: Content, rows: pl.DataFrame, most: int) -> tuple[list[int], str]:
    """The keys of the groups where some model is most surely weak, and words that say so."""
    directed = content.by_interest(rows.filter(HAS_VALUE, pl.col("better").is_not_null()))
    if directed.is_empty():
        return [], ""
    preferred = directed.filter(pl.col("metric").is_in(content.task.segment_metrics))
    name = (directed if content.asked or preferred.is_empty() else preferred)["metric_name"][0]
    keys = weakest_first(directed.filter(metric_name=name))["key"].unique(maintain_order=True)
    return keys.head(most).to_list(), f"most surely weak on {name}"


def _print_groups(
    terminal: Terminal, content: Content, rows: pl.DataFrame, labels: dict[int, str]
) -> None:
    """One model's metrics stand side by side. Several models do, in a table for each metric."""
    by_key = rows.partition_by("key", as_dict=True)
    sizes = content.task.unit_nouns[1], [size_cell(content, by_key[key,]) for key in labels]
    short = cut_apart(list(labels.values()))
    models = [model for model in content.models if model in rows["model"]]
    names = [name for name in main_metrics(content, 3) if name in rows["metric_name"]]

    def columns(some: pl.DataFrame, header: str, order: Sequence[str]) -> list[TextColumn]:
        cells: dict[str, dict[str, str]] = {one: {} for one in order}
        for row in some.iter_rows(named=True):
            cells[row[header]][str(row["key"])] = (
                f"{estimate_cell(row)} {row.get('verdict') or ''}".strip()
            )
        return as_columns(cells, list(map(str, labels)))

    if len(content.models) == 1:
        wholes = {"": columns(rows, "metric_name", names)}
    else:
        wholes = {name: columns(rows.filter(metric_name=name), "model", models) for name in names}
    tables = [
        ((name, short), part)
        for name, whole in wholes.items()
        for part in blocks(terminal, [(name, short), sizes], whole)
    ]
    is_optional = len(content.models) == 1 and not content.asked
    most = 1 if is_optional else max(MOST_LINES // len(labels), 1)
    for place, (first, part) in enumerate(tables[:most]):
        if place:
            terminal.say("")
        print_blocks(terminal, first, [part], sizes)
    has_more_metrics = content.asked and len(names) < len(content.metric_names)
    if (tables[most:] and not is_optional) or has_more_metrics or len(content.models) > MOST_MODELS:
        terminal.left_out("More models or metrics are in the tables.")
