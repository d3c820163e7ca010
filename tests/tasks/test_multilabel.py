"""What is particular to rows with several labels."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe import EvalframeWarning, InputError
from evalframe.formula import FN, FOUND_LABELS, FP, TP, ratio, share
from tasks.conftest import DATA

LABELS = ["business", "politics", "science"]
SCORES = [f"p_{label}" for label in LABELS]
COLUMNS = {"task": "multilabel", "truth": LABELS, "score": SCORES}
ESTIMATE = ["value", "std_error", "ci_low", "ci_high", "n", "n_positive"]


@pytest.fixture(scope="module")
def topics():
    return pl.read_parquet(DATA / "topics.parquet")


@pytest.fixture(scope="module")
def two_models(topics):
    """The model `timid` has halved scores, so it hardly flags anything."""
    timid = topics.with_columns(pl.col(SCORES) / 2, model=pl.lit("timid"))
    return pl.concat([topics.with_columns(model=pl.lit("usual")), timid])


def test_a_label_is_the_binary_task_on_its_columns(topics):
    options = {"metrics": "recall,roc_auc", "threshold": 0.3}
    found = evalframe.evaluate(topics, **COLUMNS, **options)
    alone = evalframe.evaluate(topics, truth="science", score="p_science", **options)
    for name, columns in (
        ("metrics", ESTIMATE),
        ("curves", ["threshold", "tpr", "fpr"]),
        ("calibration", ["mean_score", "observed", "n"]),
    ):
        own = getattr(found, name).filter(target="science")
        assert_frame_equal(own[columns], getattr(alone, name)[columns])


def test_a_repeated_label_adds_no_evidence_to_an_average(topics):
    rows = topics.with_columns(again="business", p_again="p_business")
    twice = {"truth": ["business", "again"], "score": ["p_business", "p_again"]}
    asked = "f1_micro,f1_macro,roc_auc_macro,f1,roc_auc"
    found = evalframe.evaluate(rows, task="multilabel", metrics=asked, **twice).metrics
    errors = dict(found.select("metric", "std_error").rows())
    for average in ("f1_micro", "f1_macro", "roc_auc_macro"):
        assert errors[average] == pytest.approx(errors[average[:-6]], rel=0.01)


def test_copies_of_a_row_in_one_cluster_add_no_evidence(topics):
    options = COLUMNS | {"metrics": "precision_micro,hamming_loss", "cluster": "id"}
    once, thrice = (
        evalframe.evaluate(pl.concat([topics] * count), **options).metrics["std_error"].to_list()
        for count in (1, 3)
    )
    assert thrice == pytest.approx(once, rel=0.01)


def test_predictions_of_true_and_false_are_the_scores_at_their_threshold(topics):
    options = {"by": "source", "metrics": "f1_samples,f1_macro"}
    flags = topics.with_columns(pl.col(LABELS) == 1, pl.col(SCORES) >= 0.5)
    predicted = COLUMNS | {"score": None, "prediction": SCORES}
    assert_frame_equal(
        evalframe.evaluate(flags, **predicted, **options).metrics[ESTIMATE],
        evalframe.evaluate(topics, **COLUMNS, **options).metrics[ESTIMATE],
    )


def test_margins_need_a_threshold_for_all_but_the_ranking_metrics(topics):
    margins = topics.with_columns(pl.col(SCORES) * 8 - 4)
    asked = "hamming_loss,f1_micro,f1_macro,roc_auc_macro"
    with pytest.warns(EvalframeWarning, match="no default threshold"):
        found = evalframe.evaluate(margins, **COLUMNS, metrics=asked).metrics
    assert found.filter(pl.col("status") != "no_threshold")["metric"].to_list() == ["roc_auc_macro"]


def test_a_row_that_lacks_one_truth_counts_only_where_none_is_needed():
    rows = {"a": [1, None, 0], "b": [0, 1, 0], "x": [1, 1, 0], "y": [1, 1, 0]}
    options = {"truth": ["a", "b"], "prediction": ["x", "y"], "metrics": "exact_match,volume"}
    with pytest.warns(EvalframeWarning, match="left out"):
        found = evalframe.evaluate(pl.DataFrame(rows), task="multilabel", **options, worst=1)
    assert found.metrics.select("value", "n").rows() == [(0.5, 2), (3, 3)]
    assert found.worst.select("truth", "prediction", "loss").rows() == [("a", "a, b", 1)]


def test_models_are_compared_gated_and_reported(two_models, tmp_path):
    rows = two_models.with_columns(day=date(2025, 3, 3))
    options = COLUMNS | {"id": "id", "baseline": "usual", "by": "source", "worst": 2}
    options |= {"reference": "source=wire", "metrics": "hamming_loss,f1_macro,recall"}
    options["threshold"] = 0.5
    gate = {"name": "holds", "metric": "f1_macro", "max_drop": 0.01}
    job = {"inputs": [rows], "time": "day", "period": "day", "gate": [gate], "out": str(tmp_path)}
    assert evalframe.run(job | options, date="2025-03-03").checks["result"].to_list() == ["fail"]
    found = evalframe.evaluate(rows, **options)
    assert set(found.comparisons.filter(segment="(all)")["verdict"]) == {"worse"}
    forum = found.gaps.filter(model="usual", segment="forum", metric="hamming_loss")
    assert forum["verdict"].to_list() == ["worse"]
    evalframe.report(found, out=tmp_path / "report.html")
    assert "By label" in (tmp_path / "report.html").read_text("utf-8")


def test_the_weak_source_is_found_and_explains_a_change(topics):
    assert evalframe.slices(topics, **COLUMNS, id="id").slices["segment"].to_list() == ["forum"]
    sides = {"before": "id <= 750 AND source <> 'forum'", "after": "id > 750"}
    changes = evalframe.explain(topics, **COLUMNS, **sides, by="source", metrics="f1_micro").changes
    whole, forum = (changes.filter(segment=name).row(0, named=True) for name in ("(all)", "forum"))
    assert forum["mix"] < whole["contribution"] / 2 < 0


def test_metrics_of_your_own_see_a_rows_counts_or_each_label():
    @evalframe.metric(task="multilabel", better="higher")
    def any_found():
        return share(FOUND_LABELS > 0)

    @evalframe.metric(task="multilabel", better="higher", bounds=(0, 1), per_class=True)
    def overlap():
        return ratio(TP, TP + FP + FN)

    rows = pl.DataFrame({"a": [1, 1, 0], "b": [0, 1, 1], "x": [1, 1, 0], "y": [1, 1, 0]})
    options = {"truth": ["a", "b"], "prediction": ["x", "y"], "metrics": "any_found,overlap_macro"}
    found = evalframe.evaluate(rows, task="multilabel", **options).metrics
    assert found["value"].to_list() == pytest.approx([2 / 3, (1 + 1 / 3) / 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": None}, "needs a truth= for each label"),
        ({"score": None}, "needs a truth= for each label"),
        ({"score": SCORES[:2]}, "3 of truth= and 2 of score="),
        ({"truth": ["id", *LABELS[1:]]}, "'id' holds something else in 1,499 rows"),
        ({"truth": ["source", *LABELS[1:]]}, "source"),
        ({"score": None, "prediction": SCORES}, "If it holds probabilities"),
        ({"score": None, "prediction": LABELS, "metrics": "roc_auc"}, "their column with score="),
        ({"threshold": "max_f1", "tune_where": "id < 500"}, "tunes the threshold of one score"),
        ({"positive": 0}, "is for binary tasks"),
        ({"task": None}, "task=.multilabel"),
    ],
)
def test_bad_input_is_refused(topics, options, message):
    with pytest.raises(InputError, match=message):
        evalframe.evaluate(topics, **COLUMNS | options)


def test_columns_that_seem_paired_in_the_wrong_order_draw_a_warning(topics):
    told = r"'p_science' is judged against 'business'.*score=\[\"p_business\", \"p_politics\","
    with pytest.warns(EvalframeWarning, match=told):
        evalframe.evaluate(topics, **COLUMNS | {"score": SCORES[::-1]}, metrics="f1")
    outputs = {"x_true": [0.5], "y_true": [2.5], "pred_x": [0.5], "pred_y": [2.5]}
    with pytest.warns(EvalframeWarning, match="'pred_y' is judged against 'x_true'"):
        evalframe.evaluate(outputs, truth=["x_true", "y_true"], prediction=["pred_y", "pred_x"])
