"""What an export records in the schema for the next one."""

from collections.abc import Collection, Mapping
from dataclasses import field
from datetime import date

import polars as pl

from evalframe._errors import InputError
from evalframe._export.database import Database, place
from evalframe._records import record
from evalframe._storage.identity import Holdings
from evalframe._tables import FORMAT_VERSION

# Lists the tables and views that are ours, and the folder that filled them.
LEDGER = "evalframe_export"
# Lists the periods that --merge kept. Later exports keep them too, although the store lacks them.
KEPT = "evalframe_kept"
# The ledger's row of this name holds the store's id in its `digest` column.
_STORE = "(store)"
SCHEMAS = {
    LEDGER: pl.Schema(
        {"name": pl.String, "digest": pl.String, "folder": pl.String, "format_version": pl.Int64}
    ),
    KEPT: pl.Schema({"part": pl.String, "period": pl.Date}),
}


@record
class Ledger:
    digests: Mapping[str, str | None] = field(default_factory=dict)
    """Each of our tables and views; a view has the digest of its definition."""
    folder: str | None = None
    store_id: str | None = None
    kept: Holdings = field(default_factory=Holdings)

    def rows(self) -> dict[str, pl.DataFrame]:
        digests = {**self.digests, _STORE: self.store_id}
        entries = [(*entry, self.folder, FORMAT_VERSION) for entry in digests.items()]
        kept = [("results", period) for period in sorted(self.kept.results)]
        kept += [("checks", period) for period in sorted(self.kept.checks)]
        return {
            LEDGER: pl.DataFrame(entries, SCHEMAS[LEDGER], orient="row"),
            KEPT: pl.DataFrame(kept, SCHEMAS[KEPT], orient="row"),
        }


def read_ledger(database: Database, present: Collection[str]) -> Ledger:
    """The last export's ledger, less the tables and views that have been dropped since."""
    if LEDGER not in present:
        return Ledger()
    entries = database.query(f"SELECT name, digest, folder, format_version FROM {LEDGER}")
    for *_, version in entries:
        if version > FORMAT_VERSION:
            raise InputError(
                f"{place(database)} holds format {version}, which is newer than the format "
                f"{FORMAT_VERSION} that this evalframe knows. Upgrade evalframe."
            )
    digests = {name: digest for name, digest, _, _ in entries}
    kept: dict[str, list[date]] = {}
    if KEPT in present and KEPT in digests:
        for part, period in database.query(f"SELECT part, period FROM {KEPT}"):
            kept.setdefault(part, []).append(period)
    return Ledger(
        {name: digest for name, digest in digests.items() if name in present},
        next((folder for _, _, folder, _ in entries if folder), None),
        digests.get(_STORE),
        Holdings.of(kept),
    )
