"""The `metrics` and `replicates` tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.estimates import (
    MetricValues,
    Resampling,
    estimate,
    expressions_of,
    overrule_undefined,
    replicate,
    totals_for,
)
from evalframe._evaluation.long_form import Inferred, LongForm, with_numbers
from evalframe._inference.estimate import ErrorMethod, Estimate
from evalframe._inference.interval import interval, interval_method_names
from evalframe._inference.moments import Correlations, Moments
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import CurveBest, Total, totals_in
from evalframe._options import DEFAULT_REPLICATES, Options
from evalframe._tables import GROUP_COLUMNS
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import ViewMetrics

_BEAT_THE_BOOTSTRAP = ("wilson", "delong")
# The best of many thresholds flatters. Replicates search only near the sample's own best, and so
# show about half of that bias.
_HIDDEN_BIAS = 2
_FEWEST_TO_CORRELATE = 60
_UNKNOWN = np.array(np.nan)


def clustered_groups(dataset: Dataset) -> Array:
    """Marks the groups whose rows are not independent, so that no closed form holds."""
    is_pooled: Array = dataset.groups.table["fold"].is_null().to_numpy()
    return (is_pooled & dataset.ids_recur) | bool(dataset.roles.cluster)


def _bias(one: MetricValues, moments: Moments) -> Array:
    """How far above the truth the value is likely to be."""
    formula, own = one.metric.formula, one.columns
    if not any(isinstance(used, CurveBest) for used in totals_in([formula.value])):
        return own.get("noise", moments.bias)
    # A threshold just below the scarcer class's last row misses no row in any replicate, so allow
    # for at least one miss.
    one_miss = own["value"] / own["size"] if len(formula.basis) > 1 else np.nan
    return np.asarray(np.fmax(_HIDDEN_BIAS * moments.bias, one_miss))


@dataclass(frozen=True)
class _Result:
    values: MetricValues
    estimate: Estimate
    threshold: Array | float
    n_positive: Array | float


@dataclass
class MetricsTable:
    dataset: Dataset
    options: Options
    _results: list[_Result] = field(default_factory=list)
    _replicates: list[tuple[MetricValues, Array]] = field(default_factory=list)
    _correlations: dict[int, Correlations] = field(default_factory=dict)

    @property
    def replicates(self) -> int:
        implied = self.dataset.ids_recur and (
            self.options.has_gaps or not self.options.no_intervals
        )
        implied |= any(map(self._is_resampled_for_gaps, self.dataset.metrics))
        return self.options.replicates or DEFAULT_REPLICATES * implied

    @property
    def _resampling(self) -> Resampling:
        return Resampling(self.replicates, self.options.seed, self.options.exact_bootstrap)

    def totals(self, subject: ViewMetrics) -> list[Total]:
        return totals_for([self._wanted(metric) for metric in subject.metrics])

    def add(self, subject: ViewMetrics, accumulated: Accumulated) -> None:
        dataset = self.dataset.covering(subject.needs_truth)
        groups = dataset.groups.table
        estimates = estimate(accumulated, subject, [self._wanted(one) for one in subject.metrics])
        model_codes = groups["model_code"].to_numpy()
        overrule_undefined(estimates, dataset, model_codes[:, None], groups, self.options.min_rows)
        methods = [self._methods(one.metric) for one in estimates]
        needed = [
            one
            for one, method in zip(estimates, methods, strict=True)
            if self.options.keep_replicates or (method >= ErrorMethod.BOOTSTRAP).any()
        ]
        resampled = dict(zip(map(id, needed), self._resample(accumulated, needed), strict=True))
        for one, method in zip(estimates, methods, strict=True):
            used = (
                dataset.thresholds.shown[model_codes, None]
                if one.metric.needs_threshold
                else np.nan
            )
            has_positives = subject.has_classes and not one.metric.across
            self._results.append(
                _Result(
                    one,
                    self._estimate(one, method, resampled.get(id(one))),
                    threshold=one.columns.get("threshold", used),
                    n_positive=accumulated.counts("tp", "fn") if has_positives else np.nan,
                )
            )

    def estimates(self) -> Inferred[Estimate]:
        """The metrics table, with the hidden groups and the training rows too."""
        results, confidence = self._results, self.options.confidence
        groups = self.dataset.groups.table.select(*GROUP_COLUMNS, "is_train", "is_hidden")
        form = LongForm(groups, [one.values for one in results])
        estimate = Estimate.combine([one.estimate for one in results], form.flatten)
        low, high = interval(estimate, 1 - confidence)
        rows = with_numbers(
            form.keys(),
            value=estimate.value,
            std_error=estimate.error,
            ci_low=low,
            ci_high=high,
            threshold=form.flatten([one.threshold for one in results]),
            n_positive=form.flatten([one.n_positive for one in results]),
            **{
                name: form.flatten([self._of_groups(one.values.metric, name) for one in results])
                for name in ("n", "n_excluded", "weight")
            },
        ).with_columns(status=form.statuses([one.columns["status"] for one in form.metrics]))
        if rows["ci_low"].count():
            has_interval = pl.when(pl.col("ci_low").is_not_null())
            rows = rows.with_columns(
                ci_method=has_interval.then(interval_method_names(estimate)),
                confidence=has_interval.then(confidence),
            )
        return Inferred(rows, estimate)

    def correlations(self, first: Array, second: Array) -> Array:
        """Of the errors of these pairs of groups, in the order of `estimates`' rows.

        They are 0 unless a cluster can lie in both.
        """
        values = [one.values for one in self._results]
        found = [
            self._correlations[id(one)].between(first, second)
            if id(one) in self._correlations
            else 0.0
            for one in values
        ]
        is_clustered = clustered_groups(self.dataset)[first, None]
        form = LongForm(pl.DataFrame({"group": first}), values)
        return form.flatten([is_clustered * one for one in found])

    def replicates_table(self) -> pl.DataFrame:
        groups = self.dataset.groups.table.head(self.dataset.groups.n_shown).select(GROUP_COLUMNS)
        form = LongForm(groups, [one for one, _ in self._replicates])
        values = np.concatenate([kept[: len(groups)] for _, kept in self._replicates], axis=2)
        rows = form.keys()
        return with_numbers(
            rows[np.repeat(np.arange(len(rows)), self.replicates)],
            replicate=np.tile(np.arange(self.replicates), len(rows)),
            value=values[:, :, form.order].transpose(0, 2, 1).ravel(),
        )

    def _wanted(self, metric: Metric) -> dict[str, pl.Expr]:
        methods = self._methods(metric)
        has_interval = bool(methods.any())
        uses_closed_form = ((methods != ErrorMethod.NONE) & (methods < ErrorMethod.BOOTSTRAP)).any()
        # Even a bootstrapped interval is at least as wide as the binomial one.
        uses_binomial = has_interval and metric.formula.method == "binomial"
        return expressions_of(metric, bool(uses_closed_form or uses_binomial), has_interval)

    def _estimate(self, one: MetricValues, method: Array, moments: Moments | None) -> Estimate:
        own = one.columns
        if not method.any():
            return one.as_estimate()
        method = method * (own["status"] == 0)
        closed_form = np.sqrt(own.get("variance", _UNKNOWN))
        estimate = replace(
            one.as_estimate(),
            method=method,
            error=np.where(method != ErrorMethod.NONE, closed_form, np.nan),
            binomial_error=closed_form if one.metric.formula.method == "binomial" else _UNKNOWN,
            unit=own.get("unit", self._unit(one.metric)),
        )
        if not moments:
            return estimate
        is_resampled = estimate.is_resampled
        return replace(
            estimate,
            error=np.where(is_resampled, np.sqrt(moments.variance), estimate.error),
            size=np.where(estimate.is_clustered, one.cluster_size, estimate.size),
            bias=np.where(is_resampled, _bias(one, moments), 0.0),
            inverse_df=is_resampled * (self._resampling.inverse_df + one.inverse_df),
        )

    def _of_groups(self, metric: Metric, name: str) -> Array:
        """A count of the rows that the metric covers, as a column."""
        return self.dataset.covering(metric.needs_truth).groups.table[name].to_numpy()[:, None]

    def _unit(self, metric: Metric) -> Array:
        """The default for `Estimate.unit`. It is unknown for a user's own metric."""
        if metric.scale == "count":
            rows = np.maximum(self._of_groups(metric, "n"), 1)
            return np.asarray(self._of_groups(metric, "weight") / rows)
        return np.array(1.0) if metric.built_in else _UNKNOWN

    def _is_resampled_for_gaps(self, metric: Metric) -> bool:
        """A gap needs a standard error, even for a metric that has none by default."""
        return self.options.has_gaps and not metric.has_closed_form

    def _methods(self, metric: Metric) -> Array:
        """Where each group's standard error comes from, as a column."""
        is_resampled = self.options.replicates or self._is_resampled_for_gaps(metric)
        method = ErrorMethod.BOOTSTRAP if is_resampled else ErrorMethod.NONE
        is_best = not self.options.replicates or metric.formula.method in _BEAT_THE_BOOTSTRAP
        if (
            metric.has_closed_form
            and is_best
            and (self.options.has_gaps or not self.options.no_intervals)
        ):
            method = ErrorMethod[str(metric.formula.method).upper()]
        if_clustered = ErrorMethod.CLUSTER_BOOTSTRAP if self.replicates else ErrorMethod.NONE
        methods = np.where(clustered_groups(self.dataset), if_clustered, method).astype(np.int8)
        methods[self.dataset.groups.n_tested :] = ErrorMethod.NONE
        return methods[:, None]

    def _replicates_to_correlate(self) -> int:
        dataset = self.dataset
        each = sum(len(one.targets) * len(one.metrics) for one in dataset.subjects())
        fit = dataset.rows.result_bytes // (Correlations.BYTES * each * len(dataset.groups.table))
        # The check of the table's size has made room for about this many.
        return min(self.replicates, max(fit // 2, _FEWEST_TO_CORRELATE))

    def _resample(
        self, accumulated: Accumulated, estimates: Sequence[MetricValues]
    ) -> list[Moments]:
        options, n_groups = self.options, self.dataset.groups.n_tested
        moments = [Moments(one.columns["value"]) for one in estimates]
        kept = [
            (one, np.empty((n_groups, self.replicates, len(one.targets))))
            for one in estimates
            if options.keep_replicates
        ]
        is_clustered = bool(clustered_groups(self.dataset).any())
        correlations = {
            id(one): Correlations(one.columns["value"], self._replicates_to_correlate())
            for one in estimates
            if is_clustered and options.has_gaps
        }
        self._correlations |= correlations
        for groups, numbers, values in replicate(
            accumulated, estimates, self._resampling, n_groups, is_clustered
        ):
            for own, block in zip(moments, values, strict=True):
                own.add(groups, block)
            for related, block in zip(correlations.values(), values, strict=False):
                related.add(groups, numbers, block)
            for (one, store), block in zip(kept, values, strict=False):
                is_defined = one.columns["status"][groups, None] == 0
                store[groups, numbers.start : numbers.stop] = np.where(is_defined, block, np.nan)
        self._replicates += kept
        return moments
