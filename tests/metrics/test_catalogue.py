"""The public names, and the reference page that is made from them."""

import pytest

import evalframe
from metrics.reference_page import PAGE, render

NAMES = {
    "binary": """tp fp fn tn accuracy* precision* recall* fpr* fnr specificity npv f1* fbeta@B
        balanced_accuracy mcc kappa prevalence* roc_auc* gini* average_precision* partial_auc@FPR ks
        break_even* precision_at_top@SHARE lift@SHARE precision_at_recall@R recall_at_precision@P
        recall_at_fpr@F max_f1 max_accuracy youden min_cost@C cost@C log_loss* brier* ece@BINS
        observed_expected
        volume psi flag_rate mean_score""",
    "multiclass": """accuracy* balanced_accuracy* mcc kappa log_loss* brier roc_auc_ovo
        top_k_accuracy@K kappa_linear kappa_quadratic
        precision* precision_macro* precision_weighted precision_micro
        recall* recall_macro* recall_weighted recall_micro fpr fpr_macro fpr_weighted fpr_micro
        f1* f1_macro* f1_weighted f1_micro fbeta@B fbeta_macro@B fbeta_weighted@B fbeta_micro@B
        roc_auc* roc_auc_macro* roc_auc_weighted
        average_precision average_precision_macro average_precision_weighted
        volume psi flag_rate mean_score""",
    "regression": """mse* rmse* mae* median_ae* explained_variance* r2* bias* max_error mape smape
        wape pinball@Q volume psi mean_prediction rmsle poisson_deviance gamma_deviance
        tweedie_deviance@P wis interval_coverage@LEVEL interval_width@LEVEL""",
    "value": "mean* quantile@Q pass_at@K",
    "ranking": "ndcg@K* ndcg_exp@K map@K* mrr@K* precision@K* recall@K* hit_rate@K query_auc",
    "multilabel": """hamming_loss* exact_match* f1_samples jaccard_samples tp fp fn tn
        precision* precision_macro* precision_weighted precision_micro
        recall* recall_macro* recall_weighted recall_micro fpr fpr_macro fpr_weighted fpr_micro
        f1* f1_macro* f1_weighted f1_micro fbeta@B fbeta_macro@B fbeta_weighted@B fbeta_micro@B
        roc_auc* roc_auc_macro* roc_auc_weighted
        average_precision average_precision_macro average_precision_weighted
        volume psi flag_rate mean_score""",
}


@pytest.mark.parametrize("task", NAMES)
def test_names_and_defaults_are_stable(task):
    listed = evalframe.metrics(task=task).select("metric", "default").rows()
    assert {name + "*" * default for name, default in listed} == set(NAMES[task].split())


def test_the_reference_page_is_current():
    assert PAGE.read_text("utf-8") == render(), "Run: python tests/metrics/reference_page.py"
