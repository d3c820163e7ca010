import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalframe import EvalframeWarning, split
from inference.samples import ends, evaluate, row, table, two_models

DATA = table("regression", (120,)).with_columns(f=pl.col("id") % 4)
MISS = (pl.col("y_pred") - pl.col("y_true")).abs()


def corrected(values, ratio):
    """Nadeau and Bengio's interval."""
    values = np.asarray(values)
    error = values.std(ddof=1) * np.sqrt(1 / values.size + ratio)
    return pytest.approx(stats.t.interval(0.95, values.size - 1, values.mean(), error))


def maes(data, *folds):
    return data.group_by(folds).agg(mae=MISS.mean()).sort(folds)["mae"]


def test_folds_have_their_own_rows_and_a_summary():
    found, expected = evaluate("regression", DATA, metrics="mae", fold="f"), maes(DATA, "f")
    assert found.metrics["fold"].to_list() == [None, "0", "1", "2", "3"]
    assert found.metrics["value"].to_list() == pytest.approx([expected.mean(), *expected])
    summary = row(found.fold_summary)
    for name, value in expected.to_frame().describe().iter_rows():
        if name in ("mean", "std", "min", "max"):
            assert summary[name.replace("std", "sd")] == pytest.approx(value)
    assert ends(summary) == corrected(expected, 1 / 3)
    assert (summary["n_folds"], summary["n_undefined"], summary["train_mean"]) == (4, 0, None)


def test_repeats_take_the_ratio_from_the_last_fold_column():
    data = pl.concat(DATA.with_columns(r=r, f=pl.col("id") // (r + 1) % 4) for r in range(3))
    found = evaluate("regression", data, metrics="mae", fold=["r", "f"], id="id")
    assert found.metrics["fold"][1:3].to_list() == ["0/0", "0/1"]
    assert ends(row(found.fold_summary)) == corrected(maes(data, "r", "f"), 1 / 3)


def test_roles_give_the_ratio_and_the_training_score():
    is_test = pl.col("id") // 20 == pl.col("f")
    data = pl.concat(DATA.with_columns(f=f) for f in range(3)).with_columns(
        role=pl.when(is_test).then(pl.lit("test")).otherwise(pl.lit("train")),
        y_pred=pl.when(is_test).then("y_pred").otherwise(pl.col("y_true") + 0.25),
    )
    found = evaluate("regression", data, metrics="mae", fold="f", role="role", id="id")
    assert found.metrics["n"].to_list() == [60, 20, 20, 20]
    assert set(found.metrics["ci_method"]) == {"t_log"}
    summary = row(found.fold_summary)
    assert ends(summary) == corrected(maes(data.filter(is_test), "f"), 20 / 100)
    assert summary["train_mean"] == pytest.approx(0.25)


def test_an_undefined_fold_is_counted_and_stays_out_of_the_mean():
    data = pl.DataFrame(
        {"f": [0, 0, 1, 1, 2], "y_true": [1, 1, 1, 1, 0], "y_pred": [1, 1, 1, 0, 0]}
    )
    summary = row(evaluate("binary", data, metrics="recall", fold="f").fold_summary)
    assert (summary["mean"], summary["n_folds"], summary["n_undefined"]) == (0.75, 2, 1)
    assert ends(summary) == (0, 1)


def test_perfect_folds_are_not_certain_though_their_scores_differ_in_level():
    data = table("binary", (60,)).with_columns(f=pl.col("id") % 3)
    data = data.with_columns(y_score=(pl.col("y_true") + pl.col("f")) / 4)
    summary = row(evaluate("binary", data, metrics="roc_auc", fold="f").fold_summary)
    assert (summary["mean"], summary["sd"], summary["ci_high"]) == (1, 0, 1)
    assert summary["ci_low"] < 0.95


def test_folds_that_differ_only_by_rounding_are_not_certain():
    data = pl.concat(
        DATA.with_columns(f=f, y_true=pl.col("y_true") + f / 3, y_pred=pl.col("y_pred") + f / 3)
        for f in range(0, 400, 100)
    )
    found = evaluate("regression", data, metrics="mae", fold="f")
    assert found.metrics["value"][1:].n_unique() > 1
    summary = row(found.fold_summary)
    assert (summary["sd"], ends(summary)) == (0, ends(found.metrics.row(0, named=True)))


def test_an_id_that_folds_repeat_counts_once_in_pooled_rows():
    data = two_models()
    options = {"score": ["a", "b"], "baseline": "a", "id": "id", "metrics": "roc_auc"}
    once = evaluate("binary", data, **options)
    repeated = pl.concat(data.with_columns(r=r) for r in range(6))
    with pytest.warns(EvalframeWarning, match="'r' are not the folds of one k-fold split"):
        found = evaluate("binary", repeated, fold="r", **options)
    for name in ("metrics", "comparisons"):
        expected = row(getattr(once, name), model="b")["std_error"]
        errors = getattr(found, name).filter(model="b")["std_error"]
        assert errors[0] == pytest.approx(expected, rel=0.12)
        assert errors[1:].to_list() == pytest.approx([expected] * 6)
    assert found.metrics["ci_method"][:2].to_list() == ["cluster_slope_logit", "delong_logit"]


def test_perfect_repeated_folds_are_compared_without_a_warning():
    data = two_models(40, gaps=(30, 30))
    repeated = pl.concat(data.with_columns(r=r, f=pl.col("id") % 20) for r in range(2))
    options = {"score": ["a", "b"], "baseline": "a", "id": "id", "metrics": "roc_auc"}
    found = evaluate("binary", repeated, fold=["r", "f"], bootstrap=20, **options).comparisons
    assert set(found["verdict"]) == {"unclear", None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "once for each 'repeat'"),
        ({"fold": "fold"}, "once for each 'repeat'"),
        ({"fold": ["fold", "repeat"], "id": "id"}, "fold_summary may be too narrow"),
    ],
)
def test_repeats_that_would_narrow_an_interval_are_warned_of(options, message):
    evaluate("regression", split(DATA, method="kfold"), metrics="mae", **options)
    with pytest.warns(EvalframeWarning, match=message):
        evaluate("regression", split(DATA, method="kfold", repeats=3), metrics="mae", **options)


def test_an_unreadable_column_named_repeat_stops_nothing(tmp_path):
    DATA[:60].with_columns(repeat=1).write_parquet(tmp_path / "a.parquet")
    DATA[60:].write_parquet(tmp_path / "b.parquet")
    mae = (DATA["y_pred"] - DATA["y_true"]).abs().mean()
    for data in (tmp_path, DATA.with_columns(repeat=pl.concat_list("id"))):
        found = evaluate("regression", data, metrics="mae")
        assert row(found.metrics)["value"] == pytest.approx(mae)
