"""The rows that `before` or `after` selects, with a column that says which."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Self

import polars as pl

from evalframe._changes.options import ExplainOptions
from evalframe._dataset.cautions import SIDE
from evalframe._dataset.conditions import Condition
from evalframe._joining import JoinedSource
from evalframe._records import record
from evalframe._search.survey import survey
from evalframe._source import Batches, Engine, Kind, LabelSource, Want, require_column

BEFORE, AFTER, BOTH = 1, 2, 3
"""The values of the column `SIDE`. It is 0 in a row that is kept only to tune a threshold on."""


@record
class SidedSource:
    source: JoinedSource
    conditions: Sequence[Condition]
    """`before`, `after`, and `tune_where` if it is given."""
    time: str | None

    @classmethod
    def of(cls, source: JoinedSource, options: ExplainOptions) -> Self:
        given = {name: getattr(options, name) for name in ("before", "after", "tune_where")}
        return cls(
            source, [Condition.parse(sql, name) for name, sql in given.items() if sql], options.time
        )

    @property
    def columns(self) -> Sequence[str]:
        return self.source.columns

    @property
    def description(self) -> Sequence[str]:
        return self.source.description

    @property
    def labels(self) -> LabelSource | None:
        return self.source.labels

    @property
    def named(self) -> list[str]:
        """The columns that tell the sides apart."""
        found = (one.column(self.columns, n) for one in self.conditions[:2] for n in one.names)
        return list(dict.fromkeys(found))

    def behind(self, names: Iterable[str]) -> set[str]:
        """The columns that tell the sides apart, or date the rows, have roles too."""
        time = [require_column(self.columns, self.time, "time")] if self.time else []
        return self.source.behind([*names, *self.named, *time])

    def dating_column(self, engine: Engine) -> str | None:
        """The first of the columns that tell the sides apart which holds dates or times."""
        contents = survey(self.source, self.named, engine)
        dtypes = zip(self.named, (one.dtype for one in contents), strict=True)
        return next((name for name, dtype in dtypes if dtype in (pl.Date, pl.Datetime)), None)

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        sides = [key for key, want in wants.items() if want == Want(SIDE, Kind.KEY)]
        needed = {key: want for key, want in wants.items() if key not in sides}
        for condition in self.conditions:
            needed |= condition.wants(list(self.columns))
        return self.source.load(engine, needed).map(
            partial(_selected, self.conditions, sides, list(wants))
        )


def _selected(
    conditions: Sequence[Condition], sides: list[str], wanted: list[str], batch: pl.DataFrame
) -> pl.DataFrame:
    before, after, *tuned = (condition.holds(batch) for condition in conditions)
    side = before.cast(pl.Int64) * BEFORE + after.cast(pl.Int64) * AFTER
    rows = batch.with_columns(side.alias(key) for key in sides).select(wanted)
    return rows.filter(pl.any_horizontal(before, after, *tuned))
