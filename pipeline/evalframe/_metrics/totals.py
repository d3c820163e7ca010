"""The totals that formulas are written over.

Each function here records how to accumulate a total and returns the column that will hold it.
So a formula is a plain Polars expression, and its column names say what to accumulate.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import cached_property, reduce
from hashlib import blake2b
from operator import add

import polars as pl
import polars.selectors as cs

from evalframe._records import record

IS_POSITIVE = pl.col("positive")
IS_FLAGGED = pl.col("flagged")
SCORE = pl.col("score")
TRUTH = pl.col("truth")
PREDICTION = pl.col("prediction")
ERROR = PREDICTION - TRUTH
IS_CORRECT = pl.col("correct")
TRUE_CLASS_SCORE = pl.col("true_class_score")
SQUARED_SCORES = pl.col("squared_scores")
CLASSES_ABOVE = pl.col("classes_above")
CLASSES_TIED = pl.col("classes_tied")
"""How many classes are scored above the true one, and how many exactly as it is, itself too."""
CLASS_GAP = pl.col("class_gap")
ALL_LABELS = pl.col("all_labels")
TRUE_LABELS = pl.col("true_labels")
FLAGGED_LABELS = pl.col("flagged_labels")
FOUND_LABELS = pl.col("found_labels")
"""How many of a multilabel row's labels are both true and flagged."""
INTERVAL_SCORE = pl.col("interval_score")
VALUE = pl.col("value")
N_SAMPLES = pl.col("n_samples")
EVERY_ROW = pl.lit(True)
_QUANTILE = "quantile@"
_OTHER = "column("
OTHER_COLUMNS = cs.starts_with(_OTHER)
"""The rows' columns that `column` reads. Their keys cannot clash with any of ours."""

# Comparisons of sums allow for this much rounding, so 3/10 reaches a target of 0.3.
TOLERANCE = 1e-12

OUTCOMES = ("tn", "fp", "fn", "tp")
"""In the order of 2 * positive + flagged."""
_OUTCOME_ROWS = pl.DataFrame({"positive": [False, False, True, True], "flagged": [False, True] * 2})


class Step:
    """One distinct score that a positive row has, going down the curve. Counts are weighted."""

    threshold = pl.col("threshold")
    tp = pl.col("tp")
    """Positives scored at or above the threshold."""
    fp = pl.col("fp")
    new_tp = pl.col("new_tp")
    """Positives scored exactly at the threshold."""
    new_fp = pl.col("new_fp")
    positives = pl.col("positives")
    """All positives of the segment."""
    negatives = pl.col("negatives")


@record(eq=False)
class Total:
    name: str
    term: pl.Expr
    """What each row, or each step of a curve, contributes."""

    @property
    def columns(self) -> list[str]:
        """The columns that formulas read."""
        return [self.name]


@record(eq=False)
class Sum(Total):
    power: int
    """The power of the weight that multiplies each term."""


@record(eq=False)
class Count(Total):
    """A sum whose term depends only on the outcome, so it follows from TN, FP, FN and TP."""

    power: int

    @cached_property
    def from_outcomes(self) -> pl.Expr:
        """Worked out on first use: a query on import would start threads that hang a later fork."""
        parts = [
            factor * pl.col(outcome_column(outcome, self.power))
            for outcome, factor in zip(OUTCOMES, _by_outcome(self.term), strict=True)
        ]
        return reduce(add, parts)


@record(eq=False)
class Spread(Total):
    """The sum of squares about the mean, with each row's weight raised to `power`."""

    power: int


class Largest(Total):
    pass


class CurveTotal(Total):
    pass


@record(eq=False)
class CurveSum(CurveTotal):
    slopes: Mapping[str, pl.Expr] = field(default_factory=dict)
    """The term's derivative by each Step column. With them a row's influence is known."""


class CurveBest(CurveTotal):
    """The largest term on the curve."""

    @property
    def threshold(self) -> str:
        """The column with the threshold at which it is reached."""
        return f"{self.name}_at"

    @property
    def columns(self) -> list[str]:
        return [self.name, self.threshold]


_KNOWN: dict[str, Total] = {}


def column(name: str) -> pl.Expr:
    """Another numeric column of the row, by its name in the input."""
    if not isinstance(name, str):
        raise TypeError(f"column() takes the name of a column, not {name!r}.")
    return pl.col(f"{_OTHER}{name})")


def other_columns(terms: Iterable[pl.Expr]) -> dict[str, str]:
    """The names that these terms gave to `column`, by their keys in the rows."""
    keys = (key for term in terms for key in term.meta.root_names())
    return {key: key[len(_OTHER) : -1] for key in keys if key.startswith(_OTHER)}


def quantile(level: float) -> pl.Expr:
    """The row's forecast at this level, from the column that the `quantile` option names."""
    return pl.col(quantile_name(level))


def quantile_name(level: float) -> str:
    # Rounded, since (1 - 0.8) / 2 is not exactly 0.1.
    return f"{_QUANTILE}{level:.10g}"


def level_of(name: str) -> float | None:
    """The level of a row's column, or None if it holds no quantile."""
    return float(name.removeprefix(_QUANTILE)) if name.startswith(_QUANTILE) else None


def outcome_column(outcome: str, power: int) -> str:
    return f"{outcome}_w{power}"


def column_name(kind: str, term: pl.Expr) -> str:
    if not isinstance(term, pl.Expr):
        raise TypeError(f"A total takes a Polars expression, such as SCORE, not {term!r}.")
    return f"{kind}_{blake2b(term.meta.serialize(), digest_size=8).hexdigest()}"


def _column(total: Total) -> pl.Expr:
    _KNOWN.update(dict.fromkeys(total.columns, total))
    return pl.col(total.name)


def _depends_on_outcome_alone(term: pl.Expr) -> bool:
    return set(term.meta.root_names()) <= set(_OUTCOME_ROWS.columns)


def _by_outcome(term: pl.Expr) -> list[float]:
    values = _OUTCOME_ROWS.with_columns(value=term.cast(pl.Float64))["value"]
    return values.fill_null(float("nan")).to_list()


def weighted_sum(term: pl.Expr, power: int) -> pl.Expr:
    name = f"{column_name('sum', term)}_w{power}"
    if name in _KNOWN:
        return pl.col(name)
    if not _depends_on_outcome_alone(term):
        return _column(Sum(name, term, power))
    return _column(Count(name, term, power))


def total(term: pl.Expr) -> pl.Expr:
    """The weighted sum, over a segment's rows, of a number or a condition."""
    return weighted_sum(term, power=1)


def spread(term: pl.Expr) -> pl.Expr:
    """The weighted sum of squared distances from the mean; exactly 0 for a constant."""
    return _column(Spread(column_name("spread", term), term, power=1))


def squared_deviations(term: pl.Expr) -> pl.Expr:
    """The sum of (weight * (term - its weighted mean))², or 0 if that is only rounding.

    It is built from distances, since raw squares cancel when the mean is far above the spread.
    """
    mean, squared_weights = total(term) / WEIGHT, weighted_sum(EVERY_ROW, 2)
    if not _depends_on_outcome_alone(term):
        about_own_mean = _column(Spread(column_name("spread_w2", term), term, power=2))
        shift = weighted_sum(term, 2) / squared_weights - mean
        squares = about_own_mean + squared_weights * shift**2
    else:
        about_own_mean = squares = pl.sum_horizontal(
            pl.col(outcome_column(outcome, 2)) * (value - mean) ** 2
            for outcome, value in zip(OUTCOMES, _by_outcome(term), strict=True)
        )
    rounding = squared_weights * (TOLERANCE * mean) ** 2
    return pl.when(about_own_mean > rounding).then(squares).otherwise(0.0)


def largest(term: pl.Expr) -> pl.Expr:
    return _column(Largest(column_name("largest", term), term))


def curve_sum(term: pl.Expr) -> pl.Expr:
    """The sum of an expression of `Step` columns over a segment's curve."""
    return sloped_curve_sum(term, {})


def sloped_curve_sum(term: pl.Expr, slopes: Mapping[str, pl.Expr]) -> pl.Expr:
    return _column(CurveSum(column_name(f"curve{len(slopes)}", term), term, slopes))


def share_above(weight: pl.Expr) -> pl.Expr:
    """How much of a step lies within the top-scored `weight`."""
    tied = Step.new_tp + Step.new_fp
    return ((weight - (Step.tp + Step.fp - tied)) / tied).clip(0, 1)


def weight_above(weight: pl.Expr, *, positive: bool) -> pl.Expr:
    """For a tangent: one class's weight in the top-scored `weight`, with the cut held still.

    Only its slopes are right, since a curve's steps do not hold every negative.
    """
    share, none = share_above(weight), pl.lit(0.0)
    own, other = ("positive_row", "negative_row")[:: 1 if positive else -1]
    term = share * (Step.new_tp if positive else Step.new_fp)
    return sloped_curve_sum(term, {own: share, other: none})


def curve_best(term: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The largest term over the curve, and the highest threshold that gives it."""
    best = CurveBest(column_name("best", term), term)
    return _column(best), pl.col(best.threshold)


def totals_in(expressions: Iterable[pl.Expr]) -> list[Total]:
    names = sorted({name for expression in expressions for name in expression.meta.root_names()})
    return list({_KNOWN[name].name: _KNOWN[name] for name in names if name in _KNOWN}.values())


def strays_in(expression: pl.Expr) -> list[str]:
    """The columns of an expression that are not totals."""
    return [name for name in expression.meta.root_names() if name not in _KNOWN]


WEIGHT = total(EVERY_ROW)
POSITIVES = total(IS_POSITIVE)
NEGATIVES = total(~IS_POSITIVE)
TP = total(IS_POSITIVE & IS_FLAGGED)
FP = total(~IS_POSITIVE & IS_FLAGGED)
FN = total(IS_POSITIVE & ~IS_FLAGGED)
TN = total(~IS_POSITIVE & ~IS_FLAGGED)
