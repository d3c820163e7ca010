"""Turns a task's units into the numbers that are accumulated."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Thresholds
from evalframe._dataset.groups import CellCoder
from evalframe._dataset.prepare import usable
from evalframe._dataset.task import Task
from evalframe._metrics.totals import OTHER_COLUMNS
from evalframe._records import record
from evalframe._totals.bootstrap.buckets import bucket_of
from evalframe._totals.kernels.arrays import Array


@record
class Encoding:
    task: Task
    thresholds: Thresholds
    coder: CellCoder
    carried: Sequence[str]
    """Columns that pairing and the worst rows need."""
    seed: int | None
    """None where nothing is resampled."""
    keeps_hashes: bool
    """Whether a row keeps the hash of its example or cluster, rather than just its bucket."""
    ignored: Sequence[str]
    """The truth columns, where rows that lack them are kept."""

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = usable(batch.drop(self.ignored))
        columns: dict[str, pl.Series | Array] = dict(self.coder(batch))
        columns |= self.task.encode(batch, self.thresholds, np.asarray(columns["model_code"]))
        columns |= batch.select(pl.col("^weight$"), *self.carried).to_dict()
        columns |= batch.select(OTHER_COLUMNS.cast(pl.Float64)).to_dict()
        if self.seed is not None:
            hashes = batch["cluster" if "cluster" in batch.columns else "example"].to_numpy()
            if self.keeps_hashes:
                columns["unit_hash"] = hashes
            else:
                columns["bucket"] = bucket_of(hashes, self.seed)
        return pl.DataFrame(columns)
