-- Each metric in the newest settled period that has labels. All rows of a grain come from that one
-- period, so models and segments can be compared.
SELECT
    model, grain, period, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
    target, metric, parameter, value, ci_low, ci_high, better, threshold, n, n_excluded,
    label_coverage, status, is_settled
FROM pooled_metrics
WHERE is_latest
