"""One search, from a source to its findings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from evalframe._dataset.limits import check_output
from evalframe._errors import InputError
from evalframe._evaluation.loading import roles_of
from evalframe._inference.multiplicity import Family
from evalframe._interface import option
from evalframe._joining import JoinedSource
from evalframe._metrics.formula import STATUSES
from evalframe._notices import progress
from evalframe._options import TaskName
from evalframe._records import record
from evalframe._search.candidates import Candidates, crossings_of, find_candidates
from evalframe._search.cautions import Caution, Cautions, check_prevalence
from evalframe._search.columns import choose_columns
from evalframe._search.covering import MOST_FINDINGS, select
from evalframe._search.estimator import Estimator, GroupEstimates
from evalframe._search.findings import Finding, describe, ranked
from evalframe._search.metric import chosen_metric, undefined, unfit_reason
from evalframe._search.null_distribution import NullDistribution, estimate_random_segments
from evalframe._search.options import SearchOptions
from evalframe._search.significance import SegmentTester
from evalframe._search.space import Space, check_shared, load_space
from evalframe._source import Engine
from evalframe._tables import RowCounts
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import ViewMetrics


@record
class SearchScope:
    """What was searched. It is stored with the run, because an empty table would not show it."""

    metric: str
    models: list[str]
    columns: list[str]
    segments: int
    """Counted once for each model and target."""
    cautions: list[Caution]


class SearchSettings(SearchOptions, frozen=True, kw_only=True):
    searched: SearchScope


@record
class Search:
    findings: pl.DataFrame
    """The `slices` table, but for `run_id`."""
    task: TaskName
    scope: SearchScope
    counts: RowCounts


@record
class _Model:
    model_code: int
    estimator: Estimator
    candidates: Candidates
    whole: GroupEstimates

    @property
    def targets(self) -> Array:
        return np.flatnonzero((self.whole.status == 0).all(axis=0))


def search_source(source: JoinedSource, options: SearchOptions, engine: Engine) -> Search:
    roles = roles_of(source, options)
    columns = choose_columns(source, roles, options, engine)
    space = load_space(source, roles, columns, options, engine)
    cautions = Cautions()
    view_metrics = chosen_metric(space.dataset, options, cautions)
    # Undefined values travel as NaN, and every test reads that as no evidence.
    with np.errstate(all="ignore"):
        models = _models(space, view_metrics, options, cautions)
        tried = sum((len(model.candidates) - 1) * model.targets.size for model in models)
        if tried:
            first = models[0]
            check_prevalence(
                first.estimator, first.candidates[:1], space.dataset.has_scores, cautions
            )
        else:
            cautions.add(
                "There is no segment to try.",
                f"With {option('min_rows', options.min_rows)}, none is large enough and leaves "
                "others to compare with.",
            )
        found = [one for own in models for one in _findings(space, own, tried, options, cautions)]
    space.batches.release()
    findings = ranked(found, cautions)
    scope = SearchScope(
        view_metrics.metrics[0].label,
        [space.dataset.models[model.model_code] for model in models],
        [feature.name for feature in space.features],
        tried,
        cautions.given,
    )
    return Search(findings, space.dataset.task.name, scope, space.dataset.profile.row_counts)


def _models(
    space: Space, view_metrics: ViewMetrics, options: SearchOptions, cautions: Cautions
) -> list[_Model]:
    """The models for which the metric is defined."""
    dataset, (metric,) = space.dataset, view_metrics.metrics
    crossings = crossings_of(space.features, options.depth, len(space.model_codes))
    models, refusals = [], []
    for model_code in space.model_codes:
        progress(f"Counting the segments of {dataset.models[model_code]}")
        batches = space.rows_of(model_code)
        candidates = find_candidates(batches, crossings, options.min_rows)
        check_shared(space, model_code, candidates.n[0])
        check_output(
            "segments'",
            len(candidates) * len(view_metrics.targets) * space.copies,
            dataset.rows.result_bytes,
            f"Lower {option('depth')}, raise {option('min_rows')}, or name fewer columns with "
            f"{option('column')}",
        )
        rows = replace(dataset.rows, batches=batches, count=int(candidates.n[0]) * space.copies)
        estimator = Estimator(
            view_metrics, rows, space.copies, options.cluster is not None, options.seed
        )
        whole = estimator.of_candidates(candidates[:1], resampled=estimator.needs_bootstrap)
        model = _Model(model_code, estimator, candidates, whole)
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
    estimator, name, n = (
        model.estimator,
        space.dataset.models[model.model_code],
        int(model.candidates.n[0]),
    )
    progress(f"Measuring {len(model.candidates) - 1:,} segments of {name}")
    of_all = estimator.of_candidates(model.candidates)
    random = estimate_random_segments(estimator, n, options.min_rows)
    family = Family(options.confidence, tried)
    for target in model.targets:
        whole = model.whole[:, target]
        null = NullDistribution.fit(whole, [some[:, target] for some in random], family)
        tester = SegmentTester(estimator, target, whole, n, null, family)
        _warn_if_behind(tester, name, options, cautions)
        pool, estimates = _shortlist(tester, model.candidates, of_all[:, target])
        if estimator.is_clustered and len(pool) > 1:
            # Only a bootstrap tells how many clusters a segment's rows amount to.
            resampled = estimator.of_candidates(pool, resampled=True)[:, target]
            pool, estimates = _shortlist(tester, pool, resampled)
        progress(f"Testing {len(pool) - 1:,} segments of {name}")
        if selection := select(tester, pool, estimates):
            yield from describe(space, model.model_code, tester, selection, options)
            if selection.has_more:
                cautions.add(
                    f"{name!r} may have more weak segments than those listed, since a search "
                    f"stops at {MOST_FINDINGS}.",
                    f"Leave those out with {option('where')} to see the next.",
                )


def _shortlist(
    tester: SegmentTester, candidates: Candidates, estimates: GroupEstimates
) -> tuple[Candidates, GroupEstimates]:
    is_kept = tester.could_pass(estimates)
    is_kept[0] = True
    return candidates[is_kept], estimates[np.repeat(is_kept, tester.estimator.copies)]


def _warn_if_behind(
    tester: SegmentTester, model: str, options: SearchOptions, cautions: Cautions
) -> None:
    if tester.estimator.is_paired and tester.screen(tester.whole).is_significant[0]:
        cautions.add(
            f"{model!r} is worse than {options.baseline!r} over all the rows.",
            "A large segment may be listed for that alone.",
        )
