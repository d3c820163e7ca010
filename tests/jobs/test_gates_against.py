"""Gates against the past or a reference, on windows, and with a lag or a coverage of their own."""

import shlex

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from evalframe import InputError
from jobs.test_catching_up import gate_status
from jobs.world import ROWS, day, examples, labels_of

GOOD, BROKEN = {"new": 3.0}, {"new": -2.0}
FLOOR = {"name": "floor", "metric": "roc_auc", "min": 0.7}
DROP = {"name": "drop", "metric": "roc_auc", "against": "past", "max_drop": 0.05}
SCORES = {"name": "scores", "metric": "mean_score", "against": "past", "max_change": 0.03}
PSI = {"name": "psi", "metric": "psi", "against": "past", "max": 0.1}
ABSENT = {"inputs": "labels", "on": "id", "absent": 0, "wait": 2}


def auc(table):
    return roc_auc_score(table["y_true"], table["y_score"])


def calm(world, days):
    return pl.concat(world.add(number, examples(number, GOOD)) for number in range(1, days + 1))


@pytest.fixture
def printed(cli, tmp_path):
    def run(message, start):
        """Runs the command that follows these words, and gives its gaps or changes."""
        program, *words = shlex.split(message.partition(start)[2].splitlines()[0])
        assert program == "evalframe"
        cli(*words, "--out", out := tmp_path / words[0])
        return pl.read_parquet(out / f"{'gaps' if words[0] == 'evaluate' else 'changes'}.parquet")

    return run


def test_a_window_that_drops_from_its_past_fails_and_both_commands_show_it(world, cli, printed):
    before = calm(world, 7).filter(pl.col("at").dt.day() > 1)
    after = pl.concat(world.add(number, examples(number, BROKEN)) for number in (8, 9))
    world.add(10)
    world.job(rolling=2, past=6, gate=[DROP | {"rolling": 2}])
    message = cli("run", world.path, "--date", day(9), code=3).stderr
    drop = pytest.approx(auc(before) - auc(after))
    assert world.table("checks")["grain", "baseline", "value", "n", "result"].rows() == [
        ("2d", "6d", drop, 2 * ROWS, "fail")
    ]
    assert "'drop' failed for the 2 days to 2024-03-09" in message
    assert "worse than in the 6 days before" in message
    gaps = printed(message, "To look into it: ").filter(grain="2d", period=day(9))
    assert -gaps["difference"].item() == drop
    overall = printed(message, "To see where it changed: ").filter(segment_by="(all)")
    assert overall["before", "after"].rows() == [pytest.approx((auc(before), auc(after)))]


@pytest.mark.parametrize(("power", "way"), [(0.3, "higher"), (3, "lower")])
def test_a_shift_in_the_scores_fails_either_way_before_any_label(world, cli, printed, power, way):
    before = calm(world, 6)
    shifted = examples(7, GOOD).with_columns(pl.col("y_score") ** power)
    world.add(7, shifted, labelled=False)
    gates = [SCORES | {"lag": 0}, PSI | {"lag": 0}, DROP]
    world.job(past=6, lookback=2, labels=ABSENT, gate=gates)
    assert world.run(6).passed
    message = cli("run", world.path, "--date", day(7), code=3).stderr
    checks = world.table("checks").filter(period=day(7))
    assert checks["gate", "result"].rows() == [("psi", "fail"), ("scores", "fail")]
    assert checks["value"][1] == pytest.approx(shifted["y_score"].mean() - before["y_score"].mean())
    assert f"{way} than in the 6 days before" in message
    assert printed(message, "To look into it: ")["value"][-1] == pytest.approx(checks["value"][0])
    assert set(printed(message, "To see where it changed: ")["metric"]) == {"mean_score"}
    assert gate_status(world) == [("drop", 5, "pass"), ("psi", 7, "fail"), ("scores", 7, "fail")]


def test_noise_gives_a_small_day_a_large_psi_and_no_alarm(world):
    calm(world, 6)
    world.add(7, examples(7, GOOD, rows=15))
    world.job(past=6, gate=[PSI])
    [(value, result)] = world.run(7).checks["value", "result"].rows()
    assert (value > 0.1, result) == (True, "inconclusive")


def test_a_fall_in_volume_fails_and_has_nothing_to_explain(world, cli):
    calm(world, 4)
    world.add(5, examples(5, GOOD, rows=12))
    world.job(past=4, gate=[SCORES | {"metric": "volume", "max_change": 30}])
    message = cli("run", world.path, "--date", day(5), code=3).stderr
    assert world.table("checks")["value"].item() == 12 - ROWS
    assert "evalframe explain" not in message


def test_too_short_a_past_is_inconclusive(world):
    calm(world, 3)
    world.job(past=6, gate=[DROP])
    assert world.run(3).checks["result", "status"].rows() == [("inconclusive", "too_few_periods")]
    assert "too few earlier days" in world.warnings


@pytest.mark.parametrize("timing", [{}, {"time": None, "period": None}])
def test_segments_and_models_against_their_references(world, cli, printed, timing):
    is_turned = (pl.col("region") == "US") & (pl.col("model") == "new")
    turned = pl.when(is_turned).then(1 - pl.col("y_score")).otherwise("y_score")
    table = world.add(1, examples(1, {"old": 3.0, "new": 3.0}).with_columns(y_score=turned))
    gate = DROP | {"against": "reference", "max_drop": 0.1}
    gates = [gate | {"name": "models"}, gate | {"name": "regions", "segment_by": "region"}]
    world.job(by="region", reference=["region=EU", "model=old"], gate=gates, **timing)
    message = cli("run", world.path, *([] if timing else ["--date", day(1)]), code=3).stderr
    checks = pl.read_parquet(world.store / ("checks.parquet" if timing else "checks"))
    assert checks["gate", "model", "segment", "baseline", "result"].rows() == [
        ("models", "new", "(all)", "old", "fail"),
        ("regions", "new", "US", "EU", "fail"),
        ("regions", "old", "US", "EU", "pass"),
    ]
    eu, us = (auc(table.filter(model="new", region=region)) for region in ("EU", "US"))
    assert checks["value"][1] == pytest.approx(eu - us)
    gaps = printed(message.partition("'regions'")[2], "To look into it: ")
    assert gaps.filter(model="new", reference="EU")["difference"][0] == pytest.approx(us - eu)


def test_a_period_without_the_reference_is_inconclusive(world):
    world.add(1, examples(1, GOOD).filter(region="US"))
    gate = DROP | {"against": "reference", "segment_by": "region"}
    world.job(by="region", reference="region=EU", gate=[gate])
    assert world.run(1).checks["result", "status"].rows() == [("inconclusive", "no_reference")]


def test_a_change_from_the_baseline_is_signed_and_fails_for_the_better_too(world):
    table = world.add(1, examples(1, {"old": 0.0, "new": 4.0}))
    world.job(baseline="old", gate=[{"name": "g", "metric": "roc_auc", "max_change": 0.1}])
    gain = auc(table.filter(model="new")) - auc(table.filter(model="old"))
    assert world.run(1).checks["value", "result"].rows() == [(pytest.approx(gain), "fail")]


@pytest.mark.parametrize("gate", [FLOOR, {"name": "g", "metric": "mean_score", "min": 0}])
def test_a_segment_with_too_few_labels_is_not_judged(world, gate):
    table = world.add(1, examples(1, GOOD))
    world.put("labels/1.parquet", labels_of(pl.concat([table[:96], table.filter(region="EU")])))
    for least, status in ((0.8, "ok"), (0.81, "low_coverage")):
        world.job(gate=[gate | {"segment_by": "region", "min_coverage": least}])
        assert world.run(1).checks["status"].to_list() == ["ok", status]
    assert "region = US: the share of rows that could be evaluated is under" in world.warnings


def test_gates_with_different_lags_catch_up_and_are_withdrawn_one_by_one(world):
    for number in range(1, 8):
        world.add(number, examples(number, BROKEN if number == 4 else GOOD))
    early, late = FLOOR | {"name": "early", "lag": 0}, FLOOR | {"name": "late"}

    def run(number, *gates):
        world.job(lookback=4, gate_lag=2, gate=list(gates))
        world.run(number)
        stored = world.table("checks").group_by("gate").agg(pl.col("period").dt.day().sort())
        return dict(stored.rows())

    assert run(3, early, late) == {"early": [3], "late": [1]}
    for _ in range(2):
        assert run(5, early, late) == {"early": [3, 4, 5], "late": [1, 2, 3]}
    assert gate_status(world) == [("early", 4, "fail"), ("late", 3, "pass")]
    # A gate that leaves the job keeps its record, but no longer has a status.
    assert run(6, late | {"name": "added"}) == {"early": [3, 4, 5], "late": [1, 2, 3], "added": [4]}
    assert gate_status(world) == [("added", 4, "fail")]
    assert run(6, early | {"lag": 2}, late) == {"early": [3, 4], "late": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    ("gate", "settings", "message"),
    [
        (DROP, {}, "needs a past of at least 3 days, and the job keeps none"),
        (DROP, {"past": 2}, "the job keeps 2"),
        (DROP, {"time": None, "period": None}, "count periods, and the job has none"),
        (DROP | {"against": "yesterday"}, {}, "`against` cannot be 'yesterday'"),
        (DROP | {"against": "reference"}, {"by": "region", "reference": "region=EU"}, "segment_by"),
        (DROP | {"metric": "volume"}, {"past": 3}, "has no drop. Use max_change"),
        (DROP | {"max_change": 0.1}, {"past": 3}, "exactly one of"),
        (FLOOR | {"against": "past"}, {"past": 3}, "would do nothing"),
        (FLOOR | {"rolling": 7}, {"rolling": 28}, r"Set rolling = \[7, 28\]"),
        (FLOOR | {"lag": 1}, {}, "lag = 1 reaches further back than lookback = 0"),
        (FLOOR | {"lag": 1}, {"lookback": 2, "labels": ABSENT}, "lag = 1 is shorter than wait = 2"),
        (FLOOR | {"min_coverage": 80}, {}, "`min_coverage` cannot be 80"),
        (FLOOR, {"rolling": 7, "time": None, "period": None}, "`rolling` counts periods"),
        (SCORES | {"max_change": -1}, {"past": 3}, "cannot be negative"),
        (SCORES | {"against": None}, {}, "max_change compares with a baseline"),
        (SCORES | {"min_coverage": 0.5}, {"past": 3, "metrics": "volume"}, "needs the truth"),
        (PSI | {"against": None}, {"past": 3}, "psi compares"),
        (PSI | {"max": None, "max_change": 0.1}, {"past": 3}, "psi compares"),
    ],
)
def test_a_gate_that_cannot_be_judged_is_refused_before_any_row_is_read(
    world, gate, settings, message
):
    world.job(gate=[gate], **settings)
    with pytest.raises(InputError, match=message):
        world.run(1)


@pytest.mark.parametrize(
    ("gate", "cause"),
    [
        ({"metric": "brier", "min": 0}, "too good"),
        ({"metric": "roc_auc", "max": 1}, "too good"),
        ({"metric": "roc_auc", "max_drop": -0.01}, "demands a gain"),
        ({"metric": "ece@2", "max": 1}, "noise alone raises ece@2"),
    ],
)
def test_a_gate_that_may_exceed_its_allowance_says_so(world, gate, cause):
    world.add(1)
    world.job(baseline="old", gate=[{"name": "g"} | gate, FLOOR])
    world.run(1)
    [warning] = (line for line in world.warnings.splitlines() if "false alarms" in line)
    assert warning.startswith("Gate 'g' can raise false alarms on far more than 5% of runs")
    assert cause in warning


@pytest.mark.parametrize(
    ("past", "rolling", "is_told"), [(13, 7, True), (14, 7, False), (13, None, False)]
)
def test_a_window_against_a_short_past_says_so(world, past, rolling, is_told):
    world.add(1)
    world.job(past=past, rolling=7, gate=[SCORES | {"rolling": rolling}])
    world.run(1)
    assert ("false alarms" in world.warnings) == is_told
    assert ("past = 13 is too short" in world.warnings) == is_told


def test_a_gate_says_when_only_its_reference_has_rows(world):
    gate = DROP | {"against": "reference", "segment_by": "region"}
    world.job(by="region", reference="region=EU", gate=[gate])
    world.add(1, examples(1).filter(region="EU"))
    assert world.run(1).checks["status"].to_list() == ["no_match"]
    assert "Nothing in that day is there to compare with 'EU'." in world.warnings
