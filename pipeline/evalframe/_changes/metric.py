"""The one metric whose change is explained."""

from evalframe._changes.options import ExplainOptions
from evalframe._dataset.dataset import Dataset
from evalframe._errors import InputError
from evalframe._metrics.selection import Metric, example_of, metrics_of
from evalframe._totals.views import ViewMetrics

_DEFAULTS = ("roc_auc", "accuracy", "mae")


def chosen_metric(dataset: Dataset, options: ExplainOptions) -> ViewMetrics:
    metric = dataset.metrics[0] if options.metrics else _default(dataset)
    if metric.scale == "count":
        raise is_a_count(metric)
    if not metric.has_slope:
        declared = metrics_of(dataset.task.name)
        others = ", ".join(one.label for one in declared if _can_be_split(example_of(one)))
        raise InputError(
            f"{metric.label} has no slope: it does not move smoothly with each row's weight, so "
            f"its change cannot be split. These metrics can be explained: {others}."
        )
    return dataset.task.view_of(metric)


def is_a_count(metric: Metric) -> InputError:
    return InputError(
        f"{metric.label} is a count: it grows with the number of rows, whatever their mix. Explain "
        "a rate or a mean instead."
    )


def _can_be_split(metric: Metric) -> bool:
    return metric.has_slope and metric.scale != "count"


def _default(dataset: Dataset) -> Metric:
    def is_for_each_class(metric: Metric) -> bool:
        return metric.scope == "classes" and not metric.across

    order = [*_DEFAULTS, *dataset.task.leading_metrics]
    return min(
        dataset.metrics,
        key=lambda one: (
            not _can_be_split(one),
            is_for_each_class(one),
            order.index(one.name) if one.name in order else len(order),
        ),
    )
