"""Reads an input into checked, encoded rows and their groups."""

from collections.abc import Mapping
from dataclasses import replace

from evalframe._dataset import cautions
from evalframe._dataset.bins import Edges, band_labels, quantile_edges
from evalframe._dataset.dataset import CheckedRows, Dataset, Thresholds
from evalframe._dataset.encode import Encoding
from evalframe._dataset.exclusions import NoRows, check_counts
from evalframe._dataset.groups import Cells, Groups, find_groups
from evalframe._dataset.identity import recur_across_folds, refuse_duplicates
from evalframe._dataset.keys import Key
from evalframe._dataset.limits import LOOKS_LIKE_AN_ID, too_many_values
from evalframe._dataset.other_columns import check_metric_columns, metric_columns
from evalframe._dataset.prepare import (
    TEST,
    TRAIN,
    Preparation,
    Stacking,
    in_splits,
    usable,
    weighing_something,
)
from evalframe._dataset.profile import Profile, Profiling
from evalframe._dataset.roles import Roles, resolve_roles
from evalframe._dataset.windows import Periods
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.selection import need_truth
from evalframe._notices import progress
from evalframe._options import ColumnOptions
from evalframe._source import Batches, Engine, Source, count_rows
from evalframe._tasks import TASKS, decide_task, known_task, task_columns
from evalframe._totals.group_index import GroupedRows


def roles_of(source: Source, options: ColumnOptions) -> Roles:
    read = [*task_columns(source.columns, options), *metric_columns(source.columns, options)]
    roles = resolve_roles(source.columns, options, read)
    return roles if need_truth(options.metrics, options.task) else roles.keeping_unlabelled()


def load_dataset(
    source: Source,
    roles: Roles,
    options: ColumnOptions,
    engine: Engine,
    *,
    is_resampled: bool,
    keeps_hashes: bool,
    keeps_ids: bool = False,
    periods_only: bool = False,
    periods: Periods | None = None,
) -> Dataset:
    """Runs the passes from Prepare to Encode.

    Rows that may be resampled get a `bucket`, or with `keeps_hashes` a whole `unit_hash`.
    `keeps_ids` carries the ids along, for the `worst` table.
    """
    _check_pairing(roles, options)
    cautions.warn_of_index_columns(source, roles, options, engine)
    progress("Reading the input")
    preparation = Preparation.of(roles, options, source, is_resampled or keeps_ids)
    prepared = source.load(engine, preparation.wants).spread(preparation).keep()

    progress("Checking the rows")
    stacking = Stacking(roles, _edges(prepared, roles, engine))
    described = _described_keys(roles, options)
    possible = [known] if (known := known_task(options)) else TASKS.values()
    profiling = Profiling(stacking, described, [task.count for task in possible])
    profile = prepared.reduce(profiling, profiling.merge)
    if not profile.counts["n_read"]:
        raise NoRows(f"The input has no rows: {listing(source.description, most=3)}.")
    check_counts(profile, roles, options, periods_only)
    task = decide_task(roles, options, profile)
    metrics = task.metrics(options.metrics, roles)
    check_metric_columns(metrics, roles, source.columns)
    keys = _keys(profile, stacking.edges)
    cautions.warn_of_keys(keys, described, roles)
    rows = CheckedRows(
        prepared.spread(stacking), roles, profile, keys, source, engine, periods_only
    )
    rows.check_models("baseline", [options.baseline])
    if roles.ids:
        counted = rows.batches.map(weighing_something) if roles.query else rows.batches
        refuse_duplicates(counted, roles, keys, rows.partitions)
    units = task.units(rows)
    ids_recur = recur_across_folds(units, roles, keys["model"], rows.partitions)
    if roles.folds and not profile.counts["train"]:
        cautions.warn_of_ratio(roles, keys, ids_recur)
    thresholds = task.thresholds(rows, options) or Thresholds.unused(len(rows.models))

    ids = roles.of_units.id_keys or ["id0"]
    pairing_keys = [*ids, *(key for key in keys if key != "model" and key not in roles.segments)]
    is_compared = options.baseline is not None

    def encoded(rows: CheckedRows, units: Batches) -> Dataset:
        roles = rows.roles.of_units
        count = count_rows(units) if roles.query else rows.count
        judged = in_splits(units, TEST, TRAIN) if profile.counts["tune"] else units
        groups = _groups(judged, count, rows, described, periods or Periods())
        encoding = Encoding(
            task,
            thresholds,
            groups.coder,
            ["example", *pairing_keys] if is_compared else ids if keeps_ids else [],
            options.seed if is_resampled or ids_recur or is_compared else None,
            keeps_hashes,
            [] if roles.needs_truth else [column.key for column in roles.of("truth")],
        )
        batches = judged.map(encoding).keep()
        units.release()
        return Dataset(
            GroupedRows(batches, groups.group_index, count, engine.batch_rows, engine.result_bytes),
            groups,
            roles,
            task,
            metrics,
            rows.models,
            thresholds,
            profile,
            stacking.edges,
            ids_recur,
            pairing_keys,
        )

    progress("Finding the segments")
    dataset = encoded(rows, units)
    if roles.needs_truth and not all(one.needs_truth for one in metrics):
        # Metrics that need no truth also cover the unlabelled rows, so encode those too. Rows that
        # are left out already have groups, so both datasets number the groups alike.
        wider = replace(stacking, roles=roles.keeping_unlabelled())
        every_row = replace(rows, batches=prepared.spread(wider), roles=wider.roles)
        dataset = replace(dataset, with_unlabelled=encoded(every_row, task.units(every_row)))
    prepared.release()
    task.warn(dataset, options)
    return dataset


def _groups(
    units: Batches,
    count: int,
    rows: CheckedRows,
    described: Mapping[str, tuple[str, str]],
    periods: Periods,
) -> Groups:
    cells = Cells.of(rows.keys, rows.roles)
    counted = cells.counted(units)
    for key, (option_name, column) in described.items():
        values = len(rows.keys[key])
        if values > LOOKS_LIKE_AN_ID and cells.with_models(key, counted) > count / 2:
            raise too_many_values(option_name, column, values)
    return find_groups(counted, cells, rows.roles, rows.periods_only, periods)


def _check_pairing(roles: Roles, options: ColumnOptions) -> None:
    if options.baseline is not None and roles.model and not roles.of_units.ids:
        raise InputError(
            f"{option('baseline')} compares models on the same examples, so a long table needs "
            f"{option('id')}: the column that names an example."
        )


def _edges(prepared: Batches, roles: Roles, engine: Engine) -> dict[str, Edges]:
    """The edges of each `--bin` column's bands. Quantiles are those of the usable test rows."""
    tested = (
        in_splits(prepared.spread(Stacking(roles, {})), TEST).map(usable).map(weighing_something)
    )
    return {
        key: quantile_edges(tested, key, request, engine) if isinstance(request, int) else request
        for key, request in roles.bins.items()
    }


def _described_keys(roles: Roles, options: ColumnOptions) -> dict[str, tuple[str, str]]:
    """The columns that make groups, each with its option and its name in the input."""
    keys = {"model": ("model", roles.model or "")}
    if roles.time:
        keys["period"] = ("time", roles.time.column)
    if roles.role or options.tune_where:
        keys["split"] = ("role", roles.role or "")
    keys |= {key: ("fold", name) for key, name in zip(roles.fold_keys, roles.folds, strict=True)}
    return keys | {key: ("by", want.column) for key, want in roles.segments.items()}


def _keys(profile: Profile, edges: Mapping[str, Edges]) -> dict[str, Key]:
    return {
        key: Key.of(values, band_labels(edges[key]) if key in edges else None)
        for key, values in profile.keys.items()
    }
