import re

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe._report.content import Content
from evalframe._report.cutoffs import cutoff_text, used_cutoff
from report.samples import DATA, figures_of, fraud, fraud_charts, numbers_of, rows_of, scored


def crossing_notes(rows, **options):
    options = {"score": rows.columns[1:3], "metrics": "roc_auc", "threshold": 0.5} | options
    return list(figures_of(evalframe.evaluate(rows, **options))["roc"].alerts)


def crossing_models(rows):
    """Their recalls are Φ(z + 1) and Φ((z + 1) / 3), which meet at z = -1: an fpr of 0.16."""
    random = np.random.default_rng(0)
    truth, noise = random.integers(2, size=rows), random.normal(size=rows)
    return pl.DataFrame(
        {"y_true": truth, "even": noise + truth, "wild": noise * (1 + 2 * truth) + truth}
    )


def test_crossing_curves_are_noted_where_they_cross_and_paired_tests_agree():
    rows = crossing_models(40_000)
    (note,) = crossing_notes(rows)
    where, stricter, looser = re.findall(r"0\.\d+", note)
    assert float(where) == pytest.approx(0.16, abs=0.02)
    assert "<bdi>wild</bdi> is clearly ahead at a rate of" in note
    metrics = [f"recall_at_fpr@{rate}" for rate in (stricter, looser)]
    paired = evalframe.evaluate(
        rows, score=["even", "wild"], baseline="even", metrics=metrics, bootstrap=200, curves=0
    )
    assert paired.comparisons.sort("parameter")["verdict"].to_list() == ["better", "worse"]


@pytest.mark.parametrize("seed", range(4))
def test_equally_good_models_do_not_cross(seed):
    rows = scored(6000, seed, a=1, b=1)
    rare = rows.filter((pl.col("y_true") == 1) | (pl.int_range(pl.len()) % 20 == 0))
    assert crossing_notes(rare) == []


def test_copies_of_a_few_rows_do_not_make_a_crossing_clear():
    copies = pl.concat([crossing_models(60).with_columns(user=pl.int_range(pl.len()))] * 100)
    assert len(crossing_notes(copies)) == 1
    assert crossing_notes(copies, cluster="user") == []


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


@pytest.mark.parametrize(
    ("cutoffs", "text"),
    [
        ((0.07259835961349137,), "0.0726"),
        ((0.5,), "0.5"),
        ((100.0,), "100"),
        ((0.12341, 0.12349), "0.1234"),
    ],
)
def test_a_cut_off_is_as_short_as_its_neighbours_allow(cutoffs, text):
    assert cutoff_text(*cutoffs) == f"score ≥ {text}"


def test_every_chart_has_its_numbers_and_a_segments_are_the_tables():
    figures = figures_of(fraud())
    assert [name for name, each in figures.items() if not numbers_of(each)] == []
    row = (
        fraud().metrics.filter(segment="LATAM", model="rules", metric="roc_auc").row(0, named=True)
    )
    assert {
        "Segment": "LATAM",
        "Model": "rules",
        "roc_auc": "{value:.3f} {ci_low:.3f} to {ci_high:.3f}".format(**row),
        "Rows": f"{row['n']:,}",
    } in numbers_of(figures["segments/by region/roc_auc"])


def test_both_confusion_matrices_start_with_the_positive_class():
    rows = scored(200, y_score=1).with_columns(y_pred=(pl.col("y_score") > 0.6).cast(int))
    charts = evalframe.evaluate(rows, score="y_score", prediction="y_pred", metrics="f1").charts()
    slider, plain = (
        next(charts[name] for name in charts if kind in name) for kind in ("thresh", "confus")
    )
    assert slider.concat[0].layer[0].encoding.y["scale"]["domain"] == ["positive", "negative"]
    assert plain.layer[0].encoding.y["scale"]["domain"] == ["1", "0"]


def test_prevalence_is_no_difference_between_models():
    result = evalframe.evaluate(
        scored(200, a=1, b=2), score=["a", "b"], baseline="a", metrics="recall,prevalence"
    )
    assert [name for name in result.charts() if "differences" in name] == [
        "differences/overall/recall"
    ]
