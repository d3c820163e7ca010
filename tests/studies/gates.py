"""How often a gate over 50 segments fails: python tests/studies/gates.py [GATE...].

A segment has 100 rows, 10 of them positive, and its true value is exactly the gate's bound. Then
one segment is made worse, at that size and at five times that size.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtri

from evalframe._engines import open_engine
from evalframe._evaluation import evaluate_source
from evalframe._inputs import open_source
from evalframe._jobs.definition import Gate, Job
from evalframe._jobs.gates import FAIL, judge

SEGMENTS, ROWS, LARGE = 50, 100, 500
NIGHTS_AT_ONCE = 100


@dataclass(frozen=True)
class Scenario:
    gate: dict
    columns: Callable
    """(random, truth, each row's true value) -> the columns of the predictions."""
    usual: float
    worse: float
    options: dict = field(default_factory=dict)
    nights: int = 1000
    """Fewer where the interval is bootstrapped. A tenth as many have the worse segment."""


def ranking(random, truth, auc):
    return {"y_score": np.sqrt(2) * ndtri(auc) * truth + random.normal(size=truth.size)}


def flagging(random, truth, recall):
    return {"y_score": 1.0 * (random.uniform(size=truth.size) < np.where(truth, recall, 0.05))}


def balancing(random, truth, balanced_accuracy):
    return flagging(random, truth, 2 * balanced_accuracy - 0.95)


def f2_scores(random, truth, f2):
    """A segment has 10 positives and, on average, 4.5 false alarms."""
    return flagging(random, truth, 44.5 * f2 / (50 - 10 * f2))


def rivals(model, random, truth, value):
    return model(random, truth, value) | {"old": model(random, truth, 0.9)["y_score"]}


def forecasts(random, truth, mae):
    return {"y_true": 1.0 * truth, "y_pred": truth + random.laplace(scale=mae)}


def median_errors(random, truth, median):
    return forecasts(random, truth, median / np.log(2))


def shortfalls(random, truth, bias):
    """Log-normal errors whose mean is the bias."""
    errors = random.lognormal(-0.5, size=truth.size)
    return {"y_true": 1.0 * truth, "y_pred": truth + bias * errors}


def unlike_rivals(even_scale, random, truth, ratio):
    """Normal errors that are so many times as bad as a baseline's log-normal ones."""
    errors = random.normal(scale=ratio * even_scale)
    old = shortfalls(random, truth, 1)
    return old | {"y_pred": truth + errors, "old": old["y_pred"]}


RIVALS = {"score": ("y_score", "old"), "baseline": "old"}
REGRESSION = {"task": "regression", "threshold": ()}
FORECASTERS = REGRESSION | {"prediction": ("y_pred", "old"), "baseline": "old"}
SCENARIOS = {
    "roc_auc 0.80": Scenario({"metric": "roc_auc", "min": 0.8}, ranking, 0.8, 0.5),
    "roc_auc 0.95": Scenario({"metric": "roc_auc", "min": 0.95}, ranking, 0.95, 0.7),
    "recall 0.95": Scenario({"metric": "recall", "min": 0.95}, flagging, 0.95, 0.5),
    "mae 1": Scenario({"metric": "mae", "max": 1}, forecasts, 1, 1.5, REGRESSION),
    "median_ae 1": Scenario(
        {"metric": "median_ae", "max": 1}, median_errors, 1, 1.5, REGRESSION, 200
    ),
    "bias -1, skewed": Scenario({"metric": "bias", "max": -1}, shortfalls, -1, -0.5, REGRESSION),
    "balanced_accuracy 0.65": Scenario(
        {"metric": "balanced_accuracy", "min": 0.65}, balancing, 0.65, 0.48, nights=200
    ),
    "fbeta 0.45": Scenario({"metric": "fbeta@2", "min": 0.45}, f2_scores, 0.45, 0.05, nights=200),
    "roc_auc 0.90, no drop": Scenario(
        {"metric": "roc_auc", "max_drop": 0},
        partial(rivals, ranking),
        0.9,
        0.6,
        RIVALS,
    ),
    "recall 0.90, no drop": Scenario(
        {"metric": "recall", "max_drop": 0}, partial(rivals, flagging), 0.9, 0.3, RIVALS, 200
    ),
    **{
        f"{metric}, no drop, skewed": Scenario(
            {"metric": metric, "max_drop": 0}, partial(unlike_rivals, scale), 1, 2, FORECASTERS, 200
        )
        for metric, scale in (("mae", np.sqrt(np.pi / 2)), ("rmse", np.sqrt(np.e)))
    },
}


def simulate(random, scenario, nights, first_segment):
    value, rows = first_segment
    segment = np.repeat(np.arange(SEGMENTS), [rows] + [ROWS] * (SEGMENTS - 1))
    night, segment = np.repeat(np.arange(nights), segment.size), np.tile(segment, nights)
    truth = (np.arange(segment.size) % 10 == 0).astype(np.int64)
    columns = scenario.columns(random, truth, np.where(segment == 0, value, scenario.usual))
    table = pl.DataFrame({"night": night, "segment": segment, "y_true": truth} | columns)
    return table.with_columns(pl.col("night").cast(pl.Date))


def failed_nights(scenario, nights, planted=False, rows=LARGE):
    """Many nights are evaluated in one pass, and each is then judged as a job judges it."""
    gate = Gate(name="gate", segment_by="segment", **scenario.gate)
    options = {"task": "binary", "threshold": (0.5,)} | scenario.options
    job = Job(inputs=(), out="unused", time="night", period="day", **options)
    first_segment = (scenario.worse, rows) if planted else (scenario.usual, ROWS)
    random, failed = np.random.default_rng(0), 0
    for start in range(0, nights, NIGHTS_AT_ONCE):
        count = min(NIGHTS_AT_ONCE, nights - start)
        source = open_source(simulate(random, scenario, count, first_segment), job)
        with open_engine(None, None) as engine:
            whole = evaluate_source(source, job.for_gate(gate), engine, periods_only=True)
        name = "estimates" if gate.max_drop is None else "comparisons"
        for night in (date(1970, 1, 1) + timedelta(number) for number in range(count)):
            tables = {name: getattr(whole, name).filter(pl.col("period") == night)}
            tonight = replace(whole, **tables)
            checks = judge(gate, job, night, tonight)
            assert checks["value"].count() == SEGMENTS
            failed += FAIL in checks["result"]
    return failed


def main(*names):
    print(f"| Gate | Nights | False alarms | Worse value | {ROWS} rows | {LARGE} rows |")
    print("|---|---|---|---|---|---|")
    for name in names or SCENARIOS:
        scenario = SCENARIOS[name]
        nights, few = scenario.nights, scenario.nights // 10
        alarms = failed_nights(scenario, nights) / nights
        small, large = (failed_nights(scenario, few, True, rows) / few for rows in (ROWS, LARGE))
        cells = f"{name} | {nights:,} | {alarms:.1%} | {scenario.worse} | {small:.0%} | {large:.0%}"
        print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
