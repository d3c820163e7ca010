"""One pass that learns what the rows hold: their labels, keys and missing values."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import polars as pl

from evalframe._dataset.keys import distinct
from evalframe._dataset.limits import MOST_CLASSES, MOST_GROUPS, too_many_values
from evalframe._dataset.prepare import REASONS, TEST, TRAIN, TUNE, Stacking, is_receipt, reasons
from evalframe._source import as_text

LEAST_CONFIDENCE = 0.5
"""Of two labels, the predicted one has at least this probability."""
_SUM_TOLERANCE = 0.01
# In an ordinary table, this many rows of a batch rule out what the warnings look for.
_FIRST_ROWS = 1024


@dataclass(frozen=True)
class Values:
    """What a truth or prediction column holds."""

    labels: frozenset[str] | None = frozenset()
    """None where they are too many, or fractions."""
    kinds: frozenset[str] = frozenset()
    """Of `text`, `integer`, `float`, `fraction` and `outside` (beyond 0 to 1)."""

    def __or__(self, other: "Values") -> "Values":
        labels = None if self.labels is None or other.labels is None else self.labels | other.labels
        too_many = labels is not None and len(labels) > MOST_CLASSES
        return Values(None if too_many else labels, self.kinds | other.kinds)


@dataclass(frozen=True)
class Span:
    """The range of some scores."""

    low: float = math.inf
    high: float = -math.inf
    count: int = 0

    def __or__(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high), self.count + other.count)


@dataclass(frozen=True)
class Profile:
    counts: Counter[str] = field(default_factory=Counter)
    """Of the input's rows, whatever number of models each holds."""
    truth: Values = Values()
    prediction: Values = Values()
    keys: Mapping[str, pl.Series] = field(default_factory=dict)
    improbable: frozenset[str] = frozenset()
    """The models with a score outside [0, 1]."""
    spans: Mapping[tuple[str, str | None], Span] = field(default_factory=dict)
    """Binary scores by model and predicted label, which is None without predictions.

    They cover all of a model's rows if none is under `LEAST_CONFIDENCE`, and else at least each
    batch's first rows.
    """

    @property
    def exclusions(self) -> dict[str, int]:
        return {reason: self.counts[reason] for reason in REASONS if self.counts[reason]}


@dataclass(frozen=True)
class Profiling:
    stacking: Stacking
    keys: Mapping[str, tuple[str, str]]
    """The option and column behind each key."""
    has_labels: bool

    def __call__(self, batch: pl.DataFrame) -> Profile:
        if is_receipt(batch):
            return Profile(Counter(batch.row(0, named=True)))
        own = [self._of_model(rows) for rows in self.stacking(batch)]
        return self.merge([Profile(_counts(batch)), *own])

    def merge(self, profiles: list[Profile]) -> Profile:
        keys = {}
        for key, (option_name, column) in self.keys.items():
            if parts := [profile.keys[key] for profile in profiles if key in profile.keys]:
                keys[key] = pl.concat(parts).unique() if parts[1:] else parts[0]
                if len(keys[key]) > MOST_GROUPS:
                    raise too_many_values(option_name, column, len(keys[key]))
        spans: dict[tuple[str, str | None], Span] = {}
        for profile in profiles:
            spans |= {key: spans.get(key, Span()) | span for key, span in profile.spans.items()}
        return Profile(
            sum((profile.counts for profile in profiles), Counter()),
            reduce(Values.__or__, (profile.truth for profile in profiles)),
            reduce(Values.__or__, (profile.prediction for profile in profiles)),
            keys,
            frozenset().union(*(profile.improbable for profile in profiles)),
            spans,
        )

    def _of_model(self, rows: pl.DataFrame) -> Profile:
        truth, prediction = (
            _values(rows[name]) if self.has_labels and name in rows.columns else Values()
            for name in ("truth0", "prediction0")
        )
        scores = [column for column in rows if column.name.startswith("score")]
        keys = {key: _distinct(rows[key]) for key in self.keys}
        counts = Counter(
            usable=int((rows["excluded"] == 0).sum()), unnormalised=_unnormalised(scores)
        )
        if "truth1" in rows.columns:
            counts["not_flags"] = int(not (_are_flags(rows.head(_FIRST_ROWS)) and _are_flags(rows)))
        is_binary = "score" in rows.columns and self.has_labels and prediction.labels is not None
        spans = _spans(rows, len(keys["model"])) if is_binary else {}
        return Profile(counts, truth, prediction, keys, _improbable(rows["model"], scores), spans)


def _counts(batch: pl.DataFrame) -> Counter[str]:
    codes = reasons(batch)
    is_usable = codes == 0
    counts = Counter({"rows": len(batch), "used": int(is_usable.sum())})
    if counts["used"] < len(batch):
        counts.update({name: int((codes == code).sum()) for code, name in enumerate(REASONS, 1)})
    if "part" in batch.columns:
        counts["used"] = int((is_usable & (batch["part"] == TEST)).sum())
        for name, part in (("train", TRAIN), ("tune", TUNE)):
            counts[name] = int((batch["part"] == part).sum())
    if "period" in batch.columns:
        counts["undated"] = batch["period"].null_count()
    return counts


def _distinct(column: pl.Series) -> pl.Series:
    """Categorical codes mean nothing in another process, so values travel as text."""
    values = distinct(column)
    return values.cast(pl.String) if values.dtype == pl.Categorical else values


def _values(column: pl.Series) -> Values:
    column = column.drop_nulls()
    if column.is_empty():
        return Values()
    kinds = {"text"}
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        kinds = {"float" if column.dtype.is_float() else "integer"}
        if column.dtype.is_float() and (column != column.floor()).any():
            kinds.add("fraction")
        if _is_outside(column):
            kinds.add("outside")
    if "fraction" in kinds or len(labels := distinct(column)) > MOST_CLASSES:
        return Values(None, frozenset(kinds))
    return Values(frozenset(as_text(labels)), frozenset(kinds))


def _is_outside(column: pl.Series) -> bool:
    return bool((column.min() or 0) < 0 or (column.max() or 0) > 1)  # type: ignore[operator]


def _improbable(models: pl.Series, scores: Sequence[pl.Series]) -> frozenset[str]:
    return frozenset(
        name
        for column in filter(_is_outside, scores)
        for name in as_text(models.filter((column < 0) | (column > 1)).unique())
    )


def _are_flags(rows: pl.DataFrame) -> bool:
    truths = rows.select(pl.col(r"^truth\d+$").cast(pl.Float64))
    return all(((column == 0) | (column == 1)).all() for column in truths)


def _spans(rows: pl.DataFrame, models: int) -> dict[tuple[str, str | None], Span]:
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
    spans = (Span(*row) for row in found.drop(keys).rows())
    return dict(zip(zip(as_text(found["model"]), labels, strict=True), spans, strict=True))


def _unnormalised(scores: Sequence[pl.Series]) -> int:
    if len(scores) < 2:
        return 0
    sums = pl.DataFrame(scores).sum_horizontal(ignore_nulls=False)
    return int(((sums - 1).abs() > _SUM_TOLERANCE).sum())
