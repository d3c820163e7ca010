import shlex
from datetime import datetime

import polars as pl
import pytest
from sklearn.metrics import log_loss

import evalframe
from evalframe import EvalframeWarning, InputError

TRUTH = [1, 0, 1, 0]
LISTS = [[0.1, 0.9], [1.0, 0.0], [0.6, 0.4], [0.5, 0.5]]
BRIER = (0.1**2 + 0.6**2 + 0.5**2) / 4
VECTORS = [{"type": 1, "size": None, "indices": None, "values": values} for values in LISTS]
VECTORS[1] = {"type": 0, "size": 2, "indices": [0], "values": [1.0]}
SHAPES = {
    "list": pl.Series(LISTS),
    "array": pl.Series(LISTS, dtype=pl.Array(pl.Float64, 2)),
    "vector": pl.Series(VECTORS),
}


def value(table, metric="brier", **options):
    return evalframe.evaluate(table, metrics=metric, **options).metrics["value"].item()


@pytest.mark.parametrize("shape", [*SHAPES, "struct"])
def test_the_derive_that_an_error_suggests_mends_it(shape, cli, tmp_path):
    scores = SHAPES.get(shape, pl.Series([{"the score": p} for _, p in LISTS]))
    pl.DataFrame({"y_true": TRUTH, "my out": scores}).write_parquet(file := tmp_path / "t.parquet")
    said = cli("evaluate", file, "--score", "my out", code=2).stderr
    derived = shlex.split(said.partition("--derive ")[2].partition(", and name")[0])[0]
    name = derived.partition("=")[0]
    assert value(file, derive=derived, score=name) == pytest.approx(BRIER)


@pytest.mark.parametrize("shape", [*SHAPES, "text"])
def test_classes_name_the_elements_of_a_list(shape):
    scores = SHAPES.get(shape, pl.Series(list(map(str, LISTS))))
    table = pl.DataFrame({"y_true": ["b", "a", "b", "a"], "p": scores})
    for classes in ("a,b", ["a", "b"]):
        got = value(table, "log_loss", class_score="p", classes=classes)
        assert got == pytest.approx(log_loss(TRUTH, LISTS))


def test_derived_columns_build_on_each_other_and_serve_any_option():
    table = pl.DataFrame(
        {
            "y_true": ["yes", "no", "yes", "no"],
            "y_score": [1 - p for _, p in LISTS],
            "stamp": [datetime(2024, 3, 1, hour) for hour in (1, 1, 23, 23)],
        }
    )
    derive = {
        "y_true": "y_true = 'yes'",
        "y_score": "1 - Y_Score",
        "at": "stamp + INTERVAL '2 hours'",
        "hour": "EXTRACT(hour FROM at)",
        "w": "2",
    }
    options = {"by": "hour", "time": "at", "period": "day", "weight": "w", "where": "hour < 9"}
    rows = evalframe.evaluate(table, derive=derive, metrics="brier", **options).metrics
    assert rows.filter(grain="all")["segment", "value"].rows() == [
        ("(all)", pytest.approx(BRIER)),
        ("1", pytest.approx(0.305)),
        ("3", pytest.approx(0.005)),
    ]
    assert rows["period"].drop_nulls().n_unique() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derive": "p[2]"}, "must be a name, = and SQL"),
        ({"derive": "y_score=p["}, "is not valid SQL"),
        ({"derive": "y_score=q[2]"}, "there is no column 'q'"),
        ({"derive": "y_score=MAX(y_true)"}, "looks at other rows"),
        ({"derive": "y_score=CAST(text AS DOUBLE)"}, "failed on a row where text is 'n/a'"),
        ({"derive": "y_score=p"}, "'y_score' holds lists"),
        ({"class_score": "p", "classes": "a,b,c"}, "names 3 classes, but .* length of 2"),
        ({"class_score": "p", "classes": "a,a"}, "each once"),
        ({"class_score": "y_true", "classes": "a,b"}, "'y_true' holds Int64"),
        ({"classes": "a,b"}, "one list column"),
    ],
)
def test_refusals(options, message):
    table = pl.DataFrame({"y_true": TRUTH, "p": LISTS, "text": ["1", "0", "n/a", "1"]})
    with pytest.raises(InputError, match=message):
        evalframe.evaluate(table, **options)


SCORES = pl.DataFrame({"id": [1, 2, 3, 4], "y_score": [p for _, p in LISTS]})


def test_labels_may_be_a_table_in_memory_with_a_derived_key():
    labels = pl.DataFrame({"ref": ["t4", "t3", "t2", "t1"], "y_true": TRUTH[::-1]})
    got = value(SCORES, labels=labels, derive="ref=CONCAT('t', id)", id="ref")
    assert got == pytest.approx(BRIER)
    with pytest.raises(InputError, match="labels= needs id="):
        value(SCORES, labels=labels)


def test_labels_that_match_nothing_show_a_key_from_each_side():
    labels = pl.DataFrame({"id": ["t1"], "y_true": [1]})
    told = pytest.warns(EvalframeWarning, match="such as '1', and the labels such as 't1'")
    with told, pytest.raises(InputError, match="No row can be evaluated"):
        value(SCORES, labels=labels, id="id")


def test_a_truth_that_is_derived_for_unlabelled_rows_is_told_of():
    labels = pl.DataFrame({"id": [1, 3], "y_true": 1})
    with pytest.warns(EvalframeWarning, match="2 rows have no label, yet"):
        got = value(SCORES, labels=labels, id="id", derive="y_true=COALESCE(y_true, 0)")
    assert got == pytest.approx(BRIER)
