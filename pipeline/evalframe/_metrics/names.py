"""Which metric an unknown name stands for.

Different metrics have very similar names (`mase` and `mse`, `fdr` and `fpr`), so the nearest name
is often the wrong metric. So only a metric's synonyms, and typos within a word, are matched.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches

_OTHER_NAMES = {
    "tp": "true_positives",
    "fp": "false_positives",
    "fn": "false_negatives",
    "tn": "true_negatives",
    "accuracy": "acc",
    "precision": "ppv positive_predictive_value",
    "recall": "sensitivity tpr true_positive_rate detection_rate",
    "fpr": "false_positive_rate false_alarm_rate fall_out",
    "fnr": "false_negative_rate miss_rate",
    "specificity": "tnr true_negative_rate selectivity",
    "npv": "negative_predictive_value",
    "f1": "f f_measure f1_measure dice",
    "fbeta@0.5": "f0.5 f05",
    "fbeta@2": "f2",
    "balanced_accuracy": "bacc balanced_acc",
    "mcc": "matthews matthews_corrcoef matthews_correlation matthews_correlation_coefficient phi",
    "kappa": "cohen_kappa cohens_kappa",
    "kappa_linear": "linear_kappa linear_weighted_kappa",
    "kappa_quadratic": "qwk quadratic_kappa quadratic_weighted_kappa",
    "top_k_accuracy": "top_k top_k_categorical_accuracy",
    "prevalence": "base_rate",
    "roc_auc": "auc auroc auc_roc roc area_under_roc c_statistic",
    "roc_auc_macro": "roc_auc_ovr",
    "roc_auc_weighted": "roc_auc_ovr_weighted",
    "gini": "gini_coefficient somers_d accuracy_ratio",
    "average_precision": "ap pr_auc auc_pr auprc aupr area_under_pr avg_precision",
    "partial_auc": "pauc",
    "ks": "ks_statistic kolmogorov_smirnov",
    "break_even": "break_even_point r_precision",
    "recall_at_fpr": "tpr_at_fpr",
    "youden": "youden_j youdens_j youden_index",
    "log_loss": "cross_entropy binary_cross_entropy categorical_cross_entropy bce nll "
    "negative_log_likelihood mlogloss",
    "brier": "brier_loss",
    "cost": "expected_cost misclassification_cost",
    "observed_expected": "oe_ratio o_e observed_over_expected actual_expected",
    "ece": "expected_calibration_error calibration_error",
    "mse": "mean_squared_error mean_square_error",
    "rmse": "root_mean_squared_error root_mean_square_error rmsd",
    "mae": "mean_absolute_error",
    "median_ae": "median_absolute_error medae mdae",
    "r2": "r_squared rsq coefficient_of_determination",
    "bias": "mean_error mean_bias_error mbe",
    "max_error": "maximum_error max_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "smape": "symmetric_mean_absolute_percentage_error",
    "wape": "wmape weighted_absolute_percentage_error",
    "pinball": "pinball_loss mean_pinball_loss quantile_loss",
    "rmsle": "root_mean_squared_log_error",
    "poisson_deviance": "mean_poisson_deviance",
    "gamma_deviance": "mean_gamma_deviance",
    "tweedie_deviance": "mean_tweedie_deviance",
    "wis": "weighted_interval_score",
    "interval_coverage": "picp",
    "interval_width": "mpiw",
    "hamming_loss": "hamming",
    "exact_match": "subset_accuracy exact_match_ratio",
    "pass_at": "pass pass_at_k",
    "quantile": "percentile",
    "ndcg": "ndcg_cut ndcg_at_k normalized_discounted_cumulative_gain",
    "ndcg_exp": "ndcg_burges",
    "map": "map_cut mean_average_precision",
    "mrr": "recip_rank reciprocal_rank mean_reciprocal_rank",
    "hit_rate": "success hit_ratio",
    "query_auc": "gauc group_auc",
}
_AVERAGES = ("macro", "micro", "weighted")
# scikit-learn adds these to a metric's name.
_FILLERS = ("neg", "score")
_LONGEST_ABBREVIATION = 5


def metric_meant(name: str, known: Collection[str]) -> str | None:
    names = _names_of(known)
    by_letters = {"".join(_words(other)): metric for other, metric in names.items()}
    vocabulary = {word for other in names for word in _words(other)} | set(_FILLERS)
    typed = _words(name)
    mended = [_mended(word, vocabulary) for word in typed]
    for words in (typed, mended, [word for word in mended if word not in _FILLERS]):
        if meant := by_letters.get("".join(words)):
            return meant
    return None


def _names_of(known: Collection[str]) -> dict[str, str]:
    """The metric for each name that it goes by."""
    names = {other: metric for metric, others in _OTHER_NAMES.items() for other in others.split()}
    for other, metric in [*names.items(), *zip(known, known, strict=True)]:
        base, at, parameter = metric.partition("@")
        for average in _AVERAGES:
            if f"{base}_{average}" in known:
                averaged = f"{base}_{average}{at}{parameter}"
                names |= {f"{other}_{average}": averaged, f"{average}_{other}": averaged}
    return names | {metric: metric for metric in known}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _mended(word: str, vocabulary: Collection[str]) -> str:
    if word in vocabulary:
        return word
    swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
    if swapped := next((swap for swap in swaps if swap in vocabulary), None):
        return swapped
    # A different first letter ("unweighted") or a changed abbreviation is another word, not a typo.
    alike = [
        other
        for other in vocabulary
        if other[0] == word[0]
        and (len(other) > _LONGEST_ABBREVIATION or len(word) < len(other) == _LONGEST_ABBREVIATION)
    ]
    return next(iter(get_close_matches(word, alike, n=1, cutoff=0.8)), word)
