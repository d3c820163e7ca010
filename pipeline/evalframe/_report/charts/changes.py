"""Waterfalls from a metric's value before a change to its value after."""

from collections.abc import Sequence
from itertools import accumulate

import altair as alt
import polars as pl

from evalframe._report.changes import MOST_CHANGES, MOST_SEGMENTS, explained_in, largest_first
from evalframe._report.charts.points import LINE_HEIGHT, ROW_HEIGHT, numbered, row_axis, value_axis
from evalframe._report.charts.section import Figure, Section, showing
from evalframe._report.charts.style import COLOURS, GREY, INK, data, layered, tips
from evalframe._report.content import Content
from evalframe._report.tables import column, estimate, table
from evalframe._wording.changes import NO_CAUSE, PART_NAMES, Change, segment_name, signed
from evalframe._wording.markup import Html, html
from evalframe._wording.numbers import apart, counted, percent

Step = tuple[str, float]


def section(content: Content) -> Section:
    found = explained_in(content)
    if not found:
        return Section("", "", {})
    changes = [one for one in found.changes if one.overall["status"] == "ok"]
    shown = changes[:MOST_CHANGES]
    return Section(
        "Where the change sits",
        html("{} Each bar begins where the one above it ends. {}", found.sides, NO_CAUSE),
        {_choice(one) if shown[1:] else "": _figures(one) for one in shown},
        chooser="Change",
        omitted=[showing(len(shown), len(changes), "changes")],
    )


def _choice(change: Change) -> str:
    return ", for ".join(filter(None, (change.overall["model"], change.overall["target"])))


def _figures(change: Change) -> list[Figure]:
    doubt = "" if change.is_clear else "The change as a whole could be chance."
    parts = [(PART_NAMES[part], amount) for part, amount in change.totals.items()]
    of_parts = table(
        pl.DataFrame(parts, ["part", "amount"], orient="row"),
        column("Part", "part"),
        column("Contribution", "amount", signed),
    )
    figures = [Figure("changes", "By part", _waterfall(change, parts), doubt, numbers=of_parts)]
    if not change.scope.groupings:
        return figures
    rows = largest_first(change)
    steps = [(segment_name(row) + " *" * bool(row["rank"]), row["contribution"]) for row in rows]
    if len(rest := steps[MOST_SEGMENTS:]) > 1:
        steps[MOST_SEGMENTS:] = [(counted(len(rest), "other"), sum(step[1] for step in rest))]
    caption = (
        "* Clearly more than its share of the change."
        if change.ranked
        else "No segment clearly holds more than its share of the change."
    )
    title, chart = f"By {rows[0]['segment_by']}", _waterfall(change, steps)
    return [*figures, Figure("contributions", title, chart, caption, numbers=_numbers(change))]


def _numbers(change: Change) -> Html:
    rows = [row | {"about": segment_name(row)} for row in largest_first(change)]
    return table(
        pl.DataFrame(rows, infer_schema_length=None),
        column("Segment", "about"),
        *(column(f"Share {side}", f"share_{side}", percent) for side in ("before", "after")),
        *(column(side.capitalize(), side) for side in ("before", "after")),
        *(column(PART_NAMES[part], part, signed) for part in change.totals),
        estimate("Contribution", "contribution"),
    )


def _waterfall(change: Change, steps: Sequence[Step]) -> alt.LayerChart:
    """The two values are marks and not bars, since the axis need not begin at 0."""
    before, after = change.overall["before"], change.overall["after"]
    labels, amounts = zip(*steps, strict=True)
    levels = list(accumulate(amounts, initial=before))
    first, last = apart(before, after)
    rows = pl.DataFrame(
        {
            "about": ["Before", *labels, "After"],
            "text": [first, *map(signed, amounts), last],
            "start": [before, *levels[:-1], after],
            "end": [*levels, after],
            "kind": ["value", *("rise" if one > 0 else "fall" for one in amounts), "value"],
        }
    ).with_columns(row=numbered(pl.int_range(pl.len()), pl.col("about"), pl.col("text")))
    # A fall in an error is good news, so the warm colour follows the metric's direction.
    is_fall_worse = change.is_worse is None or change.is_worse == (change.amount < 0)
    colours = alt.Scale(domain=["rise", "fall"], range=COLOURS[:2][:: 1 if is_fall_worse else -1])
    base = data(rows).encode(y=row_axis(), tooltip=tips(about="Step", text=change.scope.metric))
    ends = base.transform_filter("datum.kind == 'value'")
    x = value_axis("start", change.scope.metric)
    bars = base.transform_filter("datum.kind != 'value'").mark_bar(height=ROW_HEIGHT // 2)
    lines = rows["row"].str.count_matches("\n").sort()[-1]
    return layered(
        data(rows[[0, -1]]).mark_rule(color=GREY, strokeDash=[3, 3]).encode(x=x),
        bars.encode(x=x, x2="end:Q", color=alt.Color("kind:N", scale=colours, legend=None)),
        ends.mark_point(filled=True, size=90, opacity=1, color=INK).encode(x=x),
        height=(LINE_HEIGHT * lines + 10) * rows.height,
    )
