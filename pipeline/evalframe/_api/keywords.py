"""The options as an editor sees them: a line for each field of the options that `parse` checks.

They are wider than those fields, since None means the default, a repeatable option takes one value
too, and an array may stand for a column. `tests/release/test_keywords.py` keeps the two in step.
"""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, Protocol, Required, TypeAlias, TypedDict, TypeVar

from evalframe._options import Grain, TaskName
from evalframe._resampling.options import Method


class Array(Protocol):
    """Such as a NumPy array, or a pandas, Polars or Arrow column."""

    def __array__(self) -> Any: ...


T = TypeVar("T")
Several: TypeAlias = T | Sequence[T] | Array | None
Label = str | bool | int | float
Values = Array | Sequence[Any]
Column = str | Values | Mapping[Any, str | Values] | None
"""A column's name or, with no table, its values. A dict names each of several."""


class TextKeywords(TypedDict, total=False):
    table: str | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    date_format: str | None


class ColumnKeywords(TextKeywords, total=False):
    truth: Column
    score: Column
    prediction: Column
    class_score: Column
    classes: Several[Label]
    quantile: Column
    value: Column
    better: Literal["higher", "lower"] | None
    query: Column
    labels: Any
    derive: Several[str] | Mapping[str, str]
    model: Column
    task: TaskName | None
    positive: Label | None
    threshold: Several[str | float] | Mapping[str, str | float]
    tune_where: str | None
    miss_cost: Column | float
    alarm_cost: Column | float
    weight: Column
    id: Column
    cluster: Column
    bin: Several[str] | Mapping[str, Several[str | float]]
    where: str | None
    role: Column
    metrics: Several[str]
    plugin: Several[str | os.PathLike[str]]
    baseline: str | None
    seed: int | None
    confidence: float | None
    strict: bool | None
    memory_limit: str | int | None


class EvaluateKeywords(ColumnKeywords, total=False):
    by: Column
    reference: Several[str] | Mapping[str, Any]
    time: Column
    period: Grain | None
    rolling: Several[int]
    past: int | None
    timezone: str | None
    fold: Column
    bootstrap: int | None
    exact_bootstrap: bool | None
    keep_replicates: bool | None
    no_intervals: bool | None
    curves: int | None
    calibration_bins: int | str | None
    worst: int | None
    min_rows: int | None
    engine: Literal["polars", "spark"] | None


class SlicesKeywords(ColumnKeywords, total=False):
    column: Column
    depth: int | None
    min_rows: int | None


class ExplainKeywords(ColumnKeywords, total=False):
    before: Required[str]
    after: Required[str]
    by: Column
    time: Column
    period: Grain | None
    timezone: str | None
    engine: Literal["polars", "spark"] | None


class _ResamplingKeywords(TextKeywords, total=False):
    id: Several[str]
    seed: int | None
    stratify: str | None
    cluster: str | None
    repeats: int | None
    test_size: float | None
    folds: int | None
    time: str | None
    gap: str | float | timedelta | None
    stable: bool | None


class SplitKeywords(_ResamplingKeywords, total=False):
    method: Required[Method]


class CvKeywords(_ResamplingKeywords, total=False):
    method: Method | None


class ListingKeywords(TypedDict, total=False):
    task: TaskName | None
    plugin: Several[str | os.PathLike[str]]
