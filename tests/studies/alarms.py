"""How often a gate against the past or a reference fails with nothing wrong.

python tests/studies/alarms.py

Every bound is 0, so any gap that chance makes is beyond it, and only the interval holds the gate.
"""

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.signal import lfilter
from scipy.special import expit

from evalframe._engines import open_engine
from evalframe._evaluation import evaluate_source
from evalframe._inputs import open_source
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.gates import FAIL, judge

NIGHTS, PAST, WINDOW, SEGMENTS, ROWS = 600, 28, 7, 3, 100
WARM_UP = PAST + WINDOW - 1
GATES = {
    "`mean_score`, `max_change`": {"metric": "mean_score", "max_change": 0},
    "The same, `rolling = 7`": {"metric": "mean_score", "max_change": 0, "rolling": WINDOW},
    "`volume`, `max_change`": {"metric": "volume", "max_change": 0},
    "`psi`, `max`": {"metric": "psi", "max": 0},
    "`roc_auc`, `max_drop`": {"metric": "roc_auc", "max_drop": 0},
    "`fpr` against a reference, `max_change`": {
        "metric": "fpr",
        "max_change": 0,
        "against": "reference",
    },
}
# The standard deviation of a day's effect, and its correlation with the next day's.
WORLDS = {"Rows' noise alone": (0, 0), "A daily effect": (0.3, 0), "Effects in runs": (0.3, 0.5)}


def simulate(nights, spread, correlation):
    """A day's effects move its traffic, the level of its scores, and how well they separate."""
    random, days = np.random.default_rng(0), WARM_UP + nights
    steps = random.normal(scale=spread * np.sqrt(1 - correlation**2), size=(3, days))
    traffic, level, skill = lfilter([1], [1, -correlation], steps)
    day = np.repeat(np.arange(days), random.poisson(SEGMENTS * ROWS * np.exp(traffic / 2)))
    truth = random.uniform(size=day.size) < 0.2
    logit = level[day] - 1 + (1.5 + skill[day]) * truth + random.normal(size=day.size)
    segment = random.integers(SEGMENTS, size=day.size)
    table = pl.DataFrame({"day": day, "segment": segment, "y_true": truth, "y_score": expit(logit)})
    return table.cast({"day": pl.Date})


def false_alarms(table, keys):
    """The share of nights on which the gate fails. All the nights are judged in one call."""
    gate = Gate(name="gate", segment_by="segment", **{"against": "past"} | keys)
    periods = {"time": "day", "period": "day", "past": PAST, "rolling": (WINDOW,)}
    job = Job(inputs=(), task="binary", threshold=(0.5,), reference=("segment=0",), **periods)
    with open_engine(None, None) as engine:
        whole = evaluate_source(open_source(table, job), job.for_gate(gate), engine, True)
    # The call shares the allowance among the checks of all the days, so it gets one for each day.
    days = table["day"].n_unique()
    checks = judge(gate, replace(job, confidence=1 - days * (1 - job.confidence)), None, whole)
    checks = checks.filter(pl.col("period").to_physical() >= WARM_UP)
    assert checks["ci_low"].count() == checks.height
    return checks.filter(result=FAIL)["period"].n_unique() / (days - WARM_UP)


def main():
    tables = [simulate(NIGHTS, *world) for world in WORLDS.values()]
    print(f"| Gate | {' | '.join(WORLDS)} |\n|---|{'--:|' * len(WORLDS)}")
    for name, keys in GATES.items():
        cells = " | ".join(f"{false_alarms(table, keys):.1%}" for table in tables)
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
