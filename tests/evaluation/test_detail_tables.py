"""`confusion`, `curves` and `calibration` against plain definitions."""

from collections import Counter

import polars as pl
import pytest

import evalframe
from evaluation.tables import scored
from metrics.binary_definitions import Binary, exact
from metrics.cases import CLASSES, by_segment, close, table

POINT = ("threshold", "tp", "fp", "fn", "tn", "tpr", "fpr", "precision", "lift")


def evaluated(task, **options):
    rows = table(task, 7, "tenths", segments=25)
    return rows, evalframe.evaluate(rows, by="g", weight="w", **options)


def each_class(task, rows):
    """Each target's rows as a binary table."""
    if task == "binary":
        return {None: rows.select(pl.col("y_true") == 1, "y_score", "w")}
    return {name: rows.select(pl.col("y_true") == name, f"y_score_{name}", "w") for name in CLASSES}


def over(top, bottom):
    return float(top / bottom) if bottom else None


def true_points(rows):
    truths, scores, weights = rows.get_columns()
    own = Binary(truths, scores, truths, weights)
    return {
        at: (
            at,
            *map(float, (tp, fp, own.p - tp, own.n - fp)),
            *(over(tp, own.p), over(fp, own.n), over(tp, tp + fp)),
            over(tp * own.all, (tp + fp) * own.p),
        )
        for at, tp, fp in own.cuts
    }


@pytest.mark.parametrize("most", [2, 3, 10, 1000])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_curves_hold_true_points_and_both_ends(task, most):
    rows, result = evaluated(task, curves=most)
    for own, written in by_segment(rows, result.curves):
        for target, binary in each_class(task, own).items():
            wanted = true_points(binary)
            got = [tuple(row[name] for name in POINT) for row in written if row["target"] == target]
            thresholds = [point[0] for point in got]
            assert got == close([wanted[at] for at in thresholds])
            assert {None, list(wanted)[-1]} <= set(thresholds)
            assert len(set(thresholds)) == len(got) <= most
            assert len(got) == len(wanted) or len(wanted) > most


def test_a_thinned_curve_keeps_the_shape_where_positives_are_rare():
    ranks = pl.int_range(20_000, eager=True)
    rows = pl.DataFrame({"y_true": (ranks >= 19_800) & (ranks % 2 == 0), "y_score": ranks / 20_000})
    curve = evalframe.evaluate(rows).curves
    assert len(curve) <= 100
    assert max(curve[axis].sort().diff().max() for axis in ("tpr", "fpr")) < 0.05


def test_no_curves_on_request_or_without_scores():
    assert evalframe.evaluate(scored(), curves=0).curves.is_empty()
    result = evalframe.evaluate(scored(), prediction="y_true")
    assert (len(result.curves), len(result.calibration), len(result.confusion)) == (0, 0, 4)
    result = evalframe.evaluate(table("regression"))
    assert (len(result.curves), len(result.confusion)) == (0, 0)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_confusion_counts_rows_and_weight(task):
    rows, result = evaluated(task)
    if task == "binary":
        rows = rows.with_columns(y_pred=(pl.col("y_score") >= 0.5).cast(int))
    for own, written in by_segment(rows, result.confusion):
        cells = [(truth, guess) for truth in "01" for guess in "01"] if task == "binary" else []
        counts, weights = Counter(dict.fromkeys(cells, 0)), Counter()
        for truth, guess, weight in own.select("y_true", "y_pred", "w").rows():
            counts[str(truth), str(guess)] += 1
            weights[str(truth), str(guess)] += weight
        got = [(row["truth"], row["predicted"], row["n"], row["weight"]) for row in written]
        assert got == close([(*cell, counts[cell], weights[cell]) for cell in sorted(counts)])
    assert set(result.confusion["threshold"]) == {0.5 if task == "binary" else None}


def test_a_binary_matrix_has_four_cells_under_the_users_labels():
    rows = scored(y_true=["spam"] * 5 + ["ham"])
    confusion = evalframe.evaluate(rows, positive="spam", threshold=0).confusion
    assert confusion.select("truth", "predicted", "n").rows() == [
        ("ham", "ham", 0),
        ("ham", "spam", 1),
        ("spam", "ham", 0),
        ("spam", "spam", 5),
    ]
    assert len(evalframe.evaluate(scored(y_true=[0] * 6)).confusion) == 4


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_calibration_has_the_occupied_tenths(task):
    rows, result = evaluated(task)
    columns = ("bin_low", "bin_high", "mean_score", "observed", "n")
    for own, written in by_segment(rows, result.calibration):
        for target, binary in each_class(task, own).items():
            bins = {}
            for row in binary.rows():
                bins.setdefault(min(int(exact(row[1]) * 10), 9), []).append(row)
            wanted = []
            for place, inside in sorted(bins.items()):
                weight = sum(w for *_, w in inside)
                means = (sum(row[part] * row[2] for row in inside) / weight for part in (1, 0))
                wanted.append((place / 10, (place + 1) / 10, *means, len(inside)))
            got = [tuple(row[c] for c in columns) for row in written if row["target"] == target]
            assert got == close(wanted)


def test_n_positive_counts_the_rows_of_the_positive_label_or_the_class():
    metrics = evalframe.evaluate(scored(w=2.5), weight="w").metrics
    assert metrics.select("n", "n_positive", "weight").unique().rows() == [(6, 3, 15)]
    rows = pl.DataFrame({"y_true": list("aabc"), "y_pred": list("abbb")})
    metrics = evalframe.evaluate(rows, metrics="recall,recall_macro").metrics
    wanted = [(None, 4, None), ("a", 4, 2), ("b", 4, 1), ("c", 4, 1)]
    assert metrics.select("target", "n", "n_positive").rows() == wanted
