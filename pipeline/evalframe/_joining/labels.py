"""The labels on their own, including those that match no prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial

import polars as pl

from evalframe._joining.columns import (
    Computed,
    Need,
    Needs,
    SourceColumn,
    Stored,
    load_computing,
)
from evalframe._joining.join import JoinKeys
from evalframe._joining.reader import Join, TableReader
from evalframe._joining.sieve import HASH
from evalframe._records import record
from evalframe._source import Batches, Engine, Want, count_rows

LABELS = 1
"""The labels' number among the tables, where there are any."""
_PART = "labels part"


@record
class LabelsAlone:
    named: Mapping[str, SourceColumn]
    tables: TableReader
    join: Join
    has_absent: bool
    _kept: list[Batches] = field(default_factory=list, init=False)

    @property
    def description(self) -> Sequence[str]:
        return self.join.table.description

    @property
    def labels(self) -> None:
        return None

    @property
    def columns(self) -> Sequence[str]:
        return [name for name, column in self.named.items() if self._is_known(column)]

    @property
    def keys(self) -> Sequence[str]:
        return [need.column.name for need in self.join.ours.values()]

    @property
    def own_columns(self) -> Sequence[str]:
        return [name for name in self.columns if self.named[name].table == LABELS]

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        needs = {key: Need.of(self._theirs(self.named[w.column]), w) for key, w in wants.items()}
        return load_computing(needs, LABELS, partial(self._read, engine), self.tables.text)

    def release(self) -> None:
        while self._kept:
            self._kept.pop().release()

    def _key(self, column: SourceColumn) -> Want | None:
        ours = (key for key, need in self.join.ours.items() if need.column == column)
        return next((self.join.theirs[key] for key in ours), None)

    def _is_known(self, column: SourceColumn) -> bool:
        if self._key(column):
            return True
        if isinstance(column, Computed):
            return all(self._is_known(need.column) for need in column.inputs.values())
        return column.table == LABELS

    def _theirs(self, column: SourceColumn) -> SourceColumn:
        """The same column, made from the labels' side of each key."""
        if key := self._key(column):
            return Stored(LABELS, key.column)
        if isinstance(column, Computed):
            inputs = {k: Need.of(self._theirs(n.column), n.want) for k, n in column.inputs.items()}
            return replace(column, inputs=inputs or {"key": self._any_key()})
        return column

    def _any_key(self) -> Need:
        want = next(iter(self.join.theirs.values()))
        return Need(Stored(LABELS, want.column), want)

    def _read(self, engine: Engine, needs: Needs) -> Batches:
        """A row for each key, as a join would see it."""
        wants = {key: need.want for key, need in needs.items()}
        rows = self.tables.joined(engine, self.join, wants).keep()
        parts = count_rows(rows) // engine.batch_rows + 1
        together = rows.map(partial(_with_part, parts)).regroup(_PART)
        self._kept.append(together)
        rows.release()
        return together.map(partial(_once_each, self.join.keys, list(needs)))


def _with_part(parts: int, batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns((pl.col(HASH) % parts).cast(pl.Int64).alias(_PART))


def _once_each(keys: JoinKeys, wanted: list[str], batch: pl.DataFrame) -> pl.DataFrame:
    rows = keys.distinct(batch.drop_nulls(list(keys.names)))
    keys.refuse_repeated(rows)
    return rows[wanted]
