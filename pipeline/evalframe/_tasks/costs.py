"""`--miss-cost` and `--alarm-cost`: each is a column, or one number for every row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from evalframe._dataset.hints import sql_name
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.costs import PRICED, Costs
from evalframe._metrics.selection import Metric
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._source import Kind, require_column
from evalframe._totals.kernels.arrays import Array

COST_OPTIONS = ("miss_cost", "alarm_cost")


def cost_columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
    """A row that lacks a cost is not left out, since that would change the other metrics."""
    return [
        TaskColumn(name, require_column(available, given, name), name, Kind.NUMBER, None)
        for name in COST_OPTIONS
        if isinstance(given := getattr(options, name), str)
        and (given in available or not _is_number(given))
    ]


def is_priced(metric: Metric) -> bool:
    return metric.name in PRICED


@record
class Prices:
    """Each is a number, or the name of the input's column."""

    miss_cost: float | str
    alarm_cost: float | str
    are_given: bool

    @classmethod
    def of(cls, roles: Roles, options: ColumnOptions) -> Self:
        miss, alarm = (_price(roles, name, getattr(options, name)) for name in COST_OPTIONS)
        return cls(miss, alarm, any(getattr(options, name) is not None for name in COST_OPTIONS))

    @property
    def are_by_row(self) -> bool:
        return isinstance(self.miss_cost, str) or isinstance(self.alarm_cost, str)

    def applied_to(self, metric: Metric) -> Metric:
        if not (self.are_given and is_priced(metric) and metric.built_in):
            return metric
        assert metric.parameter is not None
        costs = Costs.by_row()
        if not self.are_by_row:
            costs = Costs.alike(float(self.miss_cost), float(self.alarm_cost))
        formula = PRICED[metric.name](costs, metric.parameter)
        return replace(metric, formula=formula, bounds=(0, None))

    def warn_if_unused(self, metrics: Sequence[Metric]) -> None:
        if not self.are_given:
            return
        options = f"{option('miss_cost')} and {option('alarm_cost')}"
        if own := [one.name for one in metrics if is_priced(one) and not one.built_in]:
            warn(f"{options} do not change your own {own[0]!r}, which replaces the built-in one.")
        elif not any(map(is_priced, metrics)):
            warn(f"{options} change only cost and min_cost. Ask for {option('metrics', 'cost')}.")

    def encode(self, rows: pl.DataFrame, positive: Array) -> dict[str, Array]:
        """The `cost` column, where rows' costs differ. Only the truth's side has to be known."""
        if not self.are_by_row:
            return {}
        if "truth0" not in rows.columns:
            return {"cost": np.zeros(rows.height)}
        miss = self._checked(rows, "miss_cost", positive, "positive")
        alarm = self._checked(rows, "alarm_cost", ~positive, "negative")
        return {"cost": np.where(positive, miss, alarm)}

    def _checked(self, rows: pl.DataFrame, name: str, needed: Array, kind: str) -> Array | float:
        price: float | str = getattr(self, name)
        if not isinstance(price, str):
            return price
        costs = rows[name].cast(pl.Float64).to_numpy()
        if not (faulty := costs[needed & ~(costs >= 0)]).size:
            return costs
        fault, mended = f"is {faulty[0]:g}", f"GREATEST({sql_name(price)}, 0)"
        if np.isnan(faulty[0]):
            fault, mended = "has no value", f"COALESCE({sql_name(price)}, 0)"
        raise InputError(
            f"{option(name, price)} {fault} in a {kind} row, where a cost of at least 0 is needed. "
            f"Leave such rows out with {option('where')}, or give them a cost: "
            f"{option('derive', 'price=' + mended)} and {option(name, 'price')}."
        )


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _price(roles: Roles, name: str, given: str | float | None) -> float | str:
    if columns := roles.of(name):
        return columns[0].name
    price = 1.0 if given is None else float(given)
    if not 0 <= price < math.inf:
        raise InputError(
            f"{option(name)} cannot be {given}. Give a column, or a finite number of at least 0."
        )
    return price
