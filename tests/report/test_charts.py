import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._report.charts import sections
from evalframe._report.content import Content
from evalframe._report.cutoffs import used_cutoff
from report.samples import DATA, fraud, fraud_charts, rows_of, scored


def crossing_notes(rows):
    result = evalframe.evaluate(rows, score=rows.columns[1:], metrics="roc_auc", threshold=0.5)
    built = sections(Content({"metrics": result.metrics, "curves": result.curves}))
    return [note for part in built for each in part.views.values() for note in each[0].alerts]


def test_crossing_curves_are_noted_where_they_cross():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=40_000)
    noise = random.normal(size=truth.size)
    # Their recalls are Φ(z + 1) and Φ((z + 1) / 3), which meet at z = -1: an fpr of 0.16.
    rows = {"y_true": truth, "even": noise + truth, "wild": noise * (1 + 2 * truth) + truth}
    (note,) = crossing_notes(pl.DataFrame(rows))
    assert float(note.split("rate of ")[1].split(",")[0]) == pytest.approx(0.16, abs=0.02)
    assert "<bdi>wild</bdi> is ahead at stricter ones" in note


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_is_better_throughout_gets_no_note(seed):
    assert crossing_notes(scored(seed=seed, good=2, poor=1)) == []


def test_marks_lie_where_the_rows_put_them():
    marks = rows_of(fraud_charts()["pr"], "kind").filter(series="champion")
    at = {mark["kind"]: mark for mark in marks.to_dicts()}
    rows = pl.read_parquet(DATA / "fraud.parquet").filter(model="champion")
    top = rows.top_k(rows["y_true"].sum(), by="y_score")["y_true"].mean()
    assert (at["break-even"]["tpr"], at["break-even"]["precision"]) == pytest.approx(
        (top, top), abs=0.01
    )
    flagged = rows.filter(pl.col("y_score") >= 0.5)["y_true"]
    assert at["cut-off in use"]["precision"] == pytest.approx(flagged.mean())
    assert at["recall_at_fpr@0.05"]["fpr"] == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [((0, 1), None), ((False, True), None), ((-1, 1), None), ((1, 0), 0), (("b", "a"), "a")],
)
def test_every_stop_of_the_slider_has_exact_counts(labels, positive):
    rows = scored(300, y_score=1).with_columns(weight=pl.int_range(pl.len()) % 3 + 1)
    spelt = rows.with_columns(pl.col("y_true").replace_strict([0, 1], labels))
    result = evalframe.evaluate(spelt, positive=positive, weight="weight", metrics="recall")
    stops = rows_of(result.charts()["threshold/y_score"], "threshold", "value")
    assert 0.5 in stops["threshold"]
    positives = rows.filter(y_true=1)
    for stop in stops.filter(series="recall").to_dicts():
        hits = positives.filter(pl.col("y_score") >= stop["threshold"])["weight"].sum()
        assert stop["value"] == pytest.approx(hits / positives["weight"].sum())


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Boolean])
@pytest.mark.parametrize("positive", ["1.00", "TRUE"])
def test_the_cut_off_is_marked_however_the_positive_label_is_spelt(dtype, positive):
    rows = scored(300, y_score=1).cast({"y_true": dtype})
    result = evalframe.evaluate(rows, positive=positive, metrics="recall")
    used = used_cutoff(
        Content({"confusion": result.confusion, "runs": result.runs, "metrics": result.metrics}),
        "y_score",
    )
    assert used["tp"] == rows.filter(pl.col("y_score") >= 0.5)["y_true"].sum()


def test_segments_carry_the_tables_values_and_intervals():
    drawn = rows_of(fraud_charts()["segments/by region/roc_auc"], "ci_low")
    table = fraud().metrics.filter(segment_by="region", metric="roc_auc")
    columns = ["value", "ci_low", "ci_high"]
    assert drawn.select(columns).sort(columns).equals(table.select(columns).sort(columns))
    assert "LATAM" in drawn["row"].min()


def test_bands_keep_their_order():
    result = evalframe.evaluate(
        DATA / "delivery.parquet", bin="distance_km=2,5,10", by="distance_km", metrics="mae"
    )
    rows = rows_of(result.charts()["segments/by distance_km/mae"], "row")["row"].unique().sort()
    assert [row.split("\n")[1].replace("\u00a0", " ") for row in rows][1:3] == ["[2, 5)", "[5, 10)"]


def test_a_model_keeps_its_colour_and_has_a_second_cue():
    looks = {}
    for name in ("roc", "segments/by region/roc_auc", "differences/overall/roc_auc"):
        encodings = [layer["encoding"] for layer in fraud_charts()[name].to_dict()["layer"]]
        cued = next(each for each in encodings if "shape" in each or "strokeDash" in each)
        assert cued.get("shape", cued.get("strokeDash"))["field"] == "series"
        scale = cued["color"]["scale"]
        for model, colour in zip(scale["domain"], scale["range"], strict=True):
            assert looks.setdefault(model, colour) == colour
    assert len(set(looks.values())) == 3


def test_each_class_has_its_own_chance_line():
    classes = {name: f"p_{name}" for name in ("billing", "bug", "account", "other")}
    chart = evalframe.evaluate(DATA / "tickets.parquet", class_score=classes).charts()["pr"]
    shares = pl.read_parquet(DATA / "tickets.parquet")["y_true"].value_counts(normalize=True)
    assert dict(chart.layer[0].data.rows()) == pytest.approx(dict(shares.rows()))
