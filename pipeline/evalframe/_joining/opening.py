"""Opens the labels and lookups, and decides which table or derivation each name stands for."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path, PurePath
from typing import Any, TypeVar

import polars as pl
from msgspec.structs import replace

from evalframe._dataset.hints import sql_name
from evalframe._errors import InputError, listing
from evalframe._inputs import TableSource, open_source
from evalframe._inputs.formats.database import TableNotNamed
from evalframe._inputs.listing import is_hidden, list_local
from evalframe._interface import job_keys
from evalframe._joining.absent import with_absent
from evalframe._joining.columns import Computed, Match, Need, SourceColumn, Stored, origins
from evalframe._joining.definition import Labels, Lookup
from evalframe._joining.derived import class_columns, derive, derived_name
from evalframe._joining.join import JoinKeys
from evalframe._joining.labels import LABELS
from evalframe._joining.reader import Join, TableReader
from evalframe._joining.source import JoinedSource
from evalframe._options import ColumnOptions
from evalframe._source import Kind, Want, find_column, require_column
from evalframe._sql import RowSql

OptionsT = TypeVar("OptionsT", bound=ColumnOptions)
PERIOD_COLUMN = "job_period"
"""With a job, a condition may name this: the first date of a row's period, in the job's zone."""


def open_joined(
    predictions: TableSource,
    options: OptionsT,
    labels: Labels | None = None,
    lookups: Sequence[Lookup] = (),
    *,
    time: str | None = None,
    timezone: str = "UTC",
    label_data: Any = None,
    opened: Mapping[str, TableSource] | None = None,
    period_of: Callable[[pl.Expr], pl.Expr] | None = None,
) -> tuple[JoinedSource, OptionsT]:
    """The source, and the options to evaluate it with.

    `time` is a column of the predictions that tells their periods. `label_data` is any input that
    the caller gave as the labels; it stands in for `labels.inputs`. `opened` has the inputs that
    are already open, by name. `period_of` turns times into periods, for a condition that names
    PERIOD_COLUMN.
    """
    truths = (options.truth or ("y_true",)) if labels else ()
    derivations = list(options.derive)

    def open_table(data: Any, given: Lookup) -> TableSource:
        if opened and given.inputs and given.inputs[0] in opened:
            return opened[given.inputs[0]]
        try:
            with job_keys("table"):
                return open_source(data, replace(options, table=given.table))
        except TableNotNamed as error:
            section = "[labels]" if isinstance(given, Labels) else "[[lookup]]"
            raise InputError(f"{error} That key goes under {section} in a job file.") from None

    tables = [(lookup, open_table(lookup.inputs, lookup)) for lookup in lookups]
    if labels:
        data = label_data if label_data is not None else _present(labels.inputs)
        if label_data is None and not data:
            # On a job's first nights there may be no file yet to say which columns labels have.
            names = [*(_sides(key, [])[1] for key in labels.on), *truths, labels.latest]
            data = pl.DataFrame(schema=dict.fromkeys(filter(None, names), pl.Null))
            labels = replace(labels, table=None)
            derivations = [one for one in derivations if not find_column(truths, derived_name(one))]
        tables.insert(0, (labels, open_table(data, labels)))
    stored = _stored_columns(predictions, [table for _, table in tables], truths)
    named = _with_derived(stored, derivations, labels, truths)

    time_need = None
    if time is not None:
        own = _up_to(0, named, stored)
        column = own[require_column(list(own), time, "time")]
        time_need = Need.of(column, Want(time, Kind.TIME, timezone))
        if period_of and any(starmap(_names_period, conditions_of(options).items())):
            compute = partial(_periods, period_of)
            named.setdefault(PERIOD_COLUMN, Computed(PERIOD_COLUMN, {"time": time_need}, compute))
    joins = [
        _join(number, given, table, _up_to(number - 1, named, stored), time_need)
        for number, (given, table) in enumerate(tables, start=1)
    ]
    truth_columns = [named[require_column(list(named), truth, "truth")] for truth in truths]
    has_absent = labels is not None and labels.absent is not None
    if labels:
        options = _keeping_unlabelled(options, named, truth_columns[0], has_absent)
    options = _with_classes(options, named)
    source = JoinedSource(
        [*predictions.description, *(name for _, table in tables for name in table.description)],
        named,
        TableReader(predictions, options, time_need),
        joins,
        has_absent,
        derived_truths=[c for c in truth_columns if isinstance(c, Computed) and not has_absent],
    )
    return source, options


def conditions_of(options: ColumnOptions) -> dict[str, str]:
    """The SQL that selects rows, by its option. Only `explain` has `before` and `after`."""
    given = {name: getattr(options, name, None) for name in ("where", "before", "after")}
    return {name: sql for name, sql in given.items() if sql}


def _names_period(name: str, sql: str) -> bool:
    return bool(find_column(RowSql.parse(sql, name).names, PERIOD_COLUMN))


def _periods(period_of: Callable[[pl.Expr], pl.Expr], rows: pl.DataFrame) -> pl.Series:
    return rows.select(period_of(pl.first())).to_series()


def _present(inputs: Sequence[str]) -> list[str]:
    return [name for name in inputs if not _is_empty_folder(Path(name))]


def _is_empty_folder(path: Path) -> bool:
    """Hidden files do not count, such as _SUCCESS or those in a writer's _temporary folder."""
    if not path.is_dir():
        return False
    _, names = list_local(str(path))
    return all(any(map(is_hidden, PurePath(name).parts)) for name in names or ())


def _stored_columns(
    predictions: TableSource, tables: Sequence[TableSource], truths: Sequence[str]
) -> dict[str, SourceColumn]:
    """A name belongs to the first table that has it, but the labels' truth beats a placeholder."""
    named: dict[str, SourceColumn] = {name: Stored(0, name) for name in predictions.columns}
    for truth in truths:
        if find_column(tables[0].columns, truth):
            named = {name: one for name, one in named.items() if not find_column([name], truth)}
    for number, table in enumerate(tables, start=1):
        earlier = list(named)
        named |= {n: Stored(number, n) for n in table.columns if not find_column(earlier, n)}
    return named


def _with_derived(
    stored: Mapping[str, SourceColumn],
    derivations: Sequence[str],
    labels: Labels | None,
    truths: Sequence[str],
) -> dict[str, SourceColumn]:
    """`absent` fills a truth as soon as it is defined, so that later derivations see the result."""
    named = dict(stored)
    names = [derived_name(given) for given in derivations]

    def fill(truth: str) -> None:
        if labels and labels.absent is not None:
            named[truth] = with_absent(named[truth], Match(LABELS), labels.absent)

    theirs = [name for name, column in stored.items() if column.table == LABELS]
    for truth in truths:
        if not find_column(names, truth):
            fill(require_column(theirs, truth, "truth", "the labels"))
    for place, (name, given) in enumerate(zip(names, derivations, strict=True)):
        named[name] = derive(given, named)
        if find_column(truths, name) and name not in names[place + 1 :]:
            fill(name)
    return named


def _up_to(
    table: int, named: Mapping[str, SourceColumn], stored: Mapping[str, SourceColumn]
) -> dict[str, SourceColumn]:
    """The columns that exist once this table is joined."""
    return {n: one for some in (stored, named) for n, one in some.items() if one.table <= table}


def _sides(key: str, columns: Sequence[str]) -> tuple[str, str]:
    ours, sign, theirs = key.partition("=")
    return (ours.strip(), theirs.strip()) if sign and key not in columns else (key, key)


def _join(
    number: int,
    given: Lookup,
    table: TableSource,
    earlier: Mapping[str, SourceColumn],
    time: Need | None,
) -> Join:
    is_labels = isinstance(given, Labels)
    title = "the labels" if is_labels else f"the lookup {listing(table.description, most=2)}"
    on = "on" if given.inputs else "id"  # Only a job file names `inputs`, and has `on`.
    ours, theirs = {}, {}
    for place, key in enumerate(given.on):
        left, right = _sides(key, list(earlier))
        column = earlier[require_column(list(earlier), left, on, "the predictions")]
        name = require_column(table.columns, right, on, title)
        want = time.want if time and column == time.column else Want(name, Kind.ID)
        ours[f"join {number} key {place}"] = Need.of(column, want)
        theirs[f"join {number} key {place}"] = Want(name, want.kind, want.timezone)
    latest = given.latest and require_column(table.columns, given.latest, "latest", title)
    if latest:
        remedy = f"They have the same {latest!r} too. Keep one of them."
    elif on == "id":
        remedy = "Keep one for each key, or use a job file, where `latest` picks the newest."
    else:
        remedy = (
            "Keep one for each key, or name the column that orders them as `latest`. "
            "If ids recur from period to period, add the time column to `on`."
        )
    keys = JoinKeys({key: want.column for key, want in theirs.items()}, title, remedy)
    return Join(table, keys, ours, theirs, latest or None, is_labels)


def _keeping_unlabelled(
    options: OptionsT, named: dict[str, SourceColumn], truth: SourceColumn, has_absent: bool
) -> OptionsT:
    """A row that `where` cannot judge without its label is unlabelled, not unwanted."""
    if not options.where:
        return options
    where = RowSql.parse(options.where, "where")
    used = [named[where.column(list(named), name)] for name in where.names]
    if not any(origin.table == LABELS for column in used for origin in origins(column)):
        return options
    is_unlabelled = f"{sql_name(truth.name)} IS NULL"
    if has_absent:
        match = Match(LABELS)
        named[match.name] = match
        is_unlabelled = f"{sql_name(match.name)} IS NOT TRUE"
    return replace(options, where=f"COALESCE(({options.where}\n), {is_unlabelled})")


def _with_classes(options: OptionsT, named: dict[str, SourceColumn]) -> OptionsT:
    """Turns a list of class scores into a column for each class."""
    if not options.classes:
        return options
    columns = class_columns([str(one) for one in options.classes], options.class_score, named)
    named |= {column.name: column for column in columns.values()}
    scores = tuple(f"{label}={column.name}" for label, column in columns.items())
    return replace(options, class_score=scores)
