-- Each metric in the newest period that has labels. All rows of a grain come from that one
-- period, so models and segments can be compared.
WITH newest AS (
    SELECT grain, max(period) AS period
    FROM metrics
    WHERE n > 0
    GROUP BY grain
)
SELECT
    m.model, m.grain, m.period,
    m.segment_by, m.segment, m.segment_1, m.segment_2, m.segment_3, m.segment_4,
    m.target, m.metric, m.parameter,
    m.value, m.ci_low, m.ci_high, m.better, m.threshold, m.n, m.n_excluded,
    -- A ranking leaves out queries with nothing relevant, which is no lack of labels.
    CASE WHEN m.run_id IN (SELECT run_id FROM runs WHERE settings LIKE '%"task":"ranking"%')
        THEN NULL
        ELSE CAST(m.n AS double precision) / nullif(m.n + m.n_excluded, 0)
    END AS label_coverage,
    m.status
FROM metrics AS m
JOIN newest ON newest.grain = m.grain AND (newest.period = m.period OR m.grain = 'all')
WHERE m.fold IS NULL
