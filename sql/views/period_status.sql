-- A row per grain and period. A period is settled once it is both gate_lag and wait old, counted
-- from the newest period, and a run has evaluated it at that age. The latest is the newest one of
-- that age with labels, as in the report.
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
    SELECT grain, period, metric, n, status, run_id FROM metrics
    WHERE segment_by = '(all)' AND fold IS NULL
    UNION ALL
    -- A job whose only metric is psi has rows in gaps alone.
    SELECT grain, period, metric, n, status, run_id FROM gaps WHERE metric = 'psi'
),
labelled AS (
    SELECT
        grain, period, max(run_id) AS run_id,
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
nights AS (
    SELECT
        run_id, period, finished_at,
        CAST(coalesce(
            CAST(settings AS json) ->> 'through', CAST(settings AS json) ->> 'night'
        ) AS date) AS night
    FROM runs
    WHERE command = 'run'
),
aged AS (
    SELECT
        l.grain, l.period, l.step, l.has_labels,
        l.grain = 'all'
            OR l.period + l.step * delay.periods <= max(l.period) OVER (PARTITION BY l.step)
            AS is_old,
        -- After missed nights, a period can leave the lookback with only its early labels. A run
        -- for an old date is different: by the clock, the labels had had their time.
        r.night < l.period + l.step * delay.periods
            AND r.finished_at < l.period + l.step * (delay.periods + 1) AS was_evaluated_young
    FROM labelled AS l
    CROSS JOIN delay
    LEFT JOIN nights AS r ON r.run_id = l.run_id AND r.period = l.period
)
SELECT
    grain, period, is_old AND was_evaluated_young IS NOT TRUE AS is_settled,
    row_number() OVER (
        PARTITION BY grain ORDER BY has_labels DESC, is_old DESC, period DESC
    ) = 1 AS is_latest,
    CAST(period - step AS date) AS previous_period
FROM aged
