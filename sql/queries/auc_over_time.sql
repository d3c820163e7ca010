-- A line chart with a band: each model's overall AUC, on the days whose labels have settled.
SELECT period, model, value, ci_low, ci_high
FROM metric_trend
WHERE metric = 'roc_auc' AND grain = 'day' AND segment_by = '(all)' AND target IS NULL
    AND is_settled AND value IS NOT NULL
ORDER BY period, model
