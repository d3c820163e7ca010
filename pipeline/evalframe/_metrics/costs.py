"""What a binary model's mistakes cost, at the threshold in use and at the best one."""

from dataclasses import replace

import polars as pl

from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.curve_metrics import TPR
from evalframe._metrics.formula import Formula, mean
from evalframe._metrics.totals import (
    IS_FLAGGED,
    IS_POSITIVE,
    TOLERANCE,
    WEIGHT,
    Step,
    curve_best,
    total,
    weighted_sum,
)
from evalframe._records import record

_C = Parameter("C", example=10, low=0, default=1)


@record(eq=False)
class Costs:
    """The cost of mistakes, before a miss is multiplied by C."""

    of_row: pl.Expr
    """What a row costs if it is got wrong: as a miss if it is positive, or else as an alarm."""
    missed: pl.Expr
    """At a step of the curve, the cost of all the positives below it."""
    alarms: pl.Expr
    """At a step, the cost of all the negatives at or above it."""
    fixed: tuple[float, float] | None = None
    """The cost of a miss and of a false alarm, if every row has the same."""

    @classmethod
    def alike(cls, miss: float, alarm: float) -> "Costs":
        of_row = pl.when(IS_POSITIVE).then(miss).otherwise(alarm)
        return cls(of_row, miss * (Step.positives - Step.tp), alarm * Step.fp, (miss, alarm))

    @classmethod
    def by_row(cls) -> "Costs":
        """For rows that have a `cost` column, which the sweep sums along the curve."""
        return cls(pl.col("cost"), pl.col("positives_cost") - pl.col("tp_cost"), pl.col("fp_cost"))

    def at_threshold(self, factor: float) -> Formula:
        if_wrong = self._if_wrong(factor)
        formula = mean(if_wrong * (IS_POSITIVE != IS_FLAGGED))
        # A few dear positives can decide the cost, and a sample may have caught them by luck. So
        # they limit the degrees of freedom, as far as they outweigh the alarms (Satterthwaite).
        at_stake = if_wrong * IS_POSITIVE
        squares = weighted_sum(at_stake**2, 2)
        alarms = weighted_sum(if_wrong**2 * (IS_FLAGGED & ~IS_POSITIVE), 2)
        inverse_df = (squares / (squares + alarms)) ** 2 * squares / total(at_stake) ** 2
        return replace(formula, typical_error=total(if_wrong) / WEIGHT, inverse_df=inverse_df)

    def at_best(self, factor: float) -> Formula:
        # Minimise the cost directly: with a huge C, working it out from the saving loses digits.
        missed = pl.when(TPR >= 1 - TOLERANCE).then(0.0).otherwise(self.missed.clip(lower_bound=0))
        weight = Step.positives + Step.negatives
        best, threshold = curve_best(-(factor * missed + self.alarms) / weight)
        idle = factor * total(self.of_row * IS_POSITIVE) / WEIGHT
        pays = -best < idle * (1 - TOLERANCE)
        formula = Formula(
            pl.when(pays).then(-best).otherwise(idle),
            threshold=pl.when(pays).then(threshold),
            basis=(IS_POSITIVE,),
            typical_error=total(self._if_wrong(factor)) / WEIGHT,
        )
        if not self.fixed:
            return formula
        # At any prevalence, flagging everything or flagging nothing costs no more than this.
        miss, alarm = factor * self.fixed[0], self.fixed[1]
        return replace(formula, ceiling=pl.lit(miss * alarm / (miss + alarm or 1)))

    def _if_wrong(self, factor: float) -> pl.Expr:
        return self.of_row * pl.when(IS_POSITIVE).then(factor).otherwise(1.0)


_UNIT_COSTS = Costs.alike(1.0, 1.0)
PRICED = {"min_cost": Costs.at_best, "cost": Costs.at_threshold}
"""The metrics that `miss_cost` and `alarm_cost` change, and their formulas for given costs."""


@metric(task="binary", better="lower", bounds=(0, 1), parameter=_C)
def min_cost(miss: float) -> Formula:
    """The lowest `cost@C` over all thresholds.

    To choose a cut-off when the costs of a miss and of a false alarm are known.
    """
    return _UNIT_COSTS.at_best(miss)


@metric(task="binary", better="lower", bounds=(0, None), parameter=_C)
def cost(miss: float) -> Formula:
    """The mean cost of a row, (C FN + FP) / all. With `--miss-cost` and `--alarm-cost`, a miss
    costs C times the first, and a false alarm the second.

    To judge a cut-off in money.
    """
    return _UNIT_COSTS.at_threshold(miss)
