"""The files in data/ are what their script makes, and hold what their README promises."""

import runpy
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def samples():
    return runpy.run_path(DATA / "make_samples.py")["samples"]()


def aucs(table, *by):
    return {
        key: roc_auc_score(rows["y_true"], rows["y_score"])
        for key, rows in table.partition_by(by, as_dict=True).items()
    }


def test_the_files_match_the_script(samples):
    stored = {path.name for path in DATA.iterdir() if path.suffix in (".csv", ".parquet")}
    assert stored == set(samples)
    for name, table in samples.items():
        read = pl.read_csv if name.endswith(".csv") else pl.read_parquet
        assert_frame_equal(read(DATA / name), table)


def test_fraud_has_rare_positives_a_better_challenger_and_one_weak_segment(samples):
    fraud = samples["fraud.parquet"]
    assert fraud["y_true"].mean() == pytest.approx(0.04, abs=0.005)
    assert fraud["y_score"].mean() == pytest.approx(fraud["y_true"].mean(), abs=0.005)
    overall = aucs(fraud, "model")
    assert overall["challenger",] - 0.03 > overall["champion",] > overall["rules",] + 0.03
    for model in ("champion", "challenger"):
        by_segment = aucs(fraud.filter(model=model), "region", "device")
        assert by_segment.pop(("LATAM", "android")) < min(by_segment.values()) - 0.1


def test_ticket_scores_are_probabilities_and_japanese_is_hardest(samples):
    tickets = samples["tickets.parquet"]
    assert (tickets.select("^p_.*$").sum_horizontal() == 1).all()
    accuracy = tickets.group_by("language").agg(right=(pl.col("y_true") == pl.col("y_pred")).mean())
    assert accuracy.sort("right").item(0, "language") == "ja"


def test_the_linear_model_is_too_optimistic_about_bikes_in_lisbon(samples):
    bias = (pl.col("y_pred") - pl.col("y_true")).mean()
    segments = samples["delivery.parquet"].group_by("model", "city", "vehicle").agg(bias=bias)
    assert segments.sort("bias").row(0)[:3] == ("linear", "Lisbon", "bike")
