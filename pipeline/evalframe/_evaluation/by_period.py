"""Evaluates several periods at the cost of one, with the result that each would have alone.

An evaluation decides some things from all its rows, such as the classes and the default threshold.
So only periods that would decide them alike are evaluated together.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from evalframe._dataset.prepare import Preparation, Stacking
from evalframe._dataset.profile import Profile, Profiling
from evalframe._dataset.roles import Roles, with_groups
from evalframe._evaluation.loading import roles_of
from evalframe._options import Options
from evalframe._source import Engine, Kind, Source, Want
from evalframe._tables import RowCounts

Profiles = dict[date, Profile]


def wants_of(source: Source, options: Options) -> Mapping[str, Want]:
    """Every column that an evaluation with these options may load."""
    return Preparation.of(_roles(source, options), options, source, is_resampled=True).wants


def depends_on_neighbours(options: Options) -> bool:
    """Whether periods must be evaluated one by one, because no profile shows what they decide.

    Those decisions are whether ids recur across folds, which rows make a query, and whether
    every value is 0 or 1.
    """
    return bool(options.fold or options.query or options.value)


def alike_periods(
    source: Source, options: Options, engine: Engine, periods_of: Callable[[pl.Expr], pl.Expr]
) -> Iterable[dict[date, RowCounts]]:
    """The source's periods, in sets that may be evaluated together. Bands must have fixed edges."""
    roles = _roles(source, options)
    preparation = replace(Preparation.of(roles, options, source, False), hashes_rows=False)
    edges = {key: one for key, one in roles.bins.items() if not isinstance(one, int)}
    # A period that lacks the reference segment gets a warning, so then segments must match too.
    segments = roles.segments if options.reference else {}
    keys = {"model": ("model", roles.model or "")}
    keys |= {key: ("by", want.column) for key, want in segments.items()}
    profiling = Profiling(Stacking(roles, edges), keys, counters=())
    profiles = source.load(engine, preparation.wants).reduce(
        partial(_profile_each, periods_of, preparation, profiling), partial(_merged, profiling)
    )
    alike: dict[Hashable, dict[date, RowCounts]] = defaultdict(dict)
    for period, profile in sorted(profiles.items()):
        alike[_decisive(profile, roles)][period] = profile.row_counts
    return alike.values()


def _roles(source: Source, options: Options) -> Roles:
    return with_groups(roles_of(source, options), source.columns, options)


def _profile_each(
    periods_of: Callable[[pl.Expr], pl.Expr],
    preparation: Preparation,
    profiling: Profiling,
    batch: pl.DataFrame,
) -> Profiles:
    return {
        period: profiling.merge(list(map(profiling, preparation(rows))))
        for (period,), rows in batch.group_by(periods_of(pl.col("period")).alias("its period"))
    }


def _merged(profiling: Profiling, parts: list[Profiles]) -> Profiles:
    by_period = defaultdict(list)
    for part in parts:
        for period, profile in part.items():
            by_period[period].append(profile)
    return {period: profiling.merge(own) for period, own in by_period.items()}


def _decisive(profile: Profile, roles: Roles) -> Hashable:
    """All that an evaluation's results, errors and warnings take from the profile."""
    has_labels = any(column.kind is Kind.VALUE for column in roles.columns.values())
    return (
        (profile.truth, profile.prediction) if has_labels else None,
        profile.improbable,
        tuple(frozenset(values) for values in profile.keys.values()),
        frozenset(name for name, count in profile.counts.items() if count),
        profile.counts["rows"] == profile.counts["train"],
    )
