"""What is suggested for a name that is no metric's."""

import re

import pytest

import evalframe
from evalframe._metrics.names import _OTHER_NAMES
from evalframe._metrics.selection import check_known
from evalframe.formula import TP


def suggested(name):
    with pytest.raises(evalframe.InputError, match="There is no metric") as refusal:
        check_known(name)
    found = re.search("Did you mean '(.*)'", str(refusal.value))
    return found and found[1]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("sensitivity", "recall"),
        ("sensitivty", "recall"),
        ("TPR", "recall"),
        ("tnr", "specificity"),
        ("PR-AUC", "average_precision"),
        ("areaUnderROC", "roc_auc"),
        ("roc_auc_ovr", "roc_auc_macro"),
        ("neg_mean_squared_error", "mse"),
        ("brier_score_loss", "brier"),
        ("f1_score", "f1"),
        ("f2", "fbeta@2"),
        ("f2_macro", "fbeta_macro@2"),
        ("macro_f1", "f1_macro"),
        ("sensitivity_weighted", "recall_weighted"),
        ("rsme", "rmse"),
        ("recal_at_precison@0.9", "recall_at_precision"),
    ],
)
def test_another_name_or_a_slip_leads_to_the_metric(name, meant):
    assert suggested(name) == meant


def test_a_metric_that_is_not_here_gets_no_suggestion():
    absent = """mase msle rmspe nrmse mdape mpe mad fdr for mce bpref err fnr_macro max_f2
        roc_auc_micro precision_at_k recall_at_k adjusted_r2 d2 unweighted_recall
        unexplained_variance min_error hinge_loss weighted_kappa precision_at_fpr recall_samples"""
    assert {name: meant for name in absent.split() if (meant := suggested(name))} == {}


def test_every_other_name_leads_to_a_metric_and_is_not_accepted():
    for metric, others in _OTHER_NAMES.items():
        check_known(metric)
        assert {suggested(other) for other in others.split()} == {metric}


def test_a_metric_of_your_own_is_suggested_before_a_built_in_one():
    @evalframe.metric(task="binary")
    def sensitivity():
        return TP

    assert suggested("sensitivty") == "sensitivity"
