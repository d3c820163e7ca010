"""The `confusion` and `curves` tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._metrics.totals import TOLERANCE
from evalframe._tables import GROUP_COLUMNS
from evalframe._tasks.calibration import calibration
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.sums import COUNT, KEY, WEIGHT, Columns
from evalframe._totals.views import View, ViewMetrics


def confusion(dataset: Dataset, classes: Sequence[str], sums: Columns) -> pl.DataFrame:
    """The keys of `sums` number the cells by group, then true class, then predicted class."""
    labels = pl.Series(classes, dtype=pl.String)
    groups, cells = np.divmod(sums[KEY], max(len(labels), 1) ** 2)
    true, predicted = np.divmod(cells, max(len(labels), 1))
    model_codes = dataset.groups.table["model_code"].to_numpy()[groups]
    rows = {
        "group": groups,
        "threshold": pl.Series(dataset.thresholds.shown[model_codes], nan_to_null=True),
        "truth": labels.gather(true),
        "predicted": labels.gather(predicted),
        "n": sums[COUNT],
        "weight": sums[WEIGHT],
    }
    return _labelled(dataset, pl.DataFrame(rows).sort("group", "truth", "predicted"))


def score_tables(
    dataset: Dataset,
    view_metrics: ViewMetrics,
    accumulated: Mapping[View, Accumulated],
    shown: Array,
) -> dict[str, pl.DataFrame]:
    """`curves` and `calibration`, of a view whose rows are positive or negative."""
    if not dataset.has_scores:
        return {}
    return {
        "curves": _curves(dataset, view_metrics, accumulated.get(view_metrics.view), shown),
        "calibration": calibration(dataset, view_metrics, shown),
    }


def _curves(
    dataset: Dataset, view_metrics: ViewMetrics, accumulated: Accumulated | None, shown: Array
) -> pl.DataFrame:
    if accumulated is None or accumulated.points is None or not shown.any():
        return pl.DataFrame()
    targets = accumulated.view.targets
    starts = pl.DataFrame({KEY: np.flatnonzero(np.repeat(shown, targets)), "tp": 0.0, "fp": 0.0})
    points = pl.concat([starts, accumulated.points.drop_nulls("threshold")], how="diagonal")
    points = points.filter(shown[points[KEY].to_numpy() // targets])
    series = points[KEY].to_numpy()
    positives, negatives = (
        pl.lit(pl.Series(accumulated.counts(*outcomes, power=1).ravel()[series]))
        for outcomes in (("tp", "fn"), ("fp", "tn"))
    )
    tp, fp = pl.col("tp"), pl.col("fp")
    points = points.with_columns(
        fn=_rest(positives, tp), tn=_rest(negatives, fp), **_series_columns(view_metrics, series)
    )
    positives, negatives = tp + pl.col("fn"), fp + pl.col("tn")
    precision = tp / (tp + fp)
    points = points.with_columns(
        tpr=tp / positives,
        fpr=fp / negatives,
        precision=precision,
        lift=precision * (positives + negatives) / positives,
    ).fill_nan(None)
    return _labelled(dataset, points.sort("group", "target", "threshold"))


def _rest(whole: pl.Expr, part: pl.Expr) -> pl.Expr:
    return pl.when(whole - part > TOLERANCE * whole).then(whole - part).otherwise(0.0)


def _series_columns(view_metrics: ViewMetrics, series: Array) -> dict[str, pl.Series]:
    groups, targets = np.divmod(series, view_metrics.view.targets)
    names = pl.Series(view_metrics.targets, dtype=pl.String)
    return {"group": pl.Series(groups), "target": names.gather(targets)}


def _labelled(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    return dataset.groups.table.select(GROUP_COLUMNS)[rows["group"]].hstack(rows)
