-- Models ranked within each segment and metric of latest_metrics. Rank 1 is the best.
SELECT
    model, grain, period, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
    target, metric, parameter,
    rank() OVER (
        PARTITION BY
            grain, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
            target, metric, parameter
        ORDER BY CASE better WHEN 'higher' THEN -value WHEN 'lower' THEN value ELSE abs(value) END
    ) AS rank,
    value, ci_low, ci_high, better, n, label_coverage, is_settled
FROM latest_metrics
WHERE value IS NOT NULL AND better IS NOT NULL
