"""Which of the input's columns plays which part."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from evalframe._dataset.bins import BinRequest, parse_bins
from evalframe._dataset.limits import MOST_CROSSED
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._options import ColumnOptions, Grain, Options
from evalframe._records import record
from evalframe._source import Kind, Want, find_column, require_column


@record
class TaskColumn:
    """An input column that holds a truth or a model's output."""

    option: str
    """The option that names such columns."""
    name: str
    key: str
    """Its name in the rows that the task is given. The models of a wide table share keys."""
    kind: Kind
    missing: str | None
    """Which of `prepare.REASONS` leaves out a row that has no value here. None keeps the row."""
    model: str | None = None
    """The model that it belongs to, or None if it serves them all."""
    label: str = ""
    """What the option calls it, such as the class of a class score."""


@record
class Grouping:
    name: str
    """The columns as the user gave them."""
    keys: tuple[str, ...]


@record
class Roles:
    columns: Mapping[str, TaskColumn]
    """By the name that each is read under."""
    model: str | None
    weight: str | None
    ids: tuple[str, ...]
    cluster: str | None
    role: str | None
    query: str | None = None
    """A query's rows make one unit. The `ids` then need only differ within each query."""
    time: Want | None = None
    period: Grain | None = None
    rolling: tuple[int, ...] = ()
    past: int | None = None
    folds: tuple[str, ...] = ()
    segments: Mapping[str, Want] = field(default_factory=dict)
    """The columns that make segments, by the name that each is read under."""
    groupings: tuple[Grouping, ...] = ()
    bins: Mapping[str, BinRequest] = field(default_factory=dict)
    """For those of the `segments` that are cut into bands."""
    needs_truth: bool = True

    def keeping_unlabelled(self) -> "Roles":
        """The roles for metrics that need no truth, so that no row is left out for lacking one."""
        columns = {
            key: replace(column, missing=None) if column.option == "truth" else column
            for key, column in self.columns.items()
        }
        return replace(self, columns=columns, needs_truth=False)

    @property
    def of_units(self) -> "Roles":
        """The roles once each query's rows are one unit, whose id is the query."""
        return replace(self, ids=(self.query,)) if self.query else self

    def of(self, option_name: str) -> list[TaskColumn]:
        return [column for column in self.columns.values() if column.option == option_name]

    @property
    def truths(self) -> list[str]:
        return [column.name for column in self.of("truth")]

    @property
    def scores(self) -> list[str]:
        return [column.name for column in self.of("score")]

    @property
    def predictions(self) -> list[str]:
        return [column.name for column in self.of("prediction")]

    @property
    def class_scores(self) -> dict[str, str]:
        return {column.label: column.name for column in self.of("class_score")}

    @property
    def has_scores(self) -> bool:
        return bool(self.scores or self.class_scores)

    @property
    def column_models(self) -> list[str]:
        """The models that each row holds, named after their columns."""
        models = (column.model for column in self.columns.values())
        return list(dict.fromkeys(model for model in models if model is not None))

    @property
    def fold_keys(self) -> list[str]:
        return [f"fold{index}" for index in range(len(self.folds))]

    @property
    def id_keys(self) -> list[str]:
        return [f"id{index}" for index in range(len(self.ids))]

    @property
    def row_names(self) -> dict[str, str]:
        """The columns that together name a row, by their keys."""
        query = {"query": self.query} if self.query else {}
        return query | dict(zip(self.id_keys, self.ids, strict=True))


def resolve_roles(
    columns: Sequence[str], options: ColumnOptions, task_columns: Sequence[TaskColumn]
) -> Roles:
    """The roles that every command has. `with_groups` adds those that only evaluations have."""

    def one(name: str | None, option_name: str) -> str | None:
        return None if name is None else require_column(columns, name, option_name)

    is_wide = len({column.model for column in task_columns} - {None}) > 1
    query = one(options.query, "query")
    # A column of scores may itself be called `model`.
    outputs = set() if options.model else {column.name for column in task_columns}
    others = [name for name in columns if name not in outputs]
    return Roles(
        {f"column{place}": column for place, column in enumerate(task_columns)},
        _model(others, options.model, is_wide),
        one(options.weight, "weight"),
        tuple(name for name in several_columns(columns, options.id, "id") if name != query),
        one(options.cluster, "cluster"),
        one(options.role, "role"),
        query,
    )


def with_groups(roles: Roles, columns: Sequence[str], options: Options) -> Roles:
    if options.time is not None:
        time = Want(require_column(columns, options.time, "time"), Kind.TIME, options.timezone)
        rolling = tuple(sorted(set(options.rolling)))
        roles = replace(roles, time=time, period=options.period, rolling=rolling, past=options.past)
    segments, groupings = _groupings(columns, options.by)
    bins = _bins(columns, options.bin, segments)
    wants = {
        key: Want(name, Kind.NUMBER if key in bins else Kind.KEY) for key, name in segments.items()
    }
    folds = several_columns(columns, options.fold, "fold")
    return replace(roles, folds=folds, segments=wants, groupings=groupings, bins=bins)


def several_columns(
    columns: Sequence[str], names: Sequence[str], option_name: str, *, may_repeat: bool = False
) -> tuple[str, ...]:
    found = tuple(single_column(columns, name, option_name) for name in names)
    if not may_repeat and len(set(found)) < len(found):
        raise InputError(
            f"{option(option_name)} names a column twice: {listing(names)}. Name each once."
        )
    return found


def single_column(columns: Sequence[str], name: str, option_name: str) -> str:
    """Explains a comma-separated list, which people try here because `--by` takes one."""
    parts = name.split(",")
    if not find_column(columns, name) and all(find_column(columns, part) for part in parts):
        repeated = option(option_name, [part.strip() for part in parts])
        raise InputError(f"{option(option_name)} takes one column at a time. Write {repeated}.")
    return require_column(columns, name, option_name)


def _model(columns: Sequence[str], given: str | None, is_wide: bool) -> str | None:
    if given is not None and is_wide:
        raise InputError(
            f"{option('model')} is for a long table, and several {option('score')}, "
            f"{option('prediction')} or {option('value')} columns for a wide one. Use one or the "
            f"other, or {option('by', given)}."
        )
    if given is not None:
        return require_column(columns, given, "model")
    found = find_column(columns, "model")
    if found and is_wide:
        warn(
            f"Each column is a model, so rows are pooled over {found!r}. {option('by', found)} "
            "parts them."
        )
    return None if is_wide else found


def _groupings(
    columns: Sequence[str], by: Sequence[str]
) -> tuple[dict[str, str], tuple[Grouping, ...]]:
    keys: dict[str, str] = {}
    groupings: dict[tuple[str, ...], Grouping] = {}
    for text in by:
        names = [text] if text in columns else [name.strip() for name in text.split(",")]
        found = tuple(require_column(columns, name, "by") for name in names)
        if len(found) > MOST_CROSSED or len(set(found)) < len(found):
            raise InputError(
                f"{option('by', text)}: cross at most {MOST_CROSSED} columns, each once."
            )
        own = tuple(keys.setdefault(column, f"by{len(keys)}") for column in found)
        groupings.setdefault(found, Grouping(",".join(names), own))
    return {key: column for column, key in keys.items()}, tuple(groupings.values())


def _bins(
    columns: Sequence[str], given: Sequence[str], segments: Mapping[str, str]
) -> dict[str, BinRequest]:
    keys = {column: key for key, column in segments.items()}
    bins = {}
    for name, request in parse_bins(given).items():
        column = require_column(columns, name, "bin")
        if column not in keys:
            raise InputError(
                f"{option('bin', name)} makes bands for {option('by')}. Add {option('by', name)}."
            )
        bins[keys[column]] = request
    return bins
