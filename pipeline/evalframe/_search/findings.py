"""Findings as rows of the `slices` table, and what a reader should know about them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from evalframe._errors import listing
from evalframe._inference.distributions import t_quantile
from evalframe._inference.intervals import within_limits
from evalframe._interface import option
from evalframe._metrics.totals import SCORE, WEIGHT, spread, totals_in
from evalframe._search.cautions import Cautions
from evalframe._search.judge import Judge
from evalframe._search.options import SearchOptions
from evalframe._search.peeling import Peeled
from evalframe._search.predicates import of_searched_rows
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
    space: Space, model_code: int, judge: Judge, peeled: Peeled, tried: int, options: SearchOptions
) -> Iterator[Finding]:
    metric, trial = judge.gauge.metric, peeled.trial
    features = {feature.codes: feature for feature in space.features}
    difference = trial.own.value - trial.other.value
    reach = t_quantile(1 - options.confidence, trial.units) * np.sqrt(trial.own.difference_variance)
    floor, ceiling = trial.own.floor - trial.other.ceiling, trial.own.ceiling - trial.other.floor
    low, high = within_limits(difference, difference - reach, difference + reach, floor, ceiling)
    is_narrow = _has_narrow_scores(judge, peeled, not space.dataset.improbable[model_code])
    for place in range(len(peeled.found)):
        codes = [(features[key], code) for key, code in peeled.found.segment(place).codes.items()]
        labels = [feature.key.labels[code] for feature, code in codes]
        conditions = [feature.predicate(code) for feature, code in codes]
        has_interval = reach[place] > 0
        yield dict(zip(SEGMENT_VALUES, labels, strict=False)) | {
            "model": space.dataset.models[model_code],
            "grain": "all",
            "segment_by": ",".join(feature.name for feature, _ in codes),
            "segment": " / ".join(NULL_LABEL if label is None else label for label in labels),
            "baseline": options.baseline,
            "target": judge.gauge.subject.targets[judge.target],
            "metric": metric.name,
            "parameter": metric.parameter,
            "value": trial.own.value[place],
            "rest_value": trial.other.value[place],
            "difference": difference[place],
            "ci_low": low[place] if has_interval else None,
            "ci_high": high[place] if has_interval else None,
            "p_adjusted": max(trial.p[place] * tried, _LEAST_P),
            "n": int(peeled.found.n[place]),
            "predicate": " AND ".join([*of_searched_rows(options), *conditions]),
            "statistic": trial.statistic[place],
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


def _has_narrow_scores(judge: Judge, peeled: Peeled, are_probabilities: bool) -> Array:
    gauge, count = judge.gauge, len(peeled.found)
    if judge.is_paired or not (gauge.metric.is_ordered and gauge.metric.needs_scores):
        return np.zeros(count, bool)
    # Probabilities crowd together near 0 and 1 without ranking any worse, so take their log odds.
    share = SCORE.clip(_SUREST, 1 - _SUREST)
    score = (share / (1 - share)).log() if are_probabilities else SCORE
    wanted = {"squares": spread(score), "weight": WEIGHT}
    totals = totals_in(wanted.values())
    rows = gauge.laid_out(*judge.partitions([((), peeled.found.segment(i)) for i in range(count)]))
    with accumulate(rows, gauge.subject.view, totals) as accumulated:
        sums = apply(wanted, totals, accumulated.totals).to_numpy().reshape(2 * count, -1, 2)
    squares, weight = (sums.sum(axis=1) if gauge.metric.across else sums[:, judge.target]).T
    deviation = np.sqrt(squares / weight)
    return np.asarray(deviation[::2] < _NARROWER * deviation[1::2])
