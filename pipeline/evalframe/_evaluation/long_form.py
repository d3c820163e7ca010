"""Arrays by group and target as rows of an output table, in its order."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from evalframe._evaluation.estimates import Estimate
from evalframe._metrics.formula import STATUSES
from evalframe._totals.kernels.arrays import Array

EstimateColumns = tuple[Estimate, Mapping[str, Array | float]]


def long_form(groups: pl.DataFrame, parts: Sequence[EstimateColumns]) -> pl.DataFrame:
    """A row for each group, metric and target. The groups' columns are repeated."""
    metrics = pl.DataFrame(
        [_described(one, target) for one, _ in parts for target in one.targets],
        schema={
            **dict.fromkeys(("target", "metric", "better"), pl.String),
            **dict.fromkeys(("parameter", "_low", "_high"), pl.Float64),
            "_scale": pl.Categorical,
            "_closed_form": pl.Categorical,
        },
    )
    metrics = metrics.with_row_index().sort("target", "metric", "parameter")
    order = metrics["index"].to_numpy()
    columns = []
    for name in parts[0][1]:
        wide = [np.broadcast_to(own[name], (len(groups), len(one.targets))) for one, own in parts]
        column = pl.Series(name, np.hstack(wide)[:, order].ravel(), nan_to_null=True)
        columns.append(pl.Series(name, STATUSES).gather(column) if name == "status" else column)
    of_groups = groups[np.repeat(np.arange(len(groups), dtype=np.uint32), len(metrics))]
    of_metrics = metrics.drop("index")[
        np.tile(np.arange(len(metrics), dtype=np.uint32), len(groups))
    ]
    return of_groups.hstack(of_metrics).hstack(columns)


def _described(one: Estimate, target: str | None) -> dict[str, object]:
    metric = one.metric
    return {
        "target": target,
        "metric": metric.name,
        "better": metric.better,
        "parameter": metric.parameter,
        "_low": metric.bounds[0],
        "_high": metric.bounds[1],
        "_scale": metric.scale,
        "_closed_form": metric.formula.method,
    }
