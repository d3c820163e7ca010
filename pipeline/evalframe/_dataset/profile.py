"""One pass that learns what the rows hold: their labels, keys and missing values."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import reduce

import polars as pl

from evalframe._dataset.keys import distinct
from evalframe._dataset.limits import MOST_CLASSES, MOST_GROUPS, too_many_values
from evalframe._dataset.prepare import (
    REASONS,
    TEST,
    TRAIN,
    TUNE,
    Stacking,
    is_receipt,
    reasons,
    weighing_something,
)
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._records import record
from evalframe._source import Kind, as_text
from evalframe._tables import RowCounts

LEAST_CONFIDENCE = 0.5
"""Of two labels, the predicted one has at least this probability."""
# The scores' range serves only warnings that one low score rules out, so look at a few rows first.
_FIRST_ROWS = 1024


@record
class ColumnProfile:
    """What a truth or prediction column holds."""

    labels: frozenset[str] | None = frozenset()
    """None if the column holds fractions, or too many values to be classes."""
    kinds: frozenset[str] = frozenset()
    """Any of `text`, `integer`, `float`, `fraction` and `outside` (below 0 or above 1)."""

    def __or__(self, other: "ColumnProfile") -> "ColumnProfile":
        labels = None if self.labels is None or other.labels is None else self.labels | other.labels
        too_many = labels is not None and len(labels) > MOST_CLASSES
        return ColumnProfile(None if too_many else labels, self.kinds | other.kinds)


@record
class ScoreRange:
    low: float = math.inf
    high: float = -math.inf
    count: int = 0

    def __or__(self, other: "ScoreRange") -> "ScoreRange":
        return ScoreRange(
            min(self.low, other.low), max(self.high, other.high), self.count + other.count
        )


@record
class Profile:
    counts: Counter[str] = field(default_factory=Counter)
    """Of input rows. In a wide table, `usable` and the task's counts take each once per model."""
    truth: ColumnProfile = ColumnProfile()
    prediction: ColumnProfile = ColumnProfile()
    keys: Mapping[str, pl.Series] = field(default_factory=dict)
    improbable: frozenset[str] = frozenset()
    """The models with a score outside [0, 1]."""
    score_ranges: Mapping[tuple[str, str | None], ScoreRange] = field(default_factory=dict)
    """The range of the scores, by model and predicted label (None without predictions).

    They cover all of a model's rows if none is under `LEAST_CONFIDENCE`, and else at least each
    batch's first rows.
    """

    @property
    def exclusions(self) -> dict[str, int]:
        return {reason: self.counts[reason] for reason in REASONS if self.counts[reason]}

    @property
    def row_counts(self) -> RowCounts:
        return RowCounts(self.counts["n_read"], self.counts["used"], self.exclusions)


@record
class Profiling:
    stacking: Stacking
    keys: Mapping[str, tuple[str, str]]
    """The option and column behind each key."""
    counters: Sequence[Callable[[pl.DataFrame, Roles], Mapping[str, int]]]
    """The `count` of each task that this could be."""

    def __call__(self, batch: pl.DataFrame) -> Profile:
        if is_receipt(batch):
            return Profile(Counter(batch.row(0, named=True)))
        if self.stacking.roles.query:
            batch = weighing_something(batch)
        own = [self._of_model(rows) for rows in self.stacking(batch)]
        return self.merge([Profile(_counts(batch, self.stacking.roles)), *own])

    def merge(self, profiles: list[Profile]) -> Profile:
        keys = {}
        for key, (option_name, column) in self.keys.items():
            if parts := [profile.keys[key] for profile in profiles if key in profile.keys]:
                keys[key] = pl.concat(parts).unique() if parts[1:] else parts[0]
                if len(keys[key]) > MOST_GROUPS:
                    raise too_many_values(option_name, column, len(keys[key]))
        score_ranges: dict[tuple[str, str | None], ScoreRange] = {}
        for profile in profiles:
            score_ranges |= {
                key: score_ranges.get(key, ScoreRange()) | found
                for key, found in profile.score_ranges.items()
            }
        return Profile(
            sum((profile.counts for profile in profiles), Counter()),
            reduce(ColumnProfile.__or__, (profile.truth for profile in profiles)),
            reduce(ColumnProfile.__or__, (profile.prediction for profile in profiles)),
            keys,
            frozenset().union(*(profile.improbable for profile in profiles)),
            score_ranges,
        )

    def _of_model(self, rows: pl.DataFrame) -> Profile:
        roles = self.stacking.roles
        truth, prediction = (_labels(rows, roles.of(name)) for name in ("truth", "prediction"))
        scores = {column.key for name in ("score", "class_score") for column in roles.of(name)}
        keys = {key: _distinct(rows[key]) for key in self.keys}
        counts = Counter(usable=int((rows["excluded"] == 0).sum()))
        for count in self.counters:
            counts.update(count(rows, roles))
        improbable = _improbable(rows["model"], [rows[key] for key in scores])
        has_ranges = "score" in scores and prediction.labels is not None
        score_ranges = _score_ranges(rows, len(keys["model"])) if has_ranges else {}
        return Profile(counts, truth, prediction, keys, improbable, score_ranges)


def _counts(batch: pl.DataFrame, roles: Roles) -> Counter[str]:
    codes = reasons(batch, roles.columns)
    is_usable = codes == 0
    counts = Counter({"rows": len(batch), "used": int(is_usable.sum())})
    if counts["used"] < len(batch):
        counts.update({name: int((codes == code).sum()) for code, name in enumerate(REASONS, 1)})
    if "split" in batch.columns:
        counts["used"] = int((is_usable & (batch["split"] == TEST)).sum())
        for name, split in (("train", TRAIN), ("tune", TUNE)):
            counts[name] = int((batch["split"] == split).sum())
    if "period" in batch.columns:
        counts["undated"] = batch["period"].null_count()
    return counts


def _distinct(column: pl.Series) -> pl.Series:
    """Categorical codes mean nothing in another process, so values travel as text."""
    values = distinct(column)
    return values.cast(pl.String) if values.dtype == pl.Categorical else values


def _labels(rows: pl.DataFrame, columns: Sequence[TaskColumn]) -> ColumnProfile:
    if not columns or columns[0].kind is Kind.NUMBER:
        return ColumnProfile()
    column = rows[columns[0].key].drop_nulls()
    if column.is_empty():
        return ColumnProfile()
    kinds = {"text"}
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        kinds = {"float" if column.dtype.is_float() else "integer"}
        if column.dtype.is_float() and (column != column.floor()).any():
            kinds.add("fraction")
        if _is_outside(column):
            kinds.add("outside")
    if "fraction" in kinds or len(labels := distinct(column)) > MOST_CLASSES:
        return ColumnProfile(None, frozenset(kinds))
    return ColumnProfile(frozenset(as_text(labels)), frozenset(kinds))


def _is_outside(column: pl.Series) -> bool:
    return bool((column.min() or 0) < 0 or (column.max() or 0) > 1)  # type: ignore[operator]


def _improbable(models: pl.Series, scores: Sequence[pl.Series]) -> frozenset[str]:
    return frozenset(
        name
        for column in filter(_is_outside, scores)
        for name in as_text(models.filter((column < 0) | (column > 1)).unique())
    )


def _score_ranges(rows: pl.DataFrame, models: int) -> dict[tuple[str, str | None], ScoreRange]:
    first = rows.head(_FIRST_ROWS)
    if first["model"].filter(first["score"] < LEAST_CONFIDENCE).n_unique() == models:
        rows = first
    keys, score = [key for key in ("model", "prediction0") if key in rows.columns], pl.col("score")
    found = (
        rows.select(*keys, score)
        .drop_nulls()
        .group_by(keys)
        .agg(low=score.min(), high=score.max(), count=pl.len())
    )
    labels = as_text(found["prediction0"]).to_list() if keys[1:] else [None] * len(found)
    score_ranges = (ScoreRange(*row) for row in found.drop(keys).rows())
    return dict(zip(zip(as_text(found["model"]), labels, strict=True), score_ranges, strict=True))
