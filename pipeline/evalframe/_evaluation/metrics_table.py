"""The `metrics` and `replicates` tables."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.error_methods import by_group, clustered_groups, of_values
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
from evalframe._evaluation.slope_errors import Errors, slope_errors
from evalframe._inference.estimate import ErrorMethod, Estimate, Scale
from evalframe._inference.interval import interval, interval_method_names
from evalframe._inference.moments import Correlations, Moments
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import CurveBest, totals_in
from evalframe._options import DEFAULT_REPLICATES, Options
from evalframe._records import record
from evalframe._tables import GROUP_COLUMNS
from evalframe._totals.accumulate import Accumulated, accumulate
from evalframe._totals.curves.carry import likely_rounds
from evalframe._totals.influences import numbered
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.slopes import totals_for_slopes
from evalframe._totals.views import ViewMetrics

# A metric that picks the best of many thresholds is biased upwards. Replicates search only near the
# sample's own best threshold, and so show about half of that bias.
_HIDDEN_BIAS = 2
_FEWEST_TO_CORRELATE = 60
_UNKNOWN = np.array(np.nan)


def _bias(one: MetricValues, moments: Moments) -> Array:
    """How far above the truth the value is likely to be."""
    formula, own = one.metric.formula, one.columns
    if not any(isinstance(used, CurveBest) for used in totals_in([formula.value])):
        return own.get("noise", moments.bias)
    # A threshold just below the scarcer class's last row misses no row in any replicate, so allow
    # for at least one miss.
    one_miss = own["value"] / own["size"] if len(formula.basis) > 1 else np.nan
    return np.asarray(np.fmax(_HIDDEN_BIAS * moments.bias, one_miss))


@record
class _Finished:
    values: MetricValues
    estimate: Estimate
    threshold: Array | float
    n_positive: Array | float
    correlation: Array | float


@dataclass
class MetricsTable:
    """Call `accumulate` and `add` for each view, and then `estimates` for the table."""

    dataset: Dataset
    options: Options
    pairs: Array | None = None
    """For `gaps`: a row for each group that is compared, with its number and its reference's."""
    _results: list[_Finished] = field(default_factory=list)
    _replicates: list[tuple[MetricValues, Array]] = field(default_factory=list)

    @cached_property
    def replicates(self) -> int:
        """How many bootstrap replicates to draw: 0 if no standard error needs them."""
        metrics = (one for view_metrics in self.dataset.views() for one in view_metrics.metrics)
        is_needed = self.options.keep_replicates or any(map(self._is_resampled, metrics))
        return (self.options.replicates or DEFAULT_REPLICATES) * is_needed

    @property
    def _resampling(self) -> Resampling:
        return Resampling(self.replicates, self.options.seed, self.options.exact_bootstrap)

    def accumulate(
        self, view_metrics: ViewMetrics, points: int
    ) -> AbstractContextManager[Accumulated]:
        """Takes the totals that `add` needs, and at most `points` points of each shown curve."""
        totals = totals_for([self._wanted(metric) for metric in view_metrics.metrics])
        sloped = [one for one in view_metrics.metrics if self._slope_passes(one)]
        totals += [used for one in sloped for used in totals_for_slopes(one.formula)]
        rows, view = self.dataset.covering(view_metrics.needs_truth).rows, view_metrics.view
        on_curves = [one for one in sloped if one.is_ordered]
        if any(one.across and False in self._slope_passes(one) for one in on_curves):
            rows = numbered(rows)
        keeps_curves = bool(on_curves) and len(likely_rounds(rows, view)) == 1
        return accumulate(
            rows,
            view,
            totals,
            points=points,
            n_drawn=self.dataset.groups.n_shown,
            resampled=keeps_curves or any(map(self._is_resampled, view_metrics.metrics)),
        )

    def add(self, view_metrics: ViewMetrics, accumulated: Accumulated) -> None:
        """Runs the view's formulas on the totals, and finds each value's standard error."""
        dataset = self.dataset.covering(view_metrics.needs_truth)
        groups = dataset.groups.table
        estimates = estimate(
            accumulated, view_metrics, [self._wanted(one) for one in view_metrics.metrics]
        )
        model_codes = groups["model_code"].to_numpy()
        overrule_undefined(estimates, dataset, model_codes[:, None], groups, self.options.min_rows)
        errors = self._errors(accumulated, estimates)
        for one in estimates:
            used = (
                dataset.thresholds.shown[model_codes, None]
                if one.metric.needs_threshold
                else np.nan
            )
            has_positives = view_metrics.has_classes and not one.metric.across
            own = errors[id(one)]
            related = own.get(ErrorMethod.CLUSTER_SLOPE) or own.get(ErrorMethod.CLUSTER_BOOTSTRAP)
            self._results.append(
                _Finished(
                    one,
                    self._estimate(one, own),
                    threshold=one.columns.get("threshold", used),
                    n_positive=accumulated.counts("tp", "fn") if has_positives else np.nan,
                    correlation=related.correlation if related else 0.0,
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

    def correlations(self) -> Array:
        """The correlation of each pair's two errors, in the order of `estimates`' rows.

        They are 0 unless a cluster can lie in both groups.
        """
        assert self.pairs is not None
        is_clustered = clustered_groups(self.dataset)[self.pairs[:, :1]]
        values = [one.values for one in self._results]
        form = LongForm(pl.DataFrame({"group": self.pairs[:, 0]}), values)
        return form.flatten([is_clustered * one.correlation for one in self._results])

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
        """The parts of the metric's formula that its value and its interval need."""
        methods = self._methods(metric)
        has_interval = bool(methods.any())
        uses_closed_form = ((methods != ErrorMethod.NONE) & (methods < ErrorMethod.SLOPE)).any()
        uses_tangent = metric.has_tangent_variance and (methods == ErrorMethod.SLOPE).any()
        # An interval from slopes or replicates is still at least as wide as the binomial one.
        uses_binomial = has_interval and metric.formula.method == "binomial"
        with_variance = bool(uses_closed_form or uses_tangent or uses_binomial)
        wanted, tangent = (
            expressions_of(metric, with_variance, has_interval),
            metric.formula.tangent,
        )
        if tangent and tangent.tie_factor is not None and ErrorMethod.CLUSTER_SLOPE in methods:
            wanted |= {"tie_factor": tangent.tie_factor, "variance": tangent.variance}
        is_sloped = np.isin(methods, (ErrorMethod.SLOPE, ErrorMethod.CLUSTER_SLOPE)).any()
        if tangent and tangent.jump_variance is not None and metric.across and is_sloped:
            # A mean of quantiles has no order statistics of its own to show their jumps.
            wanted["jump_variance"] = tangent.jump_variance
        return wanted

    def _errors(
        self, accumulated: Accumulated, estimates: Sequence[MetricValues]
    ) -> dict[int, dict[ErrorMethod, Errors]]:
        """The errors from slopes and from replicates, by each estimate's `id` and by method."""
        found: dict[int, dict[ErrorMethod, Errors]] = {id(one): {} for one in estimates}
        for clustered, method in ((False, ErrorMethod.SLOPE), (True, ErrorMethod.CLUSTER_SLOPE)):
            some = [one for one in estimates if clustered in self._slope_passes(one.metric)]
            sloped = slope_errors(accumulated, some, clustered, self.pairs) if some else []
            for one, errors in zip(some, sloped, strict=True):
                found[id(one)][method] = errors
        some = [one for one in estimates if self._is_resampled(one.metric)]
        for one, errors in zip(some, self._resample(accumulated, some), strict=True):
            found[id(one)][ErrorMethod.BOOTSTRAP] = errors
            found[id(one)][ErrorMethod.CLUSTER_BOOTSTRAP] = replace(errors, size=one.cluster_size)
        return found

    def _estimate(self, one: MetricValues, errors: Mapping[ErrorMethod, Errors]) -> Estimate:
        """Gives each group the closed-form error, or the one of `errors` that its method names."""
        own, method = one.columns, self._methods(one.metric)
        if not method.any():
            return one.as_estimate()
        is_resampled = (method >= ErrorMethod.BOOTSTRAP).any()
        method = method * (own["status"] == 0)
        closed_form = np.sqrt(own.get("variance", _UNKNOWN))
        estimate = replace(
            one.as_estimate(),
            method=method,
            error=np.where(method != ErrorMethod.NONE, closed_form, np.nan),
            binomial_error=closed_form if one.metric.formula.method == "binomial" else _UNKNOWN,
            typical_error=own.get("typical_error", self._typical_error(one.metric)),
            inverse_df=one.inverse_df,
        )
        if "share_below" in own and not is_resampled:
            scale = np.array(Scale.ORDER, np.int8)
            estimate = replace(estimate, scale=scale, share_below=own["share_below"])
        for source, found in errors.items():
            if (is_own := method == source).any():
                changed = {
                    name: np.where(is_own, getattr(found, name), getattr(estimate, name))
                    for name in ("error", "size", "bias", "inverse_df")
                }
                estimate = replace(estimate, **changed)
        if "jump_variance" in own:
            with_jumps = np.hypot(estimate.error, np.sqrt(own["jump_variance"]))
            estimate = replace(estimate, error=with_jumps)
        if "tie_factor" in own:
            # An interval a little narrower than that of single rows would lose a whole tied value.
            widened = np.maximum(estimate.error * own["tie_factor"], closed_form)
            is_tied = (method == ErrorMethod.CLUSTER_SLOPE) & ~np.isnan(widened)
            estimate = replace(estimate, error=np.where(is_tied, widened, estimate.error))
        return estimate

    def _of_groups(self, metric: Metric, name: str) -> Array:
        """A count of the rows that the metric covers, as a column."""
        return self.dataset.covering(metric.needs_truth).groups.table[name].to_numpy()[:, None]

    def _typical_error(self, metric: Metric) -> Array:
        """The default for `Estimate.typical_error`. It is unknown for a user's own metric."""
        if metric.scale == "count":
            rows = np.maximum(self._of_groups(metric, "n"), 1)
            return np.asarray(self._of_groups(metric, "weight") / rows)
        return np.array(1.0) if metric.built_in else _UNKNOWN

    def _methods(self, metric: Metric) -> Array:
        """Where each group's standard error comes from, as a column."""
        plain, clustered = (of_values(metric, self.options, one) for one in (False, True))
        methods = by_group(self.dataset, plain, clustered)
        methods[self.dataset.groups.n_tested :] = ErrorMethod.NONE
        return methods

    def _is_resampled(self, metric: Metric) -> bool:
        is_used = (self._methods(metric) >= ErrorMethod.BOOTSTRAP).any()
        return self.options.keep_replicates or bool(is_used)

    def _slope_passes(self, metric: Metric) -> list[bool]:
        """An entry for each pass that sums the metric's influences: True if it sums by cluster."""
        methods = self._methods(metric)
        by_row = (methods == ErrorMethod.SLOPE).any() and not metric.has_tangent_variance
        return [False] * bool(by_row) + [True] * bool((methods == ErrorMethod.CLUSTER_SLOPE).any())

    def _replicates_to_correlate(self) -> int:
        dataset = self.dataset
        each = sum(len(one.targets) * len(one.metrics) for one in dataset.views())
        fit = dataset.rows.result_bytes // (Correlations.BYTES * each * len(dataset.groups.table))
        # The check of the metrics table's size has left room for about `_FEWEST_TO_CORRELATE`.
        return min(self.replicates, max(fit // 2, _FEWEST_TO_CORRELATE))

    def _resample(
        self, accumulated: Accumulated, estimates: Sequence[MetricValues]
    ) -> list[Errors]:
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
            if is_clustered and self.pairs is not None
        }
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
        return [
            Errors(
                np.sqrt(own.variance),
                one.columns["size"],
                self._resampling.inverse_df + one.inverse_df,
                _bias(one, own),
                correlations[id(one)].between(*self.pairs.T)
                if correlations and self.pairs is not None
                else 0.0,
            )
            for one, own in zip(estimates, moments, strict=True)
        ]
