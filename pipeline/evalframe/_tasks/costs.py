"""`--miss-cost` and `--alarm-cost`: each is a column, or one number for every row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Prices:
    """Each is a number, or the name of the input's column."""

    miss_cost: float | str
    alarm_cost: float | str

    @classmethod
    def of(cls, roles: Roles, options: ColumnOptions) -> Self | None:
        if all(getattr(options, name) is None for name in COST_OPTIONS):
            return None
        return cls(*(_price(roles, name, getattr(options, name)) for name in COST_OPTIONS))

    def applied_to(self, metric: Metric) -> Metric:
        if metric.name not in PRICED:
            return metric
        if not metric.built_in:
            warn(
                f"{option('miss_cost')} or {option('alarm_cost')} does not change your own metric "
                f"{metric.name!r}, which replaces the built-in one."
            )
            return metric
        assert metric.parameter is not None
        formula = PRICED[metric.name](self._costs, metric.parameter)
        return replace(metric, formula=formula, bounds=(0, None))

    @property
    def _costs(self) -> Costs:
        if isinstance(self.miss_cost, str) or isinstance(self.alarm_cost, str):
            return Costs.by_row()
        return Costs.alike(self.miss_cost, self.alarm_cost)

    def encode(self, rows: pl.DataFrame, positive: Array) -> dict[str, Array]:
        """The `cost` column, where rows' costs differ. Only the truth's side has to be known."""
        if not any(name in rows.columns for name in COST_OPTIONS):
            return {}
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
