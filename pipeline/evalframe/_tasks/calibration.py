"""The `calibration` table: what was predicted against what happened, in bins of the prediction."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from evalframe._dataset.binning import Binning
from evalframe._dataset.dataset import Dataset
from evalframe._dataset.limits import check_output
from evalframe._errors import listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._records import record
from evalframe._tables import GROUP_COLUMNS, OVERALL
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.score_bins import equal_weight_bins, equal_width_bins, probability_bins
from evalframe._totals.sums import COUNT, KEY, WEIGHT, Columns
from evalframe._totals.views import View, ViewMetrics

CROWDED = 0.9
"""A bin with this share of the rows leaves too few in the others for them to tell anything."""
_FEWEST_ROWS = 100


def calibration(dataset: Dataset, view_metrics: ViewMetrics, shown: Array) -> pl.DataFrame:
    """The view's rows are positive or negative with a score, or have a truth and a prediction."""
    if view_metrics.has_classes:
        shown = shown & ~dataset.improbable[dataset.groups.table["model_code"].to_numpy()]
    table = _table(dataset, view_metrics, shown, dataset.binning)
    if dataset.binning.is_given and not dataset.binning.by_weight:
        _warn_if_crowded(dataset, table, dataset.binning.count, "The calibration table", "")
    for metric in dataset.metrics:
        if metric.name == "ece" and metric.built_in and metric.parameter:
            own = Binning(int(metric.parameter))
            bins = table if own == dataset.binning else _table(dataset, view_metrics, shown, own)
            advice = f"Ask for {option('metrics', 'observed_expected')}. "
            _warn_if_crowded(dataset, bins, own.count, metric.label, advice)
    return table


@record
class _Predicted(View):
    """Another view's rows, with the `score` that is binned and the `outcome` that it predicts."""

    inner: View = View()
    columns: tuple[str, str] = ("score", "positive")

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        score, outcome = self.columns
        for rows in self.inner(batch):
            yield rows.with_columns(score=score, outcome=outcome)


def _table(
    dataset: Dataset, view_metrics: ViewMetrics, shown: Array, binning: Binning
) -> pl.DataFrame:
    if not shown.any() or not binning.count:
        return pl.DataFrame()
    groups, targets = dataset.groups.table, view_metrics.view.targets
    if binning.count > Binning.count:
        size = int(np.minimum(groups["n"].to_numpy()[shown], binning.count).sum()) * targets
        remedy = f"Give {option('calibration_bins')} a smaller number"
        check_output("calibration", size, dataset.rows.result_bytes, remedy)
    sums = _sums(dataset, view_metrics, binning)
    numbers, places = np.divmod(sums[KEY] // binning.count, targets)
    observed = sums["outcomes"] / sums[WEIGHT]
    table = pl.DataFrame(
        {
            "group": numbers,
            "target": pl.Series(view_metrics.targets, dtype=pl.String).gather(places),
            "bin_low": sums["low"],
            "bin_high": sums["high"],
            "mean_score": sums["scores"] / sums[WEIGHT],
            "observed": observed.clip(0, 1) if view_metrics.has_classes else observed,
            "n": sums[COUNT],
            "weight": sums[WEIGHT],
        }
    ).filter(shown[numbers])
    # Sums of huge predictions can overflow, and a stored float is never infinite.
    floats = pl.col(pl.Float64)
    table = table.with_columns(pl.when(floats.is_finite()).then(floats))
    table = table.sort("group", "target", "bin_low")
    return groups.select(GROUP_COLUMNS)[table["group"]].hstack(table)


@np.errstate(over="ignore", invalid="ignore")
def _sums(dataset: Dataset, view_metrics: ViewMetrics, binning: Binning) -> Columns:
    view = _Predicted(view_metrics.view.targets, view_metrics.view)
    if not view_metrics.has_classes:
        view = replace(view, columns=("prediction", "truth"))
    by_width = probability_bins if view_metrics.has_classes else equal_width_bins
    rows = dataset.rows
    rows = replace(rows, group_index=rows.group_index.only(0, dataset.groups.n_shown))
    return (equal_weight_bins if binning.by_weight else by_width)(rows, view, binning.count)


def _warn_if_crowded(
    dataset: Dataset, table: pl.DataFrame, bins: int, what: str, advice: str
) -> None:
    if bins < 2 or table.is_empty():
        return
    overall = table.filter(pl.col("fold").is_null(), segment_by=OVERALL)
    if "all" in overall["grain"]:  # A nightly job has periods alone.
        overall = overall.filter(grain="all")
    crowded = (
        overall.group_by("group", "model", "target", maintain_order=True)
        .agg(share=pl.max("weight") / pl.sum("weight"), n=pl.sum("n"))
        .filter(pl.col("share") >= CROWDED, pl.col("n") >= _FEWEST_ROWS)
    )
    if crowded.height:
        if not dataset.binning.by_weight:
            advice += f"For bins of equal weight, give {option('calibration_bins', f'q{bins}')}."
        models = listing(crowded["model"].unique(maintain_order=True).to_list())
        warn(
            f"{what} says little about {models}: one of its {bins} bins holds "
            f"{int(100 * min(crowded['share']))}% of the rows, and errors inside it are hidden. "
            f"{advice}".strip()
        )
