"""Loads both sides as one dataset, and numbers each segment's two groups."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from evalframe._changes.options import ExplainOptions
from evalframe._changes.source import AFTER, BEFORE, BOTH, SidedSource
from evalframe._dataset.cautions import SIDE
from evalframe._dataset.dataset import Dataset
from evalframe._dataset.exclusions import NoRows
from evalframe._dataset.roles import Grouping, Roles, with_groups
from evalframe._errors import InputError
from evalframe._evaluation.loading import load_dataset, roles_of
from evalframe._interface import option
from evalframe._options import Options
from evalframe._records import record
from evalframe._search.columns import NoColumns, choose_columns
from evalframe._search.options import SearchOptions
from evalframe._source import Engine
from evalframe._tables import GROUP_COLUMNS, OVERALL, UNDIVIDED
from evalframe._totals.group_index import NO_GROUP, GroupedRows, GroupIndex, Level
from evalframe._totals.kernels.arrays import Array


@record
class Sides:
    """Segment s has the group 2s before, and 2s + 1 after."""

    dataset: Dataset
    segments: pl.DataFrame
    """The group columns and `model_code`. Row m is all the rows of model m."""
    counts: pl.DataFrame
    """For each group, the columns of `Groups.table` that count its rows."""
    rows: GroupedRows
    """The first level is the overall one, and each other is a grouping."""

    @cached_property
    def models(self) -> Array:
        """Each segment's model, which is also the number of its overall segment."""
        return self.segments["model_code"].to_numpy()

    @property
    def n_models(self) -> int:
        return len(self.dataset.models)

    @cached_property
    @np.errstate(all="ignore")
    def shares(self) -> Array:
        """By segment and side: its share of that side's weight."""
        weights = self.counts["weight"].to_numpy().reshape(-1, 2)
        return np.asarray(weights / weights[self.models])

    @property
    def is_clustered(self) -> bool:
        """An example that lies on both sides is a cluster of two rows."""
        return bool(self.dataset.roles.cluster or self.dataset.ids_recur)


def load_sides(source: SidedSource, options: ExplainOptions, engine: Engine) -> Sides:
    roles = _roles(source, options, engine)
    try:
        dataset = load_dataset(
            source, roles, options, engine, is_resampled=True, keeps_hashes=False
        )
    except NoRows:
        raise _selects_nothing(options, "before", "after") from None
    groups = dataset.groups.table.with_row_index("group").filter(
        pl.col("fold").is_not_null(), ~pl.col("is_train"), grain="all"
    )
    _check_sides(groups.filter(segment_by=OVERALL), options)

    keys = [name for name in GROUP_COLUMNS if name not in ("fold", "period")]
    overall = pl.DataFrame({"model": dataset.models}).with_columns(
        grain=pl.lit("all"), segment_by=pl.lit(OVERALL), segment=pl.lit(OVERALL)
    )
    parts = groups.filter(pl.col("segment_by") != OVERALL).select(*keys, "model_code")
    segments = pl.concat(
        [overall.with_row_index("model_code"), parts.unique(maintain_order=True)],
        how="diagonal_relaxed",
    )
    places = groups.join(segments.with_row_index("place"), keys, nulls_equal=True)
    numbers = (2 * places["place"] + (places["fold"] == str(AFTER))).to_numpy()

    def by_group(name: str) -> Array:
        values = np.zeros(2 * len(segments), places[name].to_numpy().dtype)
        values[numbers] = places[name].to_numpy()
        return values

    names = ("n", "weight", "unlabelled", "is_waiting", "is_incomplete")
    counts = pl.DataFrame({name: by_group(name) for name in names})
    # The last place maps NO_GROUP to itself.
    renumbered = np.full(len(dataset.groups.table) + 1, NO_GROUP, np.int32)
    renumbered[places["group"].to_numpy()] = numbers
    levels = (
        Level(level.column, renumbered[level.group_of_cell])
        for level in dataset.rows.group_index.levels
    )
    used = tuple(level for level in levels if (level.group_of_cell != NO_GROUP).any())
    rows = replace(dataset.rows, group_index=GroupIndex(used, counts["n"].to_numpy()))
    return Sides(dataset, segments, counts, rows)


def _roles(source: SidedSource, options: ExplainOptions, engine: Engine) -> Roles:
    """The side is read as a fold is, so that it parts every segment."""
    roles = roles_of(source, options)
    time = options.time or source.dating_column(engine)
    if options.period and not time:
        raise InputError(
            f"{option('period')} needs {option('time')}, the column that dates each row."
        )
    by, bins = options.by, options.bin
    if not by:
        search = SearchOptions(bin=bins, cluster=options.cluster, depth=1)
        with suppress(NoColumns):
            columns = choose_columns(
                source, replace(roles, folds=(SIDE,)), search, engine, naming="by"
            )
            by = tuple(column.name for column in columns)
            bins = tuple(f"{column.name}={column.bands}" for column in columns if column.bands)
    period = (options.period or "day") if time else None
    grouped = Options(by=by, bin=bins, time=time, period=period, timezone=options.timezone)
    roles = with_groups(roles, source.columns, grouped)
    return replace(roles, folds=(SIDE,), groupings=roles.groupings or (Grouping(UNDIVIDED, ()),))


def _check_sides(overall: pl.DataFrame, options: ExplainOptions) -> None:
    def count(side: int, rows: pl.Expr) -> int:
        return overall.filter(fold=str(side)).select(rows.max()).item() or 0

    selected = pl.col("n") + pl.col("n_excluded")
    if shared := count(BOTH, selected):
        raise InputError(
            f"{option('before', options.before)} and {option('after', options.after)} overlap: "
            f"{shared:,} rows meet both. A row can be on one side only."
        )
    for side, name in ((BEFORE, "before"), (AFTER, "after")):
        if not count(side, selected):
            raise _selects_nothing(options, name)
        if not count(side, pl.col("n")):
            raise InputError(
                f"None of the {count(side, selected):,} rows that "
                f"{option(name, getattr(options, name))} selects can be evaluated. If their labels "
                "have not come yet, explain a metric that needs none, such as mean_score."
            )


def _selects_nothing(options: ExplainOptions, *names: str) -> InputError:
    named = " and ".join(option(name, getattr(options, name)) for name in names)
    among = f" among those where {options.where}" if options.where else ""
    return InputError(f"{named} {'select' if names[1:] else 'selects'} no row to evaluate{among}.")
