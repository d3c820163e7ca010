"""One search, from a source to its findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalframe._dataset.limits import check_output
from evalframe._errors import InputError
from evalframe._evaluation.loading import roles_of
from evalframe._inputs import TableSource
from evalframe._interface import option
from evalframe._metrics.formula import STATUSES
from evalframe._notices import progress
from evalframe._options import TaskName
from evalframe._search.candidates import Candidates, crossings_of, find_candidates
from evalframe._search.cautions import Caution, Cautions, check_prevalence
from evalframe._search.columns import choose_columns
from evalframe._search.evidence import p_value
from evalframe._search.findings import Finding, describe, ranked
from evalframe._search.gauge import Gauge, Reading
from evalframe._search.judge import Judge
from evalframe._search.metric import subject_of, undefined, unfit_reason
from evalframe._search.options import SearchOptions
from evalframe._search.peeling import MOST_FINDINGS, peel
from evalframe._search.space import Space, check_shared, load_space
from evalframe._search.yardstick import Yardstick, read_decoys
from evalframe._source import Engine
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import ViewMetrics


@dataclass(frozen=True)
class Scope:
    """What was searched. Stored, since an empty table of findings says none of it."""

    metric: str
    models: list[str]
    columns: list[str]
    segments: int
    """Counted once for each model and target."""
    cautions: list[Caution]


class SearchSettings(SearchOptions, frozen=True, kw_only=True):
    searched: Scope


@dataclass(frozen=True)
class Search:
    findings: pl.DataFrame
    """The `slices` table, but for `run_id`."""
    task: TaskName
    scope: Scope
    n_read: int
    n_used: int
    exclusions: Mapping[str, int]


@dataclass(frozen=True)
class _Model:
    model_code: int
    gauge: Gauge
    candidates: Candidates
    whole: Reading

    @property
    def targets(self) -> Array:
        return np.flatnonzero((self.whole.status == 0).all(axis=0))


def search_source(source: TableSource, options: SearchOptions, engine: Engine) -> Search:
    roles = roles_of(source, options)
    columns = choose_columns(source, roles, options, engine)
    space = load_space(source, roles, columns, options, engine)
    cautions = Cautions()
    subject = subject_of(space.dataset, options, cautions)
    # Undefined values travel as NaN, and every test reads that as no evidence.
    with np.errstate(all="ignore"):
        models = _models(space, subject, options, cautions)
        tried = sum((len(model.candidates) - 1) * model.targets.size for model in models)
        if tried:
            first = models[0]
            check_prevalence(first.gauge, first.candidates[:1], space.dataset.has_scores, cautions)
        else:
            cautions.add(
                "There is no segment to try.",
                f"With {option('min_rows', options.min_rows)}, none is large enough and leaves "
                "others to compare with.",
            )
        found = [one for own in models for one in _findings(space, own, tried, options, cautions)]
    space.batches.release()
    profile = space.dataset.profile
    findings = ranked(found, cautions)
    scope = Scope(
        subject.metrics[0].label,
        [space.dataset.models[model.model_code] for model in models],
        [feature.name for feature in space.features],
        tried,
        cautions.given,
    )
    task, counts = space.dataset.task.name, profile.counts
    return Search(findings, task, scope, counts["n_read"], counts["used"], profile.exclusions)


def _models(
    space: Space, subject: ViewMetrics, options: SearchOptions, cautions: Cautions
) -> list[_Model]:
    """Those that the metric is defined for."""
    dataset, (metric,) = space.dataset, subject.metrics
    crossings = crossings_of(space.features, options.depth, len(space.model_codes))
    models, refusals = [], []
    for model_code in space.model_codes:
        progress(f"Counting the segments of {dataset.models[model_code]}")
        batches = space.rows_of(model_code)
        candidates = find_candidates(batches, crossings, options.min_rows)
        check_shared(space, model_code, candidates.n[0])
        check_output(
            "segments'",
            len(candidates) * len(subject.targets) * space.copies,
            dataset.rows.result_bytes,
            f"Lower {option('depth')}, raise {option('min_rows')}, or name fewer columns with "
            f"{option('column')}",
        )
        rows = replace(dataset.rows, batches=batches, count=int(candidates.n[0]) * space.copies)
        gauge = Gauge(subject, rows, space.copies, options.cluster is not None, options.seed)
        whole = gauge.of_candidates(candidates[:1], resampled=gauge.needs_bootstrap)
        model = _Model(model_code, gauge, candidates, whole)
        involved = [model_code] if space.baseline is None else [model_code, space.baseline]
        reason = unfit_reason(dataset, metric, involved) if candidates.n[0] else "too_few_rows"
        if reason or not model.targets.size:
            reason = reason or STATUSES[whole.status.max()]
            refusals.append(undefined(metric, dataset.models[model_code], reason))
        else:
            models.append(model)
    if not models:
        raise InputError(" ".join(refusals[0]))
    for refusal in refusals:
        cautions.add(*refusal)
    return models


def _findings(
    space: Space, model: _Model, tried: int, options: SearchOptions, cautions: Cautions
) -> Iterator[Finding]:
    if len(model.candidates) == 1:
        return
    gauge, name, n = model.gauge, space.dataset.models[model.model_code], int(model.candidates.n[0])
    progress(f"Measuring {len(model.candidates) - 1:,} segments of {name}")
    readings = gauge.of_candidates(model.candidates)
    decoys = read_decoys(gauge, n, options.min_rows)
    for target in model.targets:
        whole = model.whole[:, target]
        yardstick = Yardstick.of(gauge, whole, [some[:, target] for some in decoys])
        judge = Judge(gauge, target, whole, n, yardstick, (1 - options.confidence) / tried)
        _warn_if_behind(judge, name, options, cautions)
        pool, reading = _shortlist(judge, model.candidates, readings[:, target])
        if gauge.is_clustered and len(pool) > 1:
            # Only a bootstrap tells how many clusters a segment's rows amount to.
            resampled = gauge.of_candidates(pool, resampled=True)[:, target]
            pool, reading = _shortlist(judge, pool, resampled)
        progress(f"Testing {len(pool) - 1:,} segments of {name}")
        if peeled := peel(judge, pool, reading):
            yield from describe(space, model.model_code, judge, peeled, tried, options)
            if peeled.has_more:
                cautions.add(
                    f"{name!r} may have more weak segments than those listed, since a search "
                    f"stops at {MOST_FINDINGS}.",
                    f"Leave those out with {option('where')} to see the next.",
                )


def _shortlist(
    judge: Judge, candidates: Candidates, reading: Reading
) -> tuple[Candidates, Reading]:
    is_kept = judge.could_pass(reading)
    is_kept[0] = True
    return candidates[is_kept], reading[np.repeat(is_kept, judge.gauge.copies)]


def _warn_if_behind(judge: Judge, model: str, options: SearchOptions, cautions: Cautions) -> None:
    if judge.is_paired and p_value(judge.screen(judge.whole), judge.whole.units[0]) < judge.level:
        cautions.add(
            f"{model!r} is worse than {options.baseline!r} over all the rows.",
            "A large segment may be listed for that alone.",
        )
