"""The one metric that a search judges by."""

from evalframe._dataset.dataset import Dataset
from evalframe._errors import InputError
from evalframe._interface import command, option
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import Largest, totals_in
from evalframe._search.cautions import Cautions
from evalframe._search.options import SearchOptions
from evalframe._totals.views import ViewMetrics


def chosen_metric(dataset: Dataset, options: SearchOptions, cautions: Cautions) -> ViewMetrics:
    task, metric = dataset.task, dataset.metrics[0]
    if not options.metrics:
        metric = task.metrics([task.search_metric(dataset)], dataset.roles)[0]
    if metric.better is None:
        raise InputError(
            f"{metric.label} is neither better nor worse when it is higher, so no segment can be "
            f"weak by it. Choose a metric with a direction; `{command('metrics')}` shows them."
        )
    if any(isinstance(used, Largest) for used in totals_in([metric.formula.value])):
        cautions.add(
            f"{metric.label} rests on a single row, which is seldom evidence about a segment.",
            "A mean, such as mse, finds far more.",
        )
    return task.view_of(metric)


def unfit_reason(dataset: Dataset, metric: Metric, model_codes: list[int]) -> str | None:
    """Why these models have no value, where their totals would not show it."""
    if metric.probabilities and dataset.improbable[model_codes].any():
        return "not_probabilities"
    if metric.needs_threshold and dataset.thresholds.are_missing[model_codes].any():
        return "no_threshold"
    return None


def undefined(metric: Metric, model: str, reason: str) -> tuple[str, str]:
    remedies = {
        "not_probabilities": (
            f"Its scores are not all in [0, 1]: try {option('metrics', 'roc_auc')}."
        ),
        "no_threshold": f"Set {option('threshold')}.",
        "too_few_rows": "None of its rows can be evaluated.",
    }
    remedy = remedies.get(reason, f"Choose another metric with {option('metrics')}.")
    return f"{model!r} cannot be searched, since {metric.label} is undefined ({reason}).", remedy
