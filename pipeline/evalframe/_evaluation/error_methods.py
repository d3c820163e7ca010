"""Where each standard error comes from: a closed form, the metric's slope, or replicates."""

import numpy as np

from evalframe._dataset.dataset import Dataset
from evalframe._inference.estimate import ErrorMethod
from evalframe._metrics.selection import Metric
from evalframe._options import Options
from evalframe._totals.kernels.arrays import Array

# These closed forms hold better than replicates do, so they stay in use under `--bootstrap`.
_BEAT_THE_BOOTSTRAP = ("wilson", "delong")


def clustered_groups(dataset: Dataset) -> Array:
    """Marks the groups whose rows are not independent, so that no closed form holds."""
    groups = dataset.groups.table
    if dataset.ids_recur and not dataset.roles.cluster:
        return groups["fold"].is_null().to_numpy()
    return np.full(len(groups), bool(dataset.roles.cluster))


def of_values(metric: Metric, options: Options, clustered: bool) -> ErrorMethod:
    """For one model's own value."""
    is_wanted = options.has_gaps or not options.no_intervals
    formula, is_asked = metric.formula, _asks_for_replicates(options)
    if clustered:
        is_wanted = is_wanted or bool(options.replicates)
        return _empirical(metric, options, clustered) if is_wanted else ErrorMethod.NONE
    is_best = not is_asked or formula.method in _BEAT_THE_BOOTSTRAP
    if metric.has_closed_form and is_wanted and is_best:
        return ErrorMethod[str(formula.method).upper()]
    # A gap needs a standard error, even for a metric that has none by default.
    if is_asked or options.has_gaps or (is_wanted and metric.has_influences):
        return _empirical(metric, options, clustered)
    return ErrorMethod.NONE


def of_differences(metric: Metric, options: Options, clustered: bool) -> ErrorMethod:
    """For two models on the same examples."""
    if metric.formula.method == "delong" and not clustered:
        return ErrorMethod.DELONG
    return _empirical(metric, options, clustered)


def by_group(dataset: Dataset, plain: ErrorMethod, clustered: ErrorMethod) -> Array:
    """Each group's method, in an array of one column that broadcasts over the targets."""
    return np.where(clustered_groups(dataset), clustered, plain).astype(np.int8)[:, None]


def _empirical(metric: Metric, options: Options, clustered: bool) -> ErrorMethod:
    if metric.has_influences and not _asks_for_replicates(options):
        return ErrorMethod.CLUSTER_SLOPE if clustered else ErrorMethod.SLOPE
    return ErrorMethod.CLUSTER_BOOTSTRAP if clustered else ErrorMethod.BOOTSTRAP


def _asks_for_replicates(options: Options) -> bool:
    return bool(options.bootstrap or options.exact_bootstrap or options.keep_replicates)
