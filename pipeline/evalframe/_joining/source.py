"""The source that commands evaluate. It joins only the tables whose columns are asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import polars as pl

from evalframe._interface import option
from evalframe._joining.absent import Waiting
from evalframe._joining.columns import (
    POSITION,
    Computed,
    Match,
    Need,
    Needs,
    SourceColumn,
    load_computing,
    origins,
)
from evalframe._joining.join import MATCHED, left_join
from evalframe._joining.labels import LABELS, LabelsAlone
from evalframe._joining.reader import TIME, Join, Reader, Span, TableReader
from evalframe._joining.sieve import hashed
from evalframe._notices import warn
from evalframe._source import Batches, Engine, Kind, Want, as_text

_HAS_LABEL = "join has label"

Matches = Counter[tuple[date | None, bool]]
"""Counts of predictions, by their period and by whether they matched."""


@dataclass(eq=False)
class JoinedSource:
    description: Sequence[str]
    named: Mapping[str, SourceColumn]
    """The columns that options can name."""
    tables: TableReader
    joins: Sequence[Join]
    has_absent: bool = False
    waiting: Waiting | None = None
    """With `absent` and no `waiting`, all the rows are one period that is old enough."""
    derived_truths: Sequence[Computed] = ()
    """Those that are derived from the labels, with no `absent` to decide the unlabelled rows."""
    shared: Reader | None = None
    """A night reads through this, to share the reading between periods. It also explains missing
    labels itself, since they may just be late."""
    matched_joins: set[Join] = field(default_factory=set)
    """Those in which any key has matched. A night's periods, which are copies, share this set."""
    period_of: Callable[[pl.Expr], pl.Expr] | None = None
    """Set where matches are counted for each period."""
    matched_shares: dict[date | None, float] = field(default_factory=dict, init=False)
    """The share of each period's predictions that a label matched, once labels are joined."""
    _last_ready: date | None = field(default=None, init=False)
    _kept: list[Batches] = field(default_factory=list, init=False)
    _warned: set[str] = field(default_factory=set, init=False)

    @property
    def columns(self) -> Sequence[str]:
        return list(self.named)

    @property
    def labels(self) -> LabelsAlone | None:
        if not (self.joins and self.joins[0].is_labels):
            return None
        return LabelsAlone(self.named, self.tables, self.joins[0], self.has_absent)

    def during(self, span: Span) -> "JoinedSource":
        return replace(self, tables=self.tables.during(span))

    def behind(self, names: Iterable[str]) -> set[str]:
        """These columns, those that they are derived from, and the labels' keys."""
        found = {column for name in names for column in origins(self.named[name])}
        keys = {
            want.column for join in self.joins if join.is_labels for want in join.theirs.values()
        }
        return keys | {n for n, c in self.named.items() if c in found or isinstance(c, Match)}

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        needs = {
            key: POSITION if want.kind is Kind.POSITION else Need.of(self.named[want.column], want)
            for key, want in wants.items()
        }
        truths = [key for key, need in needs.items() if need.column in self.derived_truths]
        if truths:
            needs[_HAS_LABEL] = Need.as_input(Match(LABELS))
        rows = self._rows(engine, len(self.joins), needs)
        if truths and (count := rows.reduce(partial(_count_invented, truths), _total)):
            self._warn(
                f"{count:,} rows have no label, yet {option('derive')} gives them a truth. If they "
                "should be left out, make it null for them: write a CASE with no ELSE."
            )
        return rows.map(partial(_only, list(wants)))

    def release(self) -> None:
        """Frees the joined rows. Batches that were loaded are not used again."""
        while self._kept:
            self._kept.pop().release()

    def unmatched_keys(self, engine: Engine) -> str | None:
        """A sentence with a key from each side, or None if there are no labels or some match."""
        if not (self.joins and (join := self.joins[0]).is_labels) or join in self.matched_joins:
            return None
        least = partial(_least_key, list(join.ours))
        if not (theirs := join.table.load(engine, join.theirs).reduce(least, _least_of_all)):
            return None
        ours = self._rows(engine, 0, join.ours).reduce(least, _least_of_all) or "null"
        on = ", ".join(need.column.name for need in join.ours.values())
        return f"The predictions have keys ({on}) such as {ours}, and the labels such as {theirs}."

    def _rows(self, engine: Engine, table: int, needs: Needs) -> Batches:
        """Just the needed columns, none of which may depend on a later table."""
        return load_computing(needs, table, partial(self._read, engine, table), self.tables.text)

    def _read(self, engine: Engine, table: int, needs: Needs) -> Batches:
        reader = self.shared or self.tables
        if table == 0:
            wants = {key: need.want for key, need in needs.items()}
            return reader.predictions(engine, wants).map(partial(_only, list(needs)))
        ours = {key: need for key, need in needs.items() if need.column.table < table}
        if len(ours) == len(needs):
            return self._rows(engine, table - 1, needs)
        join = self.joins[table - 1]
        flags = [key for key, need in needs.items() if need.column == Match(table)]
        theirs = {key: n.want for key, n in needs.items() if key not in ours and key not in flags}
        period_of = self.period_of if join.is_labels else None
        if period_of and self.tables.time:
            ours[TIME] = self.tables.time
        left = self._rows(engine, table - 1, {**ours, **join.ours})
        left = left.map(partial(hashed, list(join.ours)))
        rows = left_join(engine, left, reader.joined(engine, join, theirs), join.keys)
        self._kept.append(rows)
        period = period_of(pl.col(TIME)) if period_of else pl.lit(None, pl.Date)
        matches = rows.reduce(partial(_count_matches, period), _add_matches)
        if any(is_matched for _, is_matched in matches):
            self.matched_joins.add(join)
        flag = pl.col(MATCHED)
        if join.is_labels:
            flag = pl.when(self._is_ready(engine, matches, period)).then(flag)
        elif missing := matches[None, False]:
            key = rows.reduce(partial(_least_unmatched, list(join.ours)), _least_of_all)
            self._warn(
                f"{missing:,} of {matches.total():,} rows match nothing in {join.keys.table}, so "
                f"its columns are null for them. One such key is {key or 'null'}."
            )
        return rows.map(partial(_with_flags, flag, flags, list(needs)))

    def _is_ready(self, engine: Engine, matches: Matches, period: pl.Expr) -> pl.Expr:
        """Notes how the labels matched, and gives the rows for which that is final."""
        labelled = {one for one, is_matched in matches if is_matched}
        total = matches.total()
        self.matched_shares = {
            one: matches[one, True] / (matches[one, True] + matches[one, False])
            for one, _ in matches
        }
        if total and not labelled and not self.shared and (keys := self.unmatched_keys(engine)):
            self._warn(f"No label matches a prediction. {keys}")
        if not (self.has_absent and self.waiting):
            return pl.lit(bool(labelled) or not self.has_absent)
        last = self._last_ready = self._last_ready or self.waiting.last_ready(engine)
        periods = {one for one, _ in matches if one}
        if not self.shared and (young := [one for one in periods if one > last]):
            self._warn(f"Rows from {min(young)} on are younger than `wait`, so have no truth yet.")
        if not self.shared and (bare := [one for one in periods - labelled if one <= last]):
            self._warn(
                f"No label at all matches {len(bare):,} periods, from {min(bare)} on, so `absent` "
                "is not applied there. Has the label feed stopped?"
            )
        ready = pl.Series([one for one in labelled if one and one <= last], dtype=pl.Date)
        return period.is_in(ready.implode())

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)


def _only(keys: list[str], batch: pl.DataFrame) -> pl.DataFrame:
    return batch[keys]


def _with_flags(
    flag: pl.Expr, flags: list[str], keys: list[str], batch: pl.DataFrame
) -> pl.DataFrame:
    return batch.with_columns(flag.alias(key) for key in flags)[keys]


def _count_matches(period: pl.Expr, batch: pl.DataFrame) -> Matches:
    counts = batch.with_columns(period.alias(TIME)).group_by(TIME, MATCHED).len()
    return Counter({(one, is_matched): count for one, is_matched, count in counts.iter_rows()})


def _add_matches(counts: list[Matches]) -> Matches:
    return sum(counts, Counter())


def _count_invented(truths: list[str], batch: pl.DataFrame) -> int:
    has_truth = pl.any_horizontal(pl.col(truths).is_not_null())
    return batch.filter(has_truth, ~pl.col(_HAS_LABEL)).height


def _total(counts: list[int]) -> int:
    return sum(counts)


def _least_key(keys: list[str], batch: pl.DataFrame) -> str:
    least = batch.select(keys).drop_nulls().bottom_k(1, by=keys)
    return ", ".join(repr(cell) for column in least for cell in as_text(column))


def _least_unmatched(keys: list[str], batch: pl.DataFrame) -> str:
    return _least_key(keys, batch.filter(~pl.col(MATCHED)))


def _least_of_all(keys: list[str]) -> str:
    return min(filter(None, keys), default="")
