"""Reads an input into checked, encoded rows and their groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset import cautions
from evalframe._dataset.bins import Edges, band_labels, quantile_edges
from evalframe._dataset.encode import Encoding, for_tuning, usable
from evalframe._dataset.exclusions import NoRows, check_counts
from evalframe._dataset.groups import Cells, Groups, find_groups
from evalframe._dataset.identity import check_ids
from evalframe._dataset.keys import Key
from evalframe._dataset.label_cautions import warn_of_labels
from evalframe._dataset.limits import LOOKS_LIKE_AN_ID, too_many_values
from evalframe._dataset.prepare import TEST, TRAIN, TUNE, Preparation, Stacking
from evalframe._dataset.profile import Profile, Profiling
from evalframe._dataset.roles import Roles, resolve_roles
from evalframe._dataset.score_cautions import warn_of_metrics, warn_of_scores
from evalframe._dataset.task import Problem, decide_problem
from evalframe._dataset.thresholds import (
    Thresholds,
    check_model_names,
    fixed_thresholds,
    parse_thresholds,
    tuned_thresholds,
)
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.selection import Metric, select
from evalframe._notices import progress
from evalframe._options import Options
from evalframe._source import Batches, Engine, Source
from evalframe._totals.group_index import GroupedRows, GroupIndex


@dataclass(frozen=True)
class Dataset:
    rows: GroupedRows
    groups: Groups
    roles: Roles
    problem: Problem
    metrics: Sequence[Metric]
    models: Sequence[str]
    """By model code."""
    thresholds: Thresholds
    profile: Profile
    edges: Mapping[str, Edges]
    ids_recur: bool
    """Whether repeated folds test an example more than once."""
    pairing_keys: Sequence[str]

    @property
    def has_scores(self) -> bool:
        return bool(self.roles.scores or self.roles.class_scores)

    @property
    def improbable(self) -> np.ndarray[tuple[int], np.dtype[np.bool]]:
        return np.array([model in self.profile.improbable for model in self.models])


def load_dataset(
    source: Source, options: Options, engine: Engine, periods_only: bool = False
) -> Dataset:
    roles = resolve_roles(source.columns, options)
    _check_pairing(roles, options)
    cautions.warn_of_index_columns(source, roles, options, engine)
    progress("Reading the input")
    preparation = Preparation.of(roles, options, source)
    prepared = source.load(engine, preparation.wants).spread(preparation).keep()

    progress("Checking the rows")
    stacking = Stacking(roles, _edges(prepared, roles, engine))
    described = _described_keys(roles, options)
    has_labels = options.task != "regression" and len(roles.truths) == 1
    profiling = Profiling(stacking, described, has_labels)
    profile = prepared.reduce(profiling, profiling.merge)
    if not profile.counts["n_read"]:
        raise NoRows(f"The input has no rows: {listing(source.description, most=3)}.")
    check_counts(profile, roles, options, periods_only)
    problem = decide_problem(roles, options, profile)
    has_scores = bool(roles.scores or roles.class_scores)
    metrics = select(options.metrics, problem.task, has_scores=has_scores)
    warn_of_labels(roles, options, problem, profile)
    keys = _keys(profile, stacking.edges)
    cautions.warn_of_keys(keys, described, roles)
    models = keys["model"].labels.to_list()
    check_model_names("baseline", [options.baseline], models, may_be_absent=periods_only)

    stacked = prepared.spread(stacking)
    count = profile.counts["rows"] * len(roles.column_models)
    ids_recur = bool(roles.ids) and check_ids(stacked, roles, keys, -(-count // engine.batch_rows))
    if roles.folds and not profile.counts["train"]:
        cautions.warn_of_ratio(roles, keys, ids_recur)
    thresholds = _thresholds(stacked, roles, options, problem, profile, keys, engine, periods_only)
    warn_of_scores(roles, options, problem, profile)
    warn_of_metrics(roles, options, metrics)

    progress("Finding the segments")
    judged = _of_parts(stacked, TEST, TRAIN) if profile.counts["tune"] else stacked
    cells = Cells.of(keys, roles)
    counted = cells.counted(judged)
    for key, (option_name, column) in described.items():
        if len(keys[key]) > LOOKS_LIKE_AN_ID and cells.with_models(key, counted) > count / 2:
            raise too_many_values(option_name, column, len(keys[key]))
    groups = find_groups(counted, cells, roles, options.period, periods_only)
    pairing_keys = [
        *(roles.id_keys or ["id0"]),
        *(key for key in keys if key not in roles.segments),
    ]
    pairing_keys.remove("model")
    is_compared = options.baseline is not None
    encoding = Encoding(
        problem,
        thresholds,
        groups.coder,
        ["example", *pairing_keys] if is_compared else [],
        options.seed if options.replicates or ids_recur or is_compared else None,
        options.exact_bootstrap,
    )
    encoded = judged.map(encoding).keep()
    prepared.release()
    rows = GroupedRows(encoded, groups.group_index, count, engine.batch_rows, engine.result_bytes)
    return Dataset(
        rows,
        groups,
        roles,
        problem,
        metrics,
        models,
        thresholds,
        profile,
        stacking.edges,
        ids_recur,
        pairing_keys,
    )


def _of_parts(batches: Batches, *parts: int) -> Batches:
    return batches.map(partial(_in_parts, parts))


def _in_parts(parts: Sequence[int], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col("part").is_in(parts)) if "part" in batch.columns else batch


def _check_pairing(roles: Roles, options: Options) -> None:
    if options.baseline is not None and roles.model and not roles.ids:
        raise InputError(
            f"{option('baseline')} compares models on the same examples, so a long table needs "
            f"{option('id')}: the column that names an example."
        )


def _edges(prepared: Batches, roles: Roles, engine: Engine) -> dict[str, Edges]:
    tested = _of_parts(prepared.spread(Stacking(roles, {})), TEST).map(usable)
    return {
        key: quantile_edges(tested, key, request, engine) if isinstance(request, int) else request
        for key, request in roles.bins.items()
    }


def _described_keys(roles: Roles, options: Options) -> dict[str, tuple[str, str]]:
    keys = {"model": ("model", roles.model or "")}
    if roles.time:
        keys["period"] = ("time", roles.time)
    if roles.role or options.tune_where:
        keys["part"] = ("role", roles.role or "")
    keys |= {key: ("fold", name) for key, name in zip(roles.fold_keys, roles.folds, strict=True)}
    return keys | {key: ("by", name) for key, name in roles.segments.items()}


def _keys(profile: Profile, edges: Mapping[str, Edges]) -> dict[str, Key]:
    return {
        key: Key.of(values, band_labels(edges[key]) if key in edges else None)
        for key, values in profile.keys.items()
    }


def _thresholds(
    stacked: Batches,
    roles: Roles,
    options: Options,
    problem: Problem,
    profile: Profile,
    keys: Mapping[str, Key],
    engine: Engine,
    periods_only: bool,
) -> Thresholds:
    request, models = parse_thresholds(options), keys["model"].labels.to_list()
    if options.threshold and not roles.scores:
        raise InputError(
            f"{option('threshold')} needs scores. Name their column with {option('score')}."
        )
    check_model_names("threshold", request.by_model, models, may_be_absent=periods_only)
    if request.tuned_by is None:
        return fixed_thresholds(
            request, models, profile.improbable, not roles.scores or bool(roles.predictions)
        )
    count = profile.counts["tune"] * len(roles.column_models)
    batches = _of_parts(stacked, TUNE).map(partial(for_tuning, problem, keys["model"]))
    group_index = GroupIndex.by_model(np.full(len(models), count))
    rows = GroupedRows(batches, group_index, count, engine.batch_rows, engine.result_bytes)
    return tuned_thresholds(request.tuned_by, rows, models)
