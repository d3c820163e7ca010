"""Findings as rows of the `slices` table, and what a reader should know about them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from evalframe._errors import listing
from evalframe._interface import option
from evalframe._metrics.totals import SCORE, WEIGHT, spread, totals_in
from evalframe._search.cautions import Cautions
from evalframe._search.covering import Selection
from evalframe._search.options import SearchOptions
from evalframe._search.predicates import of_searched_rows
from evalframe._search.significance import SegmentTester
from evalframe._search.space import Space
from evalframe._tables import NULL_LABEL, SEGMENT_VALUES, TABLES
from evalframe._totals.accumulate import accumulate, apply
from evalframe._totals.kernels.arrays import Array

Finding = dict[str, Any]
_NARROWER = 0.95
_SUREST = 1e-6
# The smallest p-value that is told apart from 0.
_LEAST_P = 1e-300


def describe(
    space: Space,
    model_code: int,
    tester: SegmentTester,
    selection: Selection,
    options: SearchOptions,
) -> Iterator[Finding]:
    metric, tests = tester.estimator.metric, selection.tests
    features = {feature.codes: feature for feature in space.features}
    contrast, p_adjusted = tests.contrast, tester.family.adjust(tests.p)
    low, high = contrast.interval()
    is_narrow = _has_narrow_scores(tester, selection, not space.dataset.improbable[model_code])
    for place in range(len(selection.segments)):
        codes = [
            (features[key], code) for key, code in selection.segments.segment(place).codes.items()
        ]
        labels = [feature.key.labels[code] for feature, code in codes]
        conditions = [feature.predicate(code) for feature, code in codes]
        has_interval = contrast.error[place] > 0
        yield dict(zip(SEGMENT_VALUES, labels, strict=False)) | {
            "model": space.dataset.models[model_code],
            "grain": "all",
            "segment_by": ",".join(feature.name for feature, _ in codes),
            "segment": " / ".join(NULL_LABEL if label is None else label for label in labels),
            "baseline": options.baseline,
            "target": tester.estimator.view_metrics.targets[tester.target],
            "metric": metric.name,
            "parameter": metric.parameter,
            "value": contrast.estimate.value[place],
            "rest_value": contrast.reference.value[place],
            "difference": contrast.difference[place],
            "ci_low": low[place] if has_interval else None,
            "ci_high": high[place] if has_interval else None,
            "p_adjusted": max(p_adjusted[place], _LEAST_P),
            "n": int(selection.segments.n[place]),
            "predicate": " AND ".join([*of_searched_rows(options), *conditions]),
            "statistic": tests.statistic[place],
            "is_narrow": is_narrow[place],
        }


def ranked(findings: Sequence[Finding], cautions: Cautions) -> pl.DataFrame:
    in_order = sorted(findings, key=lambda one: (one["p_adjusted"], -one["statistic"]))
    rows = [finding | {"rank": rank} for rank, finding in enumerate(in_order, start=1)]
    if narrow := [f"{row['segment_by']} = {row['segment']}" for row in rows if row["is_narrow"]]:
        cautions.add(
            f"The scores are narrower in {listing(dict.fromkeys(narrow), most=3)} than in the "
            "rest.",
            "That alone lowers a ranking metric, even a perfect model's, as in any band of a "
            f"predictive feature. Check with {option('metrics', 'log_loss')}, or against a "
            f"{option('baseline')}.",
        )
    return pl.DataFrame(rows, schema=TABLES["slices"].schema)


def _has_narrow_scores(
    tester: SegmentTester, selection: Selection, are_probabilities: bool
) -> Array:
    estimator, count = tester.estimator, len(selection.segments)
    if estimator.is_paired or not (estimator.metric.is_ordered and estimator.metric.needs_scores):
        return np.zeros(count, bool)
    # Probabilities crowd together near 0 and 1 without ranking any worse, so take their log odds.
    share = SCORE.clip(_SUREST, 1 - _SUREST)
    score = (share / (1 - share)).log() if are_probabilities else SCORE
    wanted = {"squares": spread(score), "weight": WEIGHT}
    totals = totals_in(wanted.values())
    rows = estimator.grouped(
        *tester.partitions([((), selection.segments.segment(i)) for i in range(count)])
    )
    with accumulate(rows, estimator.view_metrics.view, totals) as accumulated:
        sums = apply(wanted, totals, accumulated.totals).to_numpy().reshape(2 * count, -1, 2)
    squares, weight = (sums.sum(axis=1) if estimator.metric.across else sums[:, tester.target]).T
    deviation = np.sqrt(squares / weight)
    return np.asarray(deviation[::2] < _NARROWER * deviation[1::2])
