-- A row per gate, for its newest judged period. A gate's result is the worst of its checks'.
-- Where that night's run caught up on several periods, the newest that failed is shown instead.
WITH verdicts AS (
    SELECT
        gate, grain, period, segment_by, baseline, metric, parameter, bound, run_id,
        CASE
            WHEN bool_or(result = 'fail') THEN 'fail'
            WHEN bool_and(result = 'pass') THEN 'pass'
            ELSE 'inconclusive'
        END AS result,
        count(*) FILTER (WHERE result = 'pass') AS n_passed,
        count(*) FILTER (WHERE result = 'fail') AS n_failed,
        count(*) FILTER (WHERE result = 'inconclusive') AS n_inconclusive,
        first_value(run_id) OVER (PARTITION BY gate ORDER BY period DESC) AS newest_run_id
    FROM checks
    -- A gate that the newest night did not judge is no longer in the job. Gates may have different
    -- lags, so that night is known by the period that it evaluated, not by those that it judged.
    WHERE gate IN (
        SELECT gate FROM checks
        WHERE run_id IN (
            SELECT run_id FROM runs
            WHERE period IS NOT DISTINCT FROM (
                SELECT max(period) FROM runs WHERE run_id IN (SELECT run_id FROM checks)
            )
        )
    )
    -- A night with no gates at all leaves no checks to tell that by.
    AND (
        SELECT settings FROM runs WHERE period IS NOT NULL
        ORDER BY period DESC, finished_at DESC LIMIT 1
    ) LIKE '%"gate":[]%' IS NOT TRUE
    GROUP BY gate, grain, period, segment_by, baseline, metric, parameter, bound, run_id
),
newest AS (
    SELECT
        *,
        -- A backfill stands for many nights, so its old failures are not the newest night's.
        result = 'fail' AND run_id IN (
            SELECT run_id FROM runs WHERE settings LIKE '%"through":null%'
        ) AS is_tonights_failure
    FROM verdicts
    WHERE run_id = newest_run_id
)
SELECT
    gate, grain, period, segment_by, baseline, metric, parameter, bound,
    result, n_passed, n_failed, n_inconclusive
FROM (
    SELECT
        *,
        rank() OVER (PARTITION BY gate ORDER BY is_tonights_failure DESC, period DESC) AS place
    FROM newest
) AS placed
WHERE place = 1
