"""Puts each model beside the baseline, on the examples that both scored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._dataset.prepare import TEST, in_splits
from evalframe._dataset.task import Task
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.totals import OTHER_COLUMNS
from evalframe._notices import warn
from evalframe._records import record
from evalframe._source import as_text
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.influences import PAIRS_A_PART

# Two models' truths must agree, but one of them may have been stored as Float32.
_TRUTH_TOLERANCE = 1e-6


def paired_rows(dataset: Dataset, baseline: int) -> GroupedRows:
    """Two rows for each example: the model's in group 2g, and the baseline's in group 2g + 1.

    The segment, which decides g, and the weight are those of the model's own row.
    """
    rows = dataset.rows
    partitions = -(-2 * rows.count // rows.batch_rows)
    tested = in_splits(rows.batches, TEST)
    together = tested.map(partial(_with_partition, partitions)).regroup("partition")
    pairing = _Pairing(
        dataset.task,
        rows.group_index,
        baseline,
        dataset.pairing_keys,
        dataset.roles.ids,
        dataset.models,
    )
    # If no row is labelled, `regroup` gives no batch. Empty ones still show the columns.
    nothing = tested.map(partial(_with_partition, 1, keep=0))
    batches = together.union(nothing).spread(pairing).keep()
    together.release()
    return replace(
        rows, batches=batches, group_index=rows.group_index.stacked(2), count=2 * rows.count
    )


def check_overlap(
    task: Task, model: str, baseline: str, shared: int, own: int, may_be_none: bool = False
) -> None:
    """Warn or refuse if only `shared` of a model's `own` rows were paired."""
    if own and not shared and not may_be_none:
        raise InputError(
            f"{model!r} and the baseline {baseline!r} share no example, so they cannot be "
            f"compared. Give an {option('id')} that names the same example for every model."
        )
    if shared < own:
        warn(
            f"{model!r} is compared on the {shared:,} of its {own:,} {task.unit_nouns[1]} that "
            f"{baseline!r} has too."
        )


def _with_partition(partitions: int, batch: pl.DataFrame, keep: int | None = None) -> pl.DataFrame:
    """All the rows of an example get one partition, so that they meet in one batch."""
    return batch[:keep].with_columns(partition=(pl.col("example") % partitions).cast(pl.Int64))


@record
class _Pairing:
    task: Task
    group_index: GroupIndex
    baseline: int
    keys: Sequence[str]
    ids: Sequence[str]
    models: Sequence[str]

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        places = batch.select(self.keys).with_row_index()
        is_baseline = batch["model_code"] == self.baseline
        # In a fixed order: Spark may compute a lost batch again, and its pairs must be the same.
        matches = places.filter(~is_baseline).join(
            places.filter(is_baseline),
            on=self.keys,
            nulls_equal=True,
            suffix="_baseline",
            maintain_order="left",
        )
        # What a custom metric reads, such as a latency, can differ between models too.
        outputs: list[str | pl.Expr] = [*self.task.output_columns, OTHER_COLUMNS]
        own = batch[matches["index"]]
        theirs = batch.select(*self.task.truth_columns, *outputs)[matches["index_baseline"]]
        self._check_truths(own, theirs)
        pair = pl.col("partition") * PAIRS_A_PART + pl.int_range(pl.len())
        own = own.with_columns(pair=pair).drop("partition", "example", *self.keys)
        yield own.with_columns(self.group_index.as_copy(0, 2))
        yield own.with_columns(*theirs.select(outputs), *self.group_index.as_copy(1, 2))

    def _check_truths(self, own: pl.DataFrame, theirs: pl.DataFrame) -> None:
        for truth in own.select(self.task.truth_columns):
            tolerance = _TRUTH_TOLERANCE if truth.dtype.is_float() else 0
            agrees = np.isclose(truth.to_numpy(), theirs[truth.name].to_numpy(), tolerance, 0)
            if not agrees.all():
                row = own.filter(~agrees).head(1)
                example = ", ".join(
                    f"{name} = {as_text(row[key])[0]}"
                    for name, key in zip(self.ids, self.keys, strict=False)
                )
                raise InputError(
                    f"The models {self.models[row['model_code'][0]]!r} and "
                    f"{self.models[self.baseline]!r} disagree on the truth of the example "
                    f"{example}. Mend the table, or give an {option('id')} that names the same "
                    "example for every model."
                )
