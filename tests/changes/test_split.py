"""The parts of a change: against an independent integration, and for every metric that has them."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, roc_auc_score

import evalframe
from evalframe._engines.budget import Budget
from evalframe._metrics.selection import example_of, metrics_of
from metrics.cases import OF_QUANTILES

SIDES = {"before": "side = 0", "after": "side = 1"}
PARTS = ["mix", "class_mix", "within"]
LEVELS = (0.1, 0.5, 0.9)


def scored(side, shares, prevalences, separations, rows=600):
    random = np.random.default_rng(side)
    region = random.choice(len(shares), rows, p=shares)
    truth = (random.random(rows) < np.take(prevalences, region)).astype(int)
    margin = random.normal(truth * np.take(separations, region) - 0.7)
    columns = {"y_true": truth, "y_score": (1 / (1 + np.exp(-margin))).round(2)}
    return pl.DataFrame(
        columns | {"region": region, "side": side, "w": random.lognormal(0, 0.5, rows)}
    )


BINARY = pl.concat(
    [
        scored(0, [0.5, 0.3, 0.2], [0.3, 0.5, 0.2], [2.0, 1.0, 1.5]),
        scored(1, [0.2, 0.3, 0.5], [0.3, 0.2, 0.4], [1.0, 1.0, 0.5]),
    ]
)


@cache
def other_task(task):
    random = np.random.default_rng(5)
    if task == "regression":
        truth = random.lognormal(2, 0.3, len(BINARY))
        noise = random.normal(0, 0.1 + 0.1 * BINARY["side"].to_numpy())
        columns = {"y_true": truth, "y_pred": truth * np.exp(noise)}
        columns |= {f"q{level}": columns["y_pred"] * (0.8 + 0.4 * level) for level in LEVELS}
    else:
        truth = random.integers(3, size=len(BINARY))
        odds = np.exp(random.normal(np.eye(3)[truth] * (2 - BINARY["side"].to_numpy()[:, None])))
        columns = {"y_true": truth} | {f"y_score_{k}": odds[:, k] / odds.sum(1) for k in range(3)}
    return BINARY.select("region", "side", "w").with_columns(**columns)


def explain(table, metric, **options):
    return evalframe.explain(table, metrics=metric, **(SIDES | {"by": "region"} | options)).changes


def precision_at_half(truth, scores, sample_weight):
    return np.average(truth, weights=(scores >= 0.5) * sample_weight)


def by_finite_differences(table, score):
    """Each region's parts, from a library's metric on reweighted rows."""
    side, region, truth = (table[name].to_numpy() for name in ("side", "region", "y_true"))
    weights = np.zeros((2, 3, 2))
    np.add.at(weights, (side, region, truth), table["w"].to_numpy())
    shares = weights.sum(axis=2) / weights.sum(axis=(1, 2))[:, None]
    classes = weights / weights.sum(axis=2, keepdims=True)

    def value(t):
        """`t` says how far each part of each region has moved."""
        mix, class_mix, within = t[:, region]
        own = (1 - mix) * shares[0, region] + mix * shares[1, region]
        own *= (1 - class_mix) * classes[0, region, truth] + class_mix * classes[1, region, truth]
        own *= np.where(side, within, 1 - within) / weights[side, region, truth]
        return score(truth, table["y_score"].to_numpy(), sample_weight=own * table["w"].to_numpy())

    parts, step = np.zeros((3, 3)), 1e-5
    for place, weight in zip(*np.polynomial.legendre.leggauss(4), strict=True):
        for one in np.ndindex(3, 3):
            t, nudge = np.full((3, 3), (place + 1) / 2), np.zeros((3, 3))
            nudge[one] = step
            parts[one] += weight / 2 * (value(t + nudge) - value(t - nudge)) / (2 * step)
    return parts.T


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("roc_auc", roc_auc_score),
        ("average_precision", average_precision_score),
        ("precision", precision_at_half),
    ],
)
def test_parts_agree_with_an_independent_integration(metric, score):
    found = explain(BINARY, metric, weight="w").filter(segment_by="region")
    assert found[PARTS].to_numpy() == pytest.approx(by_finite_differences(BINARY, score), abs=2e-5)


def splittable(task):
    metrics = map(example_of, metrics_of(task))
    return [(task, one.label) for one in metrics if one.has_slope and one.scale != "count"]


# Warnings are errors, so these also show that no remainder had to be spread.
@pytest.mark.parametrize(
    ("task", "metric"),
    [*splittable("binary"), *splittable("regression"), *splittable("multiclass")[::3]],
)
def test_parts_add_up_for_every_metric_with_a_slope(task, metric):
    table = BINARY if task == "binary" else other_task(task)
    needs_levels = metric.partition("@")[0] in OF_QUANTILES
    levels = {level: f"q{level}" for level in LEVELS} if needs_levels else None
    found = explain(table, metric, task=task, weight="w", quantile=levels)
    for _, rows in found.group_by("target"):
        overall, parts = rows.row(0, named=True), rows.filter(segment_by="region")
        change = overall["after"] - overall["before"]
        assert parts["contribution"].sum() == pytest.approx(change, abs=1e-12)
        assert parts[PARTS].sum_horizontal().sum() == pytest.approx(change, abs=1e-12)
        assert overall["ci_low"] <= overall["contribution"] <= overall["ci_high"]


def test_values_are_those_of_evaluate():
    found = explain(BINARY, "roc_auc", weight="w")
    for name, side in SIDES.items():
        own = evalframe.evaluate(BINARY, metrics="roc_auc", by="region", weight="w", where=side)
        assert found[name].to_list() == pytest.approx(own.metrics["value"].to_list())
        assert found[f"n_{name}"].to_list() == own.metrics["n"].to_list()


def test_a_mean_gets_kitagawas_split():
    table = pl.DataFrame(
        {"side": [0, 0, 1, 1], "region": ["a", "b"] * 2, "w": [3, 1, 1, 1], "y_pred": [1, 5, 2, 5]}
    ).with_columns(y_true=0.0)
    overall, a, b = explain(table, "bias", task="regression", weight="w").rows(named=True)
    assert (overall["before"], overall["after"], overall["mix"]) == (2, 3.5, None)
    assert a["mix"] + b["mix"] == pytest.approx(-0.25 * 1.5 + 0.25 * 5)
    # On the path the overall value is 2 + 1.75t - 0.25t², and b is blamed for its lead over that.
    assert b["mix"] == pytest.approx(0.25 * (5 - (2 + 1.75 / 2 - 0.25 / 3)))
    assert [a["within"], b["within"], a["class_mix"]] == pytest.approx([0.625, 0, None])


def test_a_segment_of_one_side_is_all_mix_and_such_a_class_all_class_mix():
    lacking = (pl.col("region") == 2) | ((pl.col("region") == 1) & (pl.col("y_true") == 1))
    same = BINARY.filter(side=0)
    table = pl.concat(
        [same.filter(~lacking), same.with_columns(side=pl.lit(1, pl.Int32))], how="vertical_relaxed"
    )
    found = explain(table, "average_precision").filter(segment_by="region")
    assert found["within"].to_list() == [0, 0, 0]
    assert (found["class_mix"] != 0).to_list() == [False, True, False]
    assert (found["before"][2], found["n_before"][2], found["status"][2]) == (None, 0, "ok")


def test_the_jump_of_an_average_to_a_new_class_is_class_mix():
    before = pl.DataFrame({"y_true": ["a", "b"] * 20, "y_pred": ["a", "b"] * 20, "side": 0})
    new = pl.DataFrame({"y_true": ["c"] * 5, "y_pred": ["a"] * 5, "side": 1})
    table = pl.concat([before, before.with_columns(pl.col("side") + 1), new])
    overall, whole = explain(table, "recall_macro", by=None).rows(named=True)
    assert overall["contribution"] == pytest.approx(-1 / 3)
    assert (whole["segment_by"], whole["class_mix"]) == ("(none)", pytest.approx(-1 / 3))


def test_a_users_own_metric_is_split_and_their_count_refused(tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(
        "import evalframe\n"
        "from evalframe.formula import *\n"
        "@evalframe.metric(task='binary', better='higher')\n"
        "def captured():\n"
        "    'Of all the score, the share on positives.'\n"
        "    return ratio(total(SCORE * IS_POSITIVE), total(SCORE))\n"
        "@evalframe.metric(task='binary')\n"
        "def expected():\n"
        "    'The sum of the scores.'\n"
        "    return total(SCORE)\n"
    )

    def score(truth, scores, sample_weight):
        return np.average(truth, weights=scores * sample_weight)

    found = explain(BINARY, "captured", weight="w", plugin=plugin).filter(segment_by="region")
    assert found[PARTS].to_numpy() == pytest.approx(by_finite_differences(BINARY, score), abs=2e-5)
    with pytest.raises(evalframe.InputError, match="expected is a count"):
        explain(BINARY, "expected", plugin=plugin)


@pytest.mark.parametrize("metric", ["roc_auc", "brier"])
def test_small_batches_give_the_same_table(metric, monkeypatch):
    options = {"weight": "w", "by": ["region", "region,odd"], "derive": "odd=w > 1"}
    whole = explain(BINARY, metric, **options).drop("run_id")
    tiny = Budget(batch_rows=500, workers=2, kept_bytes=0, result_bytes=10**7)
    monkeypatch.setattr("evalframe._engines.budget_for", lambda _: tiny)
    assert_frame_equal(explain(BINARY, metric, **options).drop("run_id"), whole, rel_tol=1e-6)


def test_each_model_is_explained_as_if_alone():
    other = BINARY.with_columns(pl.col("y_score") ** 2, model=pl.lit("b"))
    only_after = other.filter(side=1).with_columns(model=pl.lit("c"))
    table = pl.concat([BINARY.with_columns(model=pl.lit("a")), other, only_after])
    found, columns = explain(table, "brier"), ["before", "after", *PARTS]
    assert_frame_equal(found.filter(model="b")[columns], explain(other, "brier")[columns])
    assert set(found.filter(model="c")["status", "contribution"].rows()) == {("too_few_rows", None)}
