-- Each metric period by period, with its change from the period just before. After a gap the
-- change is null. A window's change is from the window that ends one period earlier.
WITH paired AS (
    SELECT
        *,
        CASE WHEN lag(period) OVER series = previous_period THEN lag(value) OVER series END
            AS previous_value
    FROM pooled_metrics
    WHERE grain <> 'all'
    WINDOW series AS (
        PARTITION BY
            model, grain, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
            target, metric, parameter
        ORDER BY period
    )
)
SELECT
    model, grain, period, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
    target, metric, parameter, value, ci_low, ci_high, previous_value,
    value - previous_value AS change,
    better, n, n_excluded, label_coverage, status, threshold, is_settled
FROM paired
