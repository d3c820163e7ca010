-- Segments ranked within each model, grouping and metric of latest_metrics. Rank 1 is the worst,
-- and shortfall is how much worse it is than the model's overall value.
WITH scored AS (
    SELECT
        *,
        CASE better WHEN 'higher' THEN -value WHEN 'lower' THEN value ELSE abs(value) END AS loss
    FROM latest_metrics
    WHERE value IS NOT NULL AND better IS NOT NULL
),
beside_overall AS (
    SELECT
        *,
        max(CASE WHEN segment_by = '(all)' THEN value END) OVER same_metric AS overall_value,
        max(CASE WHEN segment_by = '(all)' THEN loss END) OVER same_metric AS overall_loss
    FROM scored
    WINDOW same_metric AS (PARTITION BY model, grain, target, metric, parameter)
)
SELECT
    model, grain, period, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
    target, metric, parameter,
    rank() OVER (
        PARTITION BY model, grain, segment_by, target, metric, parameter ORDER BY loss DESC
    ) AS rank,
    value, ci_low, ci_high, overall_value,
    loss - overall_loss AS shortfall,
    better, n, label_coverage, is_settled
FROM beside_overall
WHERE segment_by <> '(all)'
  -- A count such as tp follows the segment's size, so it says nothing about weakness.
  AND metric NOT IN ('tp', 'fp', 'fn', 'tn')
