"""`make bench`: evalframe and its peers as whole processes, in one run.

[BENCH_REPEATS=5] [BENCH_SCALE=1] python tests/benchmarks/run.py [SECTION...]
"""

import subprocess
import sys
import tempfile
import time
import traceback
from functools import cache
from pathlib import Path

from timing import SCALE, check_agreement, scaled, timed, timed_in_turn

HERE = Path(__file__).parent
M = 1_000_000
BY = ("--by", "region", "--by", "device", "--by", "region,device")
EIGHT = ("-m", "roc_auc,average_precision,accuracy,precision,recall,f1,log_loss,brier")
BARE = ("--no-intervals", "--curves", "0")
POINTS = (*BY, *EIGHT, *BARE)
# Named outright, since a command with no --out leaves out the tables that it does not print.
EVERY_TABLE = (*BY, *EIGHT, "--curves", "100", "--calibration-bins", "10")

folder = tempfile.TemporaryDirectory(prefix="evalframe-bench-")
misses, measured = [], {}


@cache
def table(task, rows):
    path = Path(folder.name, f"{task}-{rows}.parquet")
    subprocess.run([sys.executable, HERE / "tables.py", task, str(scaled(rows)), path], check=True)
    return path


def evaluation(task, rows, *options):
    return "-m", "evalframe", "evaluate", table(task, rows), *options, "--format", "csv"


def ours(task, rows, *options):
    if (command := evaluation(task, rows, *options)) not in measured:
        measured[command] = timed(*command)
    return measured[command]


def show(label, run, note=""):
    print(f"| {label} | {run.seconds:.2f} s | {run.peak_gb:.2f} GB | {note} |")


def must(holds, wording):
    if not holds:
        misses.append(wording)
        print(f"Missed: {wording}")


def against(name, label, path, own):
    return beside_peer(label, timed(HERE / "peers.py", name, path), own)


def beside_peer(label, peer, own):
    check_agreement(label, own, peer)
    show(f"- {label}", peer, f"{peer.seconds / own.seconds:.2f} x evalframe's")
    return peer.seconds / own.seconds


def beside_points(label, run):
    show(label, run, f"{run.seconds / ours('binary', 10 * M, *POINTS).seconds:.2f} x points")


def race_points(label, command, most):
    own, plain = timed_in_turn(command, evaluation("binary", 10 * M, *POINTS))
    show(label, own, f"{own.seconds / plain.seconds:.2f} x points")
    must(own.seconds <= most * plain.seconds, f"{label}: at most {most} x points")
    return own


def points():
    path, command = table("binary", 10 * M), evaluation("binary", 10 * M, *POINTS)
    own, scors = timed_in_turn(command, (HERE / "peers.py", "polars_scors", path))
    measured[command] = own
    show("**Points**: 10M rows, 336 groups, 8 metrics", own)
    must(beside_peer("Polars with scors", scors, own) >= 1.4, "1.4 x as fast as Polars with scors")
    must(against("clickhouse_sql", "chdb", path, own) >= 1.4, "1.4 x as fast as chdb")
    again, polars_ds = timed_in_turn(command, (HERE / "peers.py", "polars_ds", path))
    must(beside_peer("polars-ds", polars_ds, again) >= 4, "4 x as fast as polars-ds")
    floor = timed(HERE / "peers.py", "floor", path)
    show(
        "- the floor: read, and sort once",
        floor,
        f"{floor.seconds / own.seconds:.2f} x evalframe's",
    )
    every_table = evaluation("binary", 10 * M, *EVERY_TABLE)
    race_points("With intervals, curves and calibration", every_table, 2)
    beside_points("No flags at all", ours("binary", 10 * M))


def slow_peers():
    path, own = table("binary", 10 * M), ours("binary", 10 * M, *POINTS)
    show("**Points** again", own)
    against("duckdb_sql", "DuckDB SQL", path, own)
    against("scikit_learn", "pandas with scikit-learn", path, own)


def groups():
    command = evaluation("binary", 10 * M, "--by", "shop", "-m", "roc_auc", *BARE)
    own = race_points("**100,000 groups**: 10M rows, AUC", command, 2)
    against("duckdb_shops", "DuckDB SQL", table("binary", 10 * M), own)


def tasks():
    own = ours("tied", 10 * M, *POINTS)
    beside_points("**Ties**: points, with scores of three decimals", own)
    against("polars_scors", "Polars with scors", table("tied", 10 * M), own)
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
        command = evaluation("binary", rows, *BY, *sloped, *more)
        plain, own = timed_in_turn(command, (*command, *reference))
        ratio = own.seconds / plain.seconds
        show(f"**`--reference`**: {label}, 336 groups, 8 metrics", own, f"{ratio:.2f} x without it")
        must(ratio <= 1.5, f"--reference, {label}: at most 1.5 x the evaluation without it")


def growth():
    limit = ("--memory-limit", "2GB")
    for rows in (M, 10 * M):
        show(f"**In 2 GB**: points, {rows // M}M rows", ours("binary", rows, *POINTS, *limit))
    command = evaluation("binary", 100 * M, *POINTS, *limit)
    bare = race_points("**In 2 GB**: points, 100M rows", command, 15)
    full = ours("binary", 100 * M, *EVERY_TABLE, *limit)
    show("**In 2 GB**: with every table, 100M rows", full)
    must(max(bare.peak_gb, full.peak_gb) < 2, "100M rows in 2 GB")
    table("binary", 100 * M).unlink()


def tight():
    out, limit = Path(folder.name, "out"), ("--memory-limit", "1GB")
    daily = ("--time", "day", "--period", "day", "--by", "region", "--out", out)
    drawn = ("--method", "bootstrap", "--out", out / "split.parquet")
    for label, command in {
        "5M rows by day and region over three years": ("evaluate", table("dated", 10 * M), *daily),
        "`split`, 25 bootstrap samples of 500,000 rows": ("split", table("binary", M // 2), *drawn),
    }.items():
        own = timed("-m", "evalframe", *command, *limit)
        show(f"**In 1 GB**: {label}", own)
        must(own.peak_gb < 1, f"{label} in 1 GB")


def start_up():
    command = ("-m", "evalframe", "evaluate", table("binary", 1000 / SCALE))
    own, polars = timed_in_turn(command, ("-c", "import polars"))
    ratio = own.seconds / polars.seconds
    show("**1,000 rows**, no flags", own, f"{ratio:.1f} x `import polars`")
    must(ratio <= 4, "1,000 rows in 4 x `import polars`")


def script(name):
    def run():
        done = subprocess.run([sys.executable, "-u", HERE / f"{name}.py"])
        must(not done.returncode, f"see the section {name}")

    return run


# Those with no required ratio come last, so that a run that is cut short loses the least.
SECTIONS = (
    {section.__name__: section for section in (points, groups, start_up, gaps, bootstrap, tight)}
    | {
        name: script(name)
        for name in ("cliffs", "search", "changes", "nights", "history", "ranking")
    }
    | {section.__name__: section for section in (growth, tasks, slow_peers)}
)


def run_section(name, section):
    """A failure is reported like a miss, and the other sections still run."""
    print(f"\n## {name}\n")
    started = time.perf_counter()
    try:
        section()
    except (Exception, SystemExit):
        traceback.print_exc(file=sys.stdout)
        must(False, f"the section {name} failed")
    print(f"\n({name} took {time.perf_counter() - started:.0f} s)")


def main(names):
    sections = SECTIONS | {"spark": script("spark")}
    if unknown := set(names) - set(sections):
        raise SystemExit(f"There is no section {unknown}. Choose from {list(sections)}.")
    sys.stdout.reconfigure(line_buffering=True)
    print("Rows of tables give the workload, its time, its peak memory and a ratio of times.")
    if SCALE != 1:
        print(f"The workloads have {SCALE:g} times the rows that their names say.")
    with folder:
        for name in names or SECTIONS:
            run_section(name, sections[name])
    if misses:
        raise SystemExit("Missed: " + "; ".join(misses))


if __name__ == "__main__":
    main(sys.argv[1:])
