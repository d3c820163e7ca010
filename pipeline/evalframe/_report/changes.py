"""An explained change, as the terminal, the conclusions and the waterfall all need it."""

import msgspec

from evalframe._records import record
from evalframe._report.content import Content
from evalframe._report.terminal import Terminal
from evalframe._tables import UNDIVIDED
from evalframe._wording.changes import NO_CAUSE, Change, ChangeScope, changes_in
from evalframe._wording.markup import Html, code, html
from evalframe._wording.numbers import Row, column_number, percent

MOST_CHANGES = 7
MOST_SEGMENTS = 8


@record
class _Settings:
    """Those of `explain` that a reader is told."""

    before: str
    after: str
    confidence: float
    explained: ChangeScope


@record
class Explained:
    sides: Html
    """A sentence that says which rows were compared."""
    changes: list[Change]
    """The clearest first."""


def explained_in(content: Content) -> Explained | None:
    texts = content.runs.filter(command="explain")["settings"]
    rows = content.table("changes").collect().to_dicts() if len(texts) else []
    if not rows:
        return None
    settings = msgspec.json.decode(texts[-1], type=_Settings)
    sides = html("Before is {}, and after is {}.", code(settings.before), code(settings.after))
    return Explained(sides, changes_in(rows, settings.explained, settings.confidence))


def largest_first(change: Change) -> list[Row]:
    """The leading grouping's segments: the ranked ones, and then by the size of their parts."""
    return sorted(
        change.leading,
        key=lambda row: (row["rank"] or float("inf"), -abs(row["contribution"] or 0)),
    )


def print_changes(terminal: Terminal, content: Content) -> None:
    found = explained_in(content)
    assert found
    changes = found.changes
    for place, change in enumerate(changes[:MOST_CHANGES]):
        if place:
            terminal.say("")
        terminal.say(change.claim.text, "bold")
        for sentence in filter(None, (change.account, change.evidence)):
            terminal.say(sentence.text)
        if change.stands_out:
            terminal.say("")
            _print_parts(terminal, change)
    terminal.say("")
    if more := len(changes[MOST_CHANGES:]):
        terminal.say(f"The changes table has {more:,} more models or targets.")
    groupings = changes[0].scope.groupings
    tried = f"Tried {', '.join(groupings)}." if groupings else "No column made segments."
    terminal.say(f"{tried} {NO_CAUSE}")


def _print_parts(terminal: Terminal, change: Change) -> None:
    rows = largest_first(change)
    grouping, parts = rows[0]["segment_by"], list(change.totals)

    def cells(row: Row) -> list[str]:
        values = (
            "-" if row[one] is None else column_number(row[one]) for one in ("before", "after")
        )
        return [
            row["segment"] + " *" * bool(row["rank"]),
            " to ".join(percent(row[one]) for one in ("share_before", "share_after")),
            " to ".join(values),
            *(f"{row[one] + 0:+.{_decimals(change)}f}" for one in (*parts, "contribution")),
        ]

    header = [
        grouping if grouping != UNDIVIDED else "",
        "share",
        change.scope.metric,
        *parts,
        "total",
    ]
    terminal.table(header, map(cells, rows[:MOST_SEGMENTS]))
    notes = ["* clearly more than its share of the change"] * bool(change.ranked)
    if more := len(rows[MOST_SEGMENTS:]):
        notes.append(f"{more:,} more segments are in the changes table")
    if notes:
        terminal.say("; ".join(notes), "dim")


def _decimals(change: Change) -> int:
    """Enough for three digits of the largest contribution."""
    largest = max(abs(row["contribution"]) for row in change.leading)
    return max(2 - int(f"{largest:e}".partition("e")[2]), 0)
