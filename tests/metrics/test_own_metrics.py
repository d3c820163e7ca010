"""Users' own metrics, from Python and as plugins."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import evalframe
from evalframe import InputError
from evalframe import formula as f
from metrics.cases import CLASSES, by_segment, close, evaluate_all, table

PLUGIN = '''
from evalframe import metric
from evalframe.formula import FN, FP, WEIGHT, Parameter

@metric(task="binary", better="lower", parameter=Parameter("C", example=5, low=0))
def cost(miss):
    """The mean cost.

    When costs are known.
    """
    return (miss * FN + FP) / WEIGHT
'''


def declare(formula, task="binary", name="mine", **traits):
    def define():
        return formula()

    define.__name__ = name
    evalframe.metric(task=task, **traits)(define)


def average(rows, values):
    return np.average(values, weights=rows["w"])


def _mean_positive_score(rows):
    positives = rows.filter(y_true=1)
    return average(positives, positives["y_score"]) if len(positives) else None


def _true_class_scores(rows):
    return [row[f"y_score_{row['y_true']}"] for row in rows.to_dicts()]


BUILDING_BLOCKS = {
    "mean": ("binary", lambda: f.mean(f.SCORE**2), lambda r: average(r, r["y_score"] ** 2)),
    "share": ("binary", lambda: f.share(f.SCORE > 0.8), lambda r: average(r, r["y_score"] > 0.8)),
    "spread": (
        "binary",
        lambda: f.spread(f.SCORE) / f.WEIGHT,
        lambda r: average(r, (r["y_score"] - average(r, r["y_score"])) ** 2),
    ),
    "ratio": (
        "binary",
        lambda: f.ratio(f.total(f.SCORE * f.IS_POSITIVE), f.total(f.IS_POSITIVE)),
        _mean_positive_score,
    ),
    "curve_sum": (
        "binary",
        lambda: f.curve_sum(f.Step.new_tp * f.Step.threshold) / f.total(f.IS_POSITIVE),
        _mean_positive_score,
    ),
    "largest": (
        "regression",
        lambda: f.largest(-f.ERROR),
        lambda r: (r["y_true"] - r["y_pred"]).max(),
    ),
    "multiclass": (
        "multiclass",
        lambda: f.mean(f.TRUE_CLASS_SCORE * f.IS_CORRECT),
        lambda r: average(r, (r["y_true"] == r["y_pred"]).to_numpy() * _true_class_scores(r)),
    ),
}


@pytest.mark.parametrize("bootstrap", [0, 50])
@pytest.mark.parametrize("block", BUILDING_BLOCKS)
def test_each_building_block_gives_its_plain_value(block, bootstrap):
    task, formula, plain = BUILDING_BLOCKS[block]
    declare(formula, task)
    rows = table(task, 3, "skewed", segments=12)
    metrics = evaluate_all(task, rows, metrics="mine", bootstrap=bootstrap)
    for own, (row,) in by_segment(rows, metrics):
        wanted = plain(own)
        assert row["value"] == close(wanted)
        assert row["status"] == ("undefined" if wanted is None else "ok")
    overall = metrics.row(0, named=True)
    if bootstrap:
        assert overall["ci_low"] < overall["value"] < overall["ci_high"]


@pytest.mark.parametrize("options", [{}, {"bootstrap": 50}])
def test_a_copy_of_a_built_in_metric_gets_the_same_rows(options):
    declare(
        lambda: f.share(f.IS_FLAGGED, among=~f.IS_POSITIVE, undefined="no_negatives"),
        better="lower",
    )
    metrics = evaluate_all(
        "binary", table("binary"), metrics="fpr,mine", no_intervals=False, **options
    )
    ours, theirs = (metrics.filter(metric=name).drop("metric") for name in ("fpr", "mine"))
    assert ours.equals(theirs)
    assert ours["ci_low"].count()


@pytest.mark.parametrize("columns", [{}, {"prediction": "y_pred"}])
def test_a_per_class_metric_gains_its_averages(columns):
    declare(lambda: f.ratio(f.TP, f.TP + f.FP + f.FN), "multiclass", per_class=True)
    rows = table("multiclass", weights="whole")
    asked = "mine,mine_macro,mine_weighted"
    values = evaluate_all("multiclass", rows, metrics=asked, by=None, **columns)["value"]
    wanted = [
        sk.jaccard_score(rows["y_true"], rows["y_pred"], average=kind, sample_weight=rows["w"])
        for kind in ("macro", "weighted", None)
    ]
    assert len(values) == len(CLASSES) + 2
    assert values.to_numpy() == pytest.approx(np.hstack(wanted))


def test_a_per_class_spread_needs_scores():
    declare(lambda: f.spread(f.IS_POSITIVE), "multiclass", per_class=True)
    with pytest.raises(InputError, match="mine needs scores"):
        evalframe.evaluate(table("multiclass"), prediction="y_pred", metrics="mine")


def test_a_default_metric_is_computed_unasked_and_can_be_declared_again():
    for factor in (1, 2):
        declare(lambda factor=factor: factor * f.WEIGHT, "regression", default=True)
    rows = table("regression")
    assert evalframe.evaluate(rows).metrics.filter(metric="mine")["value"].item() == 2 * len(rows)


def test_declared_traits_decide_the_status():
    declare(lambda: f.mean(f.SCORE), probabilities=True)
    declare(lambda: f.TP / f.WEIGHT, name="hits")
    rows = pl.DataFrame({"y_true": [0, 1], "y_score": [-3.0, 2.0]})
    with pytest.warns(evalframe.EvalframeWarning, match="threshold="):
        metrics = evalframe.evaluate(rows, metrics="mine,hits").metrics
    assert metrics["status"].to_list() == ["no_threshold", "not_probabilities"]


def test_a_null_term_is_never_taken_for_zero():
    declare(lambda: f.mean(pl.when(f.IS_POSITIVE).then(f.SCORE)))
    metrics = evalframe.evaluate(table("binary"), metrics="mine").metrics
    assert metrics.select("value", "status").row(0) == (None, "undefined")


@pytest.mark.parametrize("extra", [[], ["--bootstrap", 50]])
@pytest.mark.parametrize("as_module", [False, True])
def test_a_plugin_serves_the_command_line(cli, tmp_path, monkeypatch, as_module, extra):
    plugin = tmp_path / f"costs_{len(extra)}.py"
    plugin.write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    rows = pl.DataFrame({"y_true": [1, 1, 0, 0] * 20, "y_score": [0.9, 0.1, 0.8, 0.2] * 20})
    rows.write_parquet(tmp_path / "p.parquet")
    loading = ["--plugin", plugin.stem if as_module else plugin, "--format", "json"]
    done = cli("evaluate", tmp_path / "p.parquet", "-m", "cost@3", *loading, *extra)
    (row,) = json.loads(done.stdout)
    assert (row["value"], row["parameter"], row["better"]) == (1.0, 3.0, "lower")
    assert row["ci_low"] < 1 < row["ci_high"]
    assert row["ci_method"].startswith("bootstrap" if extra else "slope")


def test_a_plugin_is_listed(tmp_path):
    (tmp_path / "costs.py").write_text(PLUGIN)
    listed = evalframe.metrics(task="binary", plugin=tmp_path / "costs.py")
    shown = listed.filter(metric="cost@C").select("metric", "definition", "use", "undefined").row(0)
    assert shown == ("cost@C", "The mean cost.", "When costs are known.", "no_threshold")


@pytest.mark.parametrize(
    ("code", "cause"),
    [(None, "FileNotFoundError"), ("def (", "SyntaxError"), ("import nowhere", "'nowhere'")],
)
def test_a_broken_plugin_is_named(cli, tmp_path, code, cause):
    if code:
        (tmp_path / "broken.py").write_text(code)
    message = cli("metrics", "--plugin", tmp_path / "broken.py", code=2).stderr
    assert "broken.py" in message
    assert cause in message


MISTAKES = {
    "raises": (lambda: 1 / 0, "ZeroDivisionError"),
    "a number": (lambda: 1.0, "must return a Polars expression"),
    "a constant": (lambda: pl.lit(1.0), "uses no total"),
    "a bare column": (lambda: f.SCORE / f.WEIGHT, "'score' outside a total"),
    "a name for a term": (lambda: f.total("score"), "takes a Polars expression"),
    "an input column": (lambda: f.total(pl.col("amount")), "'amount', where there is only"),
    "another task's column": (lambda: f.mean(f.ERROR), "'truth', where there is only"),
    "a row column on the curve": (lambda: f.curve_sum(f.SCORE), "'score', where there is only"),
    "nested totals": (lambda: f.total(f.SCORE - f.WEIGHT), "total inside a total"),
    "Polars' mean": (lambda: f.total(f.SCORE - f.SCORE.mean()), "aggregates"),
    "Polars' rank": (lambda: f.mean(f.SCORE.rank()), "aggregates"),
    "Polars' len": (lambda: f.total(pl.len()), "aggregates"),
    "a sum over segments": (lambda: f.TP / f.TP.sum(), "aggregates"),
    "a NumPy function": (lambda: f.mean(np.exp(f.SCORE)), "Use Polars' own"),
    "text": (lambda: f.total(f.SCORE.str.len_chars()), "String"),
    "a share of a number": (lambda: f.share(f.SCORE), "failed"),
    "arithmetic on a mean": (lambda: 2 * f.mean(f.SCORE), r"total\(x\) / WEIGHT"),
    "an unknown reason": (lambda: f.ratio(f.TP, f.FP, undefined="no_positive"), "no_positives"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("asked", ["mine", "mine_macro"])
def test_a_mistaken_formula_is_refused_by_name(mistake, asked):
    formula, cause = MISTAKES[mistake]
    task = "binary" if asked == "mine" else "multiclass"
    declare(formula, task, per_class=task == "multiclass")
    with pytest.raises(InputError, match=f"The metric 'mine' .*{cause}"):
        evalframe.evaluate(table(task), metrics=asked)


@pytest.mark.parametrize(
    ("traits", "cause"),
    [
        ({"task": "binry"}, "Did you mean 'binary'"),
        ({"better": "high"}, "Did you mean 'higher'"),
        ({"per_class": True}, "for multiclass"),
        ({"task": "regression", "probabilities": True}, "for binary, multiclass and multilabel"),
        ({"bounds": (1, 0)}, "bounds cannot be"),
        ({"bounds": 1}, "bounds cannot be"),
        ({"parameter": 3}, "must be a Parameter"),
        ({"parameter": f.Parameter("K", example=1)}, "must take one argument"),
        ({"name": "<lambda>"}, "write it with def"),
        ({"name": "recall"}, "built-in"),
    ],
)
def test_a_mistaken_declaration_is_refused_at_once(traits, cause):
    with pytest.raises(InputError, match=cause):
        declare(lambda: f.TP, **traits)


def test_an_infinite_bound_is_an_open_end():
    declare(lambda: f.mean(f.SCORE), bounds=(0, float("inf")))
    row = evalframe.evaluate(table("binary"), metrics="mine").metrics.row(0, named=True)
    assert 0 < row["ci_low"] < row["value"] < row["ci_high"] < 1
