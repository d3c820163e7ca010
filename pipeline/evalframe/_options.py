"""The options of an evaluation, checked once for the command line, Python and job files."""

import os
import re
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta, Struct

from evalframe._errors import InputError, suggestion
from evalframe._interface import option

DEFAULT_REPLICATES = 1000
MOST_REPLICATES = 100_000
MOST_CURVE_POINTS = 1_000_000
MOST_PERIODS = 10_000
MOST_WORST = 1_000_000

TaskName = Literal["binary", "multiclass", "regression", "value", "ranking", "multilabel"]
Grain = Literal["day", "week", "month"]
Length = Annotated[int, Meta(ge=1, le=MOST_PERIODS)]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class TextOptions(Struct, frozen=True, kw_only=True):
    """What an input cannot always say about itself."""

    table: str | None = None
    """A database's table or view, or a workbook's sheet."""
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None


class ColumnOptions(TextOptions, frozen=True, kw_only=True):
    """Which rows and columns hold the predictions, and how to run."""

    truth: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    prediction: tuple[str, ...] = ()
    class_score: tuple[str, ...] = ()
    classes: tuple[str | bool | int | float, ...] = ()
    quantile: tuple[str, ...] = ()
    value: tuple[str, ...] = ()
    better: Literal["higher", "lower"] | None = None
    query: str | None = None
    derive: tuple[str, ...] = ()
    model: str | None = None
    task: TaskName | None = None
    positive: str | bool | int | float | None = None
    threshold: tuple[str | float, ...] = ()
    tune_where: str | None = None
    miss_cost: str | float | None = None
    alarm_cost: str | float | None = None
    weight: str | None = None
    id: tuple[str, ...] = ()
    cluster: str | None = None
    bin: tuple[str, ...] = ()
    where: str | None = None
    role: str | None = None
    metrics: tuple[str, ...] = ()
    plugin: tuple[str, ...] = ()
    baseline: str | None = None
    seed: Seed = 0
    confidence: Annotated[float, Meta(gt=0, lt=1)] = 0.95
    strict: bool = False
    memory_limit: str | int | None = None

    @property
    def label_keys(self) -> tuple[str, ...]:
        """What `labels` is joined on, where no job file says it."""
        return tuple(dict.fromkeys(filter(None, (self.query, *self.id))))


class Options(ColumnOptions, frozen=True, kw_only=True):
    by: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    time: str | None = None
    period: Grain | None = None
    rolling: tuple[Length, ...] = ()
    past: Length | None = None
    timezone: str = "UTC"
    fold: tuple[str, ...] = ()
    bootstrap: Annotated[int, Meta(ge=0, le=MOST_REPLICATES)] = 0
    exact_bootstrap: bool = False
    keep_replicates: bool = False
    no_intervals: bool = False
    curves: Annotated[int, Meta(ge=0, le=MOST_CURVE_POINTS)] | None = None
    calibration_bins: int | str | None = None
    worst: Annotated[int, Meta(ge=0, le=MOST_WORST)] = 0
    min_rows: Annotated[int, Meta(ge=0)] = 0
    engine: Literal["polars", "spark"] | None = None

    @property
    def has_gaps(self) -> bool:
        return bool(self.reference or self.past)

    @property
    def replicates(self) -> int:
        """`bootstrap`, or the default number where another option implies one."""
        is_implied = self.cluster is not None or self.exact_bootstrap or self.keep_replicates
        return self.bootstrap or DEFAULT_REPLICATES * is_implied


S = TypeVar("S", bound=Struct)


def parse(kind: type[S], given: Mapping[str, Any]) -> S:
    """Check options by name. None means the default, and a repeatable one takes one value too."""
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in types:
            raise InputError(f"There is no option {name!r}. {suggestion(name, types)}")
        if value is None:
            continue
        if get_origin(types[name]) is tuple:
            values[name] = [_plain(item) for item in _as_list(value)]
        else:
            values[name] = _plain(value)
    if isinstance(values.get("timezone"), str):
        values["timezone"] = _zone_name(values["timezone"])
    for field in msgspec.structs.fields(kind):
        if field.required and field.name not in values:
            raise InputError(f"{option(field.name)} is required. Add it.")
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise InputError(_explain(error, types, values)) from None


def _zone_name(zone: str) -> str:
    """Turns a spelling that only Polars takes, such as `utc` or `+02:00`, into a standard name."""
    import polars as pl  # Here, since the command line imports this module even for its help.

    try:
        dtype = pl.Series(dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(zone).dtype
        assert isinstance(dtype, pl.Datetime)
        return ZoneInfo(dtype.time_zone or "UTC").key
    except (pl.exceptions.PolarsError, ZoneInfoNotFoundError):
        raise InputError(
            f"{option('timezone', zone)} is not known. Give a name such as Europe/Berlin or UTC, "
            "or an offset of whole hours such as +02:00."
        ) from None


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{key}={_joined(item)}" for key, item in value.items()]
    return list(value) if _is_several(value) else [value]


def _is_several(value: Any) -> bool:
    """Also an array, a Series or an Index."""
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) == 1


def _joined(value: Any) -> str:
    return ",".join(map(str, value)) if _is_several(value) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_numpy_scalar = getattr(value, "shape", None) == ()
    return value.item() if is_numpy_scalar else value


def _explain(error: Exception, types: Mapping[str, Any], values: Mapping[str, Any]) -> str:
    problem, _, place = str(error).partition(" - at `$.")
    if not place:
        return problem
    name = re.split(r"\W", place)[0]
    choices = [
        choice
        for part in (types[name], *get_args(types[name]))
        if get_origin(part) is Literal
        for choice in get_args(part)
    ]
    fix = suggestion(str(values[name]), choices) if choices else f"{problem}."
    return f"{option(name)} cannot be {reprlib.repr(values[name])}. {fix}"
