import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, sem, t
from sklearn.metrics import log_loss, roc_auc_score

from jobs.world import ROWS, day, examples
from studies.gates import SCENARIOS, failed_nights

FLOOR = {"name": "floor", "metric": "roc_auc", "min": 0.8}
DROP = {"name": "drop", "metric": "roc_auc", "max_drop": 0.02}


def catching(hits):
    """One model, which flags so many of each region's 20 positives, and no negative."""
    table = examples(1, {"new": 0})
    is_hit = pl.col("y_true").cum_sum().over("region") <= pl.col("region").replace_strict(hits)
    return table.with_columns(y_score=pl.col("y_true") * is_hit * 1.0)


@pytest.mark.parametrize(
    ("bound", "results"),
    [
        ({"metric": "recall", "min": 0.5}, ["pass", "pass"]),
        ({"metric": "recall", "min": 0.7}, ["pass", "inconclusive"]),
        ({"metric": "recall", "min": 0.95}, ["inconclusive", "fail"]),
        ({"metric": "fnr", "max": 0.1}, ["pass", "fail"]),
        ({"metric": "fnr", "max": 0.3}, ["pass", "inconclusive"]),
        ({"metric": "fnr", "max": 0.3, "on_inconclusive": "fail"}, ["pass", "fail"]),
        ({"metric": "fnr", "max": 0.1, "min_rows": 61}, ["inconclusive", "inconclusive"]),
    ],
)
def test_a_share_is_judged_by_its_exact_interval_widened_for_each_segment(world, bound, results):
    world.add(1, catching({"EU": 18, "US": 10}))
    world.job(gate=[{"name": "g", "segment_by": "region"} | bound], no_intervals=True)
    result = world.run(1)
    assert result.checks["segment"].to_list() == ["EU", "US"]
    assert result.checks["result"].to_list() == results
    assert result.passed == ("fail" not in results)
    assert ("is inconclusive" in world.warnings) == ("inconclusive" in results)
    exact = binomtest(10, 20).proportion_ci(1 - 0.05 / 2)
    assert result.checks.select("value", "ci_low", "ci_high").row(1) == pytest.approx((0.5, *exact))
    # What the gate needed does not leak into the job's own tables.
    assert result.metrics["ci_low"].is_null().all()
    assert set(result.metrics["segment_by"]) == {"(all)"}


def test_a_failure_exits_with_3_says_by_how_much_and_still_writes_the_tables(cli, world):
    world.add(1, catching({"EU": 20, "US": 10}))
    world.job(gate=[{"name": "catch", "metric": "recall", "segment_by": "region", "min": 0.9}])
    done = cli("run", world.path, "--date", day(1), code=3)
    assert "Gate 'catch' failed for 2024-03-01" in done.stderr
    assert "new, region = US: recall is 0.500, 0.400 below min = 0.9 (interval" in done.stderr
    assert "EU" not in done.stderr
    assert world.table("checks")["result"].to_list() == ["pass", "fail"]
    assert world.table("metrics").height


@pytest.mark.parametrize(
    ("metric", "loss"),
    [("roc_auc", lambda *columns: -roc_auc_score(*columns)), ("log_loss", log_loss)],
)
def test_a_drop_is_how_much_worse_than_the_baseline(cli, world, metric, loss):
    table = world.add(1, examples(1, {"old": 2.0, "better": 4.0, "broken": 0.0}))
    world.job(baseline="old", gate=[DROP | {"metric": metric}])
    message = cli("run", world.path, "--date", day(1), code=3).stderr
    checks = world.table("checks")
    losses = {key: loss(rows["y_true"], rows["y_score"]) for key, rows in table.group_by("model")}
    assert checks.select("model", "baseline", "value", "result").rows() == [
        (model, "old", pytest.approx(losses[model,] - losses["old",]), result)
        for model, result in (("better", "pass"), ("broken", "fail"))
    ]
    assert checks.select(pl.col("value").is_between("ci_low", "ci_high").all()).item()
    assert "worse than old's" in message


@pytest.mark.parametrize("metric", ["ks", "recall_at_fpr@0.2", "f1", "mcc"])
@pytest.mark.parametrize("bound", [{"min": 0.9}, {"max_drop": 0.01}])
def test_a_gate_computes_the_interval_that_it_needs(world, metric, bound):
    world.add(1, examples(1, {"old": 6.0, "new": 0.0}))
    world.job(baseline="old", gate=[{"name": "g", "metric": metric, "model": "new"} | bound])
    assert world.run(1).checks.select("model", "result").rows() == [("new", "fail")]


@pytest.mark.parametrize(
    ("metric", "plausible", "impossible"),
    [
        ("balanced_accuracy", 0.62, 0.99),
        ("mcc", 0.25, 0.99),
        ("fbeta@2", 0.28, 0.9),
        ("lift@0.05", 4, 19),
    ],
)
def test_a_bootstrapped_gate_allows_for_the_hit_that_no_replicate_can_show(
    world, metric, plausible, impossible
):
    """A true recall of 0.3 reaches the plausible value, yet misses all ten on 2.8% of days."""
    row = pl.int_range(pl.len())
    table = examples(1, {"new": 0}, rows=100)
    scores = pl.when(row >= 95).then(1.0).otherwise(row / 1000)
    world.add(1, table.with_columns(y_true=(row < 10) * 1, y_score=scores))
    bounds = {"far": impossible, "near": plausible}
    world.job(gate=[{"name": name, "metric": metric, "min": at} for name, at in bounds.items()])
    assert world.run(1).checks["result"].to_list() == ["fail", "inconclusive"]


def test_a_signed_mean_and_a_drop_in_a_loss_allow_for_a_long_tail(world):
    errors = np.random.default_rng(0).uniform(1, 2, ROWS)
    table = examples(1, {"new": 0}).drop("model", "y_score")
    world.add(1, table.with_columns(new=pl.col("y_true") + errors, old=pl.col("y_true") * 1.0))
    gates = [
        {"name": "bias", "metric": "bias", "model": "new", "max": 1},
        {"name": "drop", "metric": "mae", "max_drop": 1},
    ]
    columns = {"prediction": ["new", "old"], "threshold": None, "metrics": "mae"}
    world.job(task="regression", baseline="old", gate=gates, **columns)
    quantile = t.isf(0.025, ROWS - 1)
    reach = quantile * sem(errors) * (1 + 2 * quantile / np.sqrt(ROWS))
    bias, drop = world.run(1).checks.select("ci_low", "ci_high").to_numpy() - errors.mean()
    assert bias == pytest.approx([-reach, reach])
    assert drop == pytest.approx([-reach, reach], rel=0.1)  # Its error is the bootstrap's.


@pytest.mark.parametrize(("positives", "result"), [(5, "inconclusive"), (6, "fail")])
def test_a_drop_on_too_few_positives_is_inconclusive_and_says_so(world, positives, result):
    truth = pl.col("id") % 10**6 < positives
    table = examples(1).with_columns(
        y_true=truth * 1, y_score=(truth == (pl.col("model") == "old")) * 1.0
    )
    world.add(1, table)
    world.job(baseline="old", gate=[DROP])
    assert world.run(1).checks.select("value", "result").rows() == [(1.0, result)]
    assert ("too few examples for a drop to be sure" in world.warnings) == (positives == 5)


def test_gates_judge_the_period_that_gate_lag_names(world):
    world.add(1, examples(1, {"new": -1.0}))
    world.add(2, labelled=False)
    world.job(lookback=1, gate=[FLOOR])
    assert (
        world.run(2).checks.select("period", "result", "status").rows()
        == [(day(2), "inconclusive", "no_labels")] * 2
    )
    assert "gate_lag = 0" in world.warnings
    world.job(lookback=1, gate_lag=1, gate=[FLOOR])
    assert world.run(2).checks.select("period", "result").rows() == [(day(1), "fail")]
    # The verdict that came too early is gone, or the gate_status view would go on showing it.
    assert world.table("checks").select("period", "result").rows() == [(day(1), "fail")]


def test_running_an_old_night_again_keeps_the_checks_of_later_nights(world):
    world.job(lookback=2, gate_lag=2, gate=[FLOOR])
    for number in (1, 2, 3, 4):
        world.add(number)
    world.run(3, through=4)
    world.run(3)
    assert set(world.table("checks")["period"]) == {day(1), day(2)}


@pytest.mark.parametrize(("lag", "judged"), [(0, {1, 3}), (1, {0, 1, 2, 3})])
def test_a_backfill_judges_no_empty_period_for_a_night_that_is_empty_too(world, lag, judged):
    world.job(lookback=1, gate_lag=lag, gate=[FLOOR])
    world.add(1)
    world.add(3)
    world.run(1, through=6)
    assert set(world.table("checks")["period"]) == set(map(day, judged))


def test_restating_a_period_keeps_its_checks_and_a_retry_without_gates_removes_them(world):
    world.job(lookback=1, gate=[FLOOR])
    for number in (1, 2):
        world.add(number)
        world.run(number)
    world.job(lookback=1)
    assert world.run(2).passed
    assert set(world.table("checks")["period"]) == {day(1)}


@pytest.mark.parametrize("on_inconclusive", ["warn", "fail"])
@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ({"gate": [FLOOR | {"model": "nwe"}]}, "no_match", "matches model = 'nwe'"),
        ({"gate": [FLOOR | {"target": "cat"}]}, "no_match", "matches target = 'cat'"),
        ({"gate": [DROP], "baseline": "new"}, "no_match", "baseline = 'new'"),
        ({"gate": [FLOOR], "lookback": 1, "gate_lag": 1}, "no_predictions", "no predictions"),
        ({"gate": [FLOOR], "where": "y_true = 0"}, "no_positives", "no value (no_positives)"),
        ({"gate": [FLOOR], "min_rows": ROWS + 1}, "too_few_rows", "too_few_rows"),
    ],
)
def test_a_gate_with_nothing_to_judge_never_passes(
    cli, world, settings, status, message, on_inconclusive
):
    world.add(1, examples(1, {"new": 5.0}))
    world.job(on_inconclusive=on_inconclusive, **settings)
    code, result = (3, "fail") if on_inconclusive == "fail" else (0, "inconclusive")
    assert message in cli("run", world.path, "--date", day(1), code=code).stderr
    assert world.table("checks").select("result", "status").rows() == [(result, status)]


def test_a_gate_covers_each_class_or_the_one_named(world):
    truth = pl.col("id").mod(3).cast(pl.String)
    table = examples(1, {"new": 0}).drop("y_score")
    world.add(1, table.with_columns(y_true=truth, guess=truth.replace("2", "0")))
    gate = {"name": "each", "metric": "recall", "min": 0.5}
    gates = [gate, gate | {"name": "one", "target": "1"}]
    world.job(task="multiclass", prediction="guess", threshold=None, metrics=None, gate=gates)
    assert world.run(1).checks.select("gate", "target", "result").rows() == [
        ("each", "0", "pass"),
        ("each", "1", "pass"),
        ("each", "2", "fail"),
        ("one", "1", "pass"),
    ]


def test_gates_share_the_jobs_bands_or_do_without_them(world):
    world.add(1)
    gates = [FLOOR | {"model": "new"}, FLOOR | {"name": "z", "segment_by": "ID", "model": "new"}]
    world.job(bin=["id=1000030", "y_score=0.5"], by=["id", "y_score"], gate=gates)
    assert sorted(world.run(1).checks["n"]) == [30, 90, ROWS]


def test_a_regression_gate_judges_the_pooled_rows_of_folds(world):
    table = examples(1, {"new": 0}).rename({"y_score": "y_pred"})
    world.add(1, table.with_columns(y_true=pl.col("y_pred") - 2 - pl.col("id") % 3))
    gate = {"name": "g", "metric": "bias", "max": 1}
    world.job(task="regression", threshold=None, metrics="mae", fold="region", gate=[gate])
    checks = world.run(1).checks
    assert checks.select("fold", "value", "result").rows() == [(None, pytest.approx(3), "fail")]


@pytest.mark.parametrize("name", ["roc_auc 0.80", "recall 0.95"])
def test_fifty_segments_at_the_bound_rarely_wake_anyone_and_a_drop_does(name):
    assert failed_nights(SCENARIOS[name], nights=200) <= 0.05 * 200
    assert failed_nights(SCENARIOS[name], nights=20, planted=True) >= 16


@pytest.mark.parametrize("name", ["balanced_accuracy 0.65", "bias -1, skewed"])
def test_gates_whose_usual_intervals_fail_in_the_tail_are_as_quiet(name):
    assert failed_nights(SCENARIOS[name], nights=20) <= 0.05 * 20
