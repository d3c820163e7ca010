-- A row per grain and period. A period is settled once it is both gate_lag and wait old, counted
-- from the newest period. The latest is the newest settled one with labels, as in the report.
WITH job AS (
    SELECT CAST(settings AS json) AS settings
    FROM runs
    WHERE command = 'run'
    ORDER BY finished_at DESC NULLS LAST
    LIMIT 1
),
delay AS (
    SELECT greatest(
        max(CAST(settings ->> 'gate_lag' AS integer)),
        max(CAST((settings -> 'labels') ->> 'wait' AS integer)),
        0
    ) AS periods
    FROM job
),
overall AS (
    SELECT grain, period, metric, n, status FROM metrics WHERE segment_by = '(all)' AND fold IS NULL
    UNION ALL
    -- A job whose only metric is psi has rows in gaps alone.
    SELECT grain, period, metric, n, status FROM gaps WHERE metric = 'psi'
),
labelled AS (
    SELECT
        grain, period,
        CASE
            WHEN grain = 'day' OR grain LIKE '%d' THEN INTERVAL '1 day'
            WHEN grain = 'week' OR grain LIKE '%w' THEN INTERVAL '7 days'
            ELSE INTERVAL '1 month'
        END AS step,
        bool_or(
            n > 0 AND status <> 'no_labels'
            AND metric NOT IN ('flag_rate', 'mean_prediction', 'mean_score', 'psi', 'volume')
        ) AS has_labels
    FROM overall
    GROUP BY grain, period
),
aged AS (
    SELECT
        grain, period, step, has_labels,
        grain = 'all'
            OR period + step * delay.periods <= max(period) OVER (PARTITION BY step) AS is_settled
    FROM labelled CROSS JOIN delay
)
SELECT
    grain, period, is_settled,
    row_number() OVER (
        PARTITION BY grain ORDER BY has_labels DESC, is_settled DESC, period DESC
    ) = 1 AS is_latest,
    CAST(period - step AS date) AS previous_period
FROM aged
