"""Which columns are searched, and which of them in bands."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import polars as pl

from evalframe._dataset.bins import parse_bins
from evalframe._dataset.limits import LOOKS_LIKE_AN_ID
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import progress, warn
from evalframe._records import record
from evalframe._resampling.options import INDEX_COLUMNS
from evalframe._search.options import SearchOptions
from evalframe._search.query_survey import survey_queries
from evalframe._search.survey import FEW_NUMBERS, Contents, survey
from evalframe._source import Engine, Source, find_column, require_column

DEFAULT_BANDS = "q4"
MOST_VALUES = 1000
MOST_GROUPINGS = 2000
_NEARLY_ALL = 0.98
# A column with fewer values than this is taken for a category, and not for clusters.
_FEWEST_CLUSTERS = 100
_OUTPUT_NAME = re.compile(r"y_(true|pred|score(_.*)?)", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|idx)|^index|^unnamed: \d+|^)$|[a-z](Id|ID)$")


@record
class SearchColumn:
    name: str
    bands: str | None
    """As `--bin` takes them."""


class Searchable(Source, Protocol):
    def behind(self, names: Iterable[str]) -> set[str]:
        """These columns, those that they are derived from, and the labels' keys."""


class NoColumns(InputError):
    """Every column has a role."""


def choose_columns(
    source: Searchable, roles: Roles, options: SearchOptions, engine: Engine, naming: str = "column"
) -> list[SearchColumn]:
    """`naming` is the option with which the user can name the columns instead."""
    parse_bins(options.bin)
    given = (text.rpartition("=") for text in options.bin)
    bins = {require_column(source.columns, name, "bin"): bands for name, _, bands in given}
    named = _named(source.columns, options.column)
    if named:
        if unused := [name for name in bins if name not in named]:
            raise InputError(
                f"{option('bin')} makes bands for the search. Add {option('column', unused[0])}."
            )
        _check_groupings(len(named), options.depth)
    evaluated = source.behind(column.name for column in roles.columns.values())
    taken = {*evaluated, roles.model, roles.weight, roles.cluster, roles.role, roles.query}
    taken |= set(roles.ids)
    names = named or [
        n for n in source.columns if n in bins or not (n in taken or _OUTPUT_NAME.fullmatch(n))
    ]
    progress("Looking at the columns")
    passed: dict[str, list[str]] = defaultdict(list)
    wanted = [name for name in names if name not in bins]
    if named:
        contents = dict(zip(wanted, survey(source, wanted, engine), strict=True))
    else:
        contents = _readable(source, wanted, engine)
        passed["cannot be read as plain values"] = [n for n in wanted if n not in contents]
    if roles.query and not named:
        of_queries = survey_queries(source, roles, contents, engine)
        passed["differs within a query"] = [n for n in contents if n not in of_queries]
        contents = of_queries
    repeats = _rows_per_example(source, roles, engine) if not named or roles.ids[1:] else 1

    columns = []
    for name in names:
        if name in bins:
            columns.append(SearchColumn(name, bins[name]))
        elif (own := contents.get(name)) and own.distinct + own.has_nulls > 1:
            is_banded = own.dtype.is_numeric() and own.distinct > FEW_NUMBERS
            if named and not is_banded:
                _check_values(name, own)
            if not named and _is_index(name, source.columns):
                passed["a split's index"].append(name)
            elif not named and (reason := _unfit(name, own, repeats, options.min_rows)):
                passed[reason].append(name)
            else:
                columns.append(SearchColumn(name, DEFAULT_BANDS if is_banded else None))
    notes = "; ".join(f"{listing(some)} ({reason})" for reason, some in passed.items() if some)
    if not columns and not notes and not names:
        raise NoColumns(
            "There is no column to search: each has another role. Add columns that describe the "
            f"rows, such as a region, or name one with {option('column')}."
        )
    if notes:
        warn(f"Not searched: {notes}. {option(naming)} names the columns to search.")
    if options.cluster is None:
        unsearched = {n: contents[n] for some in passed.values() for n in some if n in contents}
        if len(roles.ids) > 1 and not roles.query:
            unsearched |= _readable(source, roles.ids, engine)
        _warn_of_clusters(unsearched, repeats)
    _check_groupings(len(columns), options.depth)
    return columns


def _named(columns: Sequence[str], given: Sequence[str]) -> list[str]:
    lists = ([text] if find_column(columns, text) else text.split(",") for text in given)
    found = (require_column(columns, name, "column") for some in lists for name in some)
    return list(dict.fromkeys(found))


def _is_index(name: str, columns: Sequence[str]) -> bool:
    """Whether `split` wrote the column.

    Its companions must be there too: on its own, `repeat` could be a column of the user's.
    """
    return any(
        name in own and set(own) <= set(columns) for own in INDEX_COLUMNS.values() if own[1:]
    )


def _readable(source: Source, names: Sequence[str], engine: Engine) -> dict[str, Contents]:
    """Surveys the columns that can be read. One that nobody named must not stop the search."""
    try:
        return dict(zip(names, survey(source, names, engine), strict=True))
    except InputError:
        if len(names) == 1:
            return {}
    half = len(names) // 2
    return _readable(source, names[:half], engine) | _readable(source, names[half:], engine)


def _rows_per_example(source: Source, roles: Roles, engine: Engine) -> int:
    if roles.model is None:
        return 1
    (models,) = survey(source, [roles.model], engine)
    return int(min(models.distinct, models.rows))


def _unfit(name: str, own: Contents, repeats: int, min_rows: int) -> str | None:
    if own.dtype == pl.Boolean or (own.dtype.is_numeric() and own.distinct <= FEW_NUMBERS):
        return None
    names_rows = own.share_with_at_most(repeats) >= _NEARLY_ALL
    if own.dtype.is_numeric():
        is_whole = own.dtype.is_integer()
        return "identifiers" if _ID_NAME.search(name) or (is_whole and names_rows) else None
    if own.distinct <= MOST_VALUES and own.share_with_at_most(max(min_rows - 1, repeats)) < 1:
        return None
    if own.dtype.is_temporal():
        return "too many different times"
    if names_rows:
        return "identifiers or free text"
    return f"over {MOST_VALUES:,} values" if own.distinct > MOST_VALUES else "only rare values"


def _warn_of_clusters(contents: Mapping[str, Contents], repeats: int) -> None:
    """Repeated folds or a customer's rows count the same evidence many times over."""
    shared = [
        name
        for name, own in contents.items()
        if not own.dtype.is_temporal()
        and own.distinct >= _FEWEST_CLUSTERS
        and own.share_with_at_most(repeats) < 0.5
    ]
    if shared:
        warn(
            f"Rows share values of {listing(shared)}. If such rows are alike, as a customer's or "
            f"those of repeated folds are, name the column with {option('cluster')}, or noise may "
            "be listed."
        )


def _check_values(name: str, own: Contents) -> None:
    if own.distinct > LOOKS_LIKE_AN_ID:
        raise InputError(
            f"{option('column', name)}: about {own.distinct:,.0f} distinct values are too many to "
            f"search; the limit is {LOOKS_LIKE_AN_ID:,}. Is it an id or free text? Use a coarser "
            "column."
        )


def _check_groupings(columns: int, depth: int) -> None:
    groupings = sum(math.comb(columns, crossed) for crossed in range(1, depth + 1))
    if groupings > MOST_GROUPINGS:
        raise InputError(
            f"{columns:,} columns at {option('depth', depth)} make {groupings:,} groupings to "
            f"search; the limit is {MOST_GROUPINGS:,}. Lower {option('depth')}, or name fewer "
            f"columns with {option('column')}."
        )
