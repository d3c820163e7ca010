"""Declaring metrics, and the list of those declared."""

import inspect
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, TypeVar, get_args

import polars as pl

from evalframe._errors import InputError, suggestion
from evalframe._metrics.averages import macro_average, weighted_average
from evalframe._metrics.formula import Formula

Task = Literal["binary", "multiclass", "regression"]
Direction = Literal["higher", "lower", "zero"]
Scope = Literal["rows", "classes", "pairs"]
"""What a formula's totals are kept for: the rows, each class against the rest, or class pairs."""
Bounds = tuple[float | None, float | None]
Definition = TypeVar("Definition", bound=Callable[..., Formula | pl.Expr])


@dataclass(frozen=True)
class Parameter:
    """The number after `@` in a metric's name. `ends` says which bounds are allowed values."""

    symbol: str
    _: KW_ONLY
    example: float
    low: float = -math.inf
    high: float = math.inf
    ends: Literal["()", "(]", "[)", "[]"] = "()"
    whole: bool = False

    def accepts(self, value: float) -> bool:
        above = value >= self.low if self.ends[0] == "[" else value > self.low
        below = value <= self.high if self.ends[1] == "]" else value < self.high
        return above and below and (value.is_integer() or not self.whole)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{self.symbol} is {kind} in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"


@dataclass(frozen=True)
class Metric:
    name: str
    task: Task
    define: Callable[..., Formula | pl.Expr]
    description: str
    """A paragraph that defines the metric, and optionally one on when to use it."""
    better: Direction | None = None
    bounds: Bounds = (None, None)
    parameter: Parameter | None = None
    probabilities: bool = False
    default: bool = False
    scope: Scope = "rows"
    across: bool = False
    """The formula aggregates a segment's classes or outputs into one value."""
    built_in: bool = True

    def formula(self, parameter: float | None) -> Formula:
        result = self.define(parameter) if self.parameter else self.define()
        if not isinstance(result, Formula | pl.Expr):
            raise InputError(f"The metric {self.name!r} must return a Polars expression.")
        return result if isinstance(result, Formula) else Formula(result)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.parameter.symbol}" if self.parameter else self.name


CATALOGUE: dict[tuple[Task, str], Metric] = {}


def register(new: Metric) -> None:
    old = CATALOGUE.get((new.task, new.name))
    if old and old.built_in:
        raise InputError(f"{new.name!r} is a built-in {new.task} metric. Give yours another name.")
    CATALOGUE[new.task, new.name] = new


def register_per_class(each: Metric, *, null_counts_as_zero: bool = False) -> None:
    """A metric of each class against the rest, with its two averages."""
    each = replace(each, task="multiclass", scope="classes")
    register(each)
    for suffix, average, wording in (
        ("macro", macro_average, "plain mean"),
        ("weighted", weighted_average, "mean, weighted by each class's true weight,"),
    ):

        def define(*parameter: float, average: Callable[..., Formula] = average) -> Formula:
            return average(each.formula(next(iter(parameter), None)), null_counts_as_zero)

        register(
            replace(
                each,
                name=f"{each.name}_{suffix}",
                define=define,
                description=f"The {wording} of `{each.name}` over the classes.",
                default=each.default and suffix == "macro",
                across=True,
            )
        )


def metric(
    *,
    task: Task,
    better: Direction | None = None,
    bounds: Bounds = (None, None),
    parameter: Parameter | None = None,
    probabilities: bool = False,
    per_class: bool = False,
    default: bool = False,
) -> Callable[[Definition], Definition]:
    """Declare a metric, named after the function that returns its formula.

    `better` is the good direction and `bounds` the possible range; intervals and verdicts follow
    them. With a `parameter`, the function takes that number. `probabilities` makes the value null
    for a model that has a score outside [0, 1]. A multiclass metric that is `per_class` judges each
    class against the rest and gains `_macro` and `_weighted` averages. A `default` metric is
    computed when none is asked for. See `evalframe.formula` for what formulas are made of.
    """
    for name, value, known in (("task", task, Task), ("better", better or "higher", Direction)):
        if value not in get_args(known):
            raise InputError(f"{name} cannot be {value!r}. {suggestion(value, get_args(known))}")
    if per_class and task != "multiclass":
        raise InputError("per_class is for multiclass metrics.")

    def declare(define: Definition) -> Definition:
        if define.__code__.co_argcount != bool(parameter):
            raise InputError(
                f"The metric {define.__name__!r} must take one argument if it declares a "
                "`parameter`, and none otherwise."
            )
        declared = Metric(
            name=define.__name__,
            task=task,
            define=define,
            description=inspect.getdoc(define) or "",
            better=better,
            bounds=bounds,
            parameter=parameter,
            probabilities=probabilities,
            default=default,
            built_in=define.__module__.startswith("evalframe."),
        )
        (register_per_class if per_class else register)(declared)
        return define

    return declare
