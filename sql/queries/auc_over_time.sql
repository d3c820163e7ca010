-- A line chart with a band: each model's overall AUC, in periods that are mostly labelled.
SELECT period, model, value, ci_low, ci_high
FROM metric_trend
WHERE metric = 'roc_auc' AND segment_by = '(all)' AND label_coverage >= 0.8
ORDER BY period, model
