"""The `fold_summary` table: a metric's mean over folds, with Nadeau and Bengio's interval."""

import polars as pl

from evalframe._inference.distributions import t_quantile
from evalframe._inference.estimate import Estimate
from evalframe._tables import GROUP_COLUMNS, METRIC_COLUMNS, TABLES

_KEY = [name for name in (*GROUP_COLUMNS, *METRIC_COLUMNS) if name != "fold"]
_ROUNDING = 1e-12


def summarise_folds(
    table: pl.DataFrame, estimate: Estimate, k: int, confidence: float
) -> pl.DataFrame:
    """`table` is the metrics table with its training rows, and `estimate` what is behind each row.

    `k` is the number of values in the last fold column, or 0 for a single train and test split.
    """
    estimates = table.with_columns(floor=estimate.floor, ceiling=estimate.ceiling)
    is_train = pl.col("is_train")
    value, rows = pl.col("value").filter(~is_train), pl.col("n")
    folds = estimates.filter(pl.col("fold").is_not_null()) if k else estimates
    varies = value.max() - value.min() > _ROUNDING * value.abs().max()
    summary = folds.group_by(_KEY, maintain_order=True).agg(
        pl.col("floor").fill_nan(None).filter(~is_train).min(),
        pl.col("ceiling").fill_nan(None).filter(~is_train).max(),
        mean=value.mean(),
        sd=pl.when(varies).then(value.std()).when(value.count() > 1).then(0.0),
        min=value.min(),
        max=value.max(),
        train_mean=pl.col("value").filter(is_train).mean(),
        n_folds=value.count(),
        n_undefined=value.null_count(),
        status=pl.col("status").filter(~is_train).mode().sort().first(),
        ratio=rows.filter(~is_train).sum() / rows.filter(is_train).sum(),
    )
    pooled = estimates.filter(pl.col("fold").is_null(), ~is_train).select(
        *_KEY, "ci_low", "ci_high"
    )
    summary = summary.join(pooled, on=_KEY, nulls_equal=True, maintain_order="left")

    # Folds share their training rows, so their mean is less sure than independent values' would be.
    ratio = (
        pl.when(pl.col("ratio").is_finite()).then("ratio").otherwise(1 / (k - 1) if k > 1 else None)
    )
    quantile = pl.Series(t_quantile(1 - confidence, summary["n_folds"].cast(pl.Float64).to_numpy()))
    margin = pl.col("sd") * (1 / pl.col("n_folds") + ratio).sqrt() * quantile
    # Folds that all agree would give an interval of no width, so use the pooled rows' interval.
    agree = pl.col("sd") == 0
    mean = pl.col("mean")
    low = pl.when(agree).then("ci_low").otherwise(mean - margin)
    high = pl.when(agree).then("ci_high").otherwise(mean + margin)
    summary = summary.with_columns(
        ci_low=low.clip(pl.col("floor")).clip(upper_bound=mean),
        ci_high=high.clip(upper_bound=pl.col("ceiling")).clip(mean),
        status=pl.when(pl.col("n_folds") > 0).then(pl.lit("ok")).otherwise("status"),
    )
    return TABLES["fold_summary"].sort(TABLES["fold_summary"].conform(summary))
