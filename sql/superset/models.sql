-- A model is held against the baseline on the same rows, or else against a reference model.
WITH contrasts AS (
    SELECT 1 AS preference, model, grain, period, target, metric, parameter, baseline, verdict
    FROM comparisons
    WHERE segment_by = '(all)' AND fold IS NULL
    UNION ALL
    SELECT 2, model, grain, period, target, metric, parameter, reference, verdict
    FROM gaps
    WHERE segment_by = '(all)' AND fold IS NULL AND against = 'model'
)
SELECT
    m.model, m.grain, m.period, m.target, m.metric, m.parameter,
    m.value, m.ci_low, m.ci_high, m.n,
    CASE WHEN m.is_settled THEN 'yes' ELSE 'no' END AS settled,
    (
        SELECT c.verdict || ' vs ' || c.baseline
        FROM contrasts AS c
        WHERE c.model = m.model AND c.grain = m.grain AND c.metric = m.metric
            AND c.period IS NOT DISTINCT FROM m.period
            AND c.target IS NOT DISTINCT FROM m.target
            AND c.parameter IS NOT DISTINCT FROM m.parameter
        ORDER BY c.preference
        LIMIT 1
    ) AS verdict,
    CASE m.better WHEN 'higher' THEN -m.value WHEN 'zero' THEN abs(m.value) ELSE m.value END
        AS place
FROM latest_metrics AS m
WHERE m.segment_by = '(all)'
