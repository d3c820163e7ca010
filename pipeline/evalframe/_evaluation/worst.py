"""The `worst` table: each group's rows of largest loss.

A batch keeps only its own worst rows of each group, and so does every merge. Equal losses go in the
order of their ids, so the result does not depend on how the rows were divided.
"""

from collections.abc import Mapping, Sequence
from functools import partial, reduce

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._dataset.limits import check_output
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._notices import progress
from evalframe._records import record
from evalframe._source import Engine, Kind, Source, Want, as_text
from evalframe._tables import GROUP_COLUMNS
from evalframe._totals.group_index import NO_GROUP, GroupIndex
from evalframe._totals.kernels.arrays import Array

_SHOWN = ("truth", "prediction", "score")


def worst_rows(
    dataset: Dataset, shown: Array, most: int, source: Source, engine: Engine
) -> pl.DataFrame:
    mistakes = dataset.task.mistakes(dataset)
    if mistakes is None or not dataset.roles.needs_truth:
        lack = "metrics that use the truth" if mistakes else "a task whose rows each have a loss"
        raise InputError(f"{option('worst')} needs {lack}. Drop it.")
    groups = dataset.groups.table
    size = int(np.minimum(groups["n"].to_numpy()[shown], most).sum())
    check_output(
        "worst", size, dataset.rows.result_bytes, f"Give {option('worst')} a smaller number"
    )
    if not size:
        return pl.DataFrame()
    progress("Finding the worst rows")
    ids = dataset.roles.id_keys or ["id0"]
    finder = _WorstRows(dataset.rows.group_index, shown, mistakes, ids, most)
    rows = dataset.rows.batches.reduce(finder.of_batch, finder.merge)
    if not dataset.roles.ids:
        rows = rows.with_columns(id0=_row_numbers(rows["id0"].to_numpy(), source, engine))
    rows = rows.with_columns(
        *(as_text(rows[name]) for name in ("truth", "prediction") if name in rows.columns),
        id=pl.concat_str([pl.lit(as_text(rows[key])) for key in ids], separator=" / "),
        rank=pl.int_range(1, pl.len() + 1).over("group"),
        loss=pl.when(pl.col("loss").is_finite()).then("loss"),
    )
    return groups.select(GROUP_COLUMNS)[rows["group"]].hstack(rows)


@record
class _WorstRows:
    group_index: GroupIndex
    shown: Array
    mistakes: Mapping[str, pl.Expr]
    ids: Sequence[str]
    most: int

    def of_batch(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = batch.with_columns(loss=self.mistakes["loss"].cast(pl.Float64))
        described = {name: self.mistakes[name] for name in _SHOWN if name in self.mistakes}
        by_cell: dict[str, pl.DataFrame] = {}
        found = []
        for level in self.group_index.levels:
            # A group is made of cells, so its worst rows are among its cells' worst.
            if level.column not in by_cell:
                rows = batch.filter(self._contenders(batch, level.column))
                by_cell[level.column] = rows.with_columns(**described).select(
                    *self.ids, *described, "loss", cell=level.column
                )
            rows = by_cell[level.column]
            groups = level.group_of_cell.take(rows["cell"].to_numpy())
            rows = rows.drop("cell").with_columns(group=groups)
            found.append(self.merge([rows.filter((groups != NO_GROUP) & self.shown[groups])]))
        return self.merge(found)

    def _contenders(self, batch: pl.DataFrame, column: str) -> Array:
        """Marks the rows whose loss is among their cell's `most` largest, without sorting."""
        last = batch.group_by(column).agg(pl.col("loss").top_k(self.most).min())
        least = np.zeros(int(last[column].to_numpy().max(initial=0)) + 1)
        least[last[column].to_numpy()] = last["loss"].to_numpy()
        return np.asarray(batch["loss"].to_numpy() >= least.take(batch[column].to_numpy()))

    def merge(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        # A float's width can differ between batches.
        rows = pl.concat(frames, how="vertical_relaxed")
        # Repeated folds can hold one id several times.
        ties = [*self.ids, *(name for name in _SHOWN if name in rows.columns)]
        ordered = rows.sort("group", -pl.col("loss"), *ties)
        return ordered.filter(pl.int_range(pl.len()).over("group") < self.most)


def _row_numbers(positions: Array, source: Source, engine: Engine) -> Array:
    """Positions are in order but have gaps, so count the input's rows before each one."""
    every_row = source.load(engine, {"position": Want("", Kind.POSITION)})
    return np.asarray(every_row.reduce(partial(_rows_before, positions), partial(reduce, np.add)))


def _rows_before(positions: Array, batch: pl.DataFrame) -> Array:
    return np.searchsorted(batch["position"].sort().to_numpy(), positions)
