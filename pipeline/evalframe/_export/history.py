"""Decides which of a database's periods an export may drop, and which it must keep."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from evalframe._errors import InputError
from evalframe._export.database import Database, place
from evalframe._export.ledger import KEPT, LEDGER, Ledger
from evalframe._interface import option
from evalframe._records import record
from evalframe._storage.identity import Holdings, Identity
from evalframe._tables import TABLES

Mode = Literal["plain", "merge", "replace"]


@record
class ExportedFolder:
    """The folder that is being exported."""

    folder: str
    tables: Mapping[str, pl.LazyFrame]
    held: Holdings
    """Empty unless the folder is a job's store."""
    identity: Identity | None


def periods_to_keep(
    database: Database, ledger: Ledger, output: ExportedFolder, mode: Mode
) -> Holdings:
    """The periods that stay in the database although the folder lacks them."""
    if mode == "replace":
        return Holdings()
    if mode == "plain" and ledger.folder not in (output.folder, None):
        raise InputError(
            f"{place(database)} was filled from {ledger.folder}, not from {output.folder}. Keep "
            f"the two apart with {option('schema')}, or use {option('merge', True)} or "
            f"{option('replace', True)}. If the folder has only moved, release the schema by "
            f"running this in it: UPDATE {LEDGER} SET folder = NULL"
        )
    if "runs" not in ledger.digests:
        return Holdings()
    grains = database.query("SELECT DISTINCT grain FROM runs WHERE period IS NOT NULL")
    if not grains:
        return Holdings()  # No job filled the database, so it has no history to keep.
    _check_grain(database, grains[0][0], output)
    missing = _holdings(database, ledger) - output.held
    if mode == "merge":
        return missing
    others = missing - ledger.kept
    if others and (lost := others - _pruned(database, ledger, output, others)):
        raise InputError(
            f"{place(database)} holds {_in_words(lost)} that {output.folder} lacks, and that were "
            "not pruned from it: this is a new store, or an older copy. Use "
            f"{option('merge', True)} to keep them, or {option('replace', True)} to drop them."
        )
    return missing - others


def kept_rows(table: str) -> str:
    """The SQL condition for the table's rows that stay. Apply it to `checks` before `runs`."""
    part = "checks" if table == "checks" else "results"
    kept = f"EXISTS (SELECT 1 FROM {KEPT} k WHERE k.part = '{part}' AND k.period = {table}.period)"
    if table == "runs":
        same_run = "c.run_id = runs.run_id AND c.period = runs.period"
        return f"{kept} OR EXISTS (SELECT 1 FROM checks c WHERE {same_run})"
    return kept


def _check_grain(database: Database, grain: str, output: ExportedFolder) -> None:
    if output.held and "runs" not in output.tables:
        return
    if not output.held or output.tables["runs"].select("grain").head(1).collect().item() != grain:
        raise InputError(
            f"{place(database)} holds a job's history by {grain}, and {output.folder} is not a "
            f"store of {grain}s, so {option('merge', True)} cannot join them. Keep the two apart "
            f"with {option('schema')}, or drop that history with {option('replace', True)}."
        )


def _holdings(database: Database, ledger: Ledger) -> Holdings:
    # `runs` is left out: it keeps a row for a period that has a check but no results any more.
    tables = (TABLES.keys() & ledger.digests.keys()) - {"runs"}
    select = "SELECT DISTINCT period FROM {} WHERE period IS NOT NULL"
    return Holdings.of(
        {table: [period for (period,) in database.query(select.format(table))] for table in tables}
    )


def _pruned(
    database: Database, ledger: Ledger, output: ExportedFolder, missing: Holdings
) -> Holdings:
    """Periods that this very store is known to have had."""
    if ledger.store_id:
        ours = output.identity
        return ours.ever_held if ours and ours.id == ledger.store_id else Holdings()
    # The first release gave stores no id, so the store is taken to be the same one
    # if it shares a run with the database.
    if "runs" not in output.tables:
        return Holdings()
    run_ids = set(output.tables["runs"].select("run_id").collect().to_series())
    merged = ledger.kept.results | ledger.kept.checks
    exported = database.query("SELECT run_id, period FROM runs")
    same = any(run_id in run_ids and period not in merged for run_id, period in exported)
    return missing if same else Holdings()


def _in_words(lost: Holdings) -> str:
    part, periods = ("results", lost.results) if lost.results else ("checks", lost.checks)
    if len(periods) == 1:
        return f"{part} for {min(periods)}"
    return f"{part} for {len(periods):,} periods from {min(periods)} to {max(periods)}"
