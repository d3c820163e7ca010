"""The flat folder that `evaluate` and `slices` write and may share: `DIR/<table>.parquet`."""

from collections.abc import Collection, Mapping

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._storage import layout
from evalframe._storage.files import AnyPath, open_folder
from evalframe._storage.transaction import transaction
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
            name = layout.flat_name("runs")
            changes.write(
                name, _with_other_commands(tables["runs"], layout.read_rows(folder, name))
            )


def _with_other_commands(runs: pl.DataFrame, stored: pl.DataFrame | None) -> pl.DataFrame:
    if stored is None:
        return runs
    others = stored.join(runs, on="command", how="anti")
    return TABLES["runs"].sort(pl.concat([others, runs]))
