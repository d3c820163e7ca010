"""`make bench`: evalframe and its peers as whole processes, in one run.

python tests/benchmarks/run.py [SECTION...]
"""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from timing import check_agreement, timed

HERE = Path(__file__).parent
M = 1_000_000
BY = ("--by", "region", "--by", "device", "--by", "region,device")
EIGHT = ("-m", "roc_auc,average_precision,accuracy,precision,recall,f1,log_loss,brier")
BARE = ("--no-intervals", "--curves", "0")
POINTS = (*BY, *EIGHT, *BARE)

folder = tempfile.TemporaryDirectory(prefix="evalframe-bench-")
misses = []


@cache
def table(task, rows):
    path = Path(folder.name, f"{task}-{rows}.parquet")
    subprocess.run([sys.executable, HERE / "tables.py", task, str(rows), path], check=True)
    return path


@cache
def ours(task, rows, *options):
    return timed("-m", "evalframe", "evaluate", table(task, rows), *options, "--format", "csv")


def show(label, run, note=""):
    print(f"| {label} | {run.seconds:.2f} s | {run.peak_gb:.2f} GB | {note} |", flush=True)


def must(holds, wording):
    if not holds:
        misses.append(wording)


def against(name, label, path, own, tolerance=1e-9):
    peer = timed(HERE / "peers.py", name, path)
    check_agreement(label, own, peer, tolerance)
    show(f"- {label}", peer, f"{peer.seconds / own.seconds:.1f} x evalframe's")
    return peer.seconds / own.seconds


def beside_points(label, run, most=None):
    ratio = run.seconds / ours("binary", 10 * M, *POINTS).seconds
    show(label, run, f"{ratio:.2f} x points")
    must(most is None or ratio <= most, f"{label}: at most {most} x points")


def points():
    path, own = table("binary", 10 * M), ours("binary", 10 * M, *POINTS)
    show("**Points**: 10M rows, 336 groups, 8 metrics", own)
    must(against("polars_ds", "polars-ds", path, own) >= 4, "4 x as fast as polars-ds")
    floor = timed(HERE / "peers.py", "floor", path)
    show(
        "- the floor: read, and sort once",
        floor,
        f"{floor.seconds / own.seconds:.2f} x evalframe's",
    )
    beside_points("With default intervals and curves", ours("binary", 10 * M, *BY, *EIGHT), 2)
    beside_points("No flags at all", ours("binary", 10 * M))


def slow_peers():
    path, own = table("binary", 10 * M), ours("binary", 10 * M, *POINTS)
    show("**Points** again", own)
    against("duckdb_sql", "DuckDB SQL", path, own)
    against("scikit_learn", "pandas with scikit-learn", path, own)


def groups():
    own = ours("binary", 10 * M, "--by", "shop", "-m", "roc_auc", *BARE)
    beside_points("**100,000 groups**: 10M rows, AUC", own, 2)
    against("duckdb_shops", "DuckDB SQL", table("binary", 10 * M), own)


def tasks():
    weighted = ours("binary", 10 * M, *POINTS, "--weight", "weight")
    beside_points("**Weights**: points, weighted", weighted)
    against("scikit_learn_weighted", "pandas with scikit-learn", table("binary", 10 * M), weighted)
    own = ours("regression", 10 * M, *BY, *BARE)
    beside_points("**Regression**: 10M rows, 7 metrics", own)
    against("polars_regression", "Polars by hand", table("regression", 10 * M), own)
    own = ours("multiclass", 2 * M, *BY, *BARE)
    beside_points("**Multiclass**: 2M rows, 5 classes", own)
    against("scikit_learn_multiclass", "pandas with scikit-learn", table("multiclass", 2 * M), own)


def bootstrap():
    # With no closed forms, all eight metrics are resampled.
    own = ours("binary", M, *POINTS, "--bootstrap", "1000")
    show("**Bootstrap**: 1M rows, 336 groups, 8 metrics, 1,000 replicates", own)
    ratio = against("numpy_bootstrap", "NumPy, sorted once, AUC alone", table("binary", M), own)
    must(ratio >= 15 and own.peak_gb < 2, "15 x as fast as the NumPy bootstrap, in under 2 GB")


def gaps():
    sloped = ("-m", "roc_auc,average_precision,recall,fpr,precision,flag_rate,mcc,log_loss")
    reference = ("--reference", "region", "--reference", "device")
    for label, rows, more in (
        ("10M rows", 10 * M, ()),
        ("1M, clustered", M, ("--cluster", "shop")),
    ):
        plain = ours("binary", rows, *BY, *sloped, *more)
        own = ours("binary", rows, *BY, *sloped, *more, *reference)
        ratio = own.seconds / plain.seconds
        show(f"**`--reference`**: {label}, 336 groups, 8 metrics", own, f"{ratio:.2f} x without it")
        must(ratio <= 1.5, f"--reference, {label}: at most 1.5 x the evaluation without it")


def growth():
    limit = ("--memory-limit", "2GB")
    for rows in (M, 10 * M):
        show(f"**In 2 GB**: points, {rows // M}M rows", ours("binary", rows, *POINTS, *limit))
    for label, options in (("points", POINTS), ("with intervals and curves", (*BY, *EIGHT))):
        large = ours("binary", 100 * M, *options, *limit)
        beside_points(f"**In 2 GB**: {label}, 100M rows", large, 15 if options is POINTS else None)
        must(large.peak_gb < 2, f"100M rows in 2 GB, {label}")
    table("binary", 100 * M).unlink()


def start_up():
    own = timed("-m", "evalframe", "evaluate", table("binary", 1000))
    ratio = own.seconds / timed("-c", "import polars").seconds
    show("**1,000 rows**, no flags", own, f"{ratio:.1f} x `import polars`")
    must(ratio <= 4, "1,000 rows in 4 x `import polars`")


def script(name):
    def run():
        print(flush=True)
        must(not subprocess.run([sys.executable, HERE / f"{name}.py"]).returncode, name)

    return run


SECTIONS = {
    section.__name__: section
    for section in (points, slow_peers, groups, tasks, bootstrap, gaps, growth, start_up)
} | {name: script(name) for name in ("cliffs", "search", "changes", "history", "nights", "ranking")}


def main(names):
    sections = SECTIONS | {"spark": script("spark")}
    if unknown := set(names) - set(sections):
        raise SystemExit(f"There is no section {unknown}. Choose from {list(sections)}.")
    print("| Workload | Time | Peak memory | Ratio of times |\n|---|--:|--:|---|")
    with folder:
        for name in names or SECTIONS:
            sections[name]()
    if misses:
        raise SystemExit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main(sys.argv[1:])
