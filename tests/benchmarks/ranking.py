"""Ranking against pytrec_eval and ranx: python tests/benchmarks/ranking.py [QUERIES].

Each tool reads a Parquet file and gives NDCG@10, MAP and MRR, overall and for 20 regions. The peers
get their dictionaries from Polars, with only the relevant items as judgements, and give no
interval.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import check_agreement, scaled, timed, timed_in_turn

QUERIES, ITEMS, REGIONS = scaled(100_000), 100, 20
ASKED = ("--query", "query", "--id", "doc", "--by", "region", "-m", "ndcg@10,map,mrr")


def table(path, queries):
    import numpy as np
    import polars as pl

    random, queries = np.random.default_rng(0), int(queries)
    grades = random.choice(4, (queries, ITEMS), p=[0.9, 0.05, 0.03, 0.02])
    grades[:, 0] += grades.max(axis=1) == 0
    # Made from ranks, since the peers break ties in their own ways, and trec_eval in Float32.
    ranks = random.normal(0.6 * grades).argsort(axis=1).argsort(axis=1)
    columns = {
        "query": np.arange(queries).repeat(ITEMS),
        "doc": np.arange(grades.size) * 7919 % 1_000_003,
        "region": random.integers(REGIONS, size=queries).repeat(ITEMS),
        "y_true": grades.ravel(),
        "y_score": (ranks + 0.5 * random.random(grades.shape)).ravel() / ITEMS,
    }
    names = {name: pl.format(name[0] + "{}", name) for name in ("query", "doc", "region")}
    pl.DataFrame(columns).with_columns(**names).write_parquet(path, row_group_size=250_000)


def _peer(path, measure):
    """`measure` takes the judgements and the run, and gives each query's values."""
    import polars as pl

    def nested(rows, column):
        lists = rows.group_by("query").agg("doc", column)
        return {query: dict(zip(*own, strict=True)) for query, *own in lists.iter_rows()}

    rows = pl.read_parquet(path)
    values = measure(nested(rows.filter(pl.col("y_true") > 0), "y_true"), nested(rows, "y_score"))
    regions = rows.group_by("query").agg(segment=pl.first("region"))
    each = pl.DataFrame(values).join(regions, "query").drop("query")
    means = pl.concat([each, each.with_columns(segment=pl.lit("(all)"))]).group_by("segment").mean()
    print(means.with_columns(model=pl.lit("y_score")).write_csv())


def pytrec_eval(path):
    from pytrec_eval import RelevanceEvaluator

    def measure(grades, run):
        names = {"ndcg": "ndcg_cut_10", "map": "map", "mrr": "recip_rank"}
        found = RelevanceEvaluator(grades, set(names.values())).evaluate(run)
        values = {name: [own[key] for own in found.values()] for name, key in names.items()}
        return values | {"query": list(found)}

    _peer(path, measure)


def ranx(path):
    from ranx import Qrels, Run, evaluate

    def measure(grades, run):
        grades = Qrels(grades)
        found = evaluate(grades, Run(run), ["ndcg@10", "map", "mrr"], return_mean=False)
        values = {name.partition("@")[0]: own for name, own in found.items()}
        return values | {"query": list(grades.keys())}

    _peer(path, measure)


def main(queries=QUERIES):
    def step(*arguments):
        command = [sys.executable, __file__, *map(str, arguments)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory(prefix="evalframe-bench-") as folder:
        path = Path(folder, "ranking.parquet")
        step("table", path, 100)
        step("ranx", path)  # It compiles on its first run, for minutes, and keeps the result.
        step("table", path, queries)
        command = ("-m", "evalframe", "evaluate", path, *ASKED, "--format", "csv")
        own, trec = timed_in_turn(command, (__file__, "pytrec_eval", path))
        peers = {"pytrec_eval": trec, "ranx": timed(__file__, "ranx", path)}
    print(f"| Ranking, {int(queries):,} queries of {ITEMS} | Time | Peak memory | Ratio of times |")
    print("|---|--:|--:|--:|")
    for name, run in {"evalframe": own, **peers}.items():
        ratio = run.seconds / own.seconds
        print(f"| {name} | {run.seconds:.2f} s | {run.peak_gb:.2f} GB | {ratio:.1f} |")
    for name, run in peers.items():
        check_agreement(name, own, run)
    if 3 * own.seconds > min(run.seconds for run in peers.values()) or own.peak_gb >= 2:
        raise SystemExit("Missed: a third of the faster peer's time, in under 2 GB")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (table, pytrec_eval, ranx)}
    if sys.argv[1:] and sys.argv[1] in steps:
        steps[sys.argv[1]](*sys.argv[2:])
    else:
        main(*sys.argv[1:])
