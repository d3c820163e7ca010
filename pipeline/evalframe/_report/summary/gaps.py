"""The summary's gaps: to a reference segment or model, and to the past."""

from collections.abc import Sequence

import polars as pl

from evalframe._report.content import IS_OVERALL, Content
from evalframe._report.gaps import IS_CLEAR, newest_gaps, reference_gaps, reference_name
from evalframe._report.summary.cells import (
    MOST_ASKED_METRICS,
    TextColumn,
    blocks,
    cut,
    cut_apart,
    difference_cell,
    estimate_cell,
    explain_verdicts,
    main_metrics,
    print_blocks,
    value_cell,
)
from evalframe._report.summary.groups import FEW, MOST_LINES, MOST_SEGMENTS
from evalframe._report.terminal import Terminal
from evalframe._wording.names import period_name
from evalframe._wording.numbers import Row, column_interval, column_number, counted
from evalframe._wording.segments import segment_key

MOST_FURTHER_METRICS = 2


def print_gaps(terminal: Terminal, content: Content) -> None:
    if content.table("gaps").head(1).collect().is_empty():
        return
    _print_references(terminal, content, reference_gaps(content))
    _print_past(terminal, content, newest_gaps(content))


def _telling(content: Content, gaps: pl.DataFrame) -> pl.DataFrame:
    """The metrics that were asked for; or else the main one, and the clearest that tell more."""
    gaps = gaps.filter(content.is_drawn | (pl.col("against") == "model"))
    if content.asked:
        names = gaps["metric_name"].unique(maintain_order=True).head(MOST_ASKED_METRICS)
        return gaps.filter(pl.col("metric_name").is_in(names.implode()))
    is_main = pl.col("metric_name").is_in(main_metrics(content, 1))
    is_told = (is_main & IS_CLEAR).any().over("model", "grain", "segment_by", "segment")
    is_news = IS_CLEAR & ~is_told & pl.col("target").is_null() & pl.col("better").is_not_null()
    clearest = gaps.filter(is_news).sort("p_adjusted", maintain_order=True)["metric_name"]
    others = clearest.unique(maintain_order=True).head(MOST_FURTHER_METRICS)
    is_further = pl.col("metric_name").is_in(others.implode())
    marked = gaps.with_columns(is_news=is_news)
    return marked.filter(
        is_main | (is_further & pl.col("is_news").any().over("model", "metric_name"))
    )


def _print_references(terminal: Terminal, content: Content, gaps: pl.DataFrame) -> None:
    """A table for each reference and metric, and for each model whose segments are compared."""
    kept = _telling(content, gaps)
    owner = pl.when(pl.col("against") == "segment").then("model")
    grouping = pl.when(pl.col("against") == "segment").then("segment_by")
    place = owner.replace_strict(content.models, range(len(content.models)), default=0)
    tables = kept.with_columns(owner=owner, grouping=grouping).sort(place, maintain_order=True)
    lines, shown = 0, list[Row]()
    for rows in tables.partition_by("owner", "grouping", "reference", "metric_name"):
        if lines >= MOST_LINES:
            break
        listed = rows.to_dicts() if rows.height <= MOST_SEGMENTS else _clearest(rows).to_dicts()
        listed.sort(key=lambda row: (row["model"], row["segment_by"], segment_key(row)))
        first = listed[0]
        whose = f" of {cut(first['owner'])}" if first["owner"] and len(content.models) > 1 else ""
        by = f" by {cut(first['grouping'])}," if first["grouping"] else ""
        terminal.heading(f"{first['metric_name']}{whose}{by} against {cut(first['reference'])}")
        labels = [row["segment"] if row["grouping"] else _label(row, "model") for row in listed]
        _print_table(terminal, labels, listed, with_ratio=True)
        lines += len(listed) + 3
        shown += listed
    explain_verdicts(terminal, shown)
    if more := gaps.height - len(shown):
        terminal.left_out(f"The gaps table has {counted(more, 'more row')}.")


def _clearest(gaps: pl.DataFrame) -> pl.DataFrame:
    return gaps.sort("p_adjusted", nulls_last=True, maintain_order=True).head(FEW)


def _print_past(terminal: Terminal, content: Content, gaps: pl.DataFrame) -> None:
    """The newest period and windows: overall, and in the segments that clearly moved."""
    if gaps.is_empty():
        if content.settings.get("past"):
            terminal.heading("Against the past")
            terminal.say("No period can be judged: that takes three earlier ones with a value.")
        return
    kept = _telling(content, gaps)
    for (grain, period), rows in kept.group_by("grain", "period", maintain_order=True):
        moved = _clearest(rows.filter(~IS_OVERALL, IS_CLEAR))
        listed = pl.concat([rows.filter(IS_OVERALL).head(MOST_SEGMENTS), moved]).to_dicts()
        if not listed:
            continue
        when = period_name(str(grain), period)
        terminal.heading(f"{when[0].upper()}{when[1:]}, against {reference_name(listed[0])}")
        named = ("model", "metric_name") if len(content.models) > 1 else ("metric_name",)
        _print_table(terminal, [_label(row, *named) for row in listed], listed, with_ratio=False)
    terminal.has_left_out = True  # The earlier periods have gaps too.


def _label(row: Row, *columns: str) -> str:
    """`new, EU`: the segment is named unless it is all the rows."""
    is_overall = row["segment_1"] is None and row["segment"] == row["segment_by"]
    return ", ".join([*(row[column] for column in columns), *[row["segment"]] * (not is_overall)])


def _print_table(
    terminal: Terminal, labels: Sequence[str], gaps: Sequence[Row], *, with_ratio: bool
) -> None:
    def is_psi(row: Row) -> bool:
        return bool(row["metric"] == "psi")

    columns: list[TextColumn] = [
        ("value", [estimate_cell(row) if is_psi(row) else value_cell(row) for row in gaps]),
        (
            "difference",
            [
                difference_cell(row) if row["value"] is not None and not is_psi(row) else ""
                for row in gaps
            ],
        ),
        ("ratio", [_ratio_cell(row) if with_ratio else "" for row in gaps]),
        ("verdict", [row["verdict"] or "" for row in gaps]),
    ]
    first = ("", cut_apart(labels))
    columns = [column for column in columns if any(column[1])]
    if len(blocks(terminal, [first], columns)) > 1:
        columns = [(name, _bare(cells) if name == "ratio" else cells) for name, cells in columns]
    print_blocks(terminal, first, [columns])


def _ratio_cell(row: Row) -> str:
    if row["ratio"] is None:
        return ""
    ends = {"ci_low": row["ratio_low"], "ci_high": row["ratio_high"]}
    interval = "" if None in ends.values() else column_interval(ends)
    return f"{column_number(row['ratio'])} {interval}".rstrip()


def _bare(cells: Sequence[str]) -> list[str]:
    """Without their intervals."""
    return [cell.partition(" ")[0] for cell in cells]
