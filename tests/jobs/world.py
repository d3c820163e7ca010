"""A folder with predictions, labels and a job file, for tests to run jobs in."""

import json
import warnings
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from scipy.special import expit

import evalframe

ROWS = 120
SETTINGS = {
    "inputs": "predictions",
    "out": "store",
    "task": "binary",
    "id": "id",
    "time": "at",
    "period": "day",
    "metrics": "roc_auc,recall",
    "threshold": 0.5,
    "curves": 0,
    "labels": {"inputs": "labels", "on": "id"},
}


def day(number):
    """Day 1 is Friday 2024-03-01."""
    return date(2024, 3, 1) + timedelta(number - 1)


def examples(number, separation=None, rows=ROWS):
    """A day's long table, with its truth. `separation` says how good each model is."""
    random = np.random.default_rng(number)
    truth = (np.arange(rows) % 3 == 0).astype(np.int64)
    midnight = datetime.combine(day(number), datetime.min.time(), UTC)
    shared = pl.DataFrame(
        {
            "id": number * 10**6 + np.arange(rows),
            "at": [midnight + timedelta(days=row / rows) for row in range(rows)],
            "region": np.where(np.arange(rows) % 2, "EU", "US"),
            "y_true": truth,
        }
    )
    return pl.concat(
        shared.with_columns(
            model=pl.lit(model), y_score=expit(gap * (truth - 0.5) + random.normal(size=rows))
        )
        for model, gap in (separation or {"old": 2.0, "new": 2.5}).items()
    )


def labels_of(table):
    return table.select("id", "y_true").unique(maintain_order=True)


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{key} = {toml(item)}" for key, item in value.items() if item is not None)
        return "{" + ", ".join(pairs) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


class World:
    def __init__(self, home):
        self.home, self.path, self.store = home, home / "job.toml", home / "store"
        self.warnings = ""
        (home / "labels").mkdir(parents=True, exist_ok=True)
        self.job()

    def job(self, **settings):
        given = {key: value for key, value in (SETTINGS | settings).items() if value is not None}
        self.path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in given.items()))
        return self.path

    def put(self, name, table):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            (table.write_csv if name.endswith(".csv") else table.write_parquet)(file)

    def add(self, number, table=None, labelled=True):
        table = examples(number) if table is None else table
        self.put(f"predictions/{number}.parquet", table.drop("y_true"))
        if labelled:
            self.put(f"labels/{number}.parquet", labels_of(table))
        return table

    def run(self, number, through=None):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", evalframe.EvalframeWarning)
            result = evalframe.run(self.path, date=day(number), through=through and day(through))
        self.warnings = "\n".join(str(warning.message) for warning in caught)
        return result

    def table(self, name):
        return pl.read_parquet(self.store / name, glob=False)

    def files(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}


def lasting(rows):
    """Without what differs between two runs of one job."""
    return rows.drop("run_id", "started_at", "finished_at", "settings", "inputs", strict=False)


def tables_in(store):
    """Each visible file's lasting content, by its name in the store."""
    paths = sorted(path for path in store.glob("*/*") if not path.parent.name.startswith("."))
    return {str(p.relative_to(store)): lasting(pl.read_parquet(p.read_bytes())) for p in paths}


def assert_same_tables(left, right):
    assert list(left) == list(right)
    for name in left:
        assert_frame_equal(left[name], right[name], rel_tol=1e-9, abs_tol=1e-9)
