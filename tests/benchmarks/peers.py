"""The same work in other tools. Each prints CSV: model, segment, then a column for each metric.

python tests/benchmarks/peers.py NAME FILE
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

GROUPINGS = ([], ["region"], ["device"], ["region", "device"])
SEGMENTS = ["model", "region", "device"]
REPLICATES = 1000


def floor(path):
    """No metric: read what the points workload needs, and sort the scores once."""
    import polars as pl

    rows = pl.read_parquet(path, columns=[*SEGMENTS, "y_true", "y_score"])
    rows["y_score"].arg_sort()


def _by_polars(rows, groupings, metrics):
    import polars as pl

    def grouped(keys):
        segment = pl.concat_str(keys, separator=" / ") if keys else pl.lit("(all)")
        values = rows.group_by("model", *keys).agg(metrics)
        return values.select("model", segment.alias("segment"), pl.exclude("model", *keys))

    return pl.concat(pl.collect_all(map(grouped, groupings)))


def polars_ds(path):
    import polars as pl
    import polars_ds as pds

    truth, score = pl.col("y_true"), pl.col("y_score")
    metrics = [
        pds.query_binary_metrics(truth, score).alias("ranked"),
        ((score >= 0.5) == (truth == 1)).mean().alias("accuracy"),
        pds.query_log_loss(truth, score).alias("log_loss"),
        pds.query_l2(truth, score).alias("brier"),
    ]
    values = _by_polars(pl.scan_parquet(path), GROUPINGS, metrics).unnest("ranked")
    print(values.rename({"f": "f1", "avg_precision": "average_precision"}).write_csv())


def polars_scors(path):
    """Sums at the finest grouping. Models share threads, and are sorted once for all groupings."""
    import polars as pl
    from scors import Order, average_precision, roc_auc

    truth, score = pl.col("y_true"), pl.col("y_score")
    rows = pl.scan_parquet(path).select(
        pl.col(SEGMENTS).cast(pl.Categorical), truth.cast(pl.Boolean), score
    )
    rows = rows.collect()
    flagged = score >= 0.5
    cells = rows.lazy().group_by(SEGMENTS)
    cells = cells.agg(
        n=pl.len(),
        positives=truth.sum(),
        flags=flagged.sum(),
        tp=(truth & flagged).sum(),
        surprise=-pl.when(truth).then(score).otherwise(1 - score).log().sum(),
        squares=((truth - score) ** 2).sum(),
    ).collect()
    n, positives, flags, tp = (pl.sum(name) for name in ("n", "positives", "flags", "tp"))
    metrics = [
        ((n + 2 * tp - positives - flags) / n).alias("accuracy"),
        (tp / flags).alias("precision"),
        (tp / positives).alias("recall"),
        (2 * tp / (positives + flags)).alias("f1"),
        (pl.sum("surprise") / n).alias("log_loss"),
        (pl.sum("squares") / n).alias("brier"),
    ]
    values = _by_polars(cells.lazy().cast({pl.Categorical: pl.String}), GROUPINGS, metrics)

    def areas(model, own):
        own = own.sort(score, descending=True)
        for keys in GROUPINGS:
            needed = own.select(*keys, truth, score)
            groups = (
                needed.partition_by(keys, as_dict=True, include_key=False) if keys else {(): own}
            )
            for segment, group in groups.items():
                arrays = group["y_true"].to_numpy(), group["y_score"].to_numpy()
                both = (of(*arrays, order=Order.DESCENDING) for of in (roc_auc, average_precision))
                yield (*model, " / ".join(segment) or "(all)", *both)

    models = rows.partition_by("model", as_dict=True, include_key=False)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        ranked = list(chain(*pool.map(list, map(areas, models, models.values()))))
    ranked = pl.DataFrame(
        ranked, ["model", "segment", "roc_auc", "average_precision"], orient="row"
    )
    print(values.join(ranked, ["model", "segment"]).write_csv())


_CLICKHOUSE = """
WITH y_score >= 0.5 AS flagged, y_true = 1 AS positive, countIf(positive AND flagged) AS tp,
     groupArray(y_score) AS scores, groupArray(positive) AS truths
SELECT model,
       coalesce(nullIf(arrayStringConcat(arrayFilter(x -> x != '', [region, device]), ' / '), ''),
                '(all)') AS segment,
       arrayROCAUC(scores, truths) AS roc_auc,
       arrayAUCPR(scores, truths) AS average_precision,
       avg(flagged = positive) AS accuracy,
       tp / countIf(flagged) AS precision,
       tp / countIf(positive) AS recall,
       2 * tp / (countIf(flagged) + countIf(positive)) AS f1,
       -avg(log(if(positive, y_score, 1 - y_score))) AS log_loss,
       avg((y_true - y_score) * (y_true - y_score)) AS brier
FROM file({path:String}, Parquet, 'model LowCardinality(String), region LowCardinality(String),
          device LowCardinality(String), y_true UInt8, y_score Float64')
GROUP BY GROUPING SETS ((model), (model, region), (model, device), (model, region, device))
"""


def clickhouse_sql(path):
    import chdb

    print(chdb.query(_CLICKHOUSE, "CSVWithNames", params={"path": path}))


def polars_regression(path):
    import polars as pl

    truth, error = pl.col("y_true"), pl.col("y_pred") - pl.col("y_true")
    metrics = [
        (error**2).mean().alias("mse"),
        (error**2).mean().sqrt().alias("rmse"),
        error.abs().mean().alias("mae"),
        error.abs().median().alias("median_ae"),
        (1 - error.var() / truth.var()).alias("explained_variance"),
        (1 - (error**2).mean() / truth.var(ddof=0)).alias("r2"),
        error.mean().alias("bias"),
    ]
    print(_by_polars(pl.scan_parquet(path), GROUPINGS, metrics).write_csv())


def _pandas_groups(path, columns):
    import pandas as pd

    rows = pd.read_parquet(path, columns=[*SEGMENTS, *columns], read_dictionary=SEGMENTS)
    for keys in GROUPINGS:
        for (model, *values), group in rows.groupby(["model", *keys], observed=True):
            yield {"model": model, "segment": " / ".join(values) or "(all)"}, group


def _print_records(records):
    import pandas as pd

    print(pd.DataFrame(records).to_csv(index=False))


def scikit_learn(path, weight=None):
    from sklearn import metrics

    def of(group):
        truth, score = group["y_true"].to_numpy(), group["y_score"].to_numpy()
        weights = {"sample_weight": group[weight].to_numpy() if weight else None}
        tn, fp, fn, tp = metrics.confusion_matrix(truth, score >= 0.5, **weights).ravel()
        return {
            "roc_auc": metrics.roc_auc_score(truth, score, **weights),
            "average_precision": metrics.average_precision_score(truth, score, **weights),
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "log_loss": metrics.log_loss(truth, score, **weights),
            "brier": metrics.brier_score_loss(truth, score, **weights),
        }

    groups = _pandas_groups(path, ["y_true", "y_score", *filter(None, [weight])])
    _print_records(key | of(group) for key, group in groups)


def scikit_learn_weighted(path):
    scikit_learn(path, "weight")


def scikit_learn_multiclass(path):
    from sklearn import metrics

    columns = [f"y_score_{k}" for k in range(5)]

    def of(group):
        truth, scores = group["y_true"].to_numpy(), group[columns].to_numpy()
        predicted = scores.argmax(axis=1)
        return {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "f1_macro": metrics.f1_score(truth, predicted, average="macro"),
            "log_loss": metrics.log_loss(truth, scores),
            "roc_auc_macro": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
        }

    _print_records(key | of(group) for key, group in _pandas_groups(path, ["y_true", *columns]))


_DUCKDB = """
WITH steps AS (
    SELECT model, {segment} AS segment, y_score AS score,
           sum(y_true)::DOUBLE AS p, sum(1 - y_true)::DOUBLE AS q
    FROM predictions GROUP BY model, {keys} y_score
), curve AS (
    SELECT *, sum(p) OVER down AS tp, sum(q) OVER down AS fp FROM steps
    WINDOW down AS (PARTITION BY model, segment ORDER BY score DESC ROWS UNBOUNDED PRECEDING)
)
SELECT model, segment, sum(q * (tp - p / 2)) / nullif(sum(p) * sum(q), 0) AS roc_auc {more}
FROM curve GROUP BY model, segment
"""
_DUCKDB_POINTS = """,
    sum(p * tp / (tp + fp)) / sum(p) AS average_precision,
    sum(if(score >= 0.5, p, q)) / sum(p + q) AS accuracy,
    sum(if(score >= 0.5, p, 0)) / sum(if(score >= 0.5, p + q, 0)) AS "precision",
    sum(if(score >= 0.5, p, 0)) / sum(p) AS recall,
    2 * sum(if(score >= 0.5, p, 0)) / sum(if(score >= 0.5, 2 * p + q, p)) AS f1,
    -sum(p * ln(score) + q * ln(1 - score)) / sum(p + q) AS log_loss,
    sum(p * (1 - score) ^ 2 + q * score ^ 2) / sum(p + q) AS brier
"""


def duckdb_sql(path, groupings=GROUPINGS, more=_DUCKDB_POINTS):
    import duckdb
    import polars as pl

    def query(keys):
        segment = " || ' / ' || ".join(keys) or "'(all)'"
        return _DUCKDB.format(segment=segment, keys="".join(f"{key}, " for key in keys), more=more)

    duckdb.execute("SET enable_progress_bar = false")
    duckdb.read_parquet(path).create_view("predictions")
    print(pl.concat(duckdb.sql(query(keys)).pl() for keys in groupings).write_csv())


def duckdb_shops(path):
    duckdb_sql(path, ([], ["shop"]), "")


def numpy_bootstrap(path):
    """AUC alone. Each group is sorted once; a replicate only redraws counts and sums them."""
    import numpy as np

    random = np.random.default_rng(0)

    def of(group):
        positive = group["y_true"].to_numpy()[np.argsort(group["y_score"].to_numpy())] == 1
        negative, places = ~positive, np.flatnonzero(positive)

        def auc(counts):
            below, own = np.cumsum(counts * negative), counts[places]
            return own @ below[places] / (own.sum() * below[-1])

        n = len(positive)
        draws = (np.bincount(random.integers(n, size=n), minlength=n) for _ in range(REPLICATES))
        spread = np.std([auc(counts) for counts in draws], ddof=1)
        return {"roc_auc": auc(np.ones(n, np.int64)), "roc_auc std_error": spread}

    _print_records(key | of(group) for key, group in _pandas_groups(path, ["y_true", "y_score"]))


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
