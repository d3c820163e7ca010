SELECT
    model, grain, period, model || ', ' || metric || coalesce(' of ' || target, '') AS series, value
FROM metric_trend
WHERE metric IN ('flag_rate', 'mean_prediction', 'mean_score') AND segment_by = '(all)'
