"""The names that a user's own metric cannot take: those of the first release's built-ins.

This list never grows. A user may already have a metric with the name of any later built-in, so
theirs replaces it.
"""

_PER_CLASS = "precision recall fpr f1 fbeta roc_auc average_precision"
_NAMES = {
    "binary": "tp fp fn tn accuracy precision recall fpr fnr specificity npv f1 fbeta "
    "balanced_accuracy mcc kappa prevalence roc_auc gini average_precision partial_auc ks "
    "break_even precision_at_top lift precision_at_recall recall_at_precision recall_at_fpr "
    "max_f1 max_accuracy youden min_cost log_loss brier ece",
    "multiclass": "accuracy balanced_accuracy mcc kappa log_loss brier roc_auc_ovo "
    "precision_micro recall_micro fpr_micro f1_micro fbeta_micro "
    + " ".join(f"{name} {name}_macro {name}_weighted" for name in _PER_CLASS.split()),
    "regression": "mse rmse mae median_ae explained_variance r2 bias max_error mape smape wape "
    "pinball",
}

RESERVED = frozenset((task, name) for task, names in _NAMES.items() for name in names.split())
