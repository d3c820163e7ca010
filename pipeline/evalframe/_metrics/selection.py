"""From the names that users type to the metrics that are computed."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from importlib import import_module

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import command, option
from evalframe._metrics.averages import mean_of_outputs
from evalframe._metrics.catalogue import CATALOGUE, Declaration, Direction
from evalframe._metrics.formula import Formula, Scale
from evalframe._metrics.names import metric_meant
from evalframe._metrics.totals import Count, CurveSum, CurveTotal, Spread, Sum, Total, totals_in
from evalframe._metrics.vetting import vetted
from evalframe._options import TaskName
from evalframe._records import record

# Importing them declares the built-in metrics, in the order that listings show.
for _family in (
    "thresholded",
    "curve_metrics",
    "operating_points",
    "costs",
    "probability",
    "multiclass",
    "ordinal",
    "regression",
    "deviances",
    "quantiles",
    "value",
    "ranking",
    "multilabel",
    "predictions",
):
    import_module(f"evalframe._metrics.{_family}")

_SCORE_COLUMNS = {"score", "true_class_score", "squared_scores", "classes_above"}
_FLAG_COLUMNS = {"flagged", "flagged_labels", "found_labels"}


@record(eq=False)
class Metric:
    """A metric with its parameter filled in. It holds no function, so it can be pickled."""

    name: str
    task: TaskName
    parameter: float | None
    better: Direction | None
    bounds: tuple[float | None, float | None]
    probabilities: bool
    scope: str
    across: bool
    built_in: bool
    needs_truth: bool
    formula: Formula

    @property
    def label(self) -> str:
        return self.name if self.parameter is None else f"{self.name}@{self.parameter:.12g}"

    @cached_property
    def _totals(self) -> list[Total]:
        return totals_in([self.formula.defined_value])

    @cached_property
    def row_columns(self) -> set[str]:
        return {name for used in self._totals for name in used.term.meta.root_names()}

    @property
    def is_ordered(self) -> bool:
        return any(isinstance(used, CurveTotal) for used in self._totals)

    @property
    def needs_threshold(self) -> bool:
        return self.task in ("binary", "multilabel") and bool(self.row_columns & _FLAG_COLUMNS)

    @property
    def needs_scores(self) -> bool:
        if self.scope == "classes" and self.task == "multiclass":
            # Without scores, a class's true negatives are found by subtraction: only counts work.
            return not all(isinstance(used, Count) for used in self._totals)
        uses_scores = self.is_ordered or bool(self.row_columns & _SCORE_COLUMNS)
        return uses_scores and self.task != "regression"

    @property
    def reasons(self) -> list[str]:
        """Why the value can be null, besides a lack of rows and the catch-all `undefined`."""
        reasons = ["no_threshold"] * self.needs_threshold
        reasons += ["not_probabilities"] * self.probabilities
        reasons += [reason for _, reason in self.formula.undefined if reason != "undefined"]
        return list(dict.fromkeys(reasons))

    @property
    def has_closed_form(self) -> bool:
        return self.formula.variance is not None

    @property
    def has_slope(self) -> bool:
        """Whether each row's influence on the value is known. A maximum or a median has none."""
        if self.across and self.formula.of_sums is None:
            return False
        used = totals_in([self.formula.value])
        sloped = [one for one in used if isinstance(one, CurveSum) and one.slopes]
        # The rows of a curve keep only their class and weight.
        kinds = Count if sloped else Count | Sum | Spread
        return all(
            one in sloped
            or (
                isinstance(one, kinds)
                and getattr(one, "power", None) == 1
                and not (sloped and "flagged" in one.term.meta.root_names())
            )
            for one in used
        )

    @property
    def has_influences(self) -> bool:
        """Whether a standard error can come from the rows' influences, with no replicates."""
        # A sum of absolute gaps has a kink at 0, which is where the gaps often lie.
        return (self.has_slope and self.formula.noise is None) or self.formula.tangent is not None

    @property
    def has_tangent_variance(self) -> bool:
        return self.formula.tangent is not None and not self.across

    @property
    def scale(self) -> Scale:
        by_bounds: tuple[Scale, ...] = ("logit", "log", "plain")
        return self.formula.scale or by_bounds[self.bounds.count(None)]

    def over_outputs(self) -> "Metric":
        return replace(self, across=True, formula=mean_of_outputs(self.formula))


def choose(declared: Declaration, parameter: float | None) -> Metric:
    formula = declared.formula(parameter) if declared.built_in else vetted(declared, parameter)
    if formula.scale == "proportion" and None in declared.bounds:
        declared = replace(declared, bounds=(0, 1))
    return Metric(
        declared.name,
        declared.task,
        parameter,
        declared.better,
        (declared.bounds[0], declared.bounds[1]),
        declared.probabilities,
        declared.scope,
        declared.across,
        declared.built_in,
        declared.needs_truth,
        formula,
    )


def example_of(declared: Declaration) -> Metric:
    example = declared.parameter.example if declared.parameter else None
    return choose(declared, None if example is None else float(example))


def finds_threshold(name: str) -> bool:
    declared = CATALOGUE.get(("binary", name))
    return declared is not None and example_of(declared).formula.threshold is not None


def is_psi(metric: Metric | Declaration) -> bool:
    """Whether this is the one metric that only a pair of groups has a value of."""
    return metric.name == "psi" and metric.built_in


def metrics_of(task: TaskName, *, with_psi: bool = False) -> list[Declaration]:
    own = (declared for declared in CATALOGUE.values() if declared.task == task)
    return [declared for declared in own if with_psi or not is_psi(declared)]


def split_names(lists: Iterable[str]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",") if name.strip()]


def check_known(text: str) -> None:
    """Catch a misspelt name before any row is read, when the task may still be unknown."""
    name, known = text.partition("@")[0].strip(), [name for _, name in CATALOGUE]
    if name not in known:
        meant = metric_meant(name, known)
        hint = f" Did you mean {meant!r}?" if meant else ""
        raise InputError(
            f"There is no metric {name!r}.{hint} `{command('metrics')}` lists them all."
        )


def need_truth(names: Iterable[str], task: TaskName | None) -> bool:
    """Whether any of these metrics does, in any task that this may be. The defaults do."""
    asked = {text.partition("@")[0].strip() for text in split_names(names)}
    found = [one for one in CATALOGUE.values() if one.name in asked and task in (None, one.task)]
    return not found or any(one.needs_truth for one in found)


def parse_metric(text: str, task: TaskName) -> Metric:
    check_known(text)
    name, has_parameter, number = (part.strip() for part in text.partition("@"))
    declared = CATALOGUE.get((task, name))
    if declared is None:
        tasks = " or ".join(other for other, known in CATALOGUE if known == name)
        raise InputError(
            f"{name!r} is a {tasks} metric, and this task is {task}. Set {option('task')} if that "
            f"is wrong; `{command('metrics', task=task)}` lists what fits."
        )
    if declared.parameter is None:
        if has_parameter:
            raise InputError(f"The metric {name!r} takes no parameter. Write {name}, not {text}.")
        return choose(declared, None)
    if declared.parameter.optional and not has_parameter:
        return choose(declared, None)
    try:
        default = None if has_parameter else declared.parameter.default
        parameter = float(number if default is None else default)
    except ValueError:
        parameter = float("nan")
    if not declared.parameter.accepts(parameter):
        raise InputError(
            f"{text!r} must be written {declared.label}, where {declared.parameter}: "
            f"for example {example_of(declared).label}."
        )
    return choose(declared, parameter)


def select(names: Iterable[str], task: TaskName, *, has_scores: bool) -> list[Metric]:
    """The metrics named, or else the defaults that the columns can serve."""
    asked = [parse_metric(text, task) for text in split_names(names)]
    for metric in asked:
        if metric.needs_scores and not has_scores:
            option_name = "class_score" if task == "multiclass" else "score"
            raise InputError(
                f"{metric.label} needs scores. Name their column with {option(option_name)}."
            )
    defaults = (example_of(declared) for declared in metrics_of(task) if declared.default)
    chosen = asked or [metric for metric in defaults if has_scores or not metric.needs_scores]
    return list({(metric.name, metric.parameter): metric for metric in chosen}.values())


def label_column() -> pl.Expr:
    """`name@parameter`, from an output table's two columns."""
    number = pl.col("parameter").cast(pl.String).str.replace(r"\.0$", "")
    return pl.concat_str("metric", number, separator="@", ignore_nulls=True)
