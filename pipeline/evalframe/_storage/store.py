"""A nightly job's store: `<folder>/<table>/<grain>-<period>.parquet`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from evalframe._errors import InputError
from evalframe._storage import layout
from evalframe._storage.files import check_folder
from evalframe._storage.transaction import Changes, transaction
from evalframe._tables import TABLES


@dataclass(frozen=True)
class Store:
    folder: Path
    task: str
    grain: str

    @property
    def identity(self) -> dict[str, str]:
        """What every file's footer records, and a later job must agree with."""
        return {"evalframe.task": self.task, "evalframe.period": self.grain}

    def check(self) -> None:
        """Refuse a folder that this job must not write to."""
        check_folder(self.folder)
        if any(layout.footer(path) for path in layout.flat_files(self.folder).values()):
            raise InputError(
                f"{self.folder} holds the output of `evalframe evaluate` or `evalframe slices`. "
                "Give the job an `out` folder of its own."
            )
        for paths in layout.period_files(self.folder).values():
            for path in paths:
                self._check_fit(layout.own_footer(path))
        for table in TABLES:
            check_folder(self.folder / table)

    @contextmanager
    def writing(self) -> Iterator["StoreWriter"]:
        """Hold the store, and publish what was written once the block ends without an error."""
        with transaction(self.folder) as changes:
            self.check()
            yield StoreWriter(self, changes)

    def _check_fit(self, footer: Mapping[str, str]) -> None:
        for key, ours in self.identity.items():
            if footer.get(key) != ours:
                option = key.partition(".")[2]
                raise InputError(
                    f"The store {self.folder} was written with {option} = {footer.get(key)!r}, "
                    f"but the job now has {option} = {ours!r}. Change it back, or give the job a "
                    "new `out` folder and backfill that with --through."
                )


@dataclass(frozen=True)
class StoreWriter:
    store: Store
    changes: Changes

    def replace(self, table: str, period: date, rows: pl.DataFrame | None) -> None:
        """None removes what an earlier run wrote."""
        name = layout.period_name(table, self.store.grain, period)
        if rows is None:
            self.changes.remove(name)
        else:
            self.changes.write(name, rows, self.store.identity)
