"""The record of a run: its id on every row, and its row of the `runs` table."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Self

import msgspec
import polars as pl

from evalframe._records import record
from evalframe._tables import TABLES, RowCounts
from evalframe._version import __version__


@record
class Run:
    command: str
    run_id: str
    started_at: datetime

    @classmethod
    def start(cls, command: str) -> Self:
        now = datetime.now(UTC)
        return cls(command, f"{now:%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}", now)

    def mark(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(run_id=pl.lit(self.run_id))

    def stamp(
        self,
        tables: Mapping[str, pl.DataFrame],
        *,
        settings: msgspec.Struct,
        inputs: Sequence[str],
        counts: RowCounts,
        grain: str = "all",
        period: date | None = None,
    ) -> dict[str, pl.DataFrame]:
        """The tables with this run's id, and `runs`."""
        record = {
            "command": self.command,
            "grain": grain,
            "period": period,
            "started_at": self.started_at,
            "finished_at": datetime.now(UTC),
            "version": __version__,
            "n_read": counts.n_read,
            "n_used": counts.n_used,
            "n_excluded": sum(counts.exclusions.values()),
            "exclusions": _json(dict(counts.exclusions)),
            "settings": _json(settings),
            "inputs": _json(list(inputs)),
            "run_id": self.run_id,
        }
        runs = pl.DataFrame([record], schema=TABLES["runs"].schema)
        return {name: self.mark(rows) for name, rows in tables.items()} | {"runs": runs}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
