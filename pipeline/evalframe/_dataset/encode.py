"""Turns stacked rows into the numbers that are accumulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalframe._dataset.groups import CellCoder
from evalframe._dataset.keys import Key, label_codes
from evalframe._dataset.task import Problem
from evalframe._dataset.thresholds import Thresholds
from evalframe._totals.bootstrap.buckets import bucket_of
from evalframe._totals.kernels.arrays import Array

Encoded = Mapping[str, pl.Series | Array]


def usable(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col("excluded") == 0) if batch["excluded"].max() else batch


@dataclass(frozen=True)
class Encoding:
    problem: Problem
    thresholds: Thresholds
    coder: CellCoder
    carried: Sequence[str]
    """Columns that pairing needs."""
    seed: int | None
    """None where nothing is resampled."""
    is_exact: bool

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = usable(batch)
        columns: dict[str, pl.Series | Array] = dict(self.coder(batch))
        if self.problem.task == "binary":
            columns |= _binary(
                batch, self.problem, self.thresholds, np.asarray(columns["model_code"])
            )
        elif self.problem.task == "multiclass":
            columns |= _multiclass(batch, self.problem)
        else:
            columns |= batch.select(pl.col(r"^(truth|prediction)\d+$").cast(pl.Float64)).to_dict()
        columns |= batch.select(pl.col("^weight$"), *self.carried).to_dict()
        if self.seed is not None:
            units = batch["cluster" if "cluster" in batch.columns else "example"].to_numpy()
            columns |= {"unit": units} if self.is_exact else {"bucket": bucket_of(units, self.seed)}
        return pl.DataFrame(columns)


def for_tuning(problem: Problem, models: Key, batch: pl.DataFrame) -> pl.DataFrame:
    batch = usable(batch)
    return batch.select(pl.col("^weight$"), "score").with_columns(
        model_code=models.codes(batch["model"]),
        positive=label_codes(batch["truth0"], problem.codes) == 1,
        flagged=False,
    )


def _binary(
    batch: pl.DataFrame, problem: Problem, thresholds: Thresholds, model_codes: Array
) -> Encoded:
    columns = batch.select(pl.col("^score$")).to_dict()
    flagged = np.zeros(batch.height, bool)
    if columns:
        scores = columns["score"].to_numpy()
        with np.errstate(over="ignore"):
            cutoffs = thresholds.cutoffs.astype(scores.dtype)
        flagged = scores >= (
            cutoffs[0] if (cutoffs == cutoffs[0]).all() else cutoffs.take(model_codes)
        )
    if thresholds.predicts.any():
        predicted = label_codes(batch["prediction0"], problem.codes) == 1
        flagged = np.where(thresholds.predicts.take(model_codes), predicted, flagged)
    positive = label_codes(batch["truth0"], problem.codes) == 1
    return {**columns, "positive": positive, "flagged": flagged}


def _multiclass(batch: pl.DataFrame, problem: Problem) -> Encoded:
    scores = batch.select(pl.col(r"^score\d+$"))
    if "prediction0" in batch.columns:
        predicted = label_codes(batch["prediction0"], problem.codes)
    else:
        predicted = scores.to_numpy().argmax(axis=1).astype(np.int32)
    true = label_codes(batch["truth0"], problem.codes)
    return {**scores.to_dict(), "true_class": true, "predicted_class": predicted}
