"""Rows that are read and joined once, and then serve several evaluations."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from datetime import date
from functools import partial
from typing import Self

import polars as pl

from evalframe._evaluation.by_period import wants_of
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.job_file import within_gate
from evalframe._jobs.periods import Calendar
from evalframe._joining import JoinedSource
from evalframe._records import record
from evalframe._source import Batches, Engine, LabelSource, Want


class Kept:
    """Batches that are made once for each set of wants, and released together."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Batches] = {}

    def get(
        self, table: Hashable, wants: Mapping[str, Want], make: Callable[[], Batches]
    ) -> Batches:
        key = (table, *wants.items())
        if key not in self._made:
            self._made[key] = make().keep()
        return self._made[key]

    def release(self) -> None:
        while self._made:
            self._made.popitem()[1].release()


@record
class KeptSource:
    joined: JoinedSource
    job: Job
    time: Want | None
    expected: Sequence[Want]
    """All that the job and its gates may ask for. The first load reads the whole of it."""
    periods: Collection[date] | None = None
    kept: Kept = field(default_factory=Kept)

    @classmethod
    def of(cls, joined: JoinedSource, job: Job, gates: Sequence[Gate]) -> Self:
        own = wants_of(joined, job)
        expected = dict.fromkeys(own.values())
        for gate in gates:
            with within_gate(gate):
                expected |= dict.fromkeys(wants_of(joined, job.for_gate(gate)).values())
        return cls(joined, job, own.get("period"), list(expected))

    @property
    def columns(self) -> Sequence[str]:
        return self.joined.columns

    @property
    def description(self) -> Sequence[str]:
        return self.joined.description

    @property
    def labels(self) -> LabelSource | None:
        return self.joined.labels

    def only(self, periods: Collection[date]) -> Self:
        """The rows of these periods, of which at least one must have some."""
        return replace(self, periods=periods)

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        needed = dict.fromkeys(filter(None, [*wants.values(), self.time]))
        loaded = self.expected if needed.keys() <= set(self.expected) else needed
        keys = {want: f"column {place}" for place, want in enumerate(loaded)}
        by_key = {key: want for want, key in keys.items()}
        try:
            rows = self.kept.get(None, by_key, partial(self.joined.load, engine, by_key))
        finally:
            self.joined.release()
        columns = {key: keys[want] for key, want in wants.items()}
        if self.periods is None:
            return rows.map(partial(_renamed, columns))
        assert self.time
        assert self.job.period
        period = Calendar(self.job.period).periods_of(pl.col(keys[self.time]))
        return rows.spread(partial(_chosen, period.is_in(list(self.periods)), columns))

    def close(self) -> None:
        self.kept.release()


def _renamed(columns: Mapping[str, str], batch: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({new: batch[old] for new, old in columns.items()})


def _chosen(
    is_chosen: pl.Expr, columns: Mapping[str, str], batch: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    # Even an empty batch would cost time in every later pass.
    if (flags := batch.select(is_chosen).to_series()).any():
        yield _renamed(columns, batch).filter(flags)
