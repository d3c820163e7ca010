"""Declaring metrics, and the list of those declared."""

import inspect
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, TypeVar, get_args

import polars as pl

from evalframe._errors import InputError, suggestion
from evalframe._metrics.averages import macro_average, unless_no_label_is_true, weighted_average
from evalframe._metrics.formula import Formula
from evalframe._metrics.registry import Registry
from evalframe._metrics.reserved import RESERVED
from evalframe._options import TaskName
from evalframe._records import record

Direction = Literal["higher", "lower", "zero"]
Scope = Literal["rows", "classes", "pairs", "cuts"]
"""What a formula's totals are kept for: the rows, each class against the rest, class pairs, or the
classes above each one against the rest."""
Bounds = tuple[float | None, float | None]
Definition = TypeVar("Definition", bound=Callable[..., Formula | pl.Expr])


@dataclass(frozen=True)
class Parameter:
    """The number after `@` in a metric's name. `ends` says which bounds are allowed values."""

    symbol: str
    _: KW_ONLY
    example: float | None
    """What a `default` metric is computed with. It can be None only if `optional`."""
    low: float = -math.inf
    high: float = math.inf
    ends: Literal["()", "(]", "[)", "[]"] = "()"
    whole: bool = False
    default: float | None = None
    """The value where the name has no `@`. Without one, the number must be given."""
    optional: bool = False
    """Whether the name may have no `@`, so that the function gets None."""

    def __post_init__(self) -> None:
        if self.example is None and not self.optional:
            raise InputError("A Parameter needs a number as its example, unless it is optional.")

    def accepts(self, value: float) -> bool:
        above = value >= self.low if self.ends[0] == "[" else value > self.low
        below = value <= self.high if self.ends[1] == "]" else value < self.high
        return above and below and (value.is_integer() or not self.whole)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        span = f"{self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"
        default = "" if self.default is None else f", and {self.default:g} by default"
        return f"{self.symbol} is {kind} in {span}{default}" + ", or left out" * self.optional


@record
class Declaration:
    name: str
    task: TaskName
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
    needs_truth: bool = True
    """If not, it covers every row that has a prediction, labelled or not."""
    averaged: "Declaration | None" = None
    """The per-class metric of which this is an average."""

    def formula(self, parameter: float | None) -> Formula:
        result = self.define(parameter) if self.parameter else self.define()
        if not isinstance(result, Formula | pl.Expr):
            raise InputError(f"It must return a Polars expression of totals, not {result!r}.")
        return result if isinstance(result, Formula) else Formula(result)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.parameter.symbol}" if self.parameter else self.name


CATALOGUE: Registry[tuple[TaskName, str], Declaration] = Registry()


def register(new: Declaration) -> None:
    key = new.task, new.name
    if key in RESERVED and not new.built_in:
        raise InputError(f"{new.name!r} is a built-in {new.task} metric. Give yours another name.")
    # Built-ins are declared on first use, which may be after a user's metric has taken the name.
    if not (new.built_in and key in CATALOGUE):
        CATALOGUE[key] = new


def register_per_class(each: Declaration, *, null_counts_as_zero: bool = False) -> None:
    """A metric of each class against the rest, or of each label, with its two averages."""
    each = replace(each, scope="classes")
    of_labels = each.task == "multilabel"
    one, several = ("label", "labels") if of_labels else ("class", "classes")
    register(each)
    for suffix, average, wording in (
        ("macro", macro_average, f".\n\nWhen a rare {one} matters as much as a common one."),
        ("weighted", weighted_average, ", weighted by their size.\n\nWhen every row counts alike."),
    ):

        def define(*parameter: float, average: Callable[..., Formula] = average) -> Formula:
            formula = average(each.formula(next(iter(parameter), None)), null_counts_as_zero)
            return unless_no_label_is_true(formula) if of_labels else formula

        register(
            replace(
                each,
                name=f"{each.name}_{suffix}",
                define=define,
                description=f"The mean of `{each.name}` over the {several}{wording}",
                default=each.default and suffix == "macro",
                across=True,
                averaged=each,
            )
        )


def _finite(bounds: Bounds) -> Bounds:
    try:
        low, high = (None if end is None or math.isinf(end) else end for end in bounds)
        if low is None or high is None or low < high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"bounds cannot be {bounds!r}. Give (low, high), with None for an open end.")


def metric(
    *,
    task: TaskName,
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
    for a model that has a score outside [0, 1]. A metric that is `per_class` judges each class
    against the rest, or each label, and gains `_macro` and `_weighted` averages. A `default` metric
    is computed when none is asked for. See `evalframe.formula` for what formulas are made of.
    """
    for name, value, known in (("task", task, TaskName), ("better", better or "higher", Direction)):
        if value not in get_args(known):
            raise InputError(f"{name} cannot be {value!r}. {suggestion(value, get_args(known))}")
    if per_class and task not in ("multiclass", "multilabel"):
        raise InputError("per_class is for multiclass and multilabel metrics.")
    if probabilities and task in ("regression", "value", "ranking"):
        raise InputError("probabilities is for binary, multiclass and multilabel metrics.")
    if not isinstance(parameter, Parameter | None):
        raise InputError('parameter must be a Parameter, such as Parameter("K", example=2).')

    def declare(define: Definition) -> Definition:
        if not define.__name__.isidentifier():
            raise InputError("A metric is named after its function, so write it with def.")
        if define.__code__.co_argcount != bool(parameter):
            raise InputError(
                f"The metric {define.__name__!r} must take one argument if it declares a "
                "`parameter`, and none otherwise."
            )
        declared = Declaration(
            name=define.__name__,
            task=task,
            define=define,
            description=inspect.getdoc(define) or "",
            better=better,
            bounds=_finite(bounds),
            parameter=parameter,
            probabilities=probabilities,
            default=default,
            built_in=str(define.__module__).startswith("evalframe."),
        )
        (register_per_class if per_class else register)(declared)
        return define

    return declare
