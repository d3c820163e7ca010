"""The options of a search."""

from typing import Annotated

from msgspec import Meta

from evalframe._dataset.limits import MOST_CROSSED
from evalframe._errors import InputError, listing
from evalframe._evaluation.checks import check_column_options
from evalframe._interface import option
from evalframe._metrics.selection import split_names
from evalframe._options import ColumnOptions


class SearchOptions(ColumnOptions, frozen=True, kw_only=True):
    column: tuple[str, ...] = ()
    depth: Annotated[int, Meta(ge=1, le=MOST_CROSSED)] = 2
    min_rows: Annotated[int, Meta(ge=0)] = 30


def check_search_options(options: SearchOptions) -> None:
    check_column_options(options)
    names = split_names(options.metrics)
    if len(set(names)) > 1:
        raise InputError(
            f"A search judges by one metric, but {option('metrics')} names {listing(names)}. Give "
            "one."
        )
