-- A row per model and period: how old it is, when it was last computed, and the share of its
-- predictions that could be evaluated.
WITH periods AS (
    SELECT model, grain, period, run_id, max(n) AS n, max(n_excluded) AS n_excluded
    FROM metrics
    WHERE segment_by = '(all)' AND fold IS NULL
    GROUP BY model, grain, period, run_id
)
SELECT
    p.model, p.grain, p.period,
    row_number() OVER (PARTITION BY p.model, p.grain ORDER BY p.period DESC) = 1 AS is_newest,
    CAST(current_date - p.period AS bigint) AS age_days,
    r.finished_at AS updated_at,
    p.n, p.n_excluded,
    -- A ranking leaves out queries with nothing relevant, which is no lack of labels.
    CASE WHEN p.run_id IN (SELECT run_id FROM runs WHERE settings LIKE '%"task":"ranking"%')
        THEN NULL
        ELSE CAST(p.n AS double precision) / nullif(p.n + p.n_excluded, 0)
    END AS label_coverage
FROM periods AS p
LEFT JOIN runs AS r ON r.run_id = p.run_id AND (r.grain = 'all' OR r.period = p.period)
