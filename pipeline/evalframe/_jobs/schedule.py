"""Which periods each gate judges in a run, and which stored checks the run withdraws."""

from collections.abc import Iterator, Mapping
from datetime import date

import polars as pl

from evalframe._jobs.definition import Gate, NightlyJob
from evalframe._jobs.periods import Calendar
from evalframe._jobs.settings import lags_in, night_of
from evalframe._storage.store import Store
from evalframe._tables import TABLES


class Schedule:
    """A night's own period for a gate is its lag before it. Earlier ones are caught up on."""

    def __init__(self, job: NightlyJob, store: Store, first: date, last: date) -> None:
        self._job, self._store, self._first, self._last = job, store, first, last
        self._calendar = calendar = Calendar(job.period)
        self._oldest = calendar.shift(first, -job.lookback)
        self._checked, self._restated = store.periods("checks"), store.periods("runs")
        stored = (store.read("runs", period) for period in calendar.span(self._oldest, first))
        runs = dict(sorted(row for rows in stored for row in rows["run_id", "settings"].rows()))
        self._attempts = {run for run, settings in runs.items() if night_of(settings) == first}
        """Earlier runs for the same night, of which this one is a retry."""
        self._lags = {name: lag for one in runs.values() for name, lag in lags_in(one).items()}
        """By the gate's name, for those that have left the job too."""
        self._lags |= {gate.name: job.lag_of(gate) for gate in job.gate}
        self._starts = {gate: self._first_unjudged(gate) for gate in job.gate}

    def due(self, period: date) -> list[Gate]:
        return [
            gate
            for gate, start in self._starts.items()
            if max(start, self._oldest) <= period <= self._own(gate.name, self._last)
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
            withdrawn = [
                (pl.col("gate") == name) & (pl.col("run_id") == run)
                for name, run in stored["gate", "run_id"].unique().rows()
                if self._is_withdrawn(name, run, period)
            ]
            kept = stored.join(new, on="gate", how="anti").remove(
                pl.any_horizontal(False, *withdrawn)
            )
            if new.height or kept.height < stored.height:
                rows = TABLES["checks"].sort(pl.concat([kept, new]))
                yield period, rows if rows.height else None

    def _own(self, name: str, night: date) -> date:
        return self._calendar.shift(night, -self._lags.get(name, self._job.gate_lag))

    def _first_unjudged(self, gate: Gate) -> date:
        """A retry overlooks what its earlier attempts judged, so it judges those periods again."""
        start = own = self._own(gate.name, self._first)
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

    def _is_withdrawn(self, name: str, run: str, period: date) -> bool:
        if period > self._own(name, self._last):
            # Checks that a shorter lag left would pass for the newest verdict.
            return max(self._restated, default=self._last) <= self._last
        is_removed = all(gate.name != name for gate in self._job.gate)
        return is_removed and (period >= self._own(name, self._first) or run in self._attempts)
