"""Where a metric's change sits, in sentences. They name no cause."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from evalframe._records import record
from evalframe._tables import OVERALL, UNDIVIDED
from evalframe._wording.markup import Html, html, join, name, series
from evalframe._wording.numbers import Row, apart, counted, interval, number, p_value, percent
from evalframe._wording.segments import description

NO_CAUSE = "This says where the change sits, not what caused it."
PART_NAMES = {
    "mix": "Mix of segments",
    "class_mix": "Mix of true classes",
    "within": "The model, on the same kind of rows",
}
_MOST_PLACES = 3
# A part that is a smaller share of the change than this goes unmentioned.
_LEAST_SHARE = 0.08
_FRACTIONS = {
    1 / 10: "a tenth",
    1 / 5: "a fifth",
    1 / 4: "a quarter",
    1 / 3: "a third",
    2 / 5: "two fifths",
    1 / 2: "half",
    3 / 5: "three fifths",
    2 / 3: "two thirds",
    3 / 4: "three quarters",
    4 / 5: "four fifths",
    9 / 10: "nine tenths",
}


@record
class ChangeScope:
    """What the sentences need beside the `changes` table. It is stored with the run."""

    metric: str
    better: str | None
    needs_truth: bool
    groupings: list[str]
    period: str | None
    """The periods whose ups and downs the tests allow for, if any."""
    prevalences: dict[str, tuple[float, float]]
    """Where rows are positive or negative: each model's share of positives before and after."""
    unit_nouns: tuple[str, str] = ("row", "rows")


class ChangePart(NamedTuple):
    amount: float
    words: Html


@record
class Change:
    """One model's change, for one target."""

    overall: Row
    segments: Sequence[Row]
    scope: ChangeScope
    confidence: float

    @property
    def amount(self) -> float:
        return float(self.overall["contribution"] or 0.0)

    @property
    def is_clear(self) -> bool:
        p = self.overall["p_adjusted"]
        return p is not None and p < 1 - self.confidence

    @property
    def stands_out(self) -> bool:
        """Segments can clearly move and yet cancel out overall."""
        return self.is_clear or bool(self.ranked)

    @property
    def is_worse(self) -> bool | None:
        """None for a metric that has no direction."""
        return self._is_worse(self.amount)

    @cached_property
    def ranked(self) -> list[Row]:
        return sorted((row for row in self.segments if row["rank"]), key=lambda row: row["rank"])

    @cached_property
    def leading(self) -> list[Row]:
        """The segments of one grouping: the first-ranked segment's, or else that whose mix of
        segments and classes accounts for the most.
        """
        groupings: dict[str, list[Row]] = {}
        for row in self.segments:
            groupings.setdefault(row["segment_by"], []).append(row)
        if self.ranked:
            return groupings[self.ranked[0]["segment_by"]]
        return min(groupings.values(), key=lambda rows: _sum(rows, "within") * self.amount)

    @property
    def totals(self) -> dict[str, float]:
        """Each part that the metric has, summed over the leading grouping."""
        rows = self.leading
        return {part: _sum(rows, part) for part in PART_NAMES if rows[0][part] is not None}

    @property
    def claim(self) -> Html:
        """Whether the change is beyond chance."""
        row = self.overall
        target = "" if row["target"] is None else html(" on {}", name(row["target"]))
        subject = html("{} of {}{}", self.scope.metric, name(row["model"]), target)
        if row["status"] != "ok":
            return html("{} is undefined on one side ({}).", subject, row["status"])
        before, after = apart(row["before"], row["after"])
        if before == after:
            return html("{} is {} on both sides.", subject, before)
        if self.is_clear:
            verdict = "which is beyond chance"
        elif row["p_adjusted"] is None:
            verdict = "on too few rows to test"
        else:
            verdict = "which could be chance"
        moved = ("rose" if self.amount > 0 else "fell") if self.is_clear else "went"
        return html("{} {} from {} to {}, {}.", subject, moved, before, after, verdict)

    @property
    def evidence(self) -> Html:
        row, period = self.overall, self.scope.period
        if row["p_adjusted"] is None or not interval(row):
            return Html()
        return html(
            "The change is {} ({} interval {}; {}), on {} before and {:} after{}.",
            *(number(self.amount), percent(self.confidence), interval(row)),
            p_value(row["p_adjusted"]),
            counted(row["n_before"], *self.scope.unit_nouns),
            f"{row['n_after']:,}",
            f", allowing for how much {period}s ordinarily differ" if period else "",
        )

    @property
    def account(self) -> Html:
        """How the change is made up, and where it sits."""
        if self.overall["status"] != "ok":
            return Html()
        if not self.is_clear:
            if not self.ranked:
                return html("No segment stands out either.") if self.scope.groupings else Html()
            return html("Yet it clearly moved {}.", self._places(self.ranked))
        sentences = self._shares_of(self._parts())
        if self.scope.groupings and not self.ranked:
            sentences.append(html("No segment clearly holds more than its share of it."))
        if others := [row for row in self.ranked if row not in self.leading]:
            sentences.append(html("Seen by other columns, it sits {}.", self._places(others)))
        return join(sentences, " ")

    def _parts(self) -> list[ChangePart]:
        rows = self.leading
        # A segment can stand out by its mix alone, so its own `within` must be above its share too.
        within, sign = _sum(rows, "within"), 1 if self.amount > 0 else -1
        foci = [
            row
            for row in self.ranked
            if row in rows
            and sign * (row["within"] - _share(row) * within) > _LEAST_SHARE * abs(self.amount)
        ]
        there = _sum(foci, "within")
        class_mix, mix = _sum(rows, "class_mix"), _sum(rows, "mix")
        elsewhere = html("{}{}", self._model(within - there), " elsewhere" * bool(foci))
        return [
            ChangePart(there, html("{} {}", self._model(there), self._places(foci))),
            ChangePart(within - there, elsewhere),
            ChangePart(class_mix, self._classes(class_mix)),
            ChangePart(mix, self._mix(mix)),
        ]

    def _shares_of(self, parts: Sequence[ChangePart]) -> list[Html]:
        ordered = sorted(parts, key=lambda part: -part.amount / self.amount)
        first, *rest = (part for part in ordered if part.amount / self.amount >= _LEAST_SHARE)
        against = [part for part in ordered if part.amount / self.amount <= -_LEAST_SHARE]
        if against:
            # Shares of a net change would add up to more than the whole.
            helping = (html("{} ({})", one.words, signed(one.amount)) for one in (first, *rest))
            offsets = (html("{} ({})", one.words, signed(one.amount)) for one in against)
            return [
                html("It is {}.", join(helping, "; and ")),
                html("Partly offsetting that is {}.", join(offsets, "; and ")),
            ]
        clauses = [
            html("{} of it is {}", self._fraction(first).capitalize(), first.words),
            *(
                html("{} is {}", self._fraction(part) if rest[1:] else "the rest", part.words)
                for part in rest
            ),
        ]
        return [html("{}.", join(clauses, "; "))]

    def _fraction(self, part: ChangePart) -> str:
        share = part.amount / self.amount
        if share > 0.94:
            return "all" if abs(share - 1) < 0.005 else "about all"
        return f"about {_FRACTIONS[min(_FRACTIONS, key=lambda known: abs(known - share))]}"

    def _is_worse(self, amount: float) -> bool | None:
        better, row = self.scope.better, self.overall
        if better == "zero":
            return bool(amount * (row["before"] + row["after"]) > 0)
        return None if better is None else (amount < 0) == (better == "higher")

    def _model(self, amount: float) -> str:
        is_worse = self._is_worse(amount)
        if is_worse is None or not self.scope.needs_truth:
            return f"{'higher' if amount > 0 else 'lower'} values for the same kind of rows"
        return f"the model doing {'worse' if is_worse else 'better'}"

    def _classes(self, amount: float) -> Html:
        foci = [
            row
            for row in self.ranked
            if row in self.leading and amount and row["class_mix"] / amount > _share(row) + 0.2
        ]
        where = html(", above all {}", self._places(foci)) if foci else ""
        if (known := self.scope.prevalences.get(self.overall["model"])) is None:
            return html("a different mix of true classes{}", where)
        before, after = known
        if percent(before) == percent(after):
            return html("a different share of positives within the segments{}", where)
        more = "more" if after > before else "fewer"
        return html("{} positives ({} to {}){}", more, percent(before), percent(after), where)

    def _mix(self, amount: float) -> Html:
        row = max(self.leading, key=lambda row: (row["mix"] * amount, row["share_after"]))
        grown = [one for one in self.ranked if one in self.leading and one["mix"] * amount > 0]
        row = grown[0] if grown else row
        return html(
            "a different mix of rows, with {} where {} ({} to {})",
            "more" if row["share_after"] > row["share_before"] else "fewer",
            name(description(row)),
            *(percent(row[share]) for share in ("share_before", "share_after")),
        )

    def _places(self, rows: Sequence[Row]) -> Html:
        return series([html("where {}", name(description(row))) for row in rows], _MOST_PLACES)


def changes_in(rows: Sequence[Row], scope: ChangeScope, confidence: float) -> list[Change]:
    """From the rows of `changes`, the clearest first."""
    grouped: dict[tuple[str, str | None], list[Row]] = {}
    for row in rows:
        grouped.setdefault((row["model"], row["target"]), []).append(row)
    found = [
        Change(
            next(row for row in own if row["segment_by"] == OVERALL),
            [row for row in own if row["segment_by"] != OVERALL],
            scope,
            confidence,
        )
        for own in grouped.values()
    ]
    return sorted(found, key=lambda one: (not one.is_clear, not one.ranked, -abs(one.amount)))


def segment_name(row: Row) -> str:
    return "all rows" if row["segment_by"] == UNDIVIDED else description(row)


def _sum(rows: Sequence[Row], part: str) -> float:
    return float(sum(row[part] or 0.0 for row in rows))


def _share(row: Row) -> float:
    return float(row["share_before"] + row["share_after"]) / 2


def signed(amount: float) -> str:
    return "+" * (amount > 0) + number(amount, 2)
