"""A task may have no truth, and its unit may be several rows."""

import polars as pl
import pytest

import evalframe
from evalframe._dataset.roles import TaskColumn
from evalframe._source import Kind
from evalframe._tasks import TASKS
from evalframe._tasks.regression import Regression

ANSWERS = pl.DataFrame(
    {
        "question": [1, 1, 1, 2, 3, 3],
        "topic": ["a", "a", "a", "a", "b", "b"],
        "old": [1.0, 1.0, 1.0, 0.0, 0.0, 1.0],
        "new": [1.0, 1.0, 1.0, 1.0, 0.0, 1.0],
    }
)


class MeanByCluster(Regression):
    """Borrows regression's metrics: against a truth of 0, `bias` is the mean."""

    @staticmethod
    def columns(available, options):
        return [
            TaskColumn("prediction", name, "prediction0", Kind.NUMBER, "missing_prediction", name)
            for name in options.prediction
        ]

    def __init__(self, roles, options, profile):
        self.outputs = ["mean"]
        self.truth_columns, self.output_columns = [], ["prediction0"]

    def units(self, rows):
        partition = (pl.col("cluster") % 2).cast(pl.Int64)
        together = rows.batches.map(lambda batch: batch.with_columns(partition=partition))
        return together.regroup("partition").map(
            lambda batch: (
                batch.group_by("model", "cluster")
                .agg(pl.mean("prediction0"), pl.exclude("prediction0").first())
                .with_columns(example="cluster", id0="cluster")
            )
        )

    def encode(self, units, thresholds, model_codes):
        return units.select("prediction0", truth0=0.0).to_dict()


def test_units_are_what_is_counted_averaged_and_paired(monkeypatch):
    monkeypatch.setitem(TASKS, "regression", MeanByCluster)
    result = evalframe.evaluate(
        ANSWERS,
        task="regression",
        prediction=["old", "new"],
        cluster="question",
        by="topic",
        baseline="old",
        metrics="bias",
        bootstrap=20,
    )
    old = result.metrics.filter(model="old").sort("segment").select("segment", "n", "value")
    assert old.rows() == [("(all)", 3, 0.5), ("a", 2, 0.5), ("b", 1, 0.5)]
    paired = result.comparisons.filter(segment="(all)").select("n", "difference").row(0)
    assert paired == (3, pytest.approx(1 / 3))
