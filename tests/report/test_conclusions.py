from html import unescape

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import evalframe
from evalframe._wording.numbers import percent
from report.samples import DATA, conclusions, fraud, scored
from search.tables import WEAK_PAIR, table


def race(rows, **options):
    models = [name for name in rows.columns if name != "y_true"]
    options = {"score": models, "metrics": "roc_auc"} | options
    return conclusions(evalframe.evaluate(rows, **options))


def test_the_leader_is_named_with_its_value_and_test():
    rows = pl.read_parquet(DATA / "fraud.parquet").filter(model="challenger")
    first, second, *_ = conclusions(fraud())
    assert first.startswith("challenger is clearly ahead on roc_auc.")
    assert f"It has {roc_auc_score(rows['y_true'], rows['y_score']):.3f}" in first
    assert "A paired test on their 12,000 shared rows confirms the lead" in first
    assert second.startswith("rules is clearly worse than the baseline, champion")


@pytest.mark.parametrize("baseline", ["old", "new"])
def test_a_lead_is_judged_alike_whichever_model_is_the_baseline(baseline):
    assert race(scored(old=0.5, new=1.5), baseline=baseline)[0].startswith("new is clearly ahead")
    assert "but not clearly" in race(scored(old=1, new=1), baseline=baseline)[0]


def test_a_paired_test_settles_what_overlapping_intervals_cannot():
    rows = scored(old=1).with_columns(new=pl.col("old") * 0.99 + pl.col("y_true") * 0.005)
    assert "not clearly" in race(rows)[0]
    assert 'no paired test was made. baseline="old" would test the pair.' in race(rows)[0]
    assert race(rows, baseline="old")[0].startswith("new is clearly ahead")


def test_beating_a_third_model_does_not_make_a_lead_clear():
    first, second = race(scored(a=2, b=2, poor=0), baseline="poor")
    assert "but not clearly" in first
    assert "are clearly better than the baseline, poor" in second


def test_beating_the_runner_up_does_not_make_a_lead_over_the_third_clear():
    rows = scored(old=1, other=0.97)
    rows = rows.with_columns(new=pl.col("old") * 0.99 + pl.col("y_true") * 0.005)
    aucs = [roc_auc_score(rows["y_true"], rows[model]) for model in ("new", "old", "other")]
    assert aucs[0] > aucs[1] > aucs[2] > aucs[0] - 0.03
    told = race(rows, baseline="old")[0]
    assert told.startswith("new is ahead on roc_auc, but not clearly.")
    assert "confirms the lead" in told
    assert "Its lead over other is not clear." in told


def test_without_intervals_nothing_is_clear():
    (only,) = race(scored(old=0, new=3), no_intervals=True)
    assert only.startswith("new is ahead on roc_auc, but not clearly.")


def test_equal_models_are_level():
    assert "a and b are level" in race(scored(a=1).with_columns(b="a"))[0]


@pytest.mark.parametrize(("metric", "leader"), [("mae", "tight"), ("bias", "centred")])
def test_the_first_metric_asked_for_ranks_in_its_own_direction(metric, leader):
    truth = np.random.default_rng(0).normal(size=500)
    noise = np.random.default_rng(1).normal(size=500)
    rows = {"y_true": truth, "tight": truth - 0.5 + noise / 10, "centred": truth + noise}
    result = evalframe.evaluate(
        pl.DataFrame(rows), prediction=["tight", "centred"], metrics=[metric, "mae", "bias"]
    )
    assert conclusions(result)[0].startswith(f"{leader} is clearly ahead on {metric}.")
    other = "centred leads on bias" if leader == "tight" else "tight leads on mae"
    assert f"But {other}." in conclusions(result)[0]


def test_a_segment_where_the_leader_loses_is_told():
    rows = scored(6000, old=1, new=2).with_columns(site=pl.int_range(pl.len()) % 10)
    rows = rows.with_columns(new=pl.when(site=3).then(1 - pl.col("new")).otherwise("new"))
    told = race(rows, score=["old", "new"], baseline="old", by="site")
    assert any(line.startswith("new is clearly worse than old where site is 3.") for line in told)


def test_the_planted_segment_is_the_suspect():
    assert "looks weak where region is LATAM and device is android" in conclusions(fraud())[-1]


def test_small_noisy_segments_are_not_suspects():
    rows = scored(20_000, y_score=1).with_columns(shop=pl.int_range(pl.len()) % 400)
    told = conclusions(evalframe.evaluate(rows, by="shop", metrics="roc_auc", curves=0))
    assert told[-1].startswith("No segment stands out from the noise on roc_auc.")


def test_no_suspect_says_nothing_of_a_grouping_that_its_gaps_tell():
    rows = scored(2_000, y_score=1).with_columns(
        shop=pl.int_range(pl.len()) % 4, lot=pl.int_range(pl.len()) % 3
    )
    told = conclusions(
        evalframe.evaluate(rows, by=["shop", "lot"], reference="lot", metrics="roc_auc")
    )
    assert any(line.startswith("No segment of shop stands out") for line in told)


def test_another_weak_model_is_told_with_its_own_values():
    rows = pl.read_parquet(DATA / "fraud.parquet").filter(model="rules")
    inside = rows.filter(region="LATAM", device="android")
    there, whole = (roc_auc_score(some["y_true"], some["y_score"]) for some in (inside, rows))
    assert f"rules ({there:.3f} against {whole:.3f})" in conclusions(fraud())[-1]


def test_an_empty_search_says_what_it_tried_and_against_what():
    rows = scored(old=1, new=1).with_columns(site=pl.int_range(pl.len()) % 4)
    (only,) = conclusions(evalframe.slices(rows, score=["old", "new"], baseline="old"))
    assert only.startswith(
        "No segment is clearly worse than old on log_loss. The search tried 4 segments of site, "
        "for new. There may still be a weak segment"
    )


def test_a_search_that_tried_nothing_clears_nothing():
    rows = scored(40, y_score=1).with_columns(site=pl.int_range(pl.len()) % 4)
    with pytest.warns(evalframe.EvalframeWarning):
        (only,) = conclusions(evalframe.slices(rows, column="site"))
    assert only.startswith("There is no segment to try.")


def test_a_searchs_cautions_reach_the_reader_and_a_poor_model_hides_no_other():
    options = {"id": "id", "baseline": "champion", "column": ["region", "device", "amount"]}
    with pytest.warns(evalframe.EvalframeWarning):
        told = conclusions(evalframe.slices(DATA / "fraud.parquet", **options))
    assert told[1].startswith("challenger does worse than champion where region is LATAM and")
    assert told[-1].startswith("'rules' is worse than 'champion' over all the rows.")


@pytest.mark.filterwarnings("ignore:Only .* of the rows are positives")
@pytest.mark.parametrize("metric", ["log_loss", "roc_auc"])
def test_a_search_by_another_metric_does_not_silence_a_lead(tmp_path, metric):
    rows = table(0, 100_000, weak=WEAK_PAIR, rate=-5.5)
    evalframe.evaluate(rows, by="region,device", metrics="roc_auc", curves=0).write(tmp_path)
    evalframe.slices(rows, column=["region", "device"], metrics=metric, out=tmp_path)
    page = unescape(evalframe.report(tmp_path, out=tmp_path / "a.html").read_text(encoding="utf-8"))
    where = "where <bdi>region is r1 and device is d2"
    assert (f"does worse {where}" in page) == (metric == "roc_auc")
    assert (f"looks weak {where}" in page) == (metric == "log_loss")
    assert ("of the rows are positives" in page) == (metric == "log_loss")


def test_a_comma_in_a_columns_name_makes_no_second_column():
    rows = table(0, 3000, "regression", pl.col("region") == "r1").rename({"region": "a,b"})
    assert conclusions(evalframe.slices(rows, column="a,b"))[0].startswith(
        "y_pred does worse where a,b is r1."
    )


def test_the_hardest_class_is_told():
    rows = pl.DataFrame({"y_true": list("aaaaaabbbbcc"), "y_pred": list("aaaabbbacccc")})
    assert conclusions(evalframe.evaluate(rows))[1] == (
        "The class that y_pred misses most is b. It mistakes 75% of that class's 4 rows, "
        "most often for c."
    )


@pytest.mark.parametrize("last_skill", [0, 2])
def test_only_a_bad_last_period_is_worse_than_usual(last_skill):
    rows = pl.concat(
        scored(500, day, y_score=skill).with_columns(at=pl.date(2025, 1, day))
        for day, skill in enumerate([2] * 5 + [last_skill], start=1)
    )
    result = evalframe.evaluate(rows, time="at", period="day", metrics="roc_auc")
    told = [line for line in conclusions(result) if "2025-01-06 are worse than usual" in line]
    assert len(told) == (last_skill == 0)


def test_left_out_rows_are_counted():
    rows = scored(200, y_score=1).with_columns(pl.col("y_score").shift(5))
    with pytest.warns(evalframe.EvalframeWarning):
        result = evalframe.evaluate(rows)
    assert conclusions(result)[-1].startswith("5 rows (2.5%) were left out.")


def test_an_undefined_value_gives_its_reason():
    rows = scored(50, y_score=1).with_columns(y_true=0)
    (only,) = conclusions(evalframe.evaluate(rows, metrics="roc_auc"))
    assert only == "roc_auc has no value for y_score (no positives)."


def test_a_metric_that_had_to_be_passed_over_is_named():
    rows = scored(50, y_score=1).with_columns(y_true=1)
    told = conclusions(evalframe.evaluate(rows, metrics="roc_auc,recall"))
    assert told[0].startswith("recall is")
    assert told[1] == "There is no value for roc_auc. Why: no negatives."


def test_a_holdout_is_not_told_as_folds():
    rows = scored(200, y_score=1).with_columns(role=pl.Series(["train", "test"] * 100))
    result = evalframe.evaluate(rows, role="role", metrics="roc_auc")
    assert conclusions(result)[1].startswith("On its training rows, the roc_auc of y_score is")
    assert "folds/roc_auc" not in result.charts()


def calibrated(rows=4000):
    random = np.random.default_rng(0)
    chance = random.uniform(0, 0.2, rows)
    return pl.DataFrame({"y_true": (random.random(rows) < chance).astype(int), "y_score": chance})


@pytest.mark.parametrize(("factor", "told"), [(3, ["high"]), (1, []), (0.5, ["low"])])
def test_scores_that_are_off_on_the_whole_are_told(factor, told):
    rows = calibrated().with_columns(pl.col("y_score") * factor)
    lines = conclusions(evalframe.evaluate(rows, metrics="roc_auc"))[1:]
    means = (percent(rows[name].mean()) for name in ("y_score", "y_true"))
    figures = "They average {}, but {} of the rows are positive.".format(*means)
    assert len(lines) == len(told)
    for line, side in zip(lines, told, strict=True):
        assert line.startswith(f"The scores of y_score are clearly too {side}. {figures}")


@pytest.mark.parametrize(("offset", "told"), [(1, ["much"]), (0, []), (0.05, []), (-1, ["little"])])
def test_a_bias_is_told_if_it_is_clear_and_large_enough(offset, told):
    truth, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    rows = pl.DataFrame({"y_true": truth, "y_pred": truth + noise + offset})
    lines = conclusions(evalframe.evaluate(rows, task="regression", metrics="mae,bias"))[1:]
    assert [line.split(".")[0] for line in lines] == [
        f"y_pred is biased: it predicts too {side}" for side in told
    ]


def test_a_segment_where_the_leader_loses_on_another_metric_is_told():
    rows = scored(6000, old=1, new=2).with_columns(site=pl.int_range(pl.len()) % 5)
    rows = rows.with_columns(new=pl.when(site=3).then(pl.col("new").sqrt()).otherwise("new"))
    told = race(rows, score=["old", "new"], baseline="old", by="site", metrics="roc_auc,fpr")
    there = rows.filter(site=3, y_true=0).select(pl.col("new", "old") >= 0.5).mean().row(0)
    assert told[0].startswith("new is clearly ahead on roc_auc.")
    assert told[1] == (
        "new is clearly worse than old on false-alarm rate (fpr) where site is 3. "
        "It has {:.3f}, against {:.3f}.".format(*there)
    )


def test_a_fall_that_has_passed_is_still_told():
    rows = pl.concat(
        scored(500, day, y_score=skill).with_columns(at=pl.date(2025, 1, day))
        for day, skill in enumerate([2, 2, 0.5, 2, 2], start=1)
    )
    told = conclusions(evalframe.evaluate(rows, time="at", period="day", metrics="roc_auc"))
    before, then = (roc_auc_score(*rows[at : at + 500, :2]) for at in (500, 1000))
    assert told[1].startswith(
        "The sharpest drop in the results of y_score was on 2025-01-03. "
        f"Its roc_auc went from {before:.3f} to {then:.3f}"
    )


def forecasts():
    """`partial` is the poorest on the small series, but is the only one to skip the large."""
    random = np.random.default_rng(0)
    size = np.repeat([1.0, 100.0], 200)
    rows = pl.DataFrame({"id": range(400), "size": size, "y_true": random.normal(size=400) * size})
    noise = random.normal(size=400) * size
    errors = {"full": noise, "poor": 2 * noise, "partial": 3 * noise}
    each = (
        rows.with_columns(model=pl.lit(name), y_pred=pl.col("y_true") + error)
        for name, error in errors.items()
    )
    return pl.concat(each).filter((pl.col("model") != "partial") | (pl.col("size") == 1))


def test_a_model_that_skips_the_hard_rows_is_not_clearly_ahead():
    first = conclusions(evalframe.evaluate(forecasts(), metrics="mae"))[0]
    assert first.startswith("partial has the best mae, but not on the same rows as full.")
    assert "different rows: 200 and 400. The lead may come from easier rows." in first


def test_equal_sizes_do_not_hide_other_rows_that_a_segment_shows():
    rows = forecasts().filter(pl.col("model") != "poor")
    rows = rows.filter((pl.col("model") == "partial") | (pl.col("size") == 100))
    first = conclusions(evalframe.evaluate(rows, metrics="mae", by="size"))[0]
    assert first.startswith("partial has the best mae, but not on the same rows as full.")


def test_a_few_missing_predictions_leave_a_lead_clear():
    rows = forecasts().filter(pl.col("model") != "partial")[1:]
    assert conclusions(evalframe.evaluate(rows, metrics="mae"))[0].startswith("full is clearly")


@pytest.mark.filterwarnings("ignore::evalframe.EvalframeWarning")
def test_each_paired_test_is_told_with_the_values_that_it_compared():
    rows = forecasts()
    error = (pl.col("y_pred") - pl.col("y_true")).abs().mean()
    small = dict(rows.filter(size=1).group_by("model").agg(error).iter_rows())
    told = conclusions(evalframe.evaluate(rows, id="id", metrics="mae", baseline="full"))
    assert "finds the opposite" in told[0]
    assert (
        f"On those, partial has {small['partial']:.2f} and full has {small['full']:.3f}" in told[0]
    )
    told = conclusions(evalframe.evaluate(rows, id="id", metrics="mae", baseline="poor"))
    assert told[2] == (
        "partial is clearly worse than the baseline, poor, on mae. On the rows shared with it, "
        f"that is {small['partial']:.2f} against {small['poor']:.2f}."
    )


def test_advice_in_python_names_the_function():
    assert conclusions(fraud())[-1].endswith(
        'evalframe.slices(metrics="roc_auc") tests such leads.'
    )


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_wide_tables_missing_values_are_counted_in_its_own_rows():
    result = evalframe.evaluate(value={"a": [None, 1, 0, 1], "b": [1, 1, 0, 0]})
    assert conclusions(result)[-1] == "1 input row (25%) was left out. Why: missing value."
