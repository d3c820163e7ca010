-- Each metric period by period, with its change from the period just before. After a gap the
-- change is null.
WITH paired AS (
    SELECT
        model, grain, period, segment_by, segment, segment_1, segment_2, segment_3, segment_4,
        target, metric, parameter, value, ci_low, ci_high, better, n, n_excluded, status, run_id,
        CASE
            WHEN lag(period) OVER series = period - CASE grain
                WHEN 'day' THEN INTERVAL '1 day'
                WHEN 'week' THEN INTERVAL '7 days'
                ELSE INTERVAL '1 month'
            END
            THEN lag(value) OVER series
        END AS previous_value
    FROM metrics
    WHERE grain <> 'all' AND fold IS NULL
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
    better, n, n_excluded,
    -- A ranking leaves out queries with nothing relevant, which is no lack of labels.
    CASE WHEN run_id IN (SELECT run_id FROM runs WHERE settings LIKE '%"task":"ranking"%')
        THEN NULL
        ELSE CAST(n AS double precision) / nullif(n + n_excluded, 0)
    END AS label_coverage,
    status
FROM paired
