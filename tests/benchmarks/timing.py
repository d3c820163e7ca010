"""Times whole processes, and checks that two of them agree.

Nothing heavy is imported here: a child's peak memory starts from its parent's.
"""

import csv
import io
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024
REPEAT_FOR_SECONDS = 8
RACE_FOR_SECONDS = 60
MOST_REPEATS = int(os.environ.get("BENCH_REPEATS") or 5)
SCALE = float(os.environ.get("BENCH_SCALE") or 1)


def scaled(size):
    """A workload's size. A small scale shows that a section runs, though not how fast."""
    return round(size * SCALE)


@dataclass
class Timed:
    seconds: float
    peak_gb: float
    output: str


def _once(command):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, command)], stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Timed(seconds, usage.ru_maxrss * _PEAK_UNIT / 1e9, output.read())


def timed(*command, before=lambda: None):
    """The median of up to `MOST_REPEATS` runs; a slow command runs once."""
    runs = []
    while len(runs) < MOST_REPEATS and sum(run.seconds for run in runs) < REPEAT_FOR_SECONDS:
        before()
        runs.append(_once(command))
    return _median(runs)


def timed_in_turn(*commands):
    """For a close race: the commands take turns, so a slow spell of the machine hits them alike."""
    rounds, end = [], time.perf_counter() + RACE_FOR_SECONDS
    while len(rounds) < 2 * MOST_REPEATS + 1 and (len(rounds) < 3 or time.perf_counter() < end):
        rounds.append(list(map(_once, commands)))
    return list(map(_median, zip(*rounds, strict=True)))


def _median(runs):
    seconds = statistics.median(run.seconds for run in runs)
    return Timed(seconds, max(run.peak_gb for run in runs), runs[0].output)


def _our_values(output):
    values = {}
    for row in csv.DictReader(io.StringIO(output)):
        if not row["target"]:
            values[row["model"], row["segment"], row["metric"]] = row["value"]
            values[row["model"], row["segment"], f"{row['metric']} std_error"] = row["std_error"]
    return values


def check_agreement(name, ours, theirs, tolerance=1e-9):
    """Every value that the peer printed; a bootstrap's errors agree only on average."""
    values, ratios = _our_values(ours.output), []
    rows = list(csv.DictReader(io.StringIO(theirs.output)))
    if {key[:2] for key in values} != {(row["model"], row["segment"]) for row in rows}:
        raise SystemExit(f"{name} has other groups than evalframe.")
    for row in rows:
        group = row.pop("model"), row.pop("segment")
        for metric, text in row.items():
            own = values[*group, metric]
            if metric.endswith("std_error"):
                ratios.append(float(own) / float(text))
            elif bool(own) != bool(text) or abs(float(own or 0) - float(text or 0)) > tolerance:
                raise SystemExit(f"{name} has {metric} = {text} for {group}; evalframe has {own}.")
    if ratios and not math.isclose(statistics.mean(ratios), 1, abs_tol=0.03):
        raise SystemExit(f"Standard errors are {statistics.mean(ratios):.3f} times {name}'s.")
