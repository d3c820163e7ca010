"""A nightly job's store: `<folder>/<table>/<grain>-<period>.parquet`."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from datetime import date

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record
from evalframe._storage import identity, layout
from evalframe._storage.files import AnyPath, open_folder, parquet_bytes
from evalframe._storage.transaction import Changes, rehearsal, transaction
from evalframe._tables import TABLES


class Store:
    def __init__(self, folder: AnyPath, task: str, grain: str) -> None:
        self.folder, self.task, self.grain = open_folder(folder), task, grain
        self._checked: set[str] = set()

    def exists(self) -> bool:
        return self.folder.exists()

    @property
    def footer(self) -> dict[str, str]:
        """What every file's footer records, and a later job must agree with."""
        return {"evalframe.task": self.task, "evalframe.period": self.grain}

    def check(self) -> None:
        """Refuse a folder that this job must not write to."""
        folder = self.folder
        folder.check()
        if any(layout.footer(folder, name) for name in layout.flat_files(folder).values()):
            raise InputError(
                f"{self.folder} holds the output of `evalframe evaluate` or `evalframe slices`. "
                "Give the job an `out` folder of its own."
            )
        for names in layout.period_files(folder).values():
            # Where each file costs a request, a table's first and last stand for the rest, which
            # were written by runs that passed this same check.
            sample = names if folder.has_cheap_reads else [names[0], names[-1]]
            for name in sorted(set(sample) - self._checked):
                self._check_fit(layout.own_footer(folder, name))
                self._checked.add(name)
        for table in TABLES:
            folder.check(table)

    def periods(self, table: str) -> list[date]:
        """The periods for which the table has a published file, oldest first."""
        return [layout.period_of(name) for name in layout.table_files(self.folder, table)]

    def read(self, table: str, period: date) -> pl.DataFrame:
        """The published rows, if any. In `runs`, the row of the period's results comes last."""
        rows = layout.read_rows(self.folder, layout.period_name(table, self.grain, period))
        return TABLES[table].empty() if rows is None else rows

    @contextmanager
    def writing(self, *, dry_run: bool = False) -> Iterator["StoreWriter"]:
        """Hold the store, and publish what was written once the block ends without an error.

        A dry run takes no lock and publishes nothing. Its writer only collects the tables.
        """
        with (rehearsal if dry_run else transaction)(self.folder) as changes:
            self.check()
            writer = StoreWriter(self, changes)
            yield writer
            writer.finish()

    def _check_fit(self, footer: Mapping[str, str]) -> None:
        for key, ours in self.footer.items():
            if footer.get(key) != ours:
                name = key.partition(".")[2]
                raise InputError(
                    f"The store {self.folder} was written with {name} = {footer.get(key)!r}, but "
                    f"the job now has {name} = {ours!r}. Change it back, or give the job a new "
                    f"`out` folder and backfill that with {option('through')}."
                )


class Written(Mapping[str, pl.DataFrame]):
    """The tables that a run wrote. They stay compressed until read, since a backfill's are long."""

    def __init__(self) -> None:
        self._files: dict[str, dict[date, bytes]] = {}

    def add(self, table: str, period: date, content: bytes) -> None:
        self._files.setdefault(table, {})[period] = content

    def during(self, period: date) -> dict[str, pl.DataFrame]:
        found = {table: files.get(period) for table, files in self._files.items()}
        return {table: pl.read_parquet(content) for table, content in found.items() if content}

    def periods(self, table: str) -> list[date]:
        return list(self._files.get(table, ()))

    def __getitem__(self, table: str) -> pl.DataFrame:
        return TABLES[table].sort(pl.concat(map(pl.read_parquet, self._files[table].values())))

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


@record
class StoreWriter:
    store: Store
    changes: Changes
    written: Written = field(default_factory=Written)
    _runs: dict[date, pl.DataFrame] = field(default_factory=dict)
    _judges: dict[date, set[str]] = field(default_factory=dict)
    """For each period whose checks were replaced, the runs that its checks now come from."""

    def replace(self, table: str, period: date, rows: pl.DataFrame | None) -> None:
        """Replace the period's file of one table. With no `rows`, the file is removed."""
        if table == "checks":
            self._judges[period] = set() if rows is None else set(rows["run_id"])
        if rows is None:
            self.changes.remove(layout.period_name(table, self.store.grain, period))
        elif table == "runs":
            # Staged last, when it is known which of the period's earlier checks survive.
            self._runs[period] = rows
            self.written.add(table, period, parquet_bytes(rows, None))
        else:
            self.written.add(table, period, self._stage(table, period, rows))

    def finish(self) -> None:
        for period, rows in self._runs.items():
            self._stage("runs", period, pl.concat([self._runs_of_checks(period), rows]))
        self._record_identity()

    def _stage(self, table: str, period: date, rows: pl.DataFrame) -> bytes:
        name = layout.period_name(table, self.store.grain, period)
        return self.changes.write(name, rows, self.store.footer)

    def _runs_of_checks(self, period: date) -> pl.DataFrame:
        """The stored rows of `runs` that must stay, because a check still refers to them."""
        judges = self._judges.get(period)
        if judges is None:
            judges = set(self.store.read("checks", period)["run_id"])
        return self.store.read("runs", period).filter(pl.col("run_id").is_in(list(judges)))

    def _record_identity(self) -> None:
        held = identity.holdings(self.store.folder)
        # A store with no periods left gets a new id, so that `export` does not drop the
        # database's history as if it had been pruned.
        before = identity.read_identity(self.store.folder) if held else None
        before = before or identity.Identity(uuid.uuid4().hex, identity.Holdings())
        added = identity.Holdings.of({table: self.written.periods(table) for table in self.written})
        after = identity.Identity(before.id, before.ever_held | held | added)
        self.changes.write_bytes(identity.NAME, after.encode())
