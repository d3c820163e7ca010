"""The `metrics` and `replicates` tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.estimates import (
    Estimate,
    Resampling,
    estimate,
    expressions_of,
    overrule_undefined,
    replicate,
    totals_for,
)
from evalframe._evaluation.long_form import EstimateColumns, long_form
from evalframe._inference.intervals import ErrorMethod, with_intervals
from evalframe._inference.moments import Moments
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import CurveBest, Total, totals_in
from evalframe._options import DEFAULT_REPLICATES, Options
from evalframe._tables import GROUP_COLUMNS
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import ViewMetrics

_BEAT_THE_BOOTSTRAP = ("wilson", "delong")
# Replicates search near the sample's own best threshold, and so show half of what searching gains.
_HIDDEN_BIAS = 2


def clustered_groups(dataset: Dataset) -> Array:
    """Where rows are not independent, so that no closed form holds."""
    is_pooled: Array = dataset.groups.table["fold"].is_null().to_numpy()
    return (is_pooled & dataset.ids_recur) | bool(dataset.roles.cluster)


def _bias(one: Estimate, moments: Moments) -> Array:
    """How far above the truth the value is likely to be."""
    formula, own = one.metric.formula, one.columns
    if not any(isinstance(used, CurveBest) for used in totals_in([formula.value])):
        return own.get("noise", moments.bias)
    # A cut-off that just takes in the scarcer class's last row has no miss in any replicate.
    one_miss = own["value"] / own["size"] if len(formula.basis) > 1 else np.nan
    return np.asarray(np.fmax(_HIDDEN_BIAS * moments.bias, one_miss))


@dataclass
class MetricsTable:
    dataset: Dataset
    options: Options
    _parts: list[EstimateColumns] = field(default_factory=list)
    _replicates: list[tuple[Estimate, Array]] = field(default_factory=list)

    @property
    def replicates(self) -> int:
        implied = self.dataset.ids_recur and not self.options.no_intervals
        return self.options.replicates or DEFAULT_REPLICATES * implied

    @property
    def _resampling(self) -> Resampling:
        return Resampling(self.replicates, self.options.seed, self.options.exact_bootstrap)

    def totals(self, subject: ViewMetrics) -> list[Total]:
        return totals_for([self._wanted(metric) for metric in subject.metrics])

    def add(self, subject: ViewMetrics, accumulated: Accumulated) -> None:
        dataset, groups = self.dataset, self.dataset.groups.table
        estimates = estimate(accumulated, subject, [self._wanted(one) for one in subject.metrics])
        model_codes = groups["model_code"].to_numpy()
        overrule_undefined(estimates, dataset, model_codes[:, None], groups, self.options.min_rows)
        sources = [self._sources(one.metric) for one in estimates]
        needed = [
            one
            for one, source in zip(estimates, sources, strict=True)
            if self.options.keep_replicates or (source >= ErrorMethod.BOOTSTRAP).any()
        ]
        resampled = dict(zip(map(id, needed), self._resample(accumulated, needed), strict=True))
        for one, source in zip(estimates, sources, strict=True):
            own = one.columns
            used = (
                dataset.thresholds.shown[model_codes, None]
                if one.metric.needs_threshold
                else np.nan
            )
            has_positives = subject.has_classes and not one.metric.across
            columns = {
                "value": own["value"],
                "status": own["status"],
                "threshold": own.get("threshold", used),
                "n_positive": accumulated.counts("tp", "fn") if has_positives else np.nan,
            }
            self._parts.append((one, columns | self._errors(one, source, resampled.get(id(one)))))

    def estimates(self) -> pl.DataFrame:
        """The metrics table, with training rows and the columns that intervals are made from."""
        rows = long_form(self.dataset.groups.table.drop("model_code", "unlabelled"), self._parts)
        return with_intervals(rows, self.options.confidence)

    def replicates_table(self) -> pl.DataFrame:
        groups = self.dataset.groups.table.head(self.dataset.groups.n_tested).select(GROUP_COLUMNS)
        firsts = np.cumsum([0, *(len(one.targets) for one, _ in self._replicates)])
        values = np.concatenate([kept for _, kept in self._replicates], axis=2)
        places = [
            (one, {"place": first + np.arange(len(one.targets))})
            for (one, _), first in zip(self._replicates, firsts, strict=False)
        ]
        rows = long_form(groups, places)
        ordered = values[:, :, rows["place"].head(firsts[-1]).to_numpy()].transpose(0, 2, 1)
        return rows[np.repeat(np.arange(len(rows)), self.replicates)].with_columns(
            replicate=np.tile(np.arange(self.replicates), len(rows)),
            value=pl.Series(ordered.ravel(), nan_to_null=True),
        )

    def _wanted(self, metric: Metric) -> dict[str, pl.Expr]:
        sources = self._sources(metric)
        has_interval = bool(sources.any())
        is_floor = has_interval and metric.formula.method == "binomial"
        with_variance = is_floor or bool((sources == ErrorMethod.CLOSED_FORM).any())
        return expressions_of(metric, with_variance, with_interval=has_interval)

    def _errors(
        self, one: Estimate, source: Array, moments: Moments | None
    ) -> dict[str, Array | float]:
        """The columns that `_inference.intervals` reads."""
        own = one.columns
        is_wanted = (source != ErrorMethod.NONE) & (own["status"] == 0)
        closed_form = np.sqrt(own.get("variance", np.nan))
        error, size, bias = closed_form, own["size"], np.zeros(1)
        if moments:
            error = np.where(source >= ErrorMethod.BOOTSTRAP, np.sqrt(moments.variance), error)
            size = np.where(source == ErrorMethod.CLUSTERS, one.cluster_size, size)
            bias = np.where(source >= ErrorMethod.BOOTSTRAP, _bias(one, moments), 0.0)
        columns: dict[str, Array | float] = {
            "std_error": np.where(is_wanted, error, np.nan),
            "_source": source * is_wanted,
            "_size": size,
            "_floor": one.limits[0],
            "_ceiling": one.limits[1],
        }
        if self.replicates:
            inverse_df = (source >= ErrorMethod.BOOTSTRAP) * (
                self._resampling.inverse_df + one.inverse_df
            )
            columns |= {"_rows": own["size"], "_bias": bias, "_inverse_df": inverse_df}
        if self.replicates or not self.options.no_intervals:
            is_binomial = one.metric.formula.method == "binomial"
            columns["_binomial_error"] = closed_form if is_binomial else np.nan
            columns["_unit"] = own.get("unit", self._unit(one.metric))
        return columns

    def _unit(self, metric: Metric) -> Array | float:
        """For a formula that states none. That of a user's own metric cannot be known."""
        if metric.scale == "count":
            groups = self.dataset.groups.table
            return (groups["weight"] / groups["n"]).to_numpy()[:, None]
        return 1.0 if metric.built_in else np.nan

    def _sources(self, metric: Metric) -> Array:
        """Where each group's standard error comes from, as a column."""
        source = ErrorMethod.BOOTSTRAP if self.options.replicates else ErrorMethod.NONE
        is_best = not self.options.replicates or metric.formula.method in _BEAT_THE_BOOTSTRAP
        if metric.has_closed_form and is_best and not self.options.no_intervals:
            source = ErrorMethod.CLOSED_FORM
        if_clustered = ErrorMethod.CLUSTERS if self.replicates else ErrorMethod.NONE
        sources = np.where(clustered_groups(self.dataset), if_clustered, source).astype(np.int8)
        sources[self.dataset.groups.n_tested :] = ErrorMethod.NONE
        return sources[:, None]

    def _resample(self, accumulated: Accumulated, estimates: Sequence[Estimate]) -> list[Moments]:
        options, n_groups = self.options, self.dataset.groups.n_tested
        moments = [Moments(one.columns["value"]) for one in estimates]
        kept = [
            (one, np.empty((n_groups, self.replicates, len(one.targets))))
            for one in estimates
            if options.keep_replicates
        ]
        is_clustered = bool(clustered_groups(self.dataset).any())
        for groups, numbers, values in replicate(
            accumulated, estimates, self._resampling, n_groups, is_clustered
        ):
            for own, block in zip(moments, values, strict=True):
                own.add(groups, block)
            for (one, store), block in zip(kept, values, strict=False):
                is_defined = one.columns["status"][groups, None] == 0
                store[groups, numbers.start : numbers.stop] = np.where(is_defined, block, np.nan)
        self._replicates += kept
        return moments
