"""Which periods each gate judges in a run, and which stored checks the run withdraws."""

from collections.abc import Iterator, Mapping
from datetime import date

import polars as pl

from evalframe._jobs.definition import Gate, NightlyJob
from evalframe._jobs.periods import Calendar
from evalframe._jobs.settings import night_of
from evalframe._storage.store import Store
from evalframe._tables import TABLES


class Schedule:
    """A night's own period for a gate is `gate_lag` before it. Earlier ones are caught up on."""

    def __init__(self, job: NightlyJob, store: Store, first: date, last: date) -> None:
        self._job, self._store, self._first, self._last = job, store, first, last
        self._calendar = calendar = Calendar(job.period)
        self._oldest = calendar.shift(first, -job.lookback)
        self._checked, self._restated = store.periods("checks"), store.periods("runs")
        self._attempts = {
            run_id
            for period in calendar.span(self._oldest, first)
            for run_id, settings in store.read("runs", period)["run_id", "settings"].iter_rows()
            if night_of(settings) == first
        }
        """Earlier runs for the same night, of which this one is a retry."""
        self._starts = {gate: self._first_unjudged(gate) for gate in job.gate}

    def due(self, period: date) -> list[Gate]:
        return [
            gate
            for gate, start in self._starts.items()
            if max(start, self._oldest) <= period <= self._own(self._last)
        ]

    def missed(self, gate: Gate) -> list[date]:
        """Stored periods that fell due, but that the lookback no longer reaches."""
        return [period for period in self._restated if self._starts[gate] <= period < self._oldest]

    def changes(
        self, judged: Mapping[date, pl.DataFrame]
    ) -> Iterator[tuple[date, pl.DataFrame | None]]:
        """Each period's checks after this run, where they change. None stands for no checks."""
        reached = (period for period in self._checked if period >= self._oldest)
        for period in sorted({*judged, *reached}):
            stored = self._store.read("checks", period)
            new = judged.get(period, stored.clear())
            kept = stored.join(new, on="gate", how="anti").filter(~self._is_withdrawn(period))
            if new.height or kept.height < stored.height:
                rows = TABLES["checks"].sort(pl.concat([kept, new]))
                yield period, rows if rows.height else None

    def _own(self, night: date) -> date:
        return self._calendar.shift(night, -self._job.gate_lag)

    def _first_unjudged(self, gate: Gate) -> date:
        """A retry overlooks what its earlier attempts judged, so it judges those periods again."""
        start = own = self._own(self._first)
        # Each period costs a request in an object store, so a new gate must not search them all.
        # This many cover the lookback, and the longest lag behind it.
        recent = [period for period in self._checked if period < own][-2 * self._job.lookback - 1 :]
        for period in reversed(recent):
            judges = set(self._store.read("checks", period).filter(gate=gate.name)["run_id"])
            if judges & self._attempts:
                start = period
            elif judges:
                return self._calendar.shift(period, 1)
        return start

    def _is_withdrawn(self, period: date) -> pl.Expr:
        if period > self._own(self._last):
            # Checks that a shorter gate_lag left would pass for the newest verdict.
            return pl.lit(max(self._restated, default=self._last) <= self._last)
        is_removed = ~pl.col("gate").is_in([gate.name for gate in self._job.gate])
        if period >= self._own(self._first):
            return is_removed
        return is_removed & pl.col("run_id").is_in(list(self._attempts))
