"""The flat folder that `evaluate`, `slices` and `explain` may share: `DIR/<table>.parquet`."""

from collections.abc import Collection, Mapping

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._storage import layout
from evalframe._storage.backend import Folder
from evalframe._storage.files import AnyPath, open_folder
from evalframe._storage.transaction import Changes, transaction
from evalframe._tables import TABLES


def check_writable(place: AnyPath, owned: Collection[str]) -> None:
    """Refuse now, before any work, a folder that `publish` would refuse."""
    folder = open_folder(place)
    folder.check()
    if layout.period_files(folder):
        raise InputError(f"{folder} is a nightly job's store. Give {option('out')} another folder.")
    for table, name in layout.flat_files(folder).items():
        if table in owned or table == "runs":
            layout.own_footer(folder, name)
        else:
            layout.footer(folder, name)


def publish(place: AnyPath, tables: Mapping[str, pl.DataFrame], owned: Collection[str]) -> None:
    """Write `tables`, and remove the `owned` ones that an earlier run wrote and this one lacks."""
    folder = open_folder(place)
    touched = {*owned, *tables}
    check_writable(place, touched)
    with transaction(folder) as changes:
        check_writable(place, touched)  # Another writer may have held the lock meanwhile.
        for table in sorted(touched - {"runs"}):
            if table in tables:
                changes.write(layout.flat_name(table), tables[table])
            else:
                changes.remove(layout.flat_name(table))
        if "runs" in tables:
            _record(tables, folder, changes)


def _record(tables: Mapping[str, pl.DataFrame], folder: Folder, changes: Changes) -> None:
    """The folder holds one run of each command, but an evaluation is `evaluate`'s or a job's."""
    name, runs = layout.flat_name("runs"), tables["runs"]
    if (stored := layout.read_rows(folder, name)) is not None:
        kind = pl.col("command").replace("run", "evaluate")
        kept = stored.filter(~kind.is_in(runs.select(kind).to_series().implode()))
        if "run" in stored["command"] and "run" not in kept["command"] and "checks" not in tables:
            changes.remove(layout.flat_name("checks"))  # They judged the metrics being replaced.
        runs = TABLES["runs"].sort(pl.concat([kept, runs]))
    changes.write(name, runs)
