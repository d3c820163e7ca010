"""The options of `explain`."""

from typing import Literal

from evalframe._dataset.conditions import Condition
from evalframe._errors import InputError, listing
from evalframe._evaluation.checks import check_column_options
from evalframe._interface import option
from evalframe._metrics.selection import split_names
from evalframe._options import ColumnOptions, Grain


class ExplainOptions(ColumnOptions, frozen=True, kw_only=True):
    before: str
    after: str
    by: tuple[str, ...] = ()
    time: str | None = None
    period: Grain | None = None
    timezone: str = "UTC"
    engine: Literal["polars", "spark"] | None = None


def check_explain_options(options: ExplainOptions) -> None:
    check_column_options(options)
    Condition.parse(options.before, "before")
    Condition.parse(options.after, "after")
    names = split_names(options.metrics)
    if len(set(names)) > 1:
        raise InputError(
            f"A change is explained for one metric, but {option('metrics')} names "
            f"{listing(names)}. Give one."
        )
